"""How many coins: the models side by side."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from bayes_coins.findings.goodness import is_beyond_chance
from bayes_coins.results.base import SCHEMA, Result, plain
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.labels import Labels
from bayes_coins.results.records import data_record
from bayes_coins.results.statement import Statement, within_error
from bayes_coins.settings import USUAL_FDR
from bayes_coins.tables.origin import Origin
from em_baseline.arrays import Floats
from em_baseline.checks import counted
from em_baseline.data.rounds import Rounds

if TYPE_CHECKING:
    import pandas as pd

BETA_BINOMIAL = "beta_binomial"  # the name of the model of one coin with a spread
NEGLIGIBLE = 0.05  # a model's probability, below which rough figures for it will do


def model_name(coins: int, spread: str) -> str:
    """Return a model's name, such as "2" or "2+spread"."""
    if spread == "none":
        return str(coins)
    if coins == 1:
        return BETA_BINOMIAL
    return f"{coins}+spread"


@dataclass(frozen=True)
class Candidate:
    """One of the models in a `Choice`.

    Attributes
    ----------
    name : str
        Such as "2" or "2+spread", or "beta_binomial" for one coin with a spread.
    coins : int
        The number of coins.
    spread : str
        The mixture's setting, such as "none" or "shared".
    log_likelihood, bic : float
        At the maximum-likelihood estimate. A lower BIC is better.
    log_evidence : float
        The log marginal likelihood.
    probability : float
        The posterior probability of this model among those that were tried and not set aside.
    estimate : dict
        The parameters by maximum likelihood.
    sampled : bool
        A model that was out of the running is not sampled. It has only Laplace's approximation to
        the evidence, and none of the figures below.
    log_evidence_error : float or None
        The Monte Carlo standard error of the log evidence.
    converged : bool or None
        Whether EM and the draws converged, with an evidence as precise as the choice needs.
    elpd_loo, elpd_loo_error : float or None
        The expected log predictive density by leave-one-out, and its standard error.
    elpd_difference_error : float or None
        The standard error of its difference from the model with the highest.
    pareto_k : float or None
        The worst Pareto k of leave-one-out's importance weights.
    unreliable_units : int
        The number of units whose Pareto k is too high.
    log_odds_for_zeros : float
        What `probability` adds to the log evidence where coins are absent from many items.
    set_aside : bool
        Whether its further coins only take a few units or split a cluster. Such a model has a
        probability of 0, however high its evidence.
    parameters : int or None
        The number of free parameters. Like all below, it is None in a result of an older release.
    aic, abic : float or None
        Akaike's criterion, and BIC with (n + 2) / 24 in place of the n units. Lower is better.
    entropy : float or None
        The relative entropy: 1 if every unit's coin is certain. None for a single coin.
    smallest : float or None
        The expected units of the least coin.
    g2 : float or None
        The likelihood ratio against the table of response patterns, where every unit has one answer
        to every item and there are no covariates, labels or floor.
    df : int or None
        Its degrees of freedom: the possible patterns, less 1, less the parameters.
    identified : bool or None
        Whether data of this shape can settle every parameter.
    bootstrap_p : float or None
        The p-value of the bootstrap likelihood-ratio test against one coin fewer, if asked for.
    """

    name: str
    coins: int
    spread: str
    log_likelihood: float
    bic: float
    log_evidence: float
    probability: float
    estimate: dict[str, Any]
    sampled: bool = False
    log_evidence_error: float | None = None
    converged: bool | None = None
    elpd_loo: float | None = None
    elpd_loo_error: float | None = None
    elpd_difference_error: float | None = None
    pareto_k: float | None = None
    unreliable_units: int = 0
    log_odds_for_zeros: float = 0.0
    set_aside: bool = False
    parameters: int | None = None
    aic: float | None = None
    abic: float | None = None
    entropy: float | None = None
    smallest: float | None = None
    g2: float | None = None
    df: int | None = None
    identified: bool | None = None
    bootstrap_p: float | None = None

    def in_words(self, coin: str = "coin") -> str:
        """Describe the model, as in "2 coins with spread". `coin` is what to call a coin."""
        if self.name == BETA_BINOMIAL:
            return "beta-binomial"
        coins = counted(self.coins, coin)
        if self.spread == "none":
            return coins
        return f"{coins} with spread"


