"""The numbers that users see, as functions of a point, on a scale with no boundary."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from em_baseline.arrays import Bools, Floats, Ints
from em_baseline.model.space import Entry, Space
from em_baseline.model.transforms import LOG_ZERO, Scaled, log_sigmoid, log_total
from em_baseline.search.steps import Constraints, moved


@dataclass(frozen=True, eq=False)
class Quantities:
    """A chance is taken as its log odds, and a slope by the standard deviation of its column."""

    space: Space
    coin: Ints
    column: Ints
    is_chance: Bools
    scale: Floats  # of a slope

    @classmethod
    def of(cls, space: Space, entries: Sequence[Entry]) -> "Quantities":
        scales = [
            e.block.transform.scale[e.place] if isinstance(e.block.transform, Scaled) else 1.0
            for e in entries
        ]
        return cls(
            space,
            np.array([entry.coin for entry in entries]),
            np.array([entry.column for entry in entries]),
            np.array([entry.block.is_chance for entry in entries]),
            np.array(scales),
        )

    def __getitem__(self, which: np.ndarray) -> "Quantities":
        arrays = self.coin, self.column, self.is_chance, self.scale
        return Quantities(self.space, *(array[which] for array in arrays))

    def at(self, points: Floats) -> Floats:
        """Return the quantities at one point, or each at a point of its own."""
        column, own = self._columns(points)
        return np.asarray(column[own] - self._against(column, own))

    def gradient(self, point: Floats) -> Floats:
        """Return each quantity's derivative by the point: (quantity, entry)."""
        column, own = self._columns(point)
        rest = np.where(own, LOG_ZERO, column)
        pull: Floats = own - self._is_weight[:, None] * np.exp(rest - log_total(rest))
        pull[:, -1] -= self._is_weight_slope
        gradient = np.zeros((self.coin.size, *point.shape))
        gradient[np.arange(self.coin.size), :, self.column] = pull
        return gradient.reshape(self.coin.size, -1)

    def held_at(self, points: Floats, values: Floats) -> tuple[Floats, Bools]:
        """Write each value into a point of its own. Also return what must not move to keep it."""
        each, tie = np.arange(self.coin.size), self.space.tie
        held = tie == tie[self.coin, self.column][:, None, None]
        last = points[each, -1, self.column] * self._is_weight_slope
        links = np.where(self._is_weight, log_sigmoid(values), values + last)
        points = np.where(held, links[:, None, None], points)
        held[each, -1, self.column] |= self._is_weight_slope
        return points, held

    def moved_to(self, points: Floats, values: Floats) -> Floats:
        """Write each value into a point of its own, whose other weights make room for it."""
        points, held = self.held_at(points, values)
        return moved(self.space, points, points, Constraints(held))

    def for_users(self, values: Floats) -> Floats:
        return np.where(self.is_chance, expit(values), values / self.scale)

    @property
    def _is_weight(self) -> Bools:
        return np.asarray(self.column == self.space.weight_column)

    @property
    def _is_weight_slope(self) -> Bools:
        return self.column > self.space.weight_column

    def _columns(self, points: Floats) -> tuple[Floats, Bools]:
        own = self.coin[:, None] == np.arange(points.shape[-2])
        points = np.broadcast_to(points, (self.coin.size, *points.shape[-2:]))
        return points[np.arange(self.coin.size), :, self.column], own

    def _against(self, column: Floats, own: Bools) -> Floats:
        others = log_total(np.where(own, LOG_ZERO, column))[:, 0]
        return np.where(self._is_weight, others, column[:, -1] * self._is_weight_slope)
