"""Blocks: the kinds of parameter, such as theta or the weights, and where each lies in a point.

Every parameter belongs to a coin, so a point is a table (coin, column) on the link scale. A block
is a run of its columns. A value that the coins share is repeated down its column.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from em_baseline.arrays import Bools, Floats
from em_baseline.model.dice import Dice
from em_baseline.model.transforms import LogOdds, LogShares, Scaled, Transform

type Parameters = dict[str, Floats]  # users' values by block: (…, coin), or (…, coin, label)


class Beta(NamedTuple):
    heads: Floats  # (coin, column)
    tails: Floats


class Dirichlet(NamedTuple):
    concentration: Floats  # (coin,)


class Normal(NamedTuple):
    sd: float  # of a value or, in a relative block, of the difference between any two coins


class HalfNormal(NamedTuple):
    sd: float


type BlockPrior = Beta | Dirichlet | Normal | HalfNormal


class Role(IntEnum):
    """What a block's values act on. A point's columns come in this order."""

    RATE = 0  # they add to a cell's log odds of heads
    DISPERSION = 1  # they shape the scatter of the heads round that rate
    WEIGHT = 2  # they add to the coin's log weight


@dataclass(frozen=True, eq=False, kw_only=True)
class Block:
    """One kind of parameter. A part describes it, and the `Space` then gives it its columns."""

    name: str  # as in results and trees
    noun: str  # for one of its values, in a report
    role: Role
    transform: Transform | Dice
    prior: BlockPrior
    fixed: Floats  # (coin, column), as users see it; NaN where the value is estimated
    shared: bool = False  # whether it is one value for all the coins in which it is not fixed
    dim: str | None = None  # what a coin has a value for each of; None if it has just one
    labels: tuple[str, ...] = ()  # along that dimension
    columns: slice = field(default_factory=lambda: slice(0))

    @property
    def width(self) -> int:
        return int(self.fixed.shape[1])

    @property
    def n_values(self) -> int:
        """How many values users see for each coin. A die has one more than it has columns."""
        return len(self.labels) or 1

    @property
    def dims(self) -> tuple[str, ...]:
        return ("coin", self.dim) if self.dim else ("coin",)

    @property
    def is_chance(self) -> bool:
        """Whether its values run from 0 to 1."""
        return isinstance(self.transform, LogOdds | LogShares | Dice)

    @property
    def is_slope(self) -> bool:
        """Whether its values have no bounds."""
        return isinstance(self.transform, Scaled)

    @property
    def estimated(self) -> Bools:
        """Which of its values (coin, column) are not fixed."""
        return np.isnan(self.fixed)

    def of(self, points: Floats) -> Floats:
        """Return a view of its columns (…, coin, column), through which they can be written."""
        return points[..., self.columns]

    def values(self, points: Floats) -> Floats:
        """Return its values (…, coin, column) as users see them."""
        return self.transform.inverse(self.of(points))


@dataclass(frozen=True, eq=False)
class Entry:
    """One number in a point."""

    block: Block
    coin: int
    place: int  # within the block

    @property
    def column(self) -> int:
        transform = self.block.transform
        offset = transform.step[self.place] if isinstance(transform, Dice) else self.place
        return int(self.block.columns.start + offset)

    @property
    def index(self) -> tuple[int, ...]:
        """Where it lies among its block's values as users see them."""
        return (self.coin, self.place) if self.block.dim else (self.coin,)

    @property
    def label(self) -> str | None:
        """Its item or term, if it has one."""
        return self.block.labels[self.place] if self.block.dim else None

    def of(self, parameters: Mapping[str, Floats]) -> Floats:
        """Pick this number out of arrays that end in the block's dimensions."""
        values = parameters[self.block.name]
        return values[..., self.coin, self.place] if self.block.dim else values[..., self.coin]


class ByBlock[Values]:
    """Gives whatever holds `parameters` an attribute for each block; None if the model lacks it."""

    parameters: dict[str, Values]

    @property
    def theta(self) -> Values:
        """Each coin's chance of heads: (coin,), or with items (coin, item); else `chances`."""
        return self.parameters["theta" if "theta" in self.parameters else "chances"]

    @property
    def chances(self) -> Values | None:
        """With answers, each coin's chance of each: (coin, answer), item after item."""
        return self.parameters.get("chances")

    @property
    def weights(self) -> Values:
        """Each coin's share of the units: (coin,)."""
        return self.parameters["weights"]

    @property
    def spread(self) -> Values | None:
        """The correlation of two tosses in a round: (coin,)."""
        return self.parameters.get("spread")

    @property
    def unit_sd(self) -> Values | None:
        """The standard deviation of the units' log odds: (coin,)."""
        return self.parameters.get("unit_sd")

    @property
    def slopes(self) -> Values | None:
        """Each term's effect on the log odds of heads: (coin, term)."""
        return self.parameters.get("slopes")

    @property
    def weight_slopes(self) -> Values | None:
        """Each term's effect on the log odds of a coin against the last: (coin, weight term)."""
        return self.parameters.get("weight_slopes")


class Estimates(ByBlock[Floats]):
    """Holds an array for each block."""