@dataclass(frozen=True, eq=False)
class Choice(Result):
    """Models with different numbers of coins, and the probability of each, as `choose` returns.

    Print it for the report, or `save` it.

    Attributes
    ----------
    models : tuple of Candidate
        Every model that was tried, with its evidence, probability, BIC and leave-one-out figures.
    best_mixture : Comparison
        The full comparison of EM and the posterior for the most probable model.
    seed : int
        The seed that repeats the run.
    settings : dict
        The mixture and the other options, as they were asked for.
    interrupted : bool
        Whether Ctrl-C ended the work, so that these are only the models that had been scored.

    Examples
    --------
    >>> import bayes_coins as bc
    >>> rounds = bc.Rounds(heads=[1, 9, 2, 10, 0, 8], tosses=10)
    >>> choice = bc.choose(rounds, bc.Mixture(spread="none"), max_coins=2, engine="exact", seed=1)
    >>> choice.best
    '2'
    >>> choice.summary()["bic"].round(1).to_dict()
    {'1': 60.5, '2': 28.3}
    """

    models: tuple[Candidate, ...]
    best_mixture: Comparison
    seed: int
    settings: dict[str, Any]
    interrupted: bool = False

    def __repr__(self) -> str:
        return f"Choice(best={self.best!r}, {self.best_mixture.rounds!r})"

    def score(self, model: Candidate) -> float:
        """Return the log of a model's evidence times its prior, by which models are ranked.

        Parameters
        ----------
        model : Candidate
            One of `models`.
        """
        if self.settings.get("coins_prior") == "uniform":  # in a result that release 0.1 saved
            return model.log_evidence
        return model.log_evidence + model.log_odds_for_zeros - math.lgamma(model.coins + 1)

    @property
    def ranked(self) -> list[Candidate]:
        """The models, the most probable first and those that were set aside last."""
        return sorted(
            self.models, key=lambda model: (model.set_aside, -model.probability, -self.score(model))
        )

    @property
    def best(self) -> str:
        """The name of the most probable model, such as "2", "2+spread" or "beta_binomial"."""
        return self.ranked[0].name

    @property
    def coins_settled(self) -> tuple[int, int]:
        """How many coins there are at least, and how many at most, each with 95% probability.

        They are widened by the error of any evidence that did not converge. Where the choice is
        `open_ended`, the second is only the most that were tried.
        """
        statements = [Statement.of(self._coins, self._probabilities)]
        for model in self.models:
            statements += self._left_open_by(model)
        at_least = min(statement.at_least for statement in statements)
        at_most = max(statement.at_most for statement in statements)
        left_open = self.better_but_set_aside + self._with_a_small_clone
        return at_least, max([at_most, *(model.coins for model in left_open)])

    @property
    def _with_a_small_clone(self) -> list[Candidate]:
        """The model with one more coin, where coins may be absent from items and it gains much.

        The evidence comes from draws under a flat prior, which seldom visit a clone of a few units
        that most items lack. So there it cannot rule one out against the likelihood.
        """
        best = self.ranked[0]
        return [
            model
            for model in self.models
            if (model.coins, model.spread) == (best.coins + 1, best.spread)
            and model.log_odds_for_zeros
            and not model.set_aside
            and model.parameters
            and best.parameters
            and is_beyond_chance(
                model.log_likelihood - best.log_likelihood, model.parameters - best.parameters
            )
        ]

    def _left_open_by(self, model: Candidate) -> list[Statement]:
        """Return what else the choice might state, if this model has not converged."""
        if model.converged is not False:
            return []
        place = self.models.index(model)
        return within_error(self._coins, self._probabilities, place, model.log_evidence_error)

    @property
    def better_but_set_aside(self) -> list[Candidate]:
        """The models that outscore the best, by coins that take a few units or split a cluster."""
        best_score = self.score(self.ranked[0])
        return [
            model for model in self.models if model.set_aside and self.score(model) > best_score
        ]

    @property
    def open_ended(self) -> bool:
        """Whether the data might take more coins than were tried."""
        best = self.ranked[0]
        most_tried = max(model.coins for model in self.models if model.spread == best.spread)
        _, at_most = self.coins_settled
        is_at_the_cap = best.coins == most_tried or at_most == self.settings.get("max_coins")
        return is_at_the_cap or bool(self.better_but_set_aside)

    @property
    def _coins(self) -> list[int]:
        return [model.coins for model in self.models]

    @property
    def _probabilities(self) -> Floats:
        return np.array([model.probability for model in self.models])

    @property
    def origin(self) -> Origin | None:
        """The table that the rounds were read from; None if they were given as arrays."""
        return self.best_mixture.origin

    @property
    def trouble(self) -> str | None:
        """Which models could change the winner and did not converge; None if there are none."""
        if self.interrupted:
            return "The choice was interrupted, so more coins or more draws may change it."
        failed = [
            model.name
            for model in self.models
            if model.probability >= NEGLIGIBLE
            and len({statement.winner for statement in self._left_open_by(model)}) > 1
        ]
        if not failed:
            return self.best_mixture.trouble
        return f"These models have not converged: {', '.join(failed)}."

    def summary(self) -> pd.DataFrame:
        """Return a table with a row for each model, and the fields of `Candidate` as columns."""
        import pandas as pd

        table = pd.DataFrame([asdict(model) for model in self.models])
        return table.set_index("name").drop(columns="estimate")

    def labels(self) -> pd.DataFrame:
        """Return each input row with the most probable model's answers, as `Comparison.labels`."""
        return self.best_mixture.labels()

    def flagging(self, flag: str, fdr: float = USUAL_FDR) -> Choice:
        """Return the same choice, with one coin's units flagged under the most probable model.

        Parameters
        ----------
        flag : str
            The name of the coin.
        fdr : float
            The false discovery rate: the highest expected share of mistakes among the flags.
        """
        return replace(
            self,
            best_mixture=self.best_mixture.flagging(flag, fdr),
            settings=self.settings | {"flag": flag, "fdr": fdr},
        )

    def labelling(self, new: Rounds | None = None) -> Labels:
        """Return the most probable model's labels as a result that can be printed or saved.

        Parameters
        ----------
        new : Rounds, optional
            Rounds to label in place of those that were fitted.
        """
        return self.best_mixture.labelling(new)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the table of fit as "models", and the tables of the best mixture."""
        models = self.summary().rename_axis("model").reset_index()
        return {"models": models} | self.best_mixture.tables()

    def write_csv(self, file: BinaryIO) -> None:
        """Write the table of `labels` as CSV.

        Parameters
        ----------
        file : binary file
            Open for writing. To write to a path, use `save`.
        """
        self.labelling().write_csv(file)

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints: every model, and the findings of the most probable."""
        winner = self.best_mixture
        at_least, at_most = self.coins_settled
        record = {
            "schema": SCHEMA,
            "seed": self.seed,
            "best": self.best,
            "coins_settled": {"at_least": at_least, "at_most": at_most},
            "open_ended": self.open_ended,
            "interrupted": self.interrupted,
            **data_record(winner.rounds),
            "models": self.models,
            "settings": self.settings,
            "findings": winner.findings,
            "defaults": winner.defaults,
            "versions": winner.versions,
        }
        return dict(plain(record))
