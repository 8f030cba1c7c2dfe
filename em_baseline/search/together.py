"""EM for free, plain coins on many small tables at once, as a bootstrap needs it.

The rest of the search climbs from many starts on one table. Here each table has its own starts, and
one product of matrices takes a step for all. The steps are SQUAREM's (Varadhan and Roland, 2008).

A point is (table, start, coin, value). A coin's values are its share of all the table's heads in
each item, then of the tails, and then of the units, which is its weight.
"""

from typing import NamedTuple

import numpy as np

from em_baseline.arrays import Floats
from em_baseline.data.patterns import Patterns

# Each heat has so many starts for a table, and at most so many steps.
_HEATS = ((16, 6), (6, 12), (2, 200))
_TOLERANCE = 2e-5  # gain in a step at which a table's climbs stop
_LONGEST_STRIDE = 30.0  # in EM steps
_LEAST_KEPT = 0.1  # of a value in a leap, which so never reaches 0
_TINY = 1e-100  # in place of 0, whose log would spoil a product


class Tables(NamedTuple):
    """Samples of units, padded to one length with patterns that no unit has."""

    values: Floats  # (table, pattern, value): heads by item, tails by item, and a 1
    counts: Floats  # (table, pattern)

    @classmethod
    def of(cls, samples: list[Patterns], n_items: int) -> Tables:
        """Lay out samples in which a unit has at most one cell for an item."""
        counts = np.zeros((len(samples), max(map(len, samples))))
        values = np.zeros((*counts.shape, 2 * n_items + 1))
        values[..., -1] = 1
        for table, sample in enumerate(samples):
            cells = sample.cells
            values[table, sample.owner, cells.item] = cells.heads
            values[table, sample.owner, n_items + cells.item] = cells.tosses - cells.heads
            counts[table, : len(sample)] = sample.counts
        return cls(values, counts)

    def take(self, which: np.ndarray) -> Tables:
        """Return some of the tables."""
        return Tables(self.values[which], self.counts[which])

    @property
    def totals(self) -> Floats:
        """The sum of each value over a table's units, in a shape that fits points."""
        return np.asarray(self.counts[:, None] @ self.values + _TINY)[:, None]


def best_of_each(
    tables: Tables, n_coins: int, rng: np.random.Generator, with_one_fewer: Floats | None = None
) -> tuple[Floats, Floats]:
    """Return each table's best coins, and its log likelihood without the coefficients.

    Half of the starts add a coin to `with_one_fewer` (table, coin, value), if that is given.
    """
    n_starts = _HEATS[0][0] if n_coins > 1 else 1
    points = _coins_near_units(tables, (n_starts, n_coins), rng)
    if with_one_fewer is not None:
        points[:, ::2, :-1] = with_one_fewer[:, None]
    for n_kept, most_steps in _HEATS:
        points, heights = _climbed(tables, points[:, :n_kept], most_steps)
        best_first = np.argsort(-heights, axis=1, kind="stable")
        points = np.take_along_axis(points, best_first[..., None, None], axis=1)
    return points[:, 0], heights.max(axis=1)


def _coins_near_units(tables: Tables, shape: tuple[int, int], rng: np.random.Generator) -> Floats:
    """Start each coin at a theta drawn from the posterior of one unit, taken at random."""
    units = np.array(
        [
            rng.choice(values, shape, p=counts / counts.sum())
            for values, counts in zip(tables.values, tables.counts, strict=True)
        ]
    )
    points = rng.gamma(units + 1) / tables.totals
    points[..., -1] = 1 / shape[1]
    return np.asarray(points)


def _climbed(tables: Tables, starts: Floats, most_steps: int) -> tuple[Floats, Floats]:
    """Step until no start of a table gains, and return the points and their heights."""
    points = starts.copy()
    heights = np.full(points.shape[:2], -np.inf)
    active = np.arange(len(points))
    for _ in range(most_steps):
        points[active], reached = _squared_step(tables.take(active), points[active])
        is_rising = (reached - heights[active] > _TOLERANCE).any(axis=1)
        heights[active] = reached
        active = active[is_rising]
        if not active.size:
            break
    return points, heights


def _squared_step(tables: Tables, points: Floats) -> tuple[Floats, Floats]:
    """Take two EM steps, extrapolate along them, and take a third from there if that is higher."""
    first, _ = _em_step(tables, points)
    second, first_height = _em_step(tables, first)
    step = first - points
    change = second - first - step
    step_size = (step**2).sum(axis=(2, 3), keepdims=True)
    change_size = (change**2).sum(axis=(2, 3), keepdims=True)
    stride = np.sqrt(np.clip(step_size / (change_size + _TINY), 1, _LONGEST_STRIDE**2))
    leap = np.maximum(points + 2 * stride * step + stride**2 * change, _LEAST_KEPT * second)

    third, leap_height = _em_step(tables, leap)
    is_higher = (leap_height > first_height)[..., None, None]
    return np.where(is_higher, third, second), np.maximum(leap_height, first_height)


def _em_step(tables: Tables, points: Floats) -> tuple[Floats, Floats]:
    """Return the next points, and the log likelihood (table, start) of those passed in."""
    n_tables, n_starts, n_coins, n_values = points.shape
    totals = tables.totals
    expected = points * totals + _TINY
    heads, tails = np.split(expected[..., :-1], 2, axis=-1)
    tosses = heads + tails
    all_units = expected[..., -1:].sum(axis=2, keepdims=True)
    wholes = np.concatenate([tosses, tosses, all_units.repeat(n_coins, axis=2)], axis=-1)
    log_chances = np.log(expected / wholes)

    log_joint = log_chances.reshape(n_tables, -1, n_values) @ tables.values.swapaxes(1, 2)
    log_joint = log_joint.reshape(n_tables, n_starts, n_coins, -1)
    highest = log_joint.max(axis=2, keepdims=True)
    joint = np.exp(log_joint - highest)
    unit_chances = joint.sum(axis=2, keepdims=True)
    counts = tables.counts[:, None, None]
    heights = (counts * (np.log(unit_chances) + highest)).sum(axis=(2, 3))

    joint *= counts / unit_chances  # now each coin's expected units of each pattern
    expected = joint.reshape(n_tables, n_starts * n_coins, -1) @ tables.values
    return expected.reshape(points.shape) / totals, heights
