"""A unit's log probability under a coin, as a matrix product: terms times features.

For plain coins the features are a unit's heads and tails in each item, and the terms are log theta
and log(1 - theta). Covariates only add features, one pair for each distinct row. With a spread a
feature is a count that occurs in the data, such as "7 heads in this item", so that log gammas are
taken once for each distinct count and not once for each unit.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from em_baseline.arrays import Codes, Floats, Ints, distinct_rows
from em_baseline.data.patterns import Cells
from em_baseline.model.rising import LOG_SPREAD_RANGE, log_rising
from em_baseline.model.space import Space
from em_baseline.model.transforms import log_sigmoid

_DENSE_FROM = 0.15  # share of a matrix that is filled
_ALWAYS_DENSE = 4096  # values; a sparse product costs more than these just to start
_WORTH_HALVING = 100_000  # values in a dense matrix


class Terms(NamedTuple):
    """Each feature's term (point, coin, feature), and its derivatives as far as they were asked.

    They are by the log odds of the feature's own rate, and by the log odds of the coin's spread.
    """

    value: Floats
    by_rate: Any = None
    by_spread: Any = None
    by_rate_twice: Any = None
    by_both: Any = None
    by_spread_twice: Any = None


class Features(NamedTuple):
    """The features of some cells: for its heads, for its tails and, with a spread, its tosses."""

    of_cell: Codes  # (2 or 3, cell)
    amount: Floats  # (2 or 3, cell): how many times the feature's term counts
    side: Ints  # (feature,), rising: indexes the conditions' heads, then tails, and last any toss
    steps: Floats  # (feature,): how many of that side
    conditions: Cells  # one cell for each distinct item and row of the covariates

    @classmethod
    def of(cls, space: Space, cells: Cells) -> "Features":
        example, condition = distinct_rows(cells.item, cells.setting)
        n_sides, conditions = 2 * example.size, cells.take(example)
        sides = np.array([condition, condition + example.size], dtype=np.int32)
        runs = np.array([cells.heads, cells.tosses - cells.heads], dtype=float)
        if space.spread_column is None:
            return cls(sides, runs, np.arange(n_sides), np.ones(n_sides), conditions)
        sides = np.vstack([sides, np.full_like(condition, n_sides)])
        runs = np.vstack([runs, cells.tosses])
        first, index = distinct_rows(sides, runs)
        signs = np.array(
            [[1.0], [1.0], [-1.0]]
        )  # the urn's total grows with each toss, and divides
        amount = np.repeat(signs, condition.size, axis=1)
        return cls(index, amount, sides.flat[first].astype(np.int64), runs.flat[first], conditions)


@dataclass(frozen=True, eq=False)
class Design:
    """Which features each unit has, and which parameters each feature's rate depends on."""

    space: Space
    matrix: Any  # (feature, unit), dense or sparse
    item: Ints  # (condition,): a condition is a distinct item and row of the covariates
    covariates: Floats  # (condition, term)
    condition: Ints  # (feature,)

    def sums(self, values: Floats) -> Floats:
        """Add up values (…, feature) over each unit's features."""
        return product(values, self.matrix)

    def totals(self, weights: Floats) -> Floats:
        """Add up weights (…, unit) over the units that have each feature."""
        return product(weights, self.matrix.T)

    def loadings(self) -> Floats:
        """Return how each feature's log odds answers to theta and the slopes: (column, feature)."""
        return self._kept_loadings if self.condition.size < _ALWAYS_DENSE else self._loadings()

    def jacobian(self, terms: Terms) -> Floats:
        """Return each term's derivative by each column of its coin: (…, coin, column, feature)."""
        space, loadings = self.space, self.loadings()
        jacobian = np.zeros((*terms.value.shape[:-1], space.shape[1], self.condition.size))
        np.multiply(terms.by_rate[..., None, :], loadings, out=jacobian[..., : len(loadings), :])
        if space.spread_column is not None:
            jacobian[..., space.spread_column, :] = terms.by_spread
        return jacobian

    def curvature(self, terms: Terms, totals: Floats) -> Floats:
        """Return the second derivatives of totals times terms: (…, coin, column, column)."""
        space, loadings = self.space, self.loadings()
        rates, spread = slice(len(loadings)), space.spread_column
        curvature = np.zeros((*totals.shape[:-1], space.shape[1], space.shape[1]))
        weighted = (totals * terms.by_rate_twice)[..., None, :] * loadings
        curvature[..., rates, rates] = product(weighted, loadings.T)
        if spread is not None:
            both = product(totals * terms.by_both, loadings.T)
            curvature[..., rates, spread] = curvature[..., spread, rates] = both
            curvature[..., spread, spread] = (totals * terms.by_spread_twice).sum(axis=-1)
        return curvature

    def _loadings(self) -> Floats:
        of_item = self.item == np.arange(self.space.theta_columns.stop)[:, None]
        return np.concatenate([of_item, self.covariates.T])[:, self.condition]

    _kept_loadings = cached_property(_loadings)


