"""A finding, and all that the rules have to go on."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from bayes_coins.posterior.marginals import PosteriorSummary
from bayes_coins.wording import Vocabulary, chances, resolved
from em_baseline.alternatives import Alternatives, Rival
from em_baseline.arrays import Floats
from em_baseline.fitting import Fit
from em_baseline.model.blocks import Block, Role
from em_baseline.model.mixture import Mixture

# These change what the numbers mean, so a report opens with them, in this order.
LEADING = (
    "own_model",
    "unit_disagrees",
    "missing_low_rounds",
    "fewer_coins_suffice",
    "more_coins",
    "rate_follows_tosses",
)

CHANCE_LEVEL = 0.001  # of each test of fit; it is low because every result takes several tests


@dataclass(frozen=True)
class Finding:
    """Something that a reader should know before trusting a result's numbers.

    A comparison's `findings` hold these, and its report prints their messages.

    Attributes
    ----------
    kind : str
        The rule that raised it, such as "poor_fit", "not_identified" or "boundary". The page
        "Reading a report" in the docs states every rule.
    message : str
        What was found and what to do about it, in whole sentences.

    Examples
    --------
    >>> import bayes_coins as bc
    >>> comparison = bc.compare(bc.Rounds(heads=[5, 9, 8, 4, 7], tosses=10), method="em")
    >>> [finding.kind for finding in comparison.findings]
    ['one_coin_suffices']
    """

    kind: str
    message: str


def in_report_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Put the leading kinds first. All others keep the order in which they came."""

    def place(finding: Finding) -> int:
        return LEADING.index(finding.kind) if finding.kind in LEADING else len(LEADING)

    return tuple(sorted(findings, key=place))


@dataclass(frozen=True, eq=False)
class Case:
    """What a rule may look at. The last three fields are None where nothing was sampled."""

    fit: Fit
    alternatives: Alternatives  # other models of the same rounds, fitted when they are asked for
    asked: Mixture  # with whatever was left at "auto"
    level: float  # of the intervals
    em_shown: bool  # EM always runs, but its estimate may not have been asked for
    posterior: PosteriorSummary | None = None
    points: Floats | None = None  # the posterior's draws
    labels: Floats | None = None  # its label probabilities, by pattern

    @cached_property
    def words(self) -> Vocabulary:
        """What the messages call coins, thetas and rounds."""
        return Vocabulary.of(self.fit.rounds)

    def described(self, rival: Rival) -> str:
        """Put another fit in words, as in "thetas 0.6 and 0.2, with weights 0.5 and 0.5"."""
        rounds = self.fit.rounds
        if rival.problem.space.dice:  # their chances are too many for a sentence
            return f"weights of {chances(rival.parameters['weights'].round(3))}"
        theta = chances(resolved(rival.parameters["theta"], rounds))
        if len(rival.problem.coins) == 1:
            return f"a {self.words.theta} of {theta}"
        weights = chances(resolved(rival.parameters["weights"], rounds).round(6))
        return f"{self.words.theta}s {theta}, with weights {weights}"


def dispersion_blocks(rival: Rival) -> list[Block]:
    """Return those of a fit's blocks that scatter the heads round their rate, as a spread does."""
    return [block for block in rival.problem.space.blocks if block.role == Role.DISPERSION]
