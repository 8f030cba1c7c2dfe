"""How many coins: the models side by side."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, BinaryIO

from bayes_coins.results.base import SCHEMA, Result, plain
from bayes_coins.results.comparison import Comparison, data_record
from bayes_coins.results.labels import Labels
from bayes_coins.tables.origin import Origin
from em_baseline.data.rounds import Rounds

if TYPE_CHECKING:
    import pandas as pd

BETA_BINOMIAL = "beta_binomial"


@dataclass(frozen=True)
class Candidate:
    name: str  # the number of coins, or BETA_BINOMIAL
    log_likelihood: float
    bic: float
    elpd_loo: float
    log_evidence: float
    probability: float  # with all the models compared equally likely beforehand
    log_evidence_error: float
    elpd_loo_error: float
    elpd_difference_error: float  # against the model with the highest elpd
    pareto_k: float | None  # the worst
    unreliable_units: int  # whose Pareto k is too high
    converged: bool | None
    estimate: dict[str, Any]  # by maximum likelihood


@dataclass(frozen=True, eq=False)
class Choice(Result):
    """`best_mixture` is the full comparison for the number of coins with the highest evidence."""

    models: tuple[Candidate, ...]
    best_mixture: Comparison
    seed: int
    settings: dict[str, Any]

    def __repr__(self) -> str:
        return f"Choice(best={self.best!r}, {self.best_mixture.rounds!r})"

    @property
    def best(self) -> str:
        return max(self.models, key=lambda model: model.log_evidence).name

    @property
    def origin(self) -> Origin | None:
        return self.best_mixture.origin

    @property
    def trouble(self) -> str | None:
        failed = [model.name for model in self.models if model.converged is False]
        return f"These models have not converged: {', '.join(failed)}." if failed else None

    def summary(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(map(asdict, self.models)).set_index("name").drop(columns="estimate")

    def labelling(self, new: Rounds | None = None) -> Labels:
        return self.best_mixture.labelling(new)

    def write_csv(self, file: BinaryIO) -> None:
        self.labelling().write_csv(file)

    def to_dict(self) -> dict[str, Any]:
        record = {"schema": SCHEMA, "seed": self.seed, "best": self.best}
        record |= data_record(self.best_mixture.rounds)
        record |= {"models": [asdict(model) for model in self.models], "settings": self.settings}
        return dict(plain(record | {"versions": self.best_mixture.versions}))
