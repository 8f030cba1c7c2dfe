"""A sum over each unit's cells, as a matrix product: terms times features.

For plain coins a unit's features are its heads and its tails in each item, and their terms are
log theta and log(1 - theta):

    log P(unit | coin) = Σ heads[item] · log theta[item] + tails[item] · log(1 - theta[item])

Covariates only add features, a pair for each distinct row of them. The derivatives by a coin's
columns follow by the chain rule, since each feature's log odds is linear in those columns.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from em_baseline.arrays import Codes, Floats, Ints, distinct_rows
from em_baseline.data.patterns import Cells
from em_baseline.model.laws import Expectation, Features, Order, Terms
from em_baseline.model.space import Space

_DENSE_FROM = 0.15  # share of a matrix that is filled
_ALWAYS_DENSE = 4096  # values; a sparse product costs more than these just to start
_WORTH_HALVING = 100_000  # values in a dense matrix


@dataclass(frozen=True, eq=False, kw_only=True)
class Design:
    """A unit law that is a sum of terms. A subclass says what the terms are."""

    space: Space
    matrix: Any  # (feature, unit), dense or sparse: how many times each term counts
    item: Ints  # (condition,): a condition is a distinct item and row of the covariates
    covariates: Floats  # (condition, term)
    condition: Ints  # (feature,)

    def terms(self, points: Floats, order: Order) -> Terms:
        raise NotImplementedError

    @property
    def size(self) -> int:
        return int(max(self.matrix.shape))

    @property
    def cost(self) -> float:
        return self.space.cell_law.nanoseconds_a_term * self.condition.size

    def at(self, points: Floats, order: Order = Order.VALUE) -> SummedTerms:
        return SummedTerms(self, self.terms(points, order))

    def summed(self, values: Floats) -> Floats:
        """Add up values (…, feature) over each unit's features."""
        return product(values, self.matrix)

    def loadings(self) -> Floats:
        """Return the derivative of each feature's log odds by the rate columns."""
        return self._kept_loadings if self.condition.size < _ALWAYS_DENSE else self._loadings()

    def _loadings(self) -> Floats:
        return self.space.rate_loadings(self.item, self.covariates)[:, self.condition]

    _kept_loadings = cached_property(_loadings)


@dataclass(frozen=True, eq=False)
class SummedTerms:
    """A design's terms at some points."""

    design: Design
    terms: Terms

    @property
    def value(self) -> Floats:
        return self.design.summed(self.terms.value)

    def scores(self) -> Floats:
        space, terms = self.design.space, self.terms
        *leading, n_features = terms.value.shape
        by_feature = np.zeros((*leading, space.shape[1], n_features))
        by_rates = by_feature[..., space.rate_columns, :]
        np.multiply(terms.by_rate[..., None, :], self.design.loadings(), out=by_rates)
        if terms.by_dispersion is not None:
            by_feature[..., space.dispersion_columns, :] = terms.by_dispersion[..., None, :]
        return self.design.summed(by_feature)

    def add_derivatives(self, expectation: Expectation, units: Floats, order: Order) -> None:
        space, terms = self.design.space, self.terms
        rates, dispersion = space.rate_columns, space.dispersion_columns.start
        loadings = self.design.loadings()
        totals = product(units, self.design.matrix.T)  # the expected sufficient statistics

        gradient = totals * terms.by_rate
        upward = np.maximum(gradient, 0)
        expectation.up[..., rates] += product(upward, loadings.T)
        expectation.down[..., rates] += product(upward - gradient, loadings.T)
        if terms.by_dispersion is not None:
            expectation.up[..., dispersion] += np.vecdot(totals, terms.by_dispersion)
        if order < Order.HESSIAN:
            return

        information = expectation.within_coins
        weighted = (totals * terms.by_rate_twice)[..., None, :] * loadings
        information[..., rates, rates] -= product(weighted, loadings.T)
        if terms.by_dispersion is not None:
            both = product(totals * terms.by_both, loadings.T)
            information[..., rates, dispersion] -= both
            information[..., dispersion, rates] -= both
            information[..., dispersion, dispersion] -= np.vecdot(totals, terms.by_dispersion_twice)


@dataclass(frozen=True, eq=False, kw_only=True)
class IndependentCells(Design):
    """The probability of a unit's tosses, in their order, as the product over its cells."""

    features: Features

    @classmethod
    def of(
        cls, space: Space, cells: Cells, owner: Ints, n_units: int, covariates: Floats
    ) -> IndependentCells:
        conditions, features = features_of(space, cells)
        matrix = incidence(
            amount=features.amount.ravel(),
            row=features.of_cell.ravel(),
            column=np.tile(owner, len(features.of_cell)),
            shape=(features.side.size, n_units),
        )
        return cls(
            space=space,
            matrix=matrix,
            item=conditions.item,
            covariates=covariates[conditions.setting],
            condition=features.side % max(1, conditions.item.size),
            features=features,
        )

    def terms(self, points: Floats, order: Order) -> Terms:
        space = self.space
        log_odds = space.log_odds(points, self.item, self.covariates)
        return space.cell_law.terms(self.features, log_odds, space.dispersion(points), order)


def conditions_of(cells: Cells) -> tuple[Cells, Codes]:
    """Return one cell for each distinct item and row of the covariates, and which each cell has."""
    example, condition = distinct_rows(cells.item, cells.setting)
    return cells.take(example), condition


def features_of(space: Space, cells: Cells) -> tuple[Cells, Features]:
    """Return the cells' conditions, and their features under the model's cell law."""
    conditions, condition = conditions_of(cells)
    n_conditions = conditions.item.size
    return conditions, space.cell_law.features(cells.heads, cells.tosses, condition, n_conditions)


def incidence(amount: np.ndarray, row: np.ndarray, column: Ints, shape: tuple[int, int]) -> Any:
    """Return a matrix of summed amounts, in whichever form multiplies faster."""
    size = shape[0] * shape[1]
    if size > max(_ALWAYS_DENSE, amount.size / _DENSE_FROM):
        from scipy.sparse import csc_array  # plain coins start sooner without it

        return csc_array((amount.astype(float), (row, column)), shape)
    dense = np.bincount(row * np.int64(shape[1]) + column, amount, size).reshape(shape)
    if size > _WORTH_HALVING:
        halved = dense.astype(np.float32)
        if (halved == dense).all():
            return halved
    return dense.astype(float, copy=False)


def product(values: Floats, matrix: Any) -> Floats:
    """Multiply along the last axis, as one product of two matrices."""
    shape = (*values.shape[:-1], matrix.shape[1])
    if not values.size:
        return np.zeros(shape)
    rows = values.reshape(-1, values.shape[-1])
    return np.ascontiguousarray(rows @ matrix).reshape(shape)
