"""How many coins: the models side by side."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, BinaryIO

from bayes_coins.results.base import SCHEMA, Result, plain
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.labels import Labels
from bayes_coins.results.records import data_record
from bayes_coins.settings import USUAL_FDR
from bayes_coins.tables.origin import Origin
from em_baseline.checks import counted
from em_baseline.data.rounds import Rounds

if TYPE_CHECKING:
    import pandas as pd

BETA_BINOMIAL = "beta_binomial"  # the name of the model of one coin with a spread
NEGLIGIBLE = 0.05  # a model's probability, below which rough figures for it will do
_SETTLED = 0.95  # the probability with which "at least" and "at most" so many coins each hold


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
        The posterior probability of this model among those that were tried.
    estimate : dict
        The parameters by maximum likelihood.
    sampled : bool
        A model that was out of the running is not sampled. It has only Laplace's approximation to
        the evidence, and none of the figures below.
    log_evidence_error : float or None
        The Monte Carlo standard error of the log evidence.
    converged : bool or None
        Whether EM, the draws and the evidence all converged.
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

    def __repr__(self) -> str:
        return f"Choice(best={self.best!r}, {self.best_mixture.rounds!r})"

    @property
    def ranked(self) -> list[Candidate]:
        """The models, the most probable first; the evidence tells apart those that round to 0."""
        return sorted(self.models, key=lambda model: (-model.probability, -model.log_evidence))

    @property
    def best(self) -> str:
        """The name of the most probable model, such as "2", "2+spread" or "beta_binomial"."""
        return self.ranked[0].name

    @property
    def coins_settled(self) -> tuple[int, int]:
        """How many coins there are at least, and how many at most, each with 95% probability."""
        numbers = sorted({model.coins for model in self.models})
        at_least = min(n for n in numbers if self._probability_of_at_most(n) > 1 - _SETTLED)
        at_most = min(n for n in numbers if self._probability_of_at_most(n) >= _SETTLED)
        return at_least, at_most

    def _probability_of_at_most(self, n_coins: int) -> float:
        return sum(model.probability for model in self.models if model.coins <= n_coins)

    @property
    def origin(self) -> Origin | None:
        """The table that the rounds were read from; None if they were given as arrays."""
        return self.best_mixture.origin

    @property
    def trouble(self) -> str | None:
        """Which of the models that matter did not converge; None if all did."""
        failed = [
            model.name
            for model in self.models
            if model.converged is False and model.probability >= NEGLIGIBLE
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
            **data_record(winner.rounds),
            "models": self.models,
            "settings": self.settings,
            "findings": winner.findings,
            "defaults": winner.defaults,
            "versions": winner.versions,
        }
        return dict(plain(record))
