"""A finding, and all that the rules have to go on."""

from dataclasses import dataclass
from functools import cached_property

from bayes_coins.posterior.marginals import PosteriorSummary
from bayes_coins.wording import Vocabulary, chances, resolved
from em_baseline.alternatives import Alternatives, Rival
from em_baseline.arrays import Floats
from em_baseline.fitting import Fit
from em_baseline.model.mixture import Mixture

# These change what the numbers mean, so a report opens with them, in this order.
LEADING = ("unit_disagrees", "missing_low_rounds", "fewer_coins_suffice", "spread_added")
CHANCE_LEVEL = 0.001  # of each test of fit


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str


@dataclass(frozen=True, eq=False)
class Case:
    fit: Fit
    alternatives: Alternatives
    asked: Mixture  # with whatever was left at "auto"
    level: float
    em_shown: bool
    posterior: PosteriorSummary | None = None
    points: Floats | None = None  # the posterior's draws
    labels: Floats | None = None  # its label probabilities, by pattern

    @cached_property
    def words(self) -> Vocabulary:
        return Vocabulary.of(self.fit.rounds)

    def described(self, rival: Rival) -> str:
        """Return "thetas 0.6 and 0.2, with weights 0.5 and 0.5"."""
        values = {
            name: resolved(rival.parameters[name], self.fit.rounds) for name in ("theta", "weights")
        }
        theta = self.words.theta
        if len(rival.point) == 1:
            return f"a {theta} of {chances(values['theta'])}"
        return (
            f"{theta}s {chances(values['theta'])}, with weights "
            f"{chances(values['weights'].round(6))}"
        )
