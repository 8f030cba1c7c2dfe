"""What the search and the intervals may ask of the function that they climb."""

from typing import NamedTuple, Protocol, Self

from em_baseline.arrays import Floats
from em_baseline.data.patterns import Patterns
from em_baseline.model.laws import Expectation
from em_baseline.model.part import Totals
from em_baseline.model.problem import Problem
from em_baseline.model.space import Space


class Derivatives(NamedTuple):
    """The objective near each point. An entry is a coin and a column, laid end to end."""

    value: Floats  # (point,)
    gradient: Floats  # (point, entry)
    information: Floats  # (point, entry, entry): minus the Hessian
    complete_information: Floats  # (point, entry): its diagonal if the labels were known


class Cost(NamedTuple):
    """The work at one point, in about nanoseconds. Budgets count this, and never the clock."""

    e_step: float
    newton_step: float


class Objective(Protocol):
    """A log likelihood or log posterior, at many points (point, coin, column) at once."""

    @property
    def problem(self) -> Problem: ...

    @property
    def space(self) -> Space: ...

    @property
    def patterns(self) -> Patterns:
        """The units that it sums over."""

    @property
    def totals(self) -> Totals: ...

    @property
    def cost(self) -> Cost: ...

    @property
    def rounding(self) -> float:
        """How far rounding can move a value; differences below this mean nothing."""

    @property
    def has_prior(self) -> bool: ...

    def value(self, points: Floats) -> Floats: ...

    def log_prior(self, points: Floats) -> Floats:
        """Return the prior's part of the value; 0 for a likelihood."""

    def expect(self, points: Floats) -> Expectation:
        """Take the E-step."""

    def derivatives(self, points: Floats) -> Derivatives: ...

    def by_unit(self, points: Floats) -> tuple[Floats, Floats]:
        """Return the responsibilities (point, coin, pattern) and each unit's log likelihood."""

    def under_lone_coins(self, rows: Floats) -> Floats:
        """Return each unit's log likelihood (row, pattern) if one coin, this row, made them all."""

    def softened(self, count: float = ...) -> Self:
        """Add so many imagined heads, tails and units to every coin, which keeps it off 0 and 1."""

    def approximated_by(self, patterns: Patterns) -> Self:
        """Return the same function of fewer patterns, which stand in for its own."""
