"""What the likelihood needs to know of the heads once the coin is given.

A `CellLaw` is the distribution of one cell's heads: the binomial, or the beta-binomial. A `UnitLaw`
is the probability of all that a unit shows. The mixture over coins, in `likelihood`, is the same
whichever they are.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple, Protocol

import numpy as np

from em_baseline.arrays import Codes, Floats, Ints


class Order(IntEnum):
    """How many derivatives to work out."""

    VALUE = 0
    GRADIENT = 1
    HESSIAN = 2


@dataclass(eq=False)
class Expectation:
    """What the E-step adds up at each point. Derivatives that were not asked for are empty.

    The gradient is `up - down`. For a plain theta these are the expected heads times 1 - theta, and
    the expected tails times theta, so their ratio is the M-step. By Louis (1982), the information
    is that which known labels would give, less what is missing for want of them.
    """

    value: Floats  # (point,)
    up: Floats  # (point, coin, column)
    down: Floats
    within_coins: Floats  # (point, coin, column, column): the information if labels were known
    between_coins: Floats  # (point, coin, column, coin, column): the rest of the information

    @classmethod
    def zeros(cls, shape: tuple[int, ...], order: Order) -> Expectation:
        n_points, n_coins, n_columns = shape
        n_gradients = n_points if order >= Order.GRADIENT else 0
        n_hessians = n_points if order >= Order.HESSIAN else 0
        return cls(
            value=np.zeros(n_points),
            up=np.zeros((n_gradients, n_coins, n_columns)),
            down=np.zeros((n_gradients, n_coins, n_columns)),
            within_coins=np.zeros((n_hessians, n_coins, n_columns, n_columns)),
            between_coins=np.zeros((n_hessians, n_coins, n_columns, n_coins, n_columns)),
        )

    def __getitem__(self, points: slice) -> Expectation:
        return Expectation(*(values[points] for values in vars(self).values()))

    def __setitem__(self, points: np.ndarray, other: Expectation) -> None:
        for values, others in zip(vars(self).values(), vars(other).values(), strict=True):
            if values.size:
                values[points] = others

    @property
    def gradient(self) -> Floats:
        return self.up - self.down


class Features(NamedTuple):
    """Some cells' log probabilities as sums of terms, each of which is worked out only once.

    A condition is a distinct item and row of the covariates. Its heads make one side and its tails
    another, and one last side is for tosses of either kind. A feature is a run on one side.
    """

    of_cell: Codes  # (term of a cell, cell): which feature it is
    amount: Floats  # (term of a cell, cell): how many times it counts
    side: Ints  # (feature,), rising: the conditions' heads, then their tails, then any toss
    run: Floats  # (feature,)


class Terms(NamedTuple):
    """Each feature's term (…, coin, feature), and its derivatives as far as they were asked for.

    They are by the log odds of the feature's rate, and by the coin's dispersion on its link scale.
    """

    value: Floats
    by_rate: Any = None
    by_dispersion: Any = None
    by_rate_twice: Any = None
    by_both: Any = None
    by_dispersion_twice: Any = None


class CellLaw(Protocol):
    """The distribution of a cell's heads. `dispersion` is the law's own parameter, if it has one.

    Log probabilities are of the tosses in their order, and so lack the binomial coefficient.
    """

    nanoseconds_a_term: float  # roughly, to budget the search

    def features(self, heads: Ints, tosses: Ints, condition: Codes, n_conditions: int) -> Features:
        """Split these cells' log probabilities into terms."""

    def terms(
        self, features: Features, log_odds: Floats, dispersion: Floats, order: Order
    ) -> Terms:
        """Work out the terms from log odds (…, coin, condition) and dispersion (…, coin, 1)."""

    def cancellation(self, tosses: float, units: float) -> float:
        """Return the size of what cancels in a log likelihood, by which rounding is judged."""

    def draw_log_odds(
        self, log_odds: Floats, dispersion: Floats, known_heads: Ints, rng: np.random.Generator
    ) -> Floats:
        """Draw each cell's own log odds, given that so many of its tosses landed heads."""

    def log_moment(self, log_rate: Floats, dispersion: Floats, power: Floats) -> Floats:
        """Return the log of the mean of a cell's own rate to this power."""

    def own_rate(
        self, rate: Floats, dispersion: Floats, heads: Ints, tosses: Ints
    ) -> tuple[Floats, Floats]:
        """Return the mean and mean square of a cell's own rate, given its heads."""

    def overdispersion(self, dispersion: Floats, tosses: Ints) -> Floats:
        """Return the variance of the heads over a binomial's."""


class UnitTerms(Protocol):
    """A unit law, worked out at some points."""

    @property
    def value(self) -> Floats:
        """Each unit's log probability under each coin: (…, coin, unit)."""

    def scores(self) -> Floats:
        """Return the gradient of each of those: (…, coin, column, unit)."""

    def add_derivatives(self, expectation: Expectation, units: Floats, order: Order) -> None:
        """Add the derivatives that these units (point, coin, unit) would give if so labelled."""


class UnitLaw(Protocol):
    """The probability of something about each of some units, given its coin."""

    @property
    def size(self) -> int:
        """The length of the longest array that one coin needs."""

    @property
    def cost(self) -> float:
        """About how many nanoseconds one coin takes."""

    def at(self, points: Floats, order: Order = Order.VALUE) -> UnitTerms: ...
