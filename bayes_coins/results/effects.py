"""A treatment's effect as rates: those of each arm, and their differences from the reference.

An arm's rate is what the whole sample would show if all of it were in that arm (standardisation):
the mean over the coins, over a unit effect, and over the other covariates as the cells have them.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bayes_coins.results.quantities import Quantity, quantities
from em_baseline.arrays import Floats, evenly_spaced
from em_baseline.data.covariates import Term
from em_baseline.model.deviation import mean_rates
from em_baseline.model.problem import Problem
from em_baseline.model.shares import sample_weights

if TYPE_CHECKING:
    from bayes_coins.results.comparison import Comparison

_MOST_ARMS = 12
_MOST_CONDITIONS = 200  # of the items and the other covariates, over which rates are averaged
_NODES = 100  # about what the mean over a unit effect costs


class Arm(NamedTuple):
    column: str
    level: str
    rate: Quantity
    difference: Quantity | None  # from the reference, which has none


def arms_of(comparison: Comparison) -> list[Arm]:
    """Return the arms of each category, and of each column of 0 and 1, among theta's covariates."""
    problem = comparison.problem
    if comparison.has_own_likelihood:
        return []
    terms = problem.space.terms
    arms = []
    for column in dict.fromkeys(term.column for term in terms):
        places = [place for place, term in enumerate(terms) if term.column == column]
        levels = _levels(problem, [terms[place] for place in places], places)
        if 2 <= len(levels) <= _MOST_ARMS:
            arms += _arms(comparison, column, places, levels)
    return arms


def _levels(problem: Problem, terms: list[Term], places: list[int]) -> dict[str, Floats]:
    """Return the values of a column's terms in each arm, the reference first."""
    first = terms[0]
    if isinstance(first.reference, str):
        by_level = {
            str(term.level): values for term, values in zip(terms, np.eye(len(terms)), strict=True)
        }
        return {first.reference: np.zeros(len(terms))} | by_level
    coded = np.unique(problem.patterns.covariates[:, places[0]])
    seen = coded * first.scale + first.reference
    if len(seen) != 2 or not np.allclose(seen, [0, 1]):
        return {}
    levels = {"0": coded[:1], "1": coded[1:]}
    return dict(reversed(levels.items())) if first.reference == 1 else levels


def _arms(
    comparison: Comparison, column: str, places: list[int], levels: dict[str, Floats]
) -> list[Arm]:
    problem = comparison.problem
    space = problem.space
    item, covariates, share = _conditions(problem, places)

    def rates(points: Floats) -> Floats:
        weights = sample_weights(problem, points)
        unit_sd = space.unit_sd(points)
        by_arm = []
        for values in levels.values():
            in_arm = covariates.copy()
            in_arm[:, places] = values
            if unit_sd is None:
                by_coin = space.rates(points, item, in_arm)
            else:
                by_coin = mean_rates(space.log_odds(points, item, in_arm), unit_sd)
            by_arm.append((weights * (by_coin @ share)).sum(axis=1))
        return np.stack(by_arm, axis=1)

    def differences(points: Floats) -> Floats:
        by_arm = rates(points)
        return by_arm[:, 1:] - by_arm[:, :1]

    cost = len(levels) * len(space.coins) * len(share) * (_NODES if space.block("unit_sd") else 1)
    of_rates = quantities(comparison, rates, cost=cost)
    of_differences = [None, *quantities(comparison, differences, is_chance=False, cost=cost)]
    return [
        Arm(column, level, rate, difference)
        for level, rate, difference in zip(levels, of_rates, of_differences, strict=True)
    ]


def _conditions(problem: Problem, places: list[int]) -> tuple[np.ndarray, Floats, Floats]:
    """Return the cells' distinct items and other covariates, with each one's share of the cells."""
    patterns = problem.patterns
    others = patterns.covariates[patterns.kinds.setting]
    others[:, places] = 0
    table = np.column_stack([patterns.kinds.item, others])
    distinct, of_kind = np.unique(table, axis=0, return_inverse=True)
    n_cells = np.bincount(of_kind, patterns.kind_counts)
    if len(distinct) > _MOST_CONDITIONS:
        ends = np.cumsum(n_cells)
        chosen = np.searchsorted(ends, evenly_spaced(int(ends[-1]), _MOST_CONDITIONS), side="right")
        distinct, n_cells = distinct[chosen], np.ones(chosen.size)
    return distinct[:, 0].astype(np.int64), distinct[:, 1:], n_cells / n_cells.sum()
