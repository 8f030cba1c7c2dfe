"""The only owner of the parameters' layout.

Every parameter belongs to a coin, so a **point** is a table (coin, column) on the link scale. A
**block** is a run of its columns: theta has one for each item, and a value that the coins share is
repeated down its column. Users see the same numbers as `Parameters`, and samplers as a vector of
the free ones.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from em_baseline.arrays import Bools, Floats, Ints
from em_baseline.data.covariates import Term
from em_baseline.model.coins import FLAT, Coins
from em_baseline.model.mixture import Pair
from em_baseline.model.transforms import LogOdds, LogShares, Scaled, Transform, log_total

type Parameters = dict[str, Floats]  # by block: (…, coin), or (…, coin, item or term)

SLOPE_SD = 2.5  # in log odds, for one step of a term
NOT_FREE = -1
_FURTHEST_DRAW = (-690.0, 36.0)  # on the link scale: past these a chance rounds to 0 or 1


class Beta(NamedTuple):
    counts: Floats  # (coin, 2)


class Dirichlet(NamedTuple):
    concentration: Floats  # (coin,)


class Normal(NamedTuple):
    sd: float  # of a value or, in a relative block, of the difference between any two coins


type Prior = Beta | Dirichlet | Normal


class Block(NamedTuple):
    name: str
    dim: str | None  # what a coin has a value for each of; None if it has just one
    labels: tuple[str, ...]  # along that dimension
    columns: slice
    transform: Transform
    fixed: Floats  # (coin,); NaN where the coin's values are estimated
    prior: Prior
    shared: bool = False  # by all coins for which it is not fixed

    @property
    def dims(self) -> tuple[str, ...]:
        return ("coin", self.dim) if self.dim else ("coin",)

    @property
    def is_chance(self) -> bool:
        return not isinstance(self.transform, Scaled)


@dataclass(frozen=True, eq=False)
class Entry:
    """One number in a point."""

    block: Block
    coin: int
    place: int  # within the block

    @property
    def column(self) -> int:
        return int(self.block.columns.start + self.place)

    @property
    def index(self) -> tuple[int, ...]:
        """Where it lies in its block."""
        return (self.coin, self.place) if self.block.dim else (self.coin,)

    @property
    def label(self) -> str | None:
        """Its item or term."""
        return self.block.labels[self.place] if self.block.dim else None

    def of(self, parameters: Mapping[str, Floats]) -> Floats:
        """Pick this number out of arrays that end in the block's dimensions."""
        values = parameters[self.block.name]
        return values[..., self.coin, self.place] if self.block.dim else values[..., self.coin]


