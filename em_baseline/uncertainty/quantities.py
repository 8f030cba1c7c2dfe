"""The numbers that users see, as functions of a point, on a scale with no boundary."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from em_baseline.arrays import Bools, Floats, Ints
from em_baseline.model.blocks import Entry
from em_baseline.model.space import Space
from em_baseline.model.transforms import LOG_ZERO, Log, Scaled, log_sigmoid, log_total
from em_baseline.search.constraints import Constraints


@dataclass(frozen=True, eq=False, kw_only=True)
class Quantities:
    """A chance is taken as its log odds, and a slope by the standard deviation of its column.

    A standard deviation is taken for the odds of a chance, which gives it the same two boundaries.

    Most are just one value of the point. A weight is against all other coins, and a weight's slope
    against the last coin.
    """

    space: Space
    coin: Ints
    column: Ints
    is_chance: Bools
    is_sd: Bools
    is_relative: Bools
    scale: Floats  # of a slope

    @classmethod
    def of(cls, space: Space, entries: Sequence[Entry]) -> Quantities:
        def scale(entry: Entry) -> float:
            transform = entry.block.transform
            return transform.scale[entry.place] if isinstance(transform, Scaled) else 1.0

        return cls(
            space=space,
            coin=np.array([entry.coin for entry in entries]),
            column=np.array([entry.column for entry in entries]),
            is_chance=np.array([not entry.block.is_slope for entry in entries]),
            is_sd=np.array([isinstance(entry.block.transform, Log) for entry in entries]),
            is_relative=np.array([entry.block.transform.relative for entry in entries]),
            scale=np.array([scale(entry) for entry in entries]),
        )

    def __getitem__(self, which: np.ndarray) -> Quantities:
        arrays = {name: value[which] for name, value in vars(self).items() if name != "space"}
        return Quantities(space=self.space, **arrays)

    def at(self, points: Floats) -> Floats:
        """Return the quantities at one point, or each at a point of its own."""
        by_coin, is_own = self._by_coin(points)
        all_others = log_total(np.where(is_own, LOG_ZERO, by_coin))[:, 0]
        last = np.where(self._is_weight_slope, by_coin[:, -1], 0)
        return np.asarray(by_coin[is_own] - np.where(self._is_weight, all_others, last))

    def gradient(self, point: Floats) -> Floats:
        """Return each quantity's derivative by the point: (quantity, entry)."""
        by_coin, is_own = self._by_coin(point)
        others = np.where(is_own, LOG_ZERO, by_coin)
        derivative = is_own.astype(float)
        derivative[self._is_weight] -= np.exp(others - log_total(others))[self._is_weight]
        derivative[self._is_weight_slope, -1] -= 1
        gradient = np.zeros((self.coin.size, *point.shape))
        gradient[np.arange(self.coin.size), :, self.column] = derivative
        return gradient.reshape(self.coin.size, -1)

    def held_at(
        self, points: Floats, values: Floats, ordered: tuple[Ints, ...] = ()
    ) -> tuple[Floats, Constraints]:
        """Write each value into a point of its own. Also return the constraints that keep it."""
        each, tie = np.arange(self.coin.size), self.space.tie
        held = tie == tie[self.coin, self.column][:, None, None]
        last = np.where(self._is_weight_slope, points[each, -1, self.column], 0)
        links = np.where(self._is_weight, log_sigmoid(values), values + last)
        points = np.where(held, links[:, None, None], points)
        held[each, -1, self.column] |= self._is_weight_slope
        constraints = Constraints(held, ordered)
        return constraints.moved(self.space, points, points), constraints

    def for_users(self, values: Floats) -> Floats:
        bounded = np.where(self.is_sd, Log().inverse(values), expit(values))
        return np.where(self.is_chance, bounded, values / self.scale)

    @property
    def _is_weight(self) -> Bools:
        return self.is_relative & self.is_chance

    @property
    def _is_weight_slope(self) -> Bools:
        return self.is_relative & ~self.is_chance

    def _by_coin(self, points: Floats) -> tuple[Floats, Bools]:
        """Return each quantity's column (quantity, coin), and which coin is its own."""
        points = np.broadcast_to(points, (self.coin.size, *points.shape[-2:]))
        is_own = self.coin[:, None] == np.arange(points.shape[1])
        return points[np.arange(self.coin.size), :, self.column], is_own
