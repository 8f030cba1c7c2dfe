"""Curves: each coin's rate or weight as one covariate changes, and the others stay at reference."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bayes_coins.posterior.marginals import median_and_ends
from em_baseline.arrays import Floats
from em_baseline.data.covariates import Column, Covariates, Term, term_matrix, values_of
from em_baseline.data.names import Coded
from em_baseline.model.space import Space

_POINTS_ON_A_CURVE = 60  # enough to look smooth

# From points (…, coin, column) and values of the terms (place, term) to heights (…, coin, place).
type _Height = Callable[[Floats, Floats], Floats]


class Curve(NamedTuple):
    """Each coin's rate or weight along one column, with the others at their reference."""

    column: str
    along: Floats  # the column's values, or the numbers of its levels
    levels: tuple[str, ...]  # empty for a number with many values
    em: Floats | None  # (coin, place)
    posterior: Floats | None  # (3, coin, place): the median, and the interval's ends


def rate_curves(
    space: Space, covariates: Covariates, em: Floats | None, draws: Floats | None, level: float
) -> list[Curve]:
    """Return the chance of heads along each covariate. With items, it is that in the first."""

    def rates(points: Floats, term_values: Floats) -> Floats:
        first_item = np.zeros(len(term_values), dtype=np.int64)
        return space.rates(points, first_item, term_values)

    return _curves(rates, space.terms, covariates, em, draws, level)


def weight_curves(
    space: Space, covariates: Covariates, em: Floats | None, draws: Floats | None, level: float
) -> list[Curve]:
    """Return the weights along each of their covariates."""

    def weights(points: Floats, term_values: Floats) -> Floats:
        return np.exp(space.log_weights(points, term_values))

    return _curves(weights, space.weight_terms, covariates, em, draws, level)


def _curves(
    height: _Height,
    terms: Sequence[Term],
    covariates: Covariates,
    em: Floats | None,
    draws: Floats | None,
    level: float,
) -> list[Curve]:
    curves = []
    for name, column in covariates.distinct.items():
        along, levels = _places_along(column)
        places: Column = along
        if isinstance(column, Coded):
            places = Coded(along.astype(np.int32), levels)
        term_values = _term_values(terms, name, places)
        by_posterior = None
        if draws is not None:
            by_posterior = np.quantile(height(draws, term_values), median_and_ends(level), axis=0)
        curve = Curve(
            column=name,
            along=along,
            levels=levels,
            em=None if em is None else height(em, term_values),
            posterior=by_posterior,
        )
        curves.append(curve)
    return curves


def _places_along(column: Column) -> tuple[Floats, tuple[str, ...]]:
    """Return the values at which to work out a curve, and their names if they are levels."""
    seen = np.unique(values_of(column))
    if isinstance(column, Coded):
        return seen, column.names
    if seen.tolist() == [0, 1]:
        return seen, ("0", "1")
    return np.linspace(seen[0], seen[-1], _POINTS_ON_A_CURVE), ()


def _term_values(terms: Sequence[Term], name: str, places: Column) -> Floats:
    """Return all terms' values (place, term) as one column varies. At reference, a term is 0."""
    varies = [term.column == name for term in terms]
    varying_terms = [term for term in terms if term.column == name]
    values = np.zeros((len(places), len(terms)))
    values[:, varies] = term_matrix(varying_terms, {name: places})
    return values
