"""Everything about a fit but the rounds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bayes_coins.results.accuracy import coin_with_condition
from bayes_coins.results.base import plain
from bayes_coins.results.names import checked_names
from bayes_coins.settings import PLAIN_ENGINES, USUAL_FDR, Sampling
from em_baseline.bootstrap import MAX_REPLICATES
from em_baseline.checks import (
    MAX_COINS,
    MAX_TOSSES,
    InputError,
    interval_level,
    listing,
    number,
    one_of,
    whole_number,
)
from em_baseline.fitting import ESTIMATES
from em_baseline.model.mixture import Mixture, PerCoin, own_copy
from em_baseline.model.problem import Problem

METHODS = ("compare", "em", "sample")  # both halves, or one of them
_FEWEST_DRAWS_TO_CHOOSE = 100  # in a chain; with fewer, a model's figures would be mostly noise


@dataclass(frozen=True, kw_only=True)
class Job:
    """What is to be done with some rounds. The fields are as the arguments of `compare`."""

    method: str  # one of METHODS, or "choose"
    mixture: Mixture
    sampling: Sampling
    level: float = 0.95
    start: PerCoin[float] | None = None
    steps: int | None = None
    estimate: str = "ml"
    flag: str | None = None
    fdr: float = USUAL_FDR
    condition: str | None = None
    names: Mapping[str, str] | None = None
    predict: int | None = None
    bootstrap: int | None = None  # replicates, as in `choose`

    def __post_init__(self) -> None:
        if not isinstance(self.mixture, Mixture):
            raise InputError(
                f"mixture is {self.mixture!r}; expected a Mixture, as in Mixture(coins=3)."
            )
        one_of("estimate", self.estimate, ESTIMATES)
        object.__setattr__(self, "level", interval_level(self.level))
        object.__setattr__(self, "start", own_copy(self.start))
        object.__setattr__(self, "fdr", number("fdr", self.fdr, 0, 1))
        if self.predict is not None:
            whole_number("predict", self.predict, 1, MAX_TOSSES)
        if self.names is not None:
            object.__setattr__(self, "names", checked_names(self.names))
            fitted_name = {new: old for old, new in self.names.items()}
            for setting in ("flag", "condition"):  # either may be given by its new name
                name = getattr(self, setting)
                object.__setattr__(self, setting, fitted_name.get(name, name))
        if self.bootstrap is not None:
            n_replicates = whole_number("bootstrap", self.bootstrap, 1, MAX_REPLICATES)
            object.__setattr__(self, "bootstrap", n_replicates)
            if self.method != "choose":
                raise InputError('bootstrap is for method="choose".')

    @property
    def asks_for_the_textbook(self) -> bool:
        """Whether its start or its engine keeps the coins plain, whatever the data."""
        return self.start is not None or self.sampling.engine in PLAIN_ENGINES

    @property
    def samples(self) -> bool:
        """Whether it needs a posterior, as flags do in any command."""
        return self.method != "em" or self.flag is not None

    def check_flag(self, problem: Problem) -> None:
        """Raise InputError if the coin that is to be flagged is not one of the problem's."""
        if self.flag is not None:
            problem.coins.index(str(self.flag), "flag")

    def check_outputs(self, problem: Problem) -> None:
        """Raise InputError for anything that is asked of the result, and that it cannot give."""
        self.check_flag(problem)
        problem.renamed(self.names or {})
        if self.condition is not None:
            coin_with_condition(problem, str(self.condition))
        if self.predict is not None and problem.space.dice:
            raise InputError("Predictions are of heads; answers have only their coins' chances.")

    def check_open_to_choice(self, max_coins: int | None) -> None:
        """Raise InputError for a setting under which numbers of coins cannot be compared."""
        fixing = self.mixture.fixing_the_number()
        if self.start is not None:
            fixing.append("start")
        if self.condition is not None:
            fixing.append("condition")
        if fixing:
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
        """Return, in JSON's types, the options outside the mixture that had a part in the fit."""
        settings: dict[str, Any] = {}
        if self.start is not None:
            settings["start"] = self.start
        if self.steps is not None:
            settings["steps"] = self.steps
        if self.estimate != "ml":
            settings["estimate"] = self.estimate
        if self.flag is not None:
            settings["flag"] = str(self.flag)
            settings["fdr"] = self.fdr
        if self.condition is not None:
            settings["condition"] = str(self.condition)
        if self.predict is not None:
            settings["predict"] = self.predict
        if self.names:
            settings["names"] = self.names
        if self.bootstrap is not None:
            settings["bootstrap"] = self.bootstrap
        if self.samples:
            settings["engine"] = self.sampling.engine
            settings["draws"] = self.sampling.draws
            settings["chains"] = self.sampling.chains
        return dict(plain(settings))
