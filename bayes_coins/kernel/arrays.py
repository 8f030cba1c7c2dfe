"""A posterior as the plain arrays that compiled code can take, and the room that it works in.

The names follow `em_baseline.model`, which explains them. A part that a model lacks is empty.
"""

from typing import NamedTuple

import numpy as np

from em_baseline.arrays import Bools, Codes, Floats, Ints, distinct_rows
from em_baseline.data.patterns import Cells, Patterns, log_choose
from em_baseline.model.density import LogDensity
from em_baseline.model.design import features_of
from em_baseline.model.likelihood import Membership, needs_a_normaliser, normaliser_shapes
from em_baseline.model.parts.binomial import Binomial
from em_baseline.model.parts.floor import Floor, least_seen
from em_baseline.model.parts.slopes import Slopes
from em_baseline.model.parts.spread import Spread
from em_baseline.model.parts.weight_slopes import WeightSlopes
from em_baseline.model.parts.weights import Weights
from em_baseline.model.problem import Problem
from em_baseline.model.shapes import distinct_sizes

# The parts whose density the kernel states. Any other is refused.
STATED = (Binomial, Weights, Spread, Slopes, WeightSlopes, Floor)
BLOCK = 512  # units evaluated together
# Features are held as a dense table if they are few, or if the table is small and mostly filled.
# Otherwise it is quicker to look each cell's value up.
_FEW_FEATURES, _SMALL_TABLE, _ENTRIES_FOR_A_CELL = 16, 2e6, 4


class Columns(NamedTuple):
    n_items: int
    spread: int  # -1 if there is none
    weight: int


class Conditions(NamedTuple):
    item: Ints
    covariates: Floats  # (term, condition)


class Units(NamedTuple):
    counts: Floats
    loadings: Floats  # (weight column, unit)
    label: Ints  # empty if no unit has one
    starts: Ints  # of each unit's members
    members: Codes


class Tosses(NamedTuple):
    conditions: Conditions
    side_starts: Ints  # where each side's features start
    steps: Floats
    of_cell: Codes  # (2 or 3, kind)
    amount: Floats
    dense: Floats  # (feature, unit), in place of the members where that is quicker


class Shortfalls(NamedTuple):
    conditions: Conditions
    condition_starts: Ints  # where each condition's features start
    tosses: Floats
    floor: Floats
    log_choose: Floats  # of the floor
    least_seen: float


class Prior(NamedTuple):
    heads: Floats
    tails: Floats
    units: Floats
    precision: Floats
    zero_sum: Bools
    all_units: float  # real and imagined ones whose weights are normalised together


class Density(NamedTuple):
    columns: Columns
    units: Units
    tosses: Tosses
    shapes: Units  # of the normaliser
    shortfalls: Shortfalls
    prior: Prior

    @classmethod
    def of(cls, objective: LogDensity) -> "Density":
        problem, space, patterns = objective.problem, objective.space, objective.patterns
        prior = objective.prior
        assert prior is not None
        normalised = needs_a_normaliser(problem)
        shapes = normaliser_shapes(problem, patterns)[0] if normalised else patterns[:0]
        missable = shapes if problem.floor else patterns[:0]
        example, size = distinct_sizes(missable)
        units = _units(problem, patterns, patterns.members)
        all_units = prior.units.sum() + (0 if normalised else units.counts @ units.loadings[0])
        spread = space.dispersion_columns.start if space.part(Spread) else -1
        return cls(
            Columns(space.theta.width, spread, space.weights.columns.start),
            units,
            _tosses(problem, patterns),
            _units(problem, shapes, size),
            _shortfalls(problem, patterns.kinds.take(example)),
            Prior(
                prior.heads, prior.tails, prior.units, prior.precision, prior.zero_sum, all_units
            ),
        )


class Room(NamedTuple):
    """One chain's scratch arrays. All but the last start with (coin,)."""

    gradient: Floats
    log_sides: Floats
    terms: Floats  # and their slopes: (coin, 2, feature)
    totals: Floats  # (coin, feature)
    cells: Floats  # values and totals: (coin, 2, kind)
    missed: Floats  # value, derivatives and total: (coin, 4, feature)
    block: Floats  # joints and odds: (coin, 2, unit in a block)
    rows: Floats  # (4, any length above)

    @classmethod
    def for_density(cls, density: Density) -> "Room":
        (n_coins, n_columns), tosses = density.prior.heads.shape, density.tosses
        n_features, n_missed = tosses.steps.size, density.shortfalls.tosses.size
        n_sides = 2 * max(tosses.conditions.item.size, density.shortfalls.conditions.item.size) + 1
        return cls(
            np.zeros((n_coins, n_columns)),
            np.zeros((n_coins, n_sides)),
            np.zeros((n_coins, 2, n_features)),
            np.zeros((n_coins, n_features)),
            np.zeros((n_coins, 2, tosses.of_cell.shape[1])),
            np.zeros((n_coins, 4, n_missed)),
            np.zeros((n_coins, 2, BLOCK)),
            np.zeros((4, max(BLOCK, n_features, n_missed, n_sides))),
        )


def _units(problem: Problem, units: Patterns, members: Codes) -> Units:
    membership = Membership.of(problem, units)
    label = units.label[: 0 if membership.log_mask is None else None]
    return Units(membership.counts, membership.loadings, label.copy(), units.starts, members)


def _conditions(problem: Problem, cells: Cells) -> Conditions:
    covariates = problem.patterns.covariates[cells.setting]
    return Conditions(cells.item, np.ascontiguousarray(covariates.T))


def _tosses(problem: Problem, patterns: Patterns) -> Tosses:
    conditions, features = features_of(problem.space, patterns.kinds)
    index, amount, n_features = features.of_cell, features.amount, features.side.size
    dense = np.empty((0, 0))
    most_entries = min(_SMALL_TABLE, _ENTRIES_FOR_A_CELL * patterns.members.size)
    if n_features <= _FEW_FEATURES or n_features * len(patterns) <= most_entries:
        dense, members = np.zeros((n_features, len(patterns))), patterns.members
        for feature, times in zip(index, amount, strict=True):
            np.add.at(dense, (feature[members], patterns.owner), times[members])
        index, amount = index[:, :0].copy(), amount[:, :0].copy()
    side_starts = np.searchsorted(features.side, np.arange(2 * conditions.item.size + 2))
    return Tosses(_conditions(problem, conditions), side_starts, features.run, index, amount, dense)


def _shortfalls(problem: Problem, cells: Cells) -> Shortfalls:
    first, condition = distinct_rows(cells.item, cells.setting)
    floor = np.minimum(problem.floor.heads(cells.tosses) if problem.floor else 0, cells.tosses + 1)
    return Shortfalls(
        _conditions(problem, cells.take(first)),
        np.searchsorted(condition, np.arange(first.size + 1)),
        cells.tosses.astype(float),
        floor.astype(float),
        log_choose(cells.tosses, np.minimum(floor, cells.tosses)),
        least_seen(problem.space),
    )
