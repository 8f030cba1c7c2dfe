"""EM beside the posterior, or either alone."""

from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from bayes_coins.findings.base import Finding
from bayes_coins.posterior.assignment import mean_probabilities, thinned
from bayes_coins.posterior.marginals import PosteriorSummary
from bayes_coins.results.base import SCHEMA, Result, plain
from bayes_coins.results.derived import Contrast, Curve, contrasts, rate_curves, weight_curves
from bayes_coins.results.labels import Labels
from bayes_coins.results.rows import Rows
from bayes_coins.settings import USUAL_FDR
from bayes_coins.tables.options import ReadOptions
from bayes_coins.tables.origin import Origin, origin_of
from bayes_coins.tables.reading import TableSource, read_table
from bayes_coins.wording import Vocabulary
from em_baseline.arrays import Floats
from em_baseline.checks import InputError, number
from em_baseline.data.rounds import Rounds
from em_baseline.fitting import Fit
from em_baseline.model.blocks import Entry, Parameters
from em_baseline.model.density import label_probabilities
from em_baseline.model.mixture import Mixture
from em_baseline.model.problem import Problem
from em_baseline.model.shares import sample_weights
from em_baseline.search.best_fit import Optimum

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

MOST_ROWS_IN_JSON = 1000


@dataclass(frozen=True, eq=False)
class Comparison(Result):
    """`em` is None if EM was not asked for; `tree` and `posterior` if sampling was not."""

    problem: Problem
    asked: Mixture  # with whatever was left at "auto"
    em: Fit | None
    tree: "xr.DataTree | None"
    posterior: PosteriorSummary | None
    findings: tuple[Finding, ...]
    defaults: dict[str, str]  # for a setting that followed the data, what was chosen and why
    level: float
    seed: int
    settings: dict[str, Any]  # all that is not in the mixture, as they were asked for
    versions: dict[str, str]
    refined_rates: bool = True  # a result saved before format 3 keeps the rows' rates that it had

    def __repr__(self) -> str:
        return f"Comparison(coins={self.coins}, {self.rounds!r})"

    @property
    def rounds(self) -> Rounds:
        return self.problem.rounds

    @property
    def mixture(self) -> Mixture:
        """The mixture as it was fitted."""
        return self.problem.mixture

    @property
    def words(self) -> Vocabulary:
        return Vocabulary.of(self.rounds)

    @property
    def coins(self) -> tuple[str, ...]:
        return self.problem.coins.names

    @property
    def origin(self) -> Origin | None:
        return origin_of(self.rounds)

    @property
    def trouble(self) -> str | None:
        return self.finding("not_converged")

    def finding(self, kind: str) -> str | None:
        return next((finding.message for finding in self.findings if finding.kind == kind), None)

    def parameter_draws(self) -> Parameters:
        """Return each block's draws: (chain, draw, coin, …)."""
        from bayes_coins.posterior.tree import parameter_draws

        assert self.tree is not None
        return parameter_draws(self.tree, self.problem.space)

    def draws(self) -> tuple[Floats, Floats]:
        """Return the posterior's theta and weights."""
        parameters = self.parameter_draws()
        return parameters["theta"], parameters["weights"]

    def points(self) -> Floats:
        """Return the draws as the model takes them: (chain, draw, coin, column)."""
        return self.problem.space.unconstrain_draws(self.parameter_draws())

    def summary(self) -> "pd.DataFrame":
        """Return a row for each parameter: EM and its interval, then the posterior."""
        import pandas as pd

        entries = self.problem.space.entries
        table = pd.DataFrame(index=[self._row_name(entry) for entry in entries])
        if self.em:
            ends = self.em.intervals(self.level).parameters
            table["em"] = np.array([entry.of(self.em.parameters) for entry in entries])
            table[["em_lower", "em_upper"]] = np.array(
                [ends[e.block.name][e.index] for e in entries]
            )
        if self.posterior:
            rows = [asdict(self.posterior.marginal(entry)) for entry in entries]
            table = pd.concat([table, pd.DataFrame(rows, index=table.index, dtype=float)], axis=1)
        return table.drop(columns="em_quantile") if self.posterior and not self.em else table

    def centre(self) -> Floats:
        """Return EM's best optimum or, without EM, the posterior's median as a point."""
        if self.em:
            return self.problem.space.unconstrain(self.em.optima[0].parameters)
        return self.problem.space.conformed(np.median(self.points(), axis=(0, 1)))

    def sample_weights(self) -> Floats:
        """Return each coin's share of the sample: the posterior's median, or else EM's estimate."""
        if self.tree is None:
            assert self.em is not None
            return np.asarray(sample_weights(self.problem, self.em.point[None])[0])
        points = self.points().reshape(-1, *self.problem.space.shape)
        if self.problem.space.weight_terms:
            points = thinned(self.problem, points, 1000, thrift=4)
        return np.asarray(np.median(sample_weights(self.problem, points), axis=0))

    def labels(self) -> "pd.DataFrame":
        """Return each input row with both methods' label probabilities, coins and rates."""
        return self.labelling().frame()

    def classify(self, new: "Rounds | TableSource") -> "pd.DataFrame":
        """Return the same table as `labels` for new rounds, which do not update the fit."""
        return self.labelling(self._read(new)).frame()

    def predict(
        self, tosses: ArrayLike, new: "Rounds | TableSource | None" = None
    ) -> "pd.DataFrame":
        """Return the `mean`, `lower` and `upper` of each row's heads in so many more tosses."""
        import pandas as pd

        rows = self.rows(None if new is None else self._read(new))
        table, origin = pd.DataFrame(rows.predicted(tosses)), origin_of(rows.rounds)
        if origin and "id" in origin.columns:
            name, ids = origin.row_names(np.arange(len(table)))
            table.index = pd.Index(ids, name=name)
        return table

    def contrasts(self) -> "pd.DataFrame":
        """Return each coin's theta less each later one's, and the chance that it is the higher.

        Coins that only sorting names have no such chance: it is 1 by construction.
        """
        import pandas as pd

        table = pd.DataFrame(
            map(asdict, self.differences), columns=[f.name for f in fields(Contrast)]
        )
        table = table.astype(dict.fromkeys(table.columns[3:-1], float))
        return table if self.problem.space.items else table.drop(columns="item")

    @cached_property
    def differences(self) -> list[Contrast]:
        draws = None if self.tree is None else self.parameter_draws()
        return contrasts(
            self.problem.space, self.em.parameters if self.em else None, draws, self.level
        )

    def curves(self, block: str) -> list[Curve]:
        """Return "theta" or the "weights" along each of its covariates."""
        draws = None if self.tree is None else thinned(self.problem, self.points(), 1000)
        along, given = (
            (rate_curves, self.rounds.covariates)
            if block == "theta"
            else (weight_curves, self.rounds.weight_covariates)
        )
        return (
            along(self.problem.space, given, self.em.point if self.em else None, draws, self.level)
            if given
            else []
        )

    def to_arviz(self) -> "xr.DataTree":
        """Return the draws with their prior, log likelihood and predictions, ready for ArviZ.

        Labels and whatever is fixed are left out. Past ten million values the draws are thinned,
        and past 25,000 units an even sample of them is taken.
        """
        from bayes_coins.results.for_arviz import tree_for_arviz

        if self.tree is None:
            raise InputError("This result has no posterior; it was made by EM alone.")
        return tree_for_arviz(self.rounds, self.problem, self.tree, self.points(), self.seed)

    def flagging(self, flag: str, fdr: float = USUAL_FDR) -> "Comparison":
        """Return the same fit, with this coin's units flagged at a false discovery rate."""
        self.problem.coins.index(str(flag), "flag")
        return replace(
            self, settings=self.settings | {"flag": str(flag), "fdr": number("fdr", fdr, 0, 1)}
        )

    def rows(self, new: Rounds | None = None) -> Rows:
        return self._own_rows if new is None else self._rows(self.problem.on(new))

    def labelling(self, new: Rounds | None = None) -> Labels:
        return Labels.of(self.rows(new))

    @cached_property
    def _own_rows(self) -> Rows:
        return self._rows(self.problem)

    def _rows(self, problem: Problem) -> Rows:
        points, found = {}, {}
        if self.em:
            points["em"], found["em"] = (
                self.em.point[None],
                label_probabilities(problem, self.em.point),
            )
        if self.tree is not None:
            points["posterior"] = thinned(self.problem, self.points(), thrift=4)
            found["posterior"] = np.asarray(self.tree["labels/probability"])
            if problem is not self.problem:
                found["posterior"] = mean_probabilities(problem, self.problem, self.points())
        flag, fdr = self.settings.get("flag"), self.settings.get("fdr", USUAL_FDR)
        return Rows(
            problem.rounds, problem, points, found, self.level, flag, fdr, self.refined_rates
        )

    def _read(self, new: "Rounds | TableSource") -> Rounds:
        return (
            new if isinstance(new, Rounds) else read_table(new, ReadOptions(), self.origin).rounds()
        )

    def write_csv(self, file: BinaryIO) -> None:
        self.labelling().write_csv(file)

    def to_dict(self) -> dict[str, Any]:
        record = {"schema": SCHEMA, "seed": self.seed, "coins": self.coins, "level": self.level}
        if items := self.problem.space.items:
            record["items"] = items
        record |= data_record(self.rounds)
        if reference := self._reference():
            record["reference"] = reference
        methods = {}
        if self.em:
            methods["em"] = self._em_record(self.em)
        if self.posterior:
            methods["posterior"] = self.posterior.to_dict(self.problem.space)
        rows, few = self.rows(), len(self.rounds) <= MOST_ROWS_IN_JSON
        for method, about in methods.items():
            by_row = rows.probabilities[method][self.rounds.pattern_of_row] if few else None
            about |= {"label_probabilities": by_row} | rows.tally(method)
        if flags := rows.flags:
            about = flags._asdict()
            marks = about.pop("by_pattern")[self.rounds.pattern_of_row]
            record["flags"] = about | {"rows": marks if few else None}
        record |= methods | {"findings": [asdict(finding) for finding in self.findings]}
        record["defaults"] = self.defaults
        record |= {"settings": asdict(self.mixture) | self.settings, "versions": self.versions}
        return dict(plain(record))

    def _row_name(self, entry: Entry) -> str:
        parts = [None if entry.block.shared else self.coins[entry.coin], entry.label]
        inside = ", ".join(part for part in parts if part is not None)
        return f"{entry.block.name}[{inside}]" if inside else entry.block.name

    def _reference(self) -> dict[str, dict[str, str | float]]:
        space = self.problem.space
        return {
            name: {term.column: term.reference for term in terms}
            for name, terms in (("theta", space.terms), ("weights", space.weight_terms))
            if terms
        }

    def _em_record(self, fit: Fit) -> dict[str, Any]:
        space, intervals = self.problem.space, fit.intervals(self.level)

        def point(optimum: Optimum) -> dict[str, Any]:
            height = {"log_posterior": optimum.height} if fit.estimate == "map" else {}
            return (
                space.as_record(optimum.parameters)
                | {"log_likelihood": optimum.log_likelihood}
                | height
            )

        record = point(fit.path[-1]) | {
            "estimate": fit.estimate,
            "converged": fit.converged,
            "bic": fit.bic,
        }
        record |= {
            f"{name}_interval": ends for name, ends in space.as_record(intervals.parameters).items()
        }
        record["interval_method"] = intervals.method
        if self.problem.floor:
            record |= {"all_units": fit.all_units, "all_units_interval": intervals.all_units}
        trace = [point(fit.path[step]) for step in range(len(fit.path))]
        return record | {"optima": [point(optimum) for optimum in fit.optima], "trace": trace}


def data_record(rounds: Rounds) -> dict[str, Any]:
    origin = origin_of(rounds)
    return {
        "data": {
            "rounds": rounds.n_rounds,
            "heads": rounds.total_heads,
            "tosses": rounds.total_tosses,
        },
        "columns": origin.columns if origin else {},
        "rows": len(rounds),
        "units": rounds.patterns.n_units,
        "skipped_rows": int((~origin.cells.used).sum()) if origin and origin.cells else 0,
        "notes": origin.notes if origin else (),
    }
