"""EM beside the posterior, or either alone."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from bayes_coins.posterior.assignment import mean_probabilities
from bayes_coins.posterior.marginals import PosteriorSummary
from bayes_coins.results.base import SCHEMA, Result, plain
from bayes_coins.results.findings import Finding, bic
from bayes_coins.results.labels import Labels
from bayes_coins.tables.options import ReadOptions
from bayes_coins.tables.origin import Origin, origin_of
from bayes_coins.tables.reading import TableSource, read_table
from em_baseline.arrays import Floats
from em_baseline.data.rounds import Rounds
from em_baseline.fitting import Fit
from em_baseline.model.likelihood import label_probabilities
from em_baseline.model.mixture import Mixture, Problem

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

MOST_ROWS_IN_JSON = 1000


@dataclass(frozen=True, eq=False)
class Comparison(Result):
    """`em` is None if EM was not asked for; `tree` and `posterior` if sampling was not."""

    rounds: Rounds
    mixture: Mixture
    problem: Problem
    em: Fit | None
    tree: "xr.DataTree | None"
    posterior: PosteriorSummary | None
    findings: tuple[Finding, ...]
    level: float
    seed: int
    settings: dict[str, Any]  # start, steps, engine, draws and chains, as they were asked for
    versions: dict[str, str]

    def __repr__(self) -> str:
        return f"Comparison(coins={self.coins}, {self.rounds!r})"

    @property
    def coins(self) -> tuple[str, ...]:
        return self.problem.coins.names

    @property
    def origin(self) -> Origin | None:
        return origin_of(self.rounds)

    @property
    def trouble(self) -> str | None:
        return next((f.message for f in self.findings if f.kind == "not_converged"), None)

    def draws(self) -> tuple[Floats, Floats]:
        """Return the posterior's theta and weights, each (chain, draw, coin)."""
        from bayes_coins.posterior.tree import parameter_draws

        assert self.tree is not None
        return parameter_draws(self.tree)

    def summary(self) -> "pd.DataFrame":
        """Return a row for each theta and weight: EM and its interval, then the posterior."""
        import pandas as pd

        names = [f"{kind}[{coin}]" for kind in ("theta", "weights") for coin in self.coins]
        table = pd.DataFrame(index=names)
        if self.em:
            intervals = self.em.intervals(self.level)
            table["em"] = np.concatenate([self.em.theta, self.em.weights])
            table[["em_lower", "em_upper"]] = np.vstack([intervals.theta, intervals.weights])
        if self.posterior:
            rows = map(asdict, self.posterior.theta + self.posterior.weights)
            table = table.join(pd.DataFrame(rows, index=names, dtype=float))
        return table if self.em else table.drop(columns="em_quantile")

    def labels(self) -> "pd.DataFrame":
        """Return each input row with both methods' label probabilities and likeliest coins."""
        return self.labelling().frame()

    def classify(self, new: "Rounds | TableSource") -> "pd.DataFrame":
        """Return the same table as `labels` for new rounds, which do not update the fit."""
        if not isinstance(new, Rounds):
            new = read_table(new, ReadOptions(), self.origin).rounds()
        return self.labelling(new).frame()

    def labelling(self, new: Rounds | None = None) -> Labels:
        rounds = self.rounds if new is None else new
        patterns = self.problem.coins.relabel(rounds.patterns, rounds.label_names)
        found = {}
        if self.em:
            found["em"] = label_probabilities(patterns, self.em.theta, self.em.weights)
        if self.tree is not None and new is None:
            found["posterior"] = np.asarray(self.tree["labels/probability"])
        elif self.tree is not None:
            found["posterior"] = mean_probabilities(patterns, self.problem, *self.draws())
        return Labels.of(rounds, self.coins, found)

    def write_csv(self, file: BinaryIO) -> None:
        self.labelling().write_csv(file)

    def to_dict(self) -> dict[str, Any]:
        record = {"schema": SCHEMA, "seed": self.seed, "coins": self.coins, "level": self.level}
        record |= data_record(self.rounds)
        methods = {}
        if self.em:
            methods["em"] = self._em_record(self.em)
        if self.posterior:
            methods["posterior"] = asdict(self.posterior)
        labels = self.labelling() if len(self.rounds) <= MOST_ROWS_IN_JSON else None
        for method, about in methods.items():
            about["label_probabilities"] = labels and labels.by_row(method)
        record |= methods | {"findings": [asdict(finding) for finding in self.findings]}
        record |= {"settings": asdict(self.mixture) | self.settings, "versions": self.versions}
        return dict(plain(record))

    def _em_record(self, fit: Fit) -> dict[str, Any]:
        intervals = fit.intervals(self.level)
        n_units = self.problem.patterns.tossed.n_units
        point = ("theta", "weights", "log_likelihood")
        return {name: getattr(fit, name) for name in point} | {
            "converged": fit.converged,
            "bic": bic(fit.log_likelihood, self.problem.coins.n_free, n_units),
            "theta_interval": intervals.theta,
            "weights_interval": intervals.weights,
            "optima": [asdict(optimum) for optimum in fit.optima],
            "trace": [{name: getattr(step, name) for name in point} for step in fit.trace],
        }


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
