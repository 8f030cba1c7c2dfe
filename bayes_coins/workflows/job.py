"""Everything about a fit but the rounds."""

from dataclasses import dataclass
from typing import Any

from bayes_coins.results.base import plain
from bayes_coins.settings import USUAL_FDR, Sampling
from em_baseline.checks import (
    MAX_COINS,
    InputError,
    interval_level,
    listing,
    number,
    one_of,
    whole_number,
)
from em_baseline.fitting import ESTIMATES
from em_baseline.model.mixture import Mixture, PerCoin, own_copy

METHODS = ("compare", "em", "sample")
_FEWEST_DRAWS_TO_CHOOSE = 100


@dataclass(frozen=True)
class Job:
    method: str
    mixture: Mixture
    sampling: Sampling
    level: float = 0.95
    start: PerCoin[float] | None = None
    steps: int | None = None
    estimate: str = "ml"
    flag: str | None = None
    fdr: float = USUAL_FDR

    def __post_init__(self) -> None:
        if not isinstance(self.mixture, Mixture):
            raise InputError(
                f"mixture is {self.mixture!r}; expected a Mixture, as in Mixture(coins=3)."
            )
        one_of("estimate", self.estimate, ESTIMATES)
        object.__setattr__(self, "level", interval_level(self.level))
        object.__setattr__(self, "start", own_copy(self.start))
        object.__setattr__(self, "fdr", number("fdr", self.fdr, 0, 1))

    def check_open_to_choice(self, max_coins: int | None) -> None:
        if fixing := self.mixture.fixing_the_number() + ["start"] * (self.start is not None):
            raise InputError(
                "choose tries every number of coins, so it cannot take settings that fix the "
                f"number: {listing(fixing)}."
            )
        if self.estimate != "ml":
            raise InputError("choose compares likelihoods at their highest, so its estimate is ml.")
        if max_coins is not None:
            whole_number("max_coins", max_coins, 1, MAX_COINS)
        if self.sampling.draws < _FEWEST_DRAWS_TO_CHOOSE:
            raise InputError(f"choose needs at least {_FEWEST_DRAWS_TO_CHOOSE} draws in a chain.")

    def settings(self) -> dict[str, Any]:
        given: dict[str, Any] = {"start": self.start, "steps": self.steps}
        if self.estimate != "ml":
            given["estimate"] = self.estimate
        if self.flag is not None:
            given |= {"flag": str(self.flag), "fdr": self.fdr}
        if self.method != "em":
            given |= {n: getattr(self.sampling, n) for n in ("engine", "draws", "chains")}
        return dict(plain({name: value for name, value in given.items() if value is not None}))
