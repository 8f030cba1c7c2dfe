"""EM beside the posterior, or either alone."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from bayes_coins.findings.base import Finding
from bayes_coins.posterior.assignment import mean_probabilities, thinned
from bayes_coins.posterior.marginals import PosteriorSummary
from bayes_coins.results.accuracy import Accuracy, accuracy_of
from bayes_coins.results.base import Result
from bayes_coins.results.contrasts import Contrast, contrasts
from bayes_coins.results.derived import Curve, rate_curves, weight_curves
from bayes_coins.results.effects import Arm, arms_of
from bayes_coins.results.labels import Labels
from bayes_coins.results.names import renamed
from bayes_coins.results.panel import rater_accuracy
from bayes_coins.results.quantities import Quantity
from bayes_coins.results.records import comparison_record
from bayes_coins.results.rows import Rows
from bayes_coins.results.unit_means import UnitMeans, unit_means
from bayes_coins.settings import USUAL_FDR, Sampling
from bayes_coins.tables.options import ReadOptions
from bayes_coins.tables.origin import Origin, origin_of
from bayes_coins.tables.reading import TableSource, read_table
from bayes_coins.wording import Vocabulary
from em_baseline.arrays import Floats
from em_baseline.checks import InputError, number
from em_baseline.data.rounds import Rounds
from em_baseline.fitting import Fit
from em_baseline.model.blocks import Parameters
from em_baseline.model.density import label_probabilities
from em_baseline.model.mixture import Mixture
from em_baseline.model.problem import Problem
from em_baseline.model.shares import sample_weights

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from bayes_coins.posterior.loo import Loo
    from bayes_coins.posterior.own_model import Sampled

_DRAWS_FOR_QUANTILES = 1000  # of a curve or a share, which are shown with few digits
_DRAWS_FOR_RATES = 500  # in each chain, of the model with a spread
_THRIFT = 4  # rates and shares cost several times what label probabilities do, so take fewer draws


@dataclass(frozen=True, eq=False)
class Comparison(Result):
    """EM's estimate beside the posterior, for one mixture on one set of rounds.

    `compare` returns it. Print it for the report, or `save` it. `summary` gives a table of the
    coins, `labels` one of the rows, and `classify` the same for new rows.

    Attributes
    ----------
    em : Fit or None
        EM's estimate; None after ``method="sample"``.
    tree : DataTree or None
        The posterior's draws, with the coins named; None after ``method="em"``.
    posterior : PosteriorSummary or None
        Those draws in numbers, as in ``posterior.theta[0].mean``, with their diagnostics.
    findings : tuple of Finding
        What to know before trusting the numbers. Those that change their meaning come first.
    asked : Mixture
        The mixture as it was given, with whatever was left at "auto". `mixture` is as fitted.
    defaults : dict of str
        For each setting that followed the data, a sentence on what was chosen and why.
    level : float
        Of both kinds of interval.
    seed : int
        The seed that repeats the run.
    settings : dict
        The options that are not in the mixture, as they were asked for.
    versions : dict of str
        Of bayes-coins, and of the libraries that made the result.
    problem : Problem
        The rounds and the mixture, as they were prepared for fitting.
    refined_rates : bool
        Whether the rows' rates allow for the skew that an uncertain spread gives them. A result
        saved before format 3 does not, so that it keeps the rates and flags that it had.
    rates_may_vary : bool
        Whether the coins were kept plain by default. The rows' rates in the posterior then allow
        for the spread that the data cannot rule out.

    Examples
    --------
    >>> import bayes_coins as bc
    >>> rounds = bc.Rounds(heads=[5, 9, 8, 4, 7], tosses=10)
    >>> comparison = bc.compare(rounds, bc.Mixture(weights="equal"), engine="exact", seed=1)
    >>> comparison.em.theta.round(2)
    array([0.8 , 0.52])
    >>> comparison.summary().loc[["theta[A]", "theta[B]"], ["em", "mean", "sd"]].round(1)
               em  mean   sd
    theta[A]  0.8   0.8  0.1
    theta[B]  0.5   0.5  0.1
    >>> comparison.labels()["em_coin"].tolist()
    ['B', 'A', 'A', 'B', 'A']
    """

    problem: Problem
    asked: Mixture
    em: Fit | None
    tree: xr.DataTree | None
    posterior: PosteriorSummary | None
    findings: tuple[Finding, ...]
    defaults: dict[str, str]
    level: float
    seed: int
    settings: dict[str, Any]
    versions: dict[str, str]
    refined_rates: bool = True
    rates_may_vary: bool = False

    def __repr__(self) -> str:
        return f"Comparison(coins={self.coins}, {self.rounds!r})"

    # What was fitted

    @property
    def rounds(self) -> Rounds:
        """The data that was fitted."""
        return self.problem.rounds

    @property
    def mixture(self) -> Mixture:
        """The mixture as it was fitted, with nothing left at "auto"."""
        return self.problem.mixture

    @property
    def coins(self) -> tuple[str, ...]:
        """The coins' names, in the order of every array."""
        return self.problem.coins.names

    @property
    def origin(self) -> Origin | None:
        """The table that the rounds were read from; None if they were given as arrays."""
        return origin_of(self.rounds)

    @property
    def words(self) -> Vocabulary:
        """What the report calls things: coins and rounds, or groups and rows."""
        return Vocabulary.of(self.rounds)

    # Findings

    @property
    def trouble(self) -> str | None:
        """What did not converge; None if all did."""
        return self.finding("not_converged")

    def finding(self, kind: str) -> str | None:
        """Return the message of a finding, or None if it was not raised.

        Parameters
        ----------
        kind : str
            Such as "poor_fit".
        """
        for finding in self.findings:
            if finding.kind == kind:
                return finding.message
        return None

    # The coins

    def summary(self) -> pd.DataFrame:
        """Return a table with a row for each parameter, named as in "theta[A]".

        Returns
        -------
        DataFrame
            From EM, `em` and the ends of its profile-likelihood interval, `em_lower` and
            `em_upper`. From the posterior, `mean`, `sd`, `lower`, `upper` and `median`; the
            diagnostics `ess_bulk`, `ess_tail` and `r_hat`; and the Monte Carlo errors `mean_error`
            and `sd_error`. With both, `em_quantile` is the share of the draws below EM's estimate.
            Last come the variables that your own model adds.
        """
        from bayes_coins.results.frames import parameter_frame

        return parameter_frame(self.problem.space, self.em, self.posterior, self.level)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return each table of the report by name, as numbers; `to_latex` then sets any of them.

        Returns
        -------
        dict of DataFrame
            Always "parameters", "tally" and "labels". Where the fit has them, also "answers",
            "contrasts", "odds_ratios", "arms", "weights_by_level", "unit_means", "accuracy",
            "raters", "patterns" and "optima".
        """
        from bayes_coins.results.report_tables import tables_of

        return tables_of(self)

    def named(self, names: Mapping[str, str]) -> Comparison:
        """Return the same fit with other names for some coins, in every output.

        Parameters
        ----------
        names : dict
            The new name for each old one, as in ``{"A": "ill", "B": "well"}``.
        """
        return renamed(self, names)

    @cached_property
    def accuracy(self) -> Accuracy | None:
        """With a `condition`, each test's sensitivity and other measures, and the prevalence."""
        condition = self.settings.get("condition")
        return None if condition is None else accuracy_of(self, condition)

    @cached_property
    def rater_accuracy(self) -> dict[str, Quantity]:
        """With raters, the chance that each gives the true answer."""
        return rater_accuracy(self) if self.mixture.raters else {}

    @cached_property
    def arms(self) -> list[Arm]:
        """For each category among theta's covariates, its levels' rates and their differences."""
        return arms_of(self)

    def contrasts(self) -> pd.DataFrame:
        """Return each coin's theta less each later one's, and the chance that it is the higher.

        Returns
        -------
        DataFrame
            A row for each `coin`, `other` coin and, with items, `item`. It has the difference by
            `em`; its posterior `mean`, `median`, `lower` and `upper`; and the `probability` that it
            is above 0. Coins that only sorting names are marked as `sorted`, and have no such
            probability, since it is 1 by construction.
        """
        from bayes_coins.results.frames import contrast_frame

        return contrast_frame(self.problem.space, self.differences)

    @cached_property
    def differences(self) -> list[Contrast]:
        """The rows of `contrasts`, as a list."""
        estimate = None if self.em is None else self.em.parameters
        draws = None if self.tree is None else self.parameter_draws()
        return contrasts(self.problem.space, estimate, draws, self.level)

    def curves(self, block: str) -> list[Curve]:
        """Return each coin's rate or weight along each covariate, with the others at reference.

        Parameters
        ----------
        block : {"theta", "weights"}
            Which of the two to follow. The list is empty if it has no covariates.
        """
        if block == "theta":
            curves_of = rate_curves
            covariates = self.rounds.covariates
        else:
            curves_of = weight_curves
            covariates = self.rounds.weight_covariates
        if covariates is None:
            return []
        estimate = None if self.em is None else self.em.point
        draws = None
        if self.tree is not None:
            draws = thinned(self.problem, self.points(), _DRAWS_FOR_QUANTILES)
        return curves_of(self.problem.space, covariates, estimate, draws, self.level)

    def sample_weights(self) -> Floats:
        """Return each coin's share of the sample: the posterior's median, or else EM's estimate.

        With weight covariates this is not `weights`, which are the shares at the reference.
        """
        space = self.problem.space
        if self.tree is None:
            assert self.em is not None
            return np.asarray(sample_weights(self.problem, self.em.point[None])[0])
        points = self.points().reshape(-1, *space.shape)
        if space.weight_terms:
            points = thinned(self.problem, points, _DRAWS_FOR_QUANTILES, thrift=_THRIFT)
        return np.asarray(np.median(sample_weights(self.problem, points), axis=0))

    @cached_property
    def unit_means(self) -> UnitMeans | None:
        """Under a unit effect, each coin's mean rate over its units, by `em` and `posterior`."""
        if not self.problem.space.block("unit_sd"):
            return None
        estimate = None if self.em is None else self.em.point
        draws = None if self.tree is None else self.points()
        return unit_means(self.problem.space, estimate, draws, self.level)

    def centre(self) -> Floats:
        """Return EM's best optimum, or else the posterior's median, on the link scale."""
        space = self.problem.space
        if self.em is not None:
            return space.unconstrain(self.em.optima[0].parameters)
        return space.conformed(np.median(self.points(), axis=(0, 1)))

    # The draws

    def parameter_draws(self) -> Parameters:
        """Return the posterior's draws by block, each as (chain, draw, coin, …).

        The result must have a posterior.
        """
        from bayes_coins.posterior.tree_groups import parameter_draws

        assert self.tree is not None
        return parameter_draws(self.tree, self.problem.space)

    def draws(self) -> tuple[Floats, Floats]:
        """Return the posterior's draws of theta and of the weights, as `parameter_draws` does."""
        parameters = self.parameter_draws()
        return parameters[self.problem.space.theta.name], parameters["weights"]

    def points(self) -> Floats:
        """Return the posterior's draws on the link scale: (chain, draw, coin, column)."""
        return self.problem.space.unconstrain_draws(self.parameter_draws())

    @property
    def has_own_likelihood(self) -> bool:
        """Whether the draws are from your own model, in which theta or the weights go by round."""
        return self.tree is not None and "averaged" in self.tree.children

    def sampled(self) -> Sampled:
        """Return the model that the draws follow, and those draws on its link scale."""
        from bayes_coins.posterior.own_model import sampled_model

        if self.tree is None:
            raise InputError("This result has no posterior; it was made by EM alone.")
        posterior = self.tree.children["posterior"].dataset
        return sampled_model(self.problem, posterior, self.parameter_draws())

    def loo(self) -> Loo:
        """Return the leave-one-out cross-validation by unit, for any number of units.

        Returns
        -------
        Loo
            With `elpd`, `standard_error()`, `worst_pareto_k`, and `n_unreliable` units.
        """
        from bayes_coins.posterior.loo import psis_loo

        problem, points = self.sampled()
        return psis_loo(problem, points.reshape(-1, *problem.space.shape))

    def to_arviz(self) -> xr.DataTree:
        """Return the draws with their prior, log likelihood and predictions, ready for ArviZ.

        Labels and whatever is fixed are left out. Past ten million values the draws are thinned.
        Past 25,000 units the log likelihood and the predictions are left out, with a warning; `loo`
        still works. Draws from elsewhere have the prior of their `model`, if that was given.

        Raises
        ------
        InputError
            If the result was made by EM alone.
        """
        from bayes_coins.results.for_arviz import tree_for_arviz

        sampled = self.sampled()
        assert self.tree is not None
        assert self.posterior is not None
        elsewhere = self.posterior.engine == "external"
        space = self.problem.space
        return tree_for_arviz(space, self.tree, sampled, self.seed, made_elsewhere=elsewhere)

    # The rows

    def labels(self) -> pd.DataFrame:
        """Return each input row with both methods' label probabilities, coins and rates.

        Returns
        -------
        DataFrame
            After the input's own columns come the chance that each coin made the row, as `em_A`,
            `em_B`, …, `posterior_A`, …, and the likeliest coins, `em_coin` and `posterior_coin`.
            The row's own chance of heads is `em_rate` and `posterior_rate`, with an interval from
            `rate_lower` to `rate_upper`, and its `rank` by that rate has one too. Raters add their
            `majority`. With flags, `flagged` and `q_value` come last.
        """
        return self.labelling().frame()

    def classify(self, new: Rounds | TableSource) -> pd.DataFrame:
        """Return the same table as `labels` for new rounds, which do not update the fit.

        Parameters
        ----------
        new : Rounds, path or DataFrame
            With the items and covariates of the fit. A table is read as the fitted one was.

        Examples
        --------
        >>> import bayes_coins as bc
        >>> comparison = bc.compare(bc.Rounds(heads=[5, 9, 8, 4, 7], tosses=10), method="em")
        >>> comparison.classify(bc.Rounds(heads=[10, 3], tosses=10))["em_coin"].tolist()
        ['A', 'B']
        """
        return self.labelling(self._as_rounds(new)).frame()

    def predict(self, tosses: ArrayLike, new: Rounds | TableSource | None = None) -> pd.DataFrame:
        """Predict each row's heads in further tosses of its own coin, at its own rate.

        Parameters
        ----------
        tosses : int or array
            How many further tosses: one number, or one for each row.
        new : Rounds, path or DataFrame, optional
            Rows to predict for in place of those that were fitted.

        Returns
        -------
        DataFrame
            The `mean` of each row's heads, and the ends of their interval, `lower` and `upper`.
            They come from the posterior if there is one, and else from EM.
        """
        from bayes_coins.results.frames import prediction_frame

        if new is None:
            return prediction_frame(self.rows(), tosses)
        return prediction_frame(self.rows(self._as_rounds(new)), tosses)

    def flagging(self, flag: str, fdr: float = USUAL_FDR) -> Comparison:
        """Return the same fit, with as many of one coin's units flagged as a rate of error allows.

        Parameters
        ----------
        flag : str
            The name of the coin.
        fdr : float
            The false discovery rate: the highest expected share of mistakes among the flags.
        """
        self.problem.coins.index(str(flag), "flag")  # refuses a name that no coin has
        flag_settings = {"flag": str(flag), "fdr": number("fdr", fdr, 0, 1)}
        return replace(self, settings=self.settings | flag_settings, refined_rates=True)

    def labelling(self, new: Rounds | None = None) -> Labels:
        """Return the table of `labels` as a result that can be printed or saved.

        Parameters
        ----------
        new : Rounds, optional
            Rounds to label in place of those that were fitted.
        """
        return Labels.of(self.rows(new))

    def rows(self, new: Rounds | None = None) -> Rows:
        """Return the arrays behind `labels` and `predict`, which hold identical rows only once.

        Parameters
        ----------
        new : Rounds, optional
            Rounds to answer for in place of those that were fitted.
        """
        if new is None:
            return self._fitted_rows
        if self.has_own_likelihood:
            raise InputError(
                "Your model gives theta or the weights only for the rounds that it was built on, "
                "so it cannot answer for new ones here."
            )
        return self._rows_of(self.problem.on(new))

    @cached_property
    def _fitted_rows(self) -> Rows:
        return self._rows_of(self.problem)

    def _rows_of(self, problem: Problem) -> Rows:
        are_fitted = problem is self.problem
        fits = {}
        probabilities = {}
        if self.has_own_likelihood:
            own_problem, draws = self.sampled()
            problem = problem.on(own_problem.rounds)  # so that both methods have the same patterns
        if self.em is not None:
            fits["em"] = (problem, self.em.point[None])
            probabilities["em"] = label_probabilities(problem, self.em.point)
        if self.has_own_likelihood:
            fits["posterior"] = (own_problem, thinned(own_problem, draws, thrift=_THRIFT))
        elif self.tree is not None:
            fits["posterior"] = (problem, thinned(self.problem, self.points(), thrift=_THRIFT))
        if self.tree is not None and are_fitted:
            probabilities["posterior"] = np.asarray(self.tree["labels/probability"])
        elif self.tree is not None:
            probabilities["posterior"] = mean_probabilities(problem, self.problem, self.points())

        def with_a_spread() -> tuple[Problem, Floats]:
            return problem.changed(spread="shared"), self._draws_with_a_spread

        return Rows(
            rounds=problem.rounds,
            problem=problem,
            fits=fits,
            probabilities=probabilities,
            level=self.level,
            flag=self.settings.get("flag"),
            fdr=self.settings.get("fdr", USUAL_FDR),
            refined_rates=self.refined_rates or not are_fitted,
            are_fitted=are_fitted,
            n_fitted=self.rounds.n_units,
            with_a_spread=with_a_spread if self.rates_may_vary else None,
            note=self.defaults.get("refitted"),
            further_tosses=self.settings.get("predict"),
        )

    @cached_property
    def _draws_with_a_spread(self) -> Floats:
        from bayes_coins.engines.base import Target
        from bayes_coins.posterior.sampling import run_sampler

        problem = self.problem.changed(spread="shared")
        sampling = Sampling(engine="gibbs", draws=_DRAWS_FOR_RATES, chains=4, seed=self.seed)
        run = run_sampler(Target(problem), sampling, pilot=True)
        return thinned(problem, run.draws.points, thrift=_THRIFT)

    def _as_rounds(self, new: Rounds | TableSource) -> Rounds:
        if isinstance(new, Rounds):
            return new
        return read_table(new, ReadOptions(), self.origin).rounds()

    # Writing

    def write_csv(self, file: BinaryIO) -> None:
        """Write the table of `labels` as CSV.

        Parameters
        ----------
        file : binary file
            Open for writing. To write to a path, use `save`.
        """
        self.labelling().write_csv(file)

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints: both methods' numbers, the findings and the settings."""
        return comparison_record(self)