@dataclass(frozen=True, eq=False)
class Space:
    coins: Coins
    items: tuple[str, ...] = ()
    terms: tuple[Term, ...] = ()
    weight_terms: tuple[Term, ...] = ()
    spread: str = "none"
    slopes: str = "shared"
    spread_prior: Pair = FLAT

    # The columns that decide a coin's tosses come first, then those that decide its weight.

    @cached_property
    def theta_columns(self) -> slice:
        return slice(0, max(1, len(self.items)))

    @cached_property
    def slope_columns(self) -> slice:
        return slice(self.theta_columns.stop, self.theta_columns.stop + len(self.terms))

    @cached_property
    def spread_column(self) -> int | None:
        return None if self.spread == "none" else int(self.slope_columns.stop)

    @cached_property
    def weight_column(self) -> int:
        return int(self.slope_columns.stop + (self.spread != "none"))

    @cached_property
    def shape(self) -> tuple[int, int]:
        return len(self.coins), self.weight_column + 1 + len(self.weight_terms)

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        coins, weight = self.coins, self.weight_column
        estimated = np.full(len(coins), np.nan)
        # A coin that is certain of its result has nothing that could vary.
        unless_certain = np.where((coins.fixed_theta == 0) | (coins.fixed_theta == 1), 0, estimated)
        blocks = [
            Block(
                *("theta", "item" if self.items else None, self.items, self.theta_columns),
                *(LogOdds(), coins.fixed_theta, Beta(coins.prior)),
            ),
            Block(
                *("weights", None, (), slice(weight, weight + 1), LogShares()),
                estimated if coins.fixed_weights is None else coins.fixed_weights,
                Dirichlet(coins.weight_prior),
            ),
        ]
        if self.spread != "none":
            blocks.append(
                Block(
                    *("spread", None, (), slice(weight - 1, weight), LogOdds(), unless_certain),
                    Beta(np.tile(np.array(self.spread_prior, dtype=float), (len(coins), 1))),
                    shared=self.spread == "shared",
                )
            )
        if self.terms:
            blocks.append(
                Block(
                    *("slopes", "term", _names(self.terms), self.slope_columns),
                    *(Scaled(_scales(self.terms)), unless_certain, Normal(SLOPE_SD)),
                    shared=self.slopes == "shared",
                )
            )
        if self.weight_terms:
            blocks.append(
                Block(
                    *("weight_slopes", "weight_term", _names(self.weight_terms)),
                    slice(weight + 1, self.shape[1]),
                    Scaled(_scales(self.weight_terms), relative=True),
                    estimated if len(coins) > 1 else np.zeros(1),
                    Normal(SLOPE_SD),
                )
            )
        return tuple(blocks)

    @cached_property
    def entries(self) -> tuple[Entry, ...]:
        """Every number, block by block and coin by coin. A shared one comes once."""
        return tuple(
            Entry(block, coin, index)
            for block in self.blocks
            for coin in self._coins_listed(block)
            for index in range(max(1, len(block.labels)))
        )

    def varies(self, entry: Entry) -> bool:
        """Whether the number that users see is estimated."""
        reference = entry.block.transform.relative and not entry.block.is_chance
        return bool(np.isnan(entry.block.fixed[entry.coin])) and not (
            reference and entry.coin == len(self.coins) - 1
        )

    @cached_property
    def distinct_entries(self) -> tuple[Entry, ...]:
        """Those that vary, less a second coin's weight if that is just one minus the first's."""
        mirrored = len(self.coins) == 2
        return tuple(
            entry
            for entry in self.entries
            if self.varies(entry)
            and not (mirrored and entry.block.transform.relative and entry.coin)
        )

    @cached_property
    def fixed(self) -> Floats:
        """The point (coin, column) as far as it is fixed; NaN elsewhere."""
        point = np.empty(self.shape)
        for block in self.blocks:
            point[:, block.columns] = block.transform.link(block.fixed[:, None])
        return point

    @cached_property
    def estimated(self) -> Bools:
        return np.isnan(self.fixed)

    @cached_property
    def tie(self) -> Ints:
        """A number for each estimated value (coin, column), the same wherever it is repeated."""
        tie = np.arange(self.estimated.size).reshape(self.shape)
        for block in self.blocks:
            if block.shared:
                tie[:, block.columns] = tie[0, block.columns]
        return np.where(self.estimated, tie, NOT_FREE)

    @cached_property
    def mixing(self) -> Floats | None:
        """The projection (entry, entry) of a move onto those allowed; None if all are."""
        tie = self.tie.ravel()
        if np.array_equal(tie, np.arange(tie.size)):
            return None
        together = (tie[:, None] == tie) & (tie != NOT_FREE)
        return np.asarray(together / np.maximum(together.sum(axis=1, keepdims=True), 1))

    @cached_property
    def counted(self) -> Bools:
        """The columns that known labels would let one estimate by counting: theta and weight."""
        column = np.arange(self.shape[1])
        return np.asarray((column < self.theta_columns.stop) | (column == self.weight_column))

    @cached_property
    def relative(self) -> Bools:
        """The estimated columns in which only the differences between coins matter."""
        return np.asarray((np.arange(self.shape[1]) >= self.weight_column) & self.estimated[0])

    @cached_property
    def coordinate(self) -> Ints:
        """Each value's place in the free vector, where relative columns are 0 in the last coin."""
        tie = self.tie.copy()
        tie[-1, self.relative] = NOT_FREE
        by_block = np.concatenate([tie[:, block.columns].ravel() for block in self.blocks])
        place = dict.fromkeys(by_block[by_block != NOT_FREE].tolist())
        lookup = np.full(tie.size + 1, NOT_FREE)
        lookup[list(place)] = np.arange(len(place))
        return np.asarray(lookup[tie])

    @cached_property
    def n_free(self) -> int:
        return int(self.coordinate.max()) + 1

    @property
    def free_weights(self) -> bool:
        return self.coins.fixed_weights is None

    @property
    def sorted_by_theta(self) -> bool:
        """Whether one theta says where a coin lies; if not, coins are named by matching."""
        return self.theta_columns.stop == 1 and (not self.terms or self.slopes == "shared")

    def constrain(self, points: Floats) -> Parameters:
        parameters = {}
        for block in self.blocks:
            values = block.transform.inverse(points[..., block.columns])
            if not (estimated := np.isnan(block.fixed)).all():  # as given, free of rounding
                values = np.where(estimated[:, None], values, block.fixed[:, None])
            parameters[block.name] = values if block.dim else values[..., 0]
        return parameters

    def unconstrain(self, parameters: Mapping[str, Floats]) -> Floats:
        points = np.empty((*parameters["weights"].shape, self.shape[1]))
        for block in self.blocks:
            values = parameters[block.name]
            points[..., block.columns] = block.transform.link(
                values if block.dim else values[..., None]
            )
        return points

    def as_record(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """Arrange values by coin, of any kind, as JSON has them: slopes go by their term's name."""
        return {
            block.name: parameters[block.name]
            if block.is_chance
            else {
                label: [own[place] for own in parameters[block.name]]
                for place, label in enumerate(block.labels)
            }
            for block in self.blocks
        }

    def unconstrain_draws(self, draws: Mapping[str, Floats]) -> Floats:
        """An estimated chance is never exactly 0 or 1, though a draw can round to it."""
        points = self.unconstrain(draws)
        return np.where(self.estimated, np.clip(points, *_FURTHEST_DRAW), points)

    def pack(self, points: Floats) -> Floats:
        """Return the free vector of each point."""
        against_last = points - points[..., -1:, :] * self.relative
        first = np.unique(self.coordinate, return_index=True)[1][-self.n_free or self.tie.size :]
        return np.take(against_last.reshape(*points.shape[:-2], self.tie.size), first, axis=-1)

    def unpack(self, free: Floats) -> Floats:
        padded = np.concatenate([free, np.zeros((*free.shape[:-1], 1))], axis=-1)
        return self.conformed(np.take(padded, self.coordinate, axis=-1))

    def conformed(self, points: Floats) -> Floats:
        """Put in what is fixed, make shared values alike, and make the weights sum to 1."""
        points = np.where(self.estimated, points, self.fixed)
        for block in self.blocks:
            if block.shared and (coins := np.flatnonzero(np.isnan(block.fixed))).size:
                points[..., coins, block.columns] = points[..., coins[:1], block.columns]
        points[..., self.weight_column] -= log_total(points[..., self.weight_column])
        return points

    def summed_where_shared(self, gradient: Floats) -> Floats:
        """Return a gradient (…, coin, column) in which a shared value has all coins' parts."""
        gradient = gradient * self.estimated
        for block in self.blocks:
            if block.shared:
                total = gradient[..., block.columns].sum(axis=-2, keepdims=True)
                gradient[..., block.columns] = total
        return gradient

    def log_odds(self, points: Floats, item: np.ndarray, covariates: Floats) -> Floats:
        """Return each coin's log odds of heads (…, coin, cell) in cells with these covariates."""
        log_odds = np.take(points, item, axis=-1)
        if self.terms:
            log_odds += points[..., self.slope_columns] @ covariates.T
        return log_odds

    def log_weights(self, points: Floats, weight_covariates: Floats) -> Floats:
        """Return each coin's log weight (…, coin, unit) in units with these covariates."""
        column = self.weight_column
        logs = points[..., column, None] + points[..., column + 1 :] @ weight_covariates.T
        return logs - log_total(logs, axis=-2)

    def _coins_listed(self, block: Block) -> Iterator[int]:
        if block.shared:
            yield int(np.isnan(block.fixed).argmax())
        else:
            yield from range(len(self.coins))


class Blocks[Values]:
    """Gives whatever holds `parameters` an attribute for each block; None if the model lacks it."""

    parameters: dict[str, Values]

    @property
    def theta(self) -> Values:
        return self.parameters["theta"]

    @property
    def weights(self) -> Values:
        return self.parameters["weights"]

    @property
    def spread(self) -> Values | None:
        return self.parameters.get("spread")

    @property
    def slopes(self) -> Values | None:
        return self.parameters.get("slopes")

    @property
    def weight_slopes(self) -> Values | None:
        return self.parameters.get("weight_slopes")


class Estimates(Blocks[Floats]):
    """Arrays that start or end with the coins."""


def permute(points: Floats, order: Ints) -> Floats:
    """Rearrange the coins of each point."""
    return np.take_along_axis(points, order[..., None], axis=-2)


def _names(terms: Sequence[Term]) -> tuple[str, ...]:
    return tuple(term.name for term in terms)


def _scales(terms: Sequence[Term]) -> Floats:
    return np.array([term.scale for term in terms])
