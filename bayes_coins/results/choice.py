"""How many coins: the models side by side."""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, BinaryIO

from bayes_coins.results.base import SCHEMA, Result, plain
from bayes_coins.results.comparison import Comparison, data_record
from bayes_coins.results.labels import Labels
from bayes_coins.settings import USUAL_FDR
from bayes_coins.tables.origin import Origin
from em_baseline.checks import counted
from em_baseline.data.rounds import Rounds

if TYPE_CHECKING:
    import pandas as pd

BETA_BINOMIAL = "beta_binomial"
NEGLIGIBLE = 0.05  # a model's probability, below which rough figures for it will do
_SETTLED = 0.95


def model_name(coins: int, spread: str) -> str:
    return str(coins) if spread == "none" else BETA_BINOMIAL if coins == 1 else f"{coins}+spread"


@dataclass(frozen=True)
class Candidate:
    """A model that was out of the running is not sampled, and has only Laplace's evidence."""

    name: str
    coins: int
    spread: str
    log_likelihood: float
    bic: float
    log_evidence: float
    probability: float
    estimate: dict[str, Any]  # by maximum likelihood
    sampled: bool = False
    log_evidence_error: float | None = None
    converged: bool | None = None
    elpd_loo: float | None = None
    elpd_loo_error: float | None = None
    elpd_difference_error: float | None = None  # against the model with the highest elpd
    pareto_k: float | None = None  # the worst
    unreliable_units: int = 0  # whose Pareto k is too high

    def in_words(self, coin: str = "coin") -> str:
        if self.name == BETA_BINOMIAL:
            return "beta-binomial"
        return counted(self.coins, coin) + " with spread" * (self.spread != "none")


@dataclass(frozen=True, eq=False)
class Choice(Result):
    """`best_mixture` is the full comparison for the most probable model."""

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
        return self.ranked[0].name

    @property
    def coins_settled(self) -> tuple[int, int]:
        """The most coins that there are at least, and the fewest at most, each with 95%."""
        numbers = sorted({model.coins for model in self.models})
        at_most = [sum(m.probability for m in self.models if m.coins <= n) for n in numbers]
        fewest = next(n for n, mass in zip(numbers, at_most, strict=True) if mass > 1 - _SETTLED)
        return fewest, next(n for n, mass in zip(numbers, at_most, strict=True) if mass >= _SETTLED)

    @property
    def origin(self) -> Origin | None:
        return self.best_mixture.origin

    @property
    def trouble(self) -> str | None:
        failed = [
            model.name
            for model in self.models
            if model.converged is False and model.probability >= NEGLIGIBLE
        ]
        if not failed:
            return self.best_mixture.trouble
        return f"These models have not converged: {', '.join(failed)}."

    def summary(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(map(asdict, self.models)).set_index("name").drop(columns="estimate")

    def labels(self) -> "pd.DataFrame":
        return self.best_mixture.labels()

    def flagging(self, flag: str, fdr: float = USUAL_FDR) -> "Choice":
        settings = self.settings | {"flag": flag, "fdr": fdr}
        return replace(self, best_mixture=self.best_mixture.flagging(flag, fdr), settings=settings)

    def labelling(self, new: Rounds | None = None) -> Labels:
        return self.best_mixture.labelling(new)

    def write_csv(self, file: BinaryIO) -> None:
        self.labelling().write_csv(file)

    def to_dict(self) -> dict[str, Any]:
        record = {"schema": SCHEMA, "seed": self.seed, "best": self.best}
        record["coins_settled"] = dict(
            zip(("at_least", "at_most"), self.coins_settled, strict=True)
        )
        record |= data_record(self.best_mixture.rounds)
        record |= {"models": [asdict(model) for model in self.models], "settings": self.settings}
        winner = self.best_mixture
        record |= {
            "findings": [asdict(finding) for finding in winner.findings],
            "defaults": winner.defaults,
        }
        return dict(plain(record | {"versions": self.best_mixture.versions}))