@dataclass(frozen=True, eq=False)
class Tosses(Design):
    """The probability of a unit's tosses in their order."""

    side: Ints  # as in `Features`
    steps: Floats

    @classmethod
    def of(
        cls, space: Space, cells: Cells, owner: Ints, n_units: int, covariates: Floats
    ) -> "Tosses":
        features = Features.of(space, cells)
        unit = np.tile(owner, len(features.of_cell))
        shape = features.side.size, n_units
        return cls(
            space,
            incidence(features.amount.ravel(), features.of_cell.ravel(), unit, shape),
            features.conditions.item,
            covariates[features.conditions.setting],
            features.side % max(1, features.conditions.item.size),
            features.side,
            features.steps,
        )

    def terms(self, points: Floats, order: int = 0) -> Terms:
        log_odds = self.space.log_odds(points, self.item, self.covariates)
        logs = log_sigmoid(np.concatenate([log_odds, -log_odds], axis=-1))
        if (column := self.space.spread_column) is None:
            if not order:
                return Terms(logs)
            heads, tails = _halves(np.exp(logs))
            variance = -heads * tails
            by_rate = np.concatenate([tails, -heads], axis=-1)
            return Terms(logs, by_rate, None, np.concatenate([variance, variance], axis=-1))
        nothing = np.zeros((*logs.shape[:-1], 1))
        log_chance = np.take(np.concatenate([logs, nothing], axis=-1), self.side, axis=-1)
        log_spread = np.clip(points[..., column, None], *LOG_SPREAD_RANGE)
        rising = log_rising(log_chance - log_spread, self.steps, order)
        value = self.steps * log_chance + rising[0]
        if not order:
            return Terms(value)
        heads, tails = _halves(np.exp(logs))
        pull, variance = (
            np.take(np.concatenate([*sides, nothing], axis=-1), self.side, axis=-1)
            for sides in ((tails, -heads), (heads * tails,) * 2)
        )
        effective = self.steps + rising[1]  # a run under a spread counts for fewer tosses
        if order == 1:
            return Terms(value, effective * pull, -rising[1])
        both = rising[2] * pull
        twice = both * pull - effective * variance
        return Terms(value, effective * pull, -rising[1], twice, -both, rising[2])


def _halves(values: Floats) -> tuple[Floats, Floats]:
    return values[..., : values.shape[-1] // 2], values[..., values.shape[-1] // 2 :]


def incidence(amount: np.ndarray, row: np.ndarray, column: Ints, shape: tuple[int, int]) -> Any:
    """Return a matrix of summed amounts, in whichever form multiplies faster."""
    size = shape[0] * shape[1]
    if size > max(_ALWAYS_DENSE, amount.size / _DENSE_FROM):
        from scipy.sparse import csc_array  # plain coins start sooner without it

        return csc_array((amount.astype(float), (row, column)), shape)
    dense = np.bincount(row * np.int64(shape[1]) + column, amount, size).reshape(shape)
    if size > _WORTH_HALVING and ((halved := dense.astype(np.float32)) == dense).all():
        return halved
    return dense.astype(float, copy=False)


def product(values: Floats, matrix: Any) -> Floats:
    """Multiply along the last axis, as one product of two matrices."""
    rows = values.reshape(values.size // max(1, values.shape[-1]), values.shape[-1])
    if not values.size:
        return np.zeros((*values.shape[:-1], matrix.shape[1]))
    return np.ascontiguousarray(rows @ matrix).reshape(*values.shape[:-1], matrix.shape[1])
