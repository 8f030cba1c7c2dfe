"""From a coin's row to its terms, and from the terms' totals back to the gradient."""

from math import ceil, log

import numpy as np

from bayes_coins.kernel.arrays import Columns, Conditions, Tosses
from bayes_coins.kernel.compiling import compiled, inlined
from bayes_coins.kernel.constants import LOG_BASE_RANGE, LOG_SPREAD_RANGE
from bayes_coins.kernel.elementary import exp, log1p
from em_baseline.arrays import Floats

_STIRLING_FROM = 8  # here four terms of the series give 6e-12


@inlined
def fill_log_sides(row: Floats, n_items: int, conditions: Conditions, log_sides: Floats) -> None:
    """Write log p for each condition, then log(1 - p) for each, and last a 0."""
    n = np.uint64(conditions.item.size)  # unsigned indexes need no check that stops vector code
    for j in range(n):
        log_sides[j] = row[conditions.item[j]]
    for term in range(len(conditions.covariates)):
        for j in range(n):
            log_sides[j] += row[n_items + term] * conditions.covariates[term, j]
    heads, tails = log_sides[:n], log_sides[n:]
    for j in range(n):
        log_odds = heads[j]
        shrink = log1p(exp(-abs(log_odds)))
        heads[j], tails[j] = min(log_odds, 0.0) - shrink, min(-log_odds, 0.0) - shrink
    tails[n] = 0.0


@inlined
def add_rate_gradient(
    by_log_odds: Floats, n_items: int, conditions: Conditions, gradient: Floats
) -> None:
    """Pass each condition's derivative on to its theta and to the slopes."""
    for j in range(conditions.item.size):
        gradient[conditions.item[j]] += by_log_odds[j]
    for term in range(len(conditions.covariates)):
        total = 0.0
        for j in range(np.uint64(conditions.item.size)):
            total += by_log_odds[j] * conditions.covariates[term, j]
        gradient[n_items + term] += total


@inlined
def log_spread_of(row: Floats, columns: Columns) -> float:
    return float(min(max(row[columns.spread], LOG_SPREAD_RANGE[0]), LOG_SPREAD_RANGE[1]))


@inlined
def _stirling(inverse: float) -> float:
    square = inverse * inverse
    return inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680)))


@inlined
def _stirling_slope(inverse: float) -> float:
    square = inverse * inverse
    return -inverse / 2 - square * (1 / 12 - square * (1 / 120 - square * (1 / 252 - square / 240)))


@compiled
def log_rising(log_base: float, steps: Floats, value: Floats, slope: Floats, both: bool) -> None:
    """As `em_baseline.model.rising`. A small base is first raised into Stirling's range."""
    base = exp(min(max(log_base, LOG_BASE_RANGE[0]), LOG_BASE_RANGE[1]))
    shift, n = ceil(_STIRLING_FROM - min(base, _STIRLING_FROM)), np.uint64(steps.size)
    raised = base + shift
    for f in range(n):
        value[f], slope[f] = 0.0, 0.0
    if shift:
        for i in range(shift):
            for f in range(n):  # the product of (1 + steps / (base + i)), less 1
                value[f] += (1 + value[f]) * steps[f] / (base + i)
            for f in range(n if both else np.uint64(0)):
                slope[f] += 1 / (base + i) - 1 / (base + i + steps[f])
        lift = log(raised / base)
        for f in range(n):
            value[f] = steps[f] * lift - log1p(value[f])
    at_base, slope_at_base = _stirling(1 / raised), _stirling_slope(1 / raised)
    for f in range(n):
        top, stretch = raised + steps[f], log1p(steps[f] / raised)
        value[f] += (top - 0.5) * stretch - steps[f] + _stirling(1 / top) - at_base
        slope[f] += stretch
    for f in range(n if both else np.uint64(0)):
        slope[f] += _stirling_slope(1 / (raised + steps[f])) - slope_at_base
        slope[f] = base * slope[f] - steps[f]


@inlined
def fill_terms(
    row: Floats, columns: Columns, tosses: Tosses, log_sides: Floats, terms: Floats, both: bool
) -> None:
    """Fill `terms[0]`, and if asked `terms[1]` with the rising products' slopes."""
    fill_log_sides(row, columns.n_items, tosses.conditions, log_sides)
    if columns.spread < 0:
        for f in range(np.uint64(tosses.steps.size)):
            terms[0, f] = log_sides[f]
        return
    for side in range(tosses.side_starts.size - 1):
        first, end = tosses.side_starts[side], tosses.side_starts[side + 1]
        steps, value = tosses.steps[first:end], terms[0, first:end]
        log_base = log_sides[side] - log_spread_of(row, columns)
        log_rising(log_base, steps, value, terms[1, first:end], both)
        for f in range(np.uint64(end - first)):
            value[f] += steps[f] * log_sides[side]


@inlined
def add_term_gradient(
    columns: Columns,
    tosses: Tosses,
    log_sides: Floats,
    terms: Floats,
    totals: Floats,
    spare: Floats,
    gradient: Floats,
) -> None:
    for side in range(tosses.side_starts.size - 1):
        spare[side] = 0.0  # the side's effective count
        for f in range(tosses.side_starts[side], tosses.side_starts[side + 1]):
            spare[side] += totals[f] * (tosses.steps[f] + terms[1, f])
    if columns.spread >= 0:
        for f in range(np.uint64(tosses.steps.size)):
            gradient[columns.spread] -= totals[f] * terms[1, f]
    n = np.uint64(tosses.conditions.item.size)
    for j in range(n):
        spare[j] = spare[j] * exp(log_sides[n + j]) - spare[n + j] * exp(log_sides[j])
    add_rate_gradient(spare, columns.n_items, tosses.conditions, gradient)
