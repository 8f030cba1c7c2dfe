"""The log chance that a cell stays below the floor, summed outcome by outcome."""

from math import log

import numpy as np

from bayes_coins.kernel.arrays import Columns, Shortfalls
from bayes_coins.kernel.compiling import compiled, inlined
from bayes_coins.kernel.elementary import exp, log1p
from bayes_coins.kernel.terms import fill_log_sides, log_rising, log_spread_of
from em_baseline.arrays import Floats

_NEGLIGIBLE = 1e-16  # share of a sum
_FEW_OUTCOMES = 16
_HARDLY_SEEN = 1e-4  # a chance that is too small to take as one minus the rest
_RESCALE = 1e100


@compiled
def fill_shortfalls(
    row: Floats, columns: Columns, shortfalls: Shortfalls, missed: Floats, rows: Floats
) -> None:
    """Write each feature's log chance, and its derivatives by rate and spread, into `missed`."""
    log_sides, n_conditions = rows[0], shortfalls.conditions.item.size
    fill_log_sides(row, columns.n_items, shortfalls.conditions, log_sides)
    if columns.spread >= 0:
        log_rising(-log_spread_of(row, columns), shortfalls.tosses, rows[1], rows[2], True)
    for j in range(n_conditions):
        log_heads, log_tails = log_sides[j], log_sides[n_conditions + j]
        first, end = shortfalls.condition_starts[j], shortfalls.condition_starts[j + 1]
        if columns.spread < 0:
            _fill_binomial(log_heads, log_tails, shortfalls, first, end, missed)
            continue
        log_spread, sizes = log_spread_of(row, columns), shortfalls.tosses[first:end]
        log_rising(log_tails - log_spread, sizes, missed[0, first:end], missed[1, first:end], True)
        heads, tails, spread = exp(log_heads), exp(log_tails), exp(log_spread)
        for f in range(first, end):
            tosses, tails_slope = shortfalls.tosses[f], missed[1, f]
            log_none = tosses * log_tails + missed[0, f] - rows[1, f]
            log_sum, by_heads, by_tails = _urn(tosses, shortfalls.floor[f], heads, tails, spread)
            missed[0, f] = min(log_none + log_sum, 0.0)
            missed[1, f] = by_heads * tails - (tosses + tails_slope - by_tails) * heads
            missed[2, f] = rows[2, f] - tails_slope - by_heads + by_tails


@inlined
def _fill_binomial(
    log_heads: float, log_tails: float, shortfalls: Shortfalls, first: int, end: int, missed: Floats
) -> None:
    """The first and the last loop are apart from the middle one so that they run on vectors."""
    odds, rate = exp(min(log_heads - log_tails, 600.0)), exp(log_heads)
    tosses, floor, coefficient = shortfalls.tosses, shortfalls.floor, shortfalls.log_choose
    value, slope, features = missed[0], missed[1], (np.uint64(first), np.uint64(end))
    for f in range(*features):  # the chance of exactly the floor
        slope[f] = exp(coefficient[f] + floor[f] * log_heads + (tosses[f] - floor[f]) * log_tails)
    for f in range(*features):
        slope[f] = slope[f] if floor[f] <= tosses[f] else 0.0
        value[f] = _reached(tosses[f], floor[f], rate, odds, slope[f])
    for f in range(*features):
        below = max(1 - value[f], 2e-16)
        slope[f] *= -floor[f] * (1 - rate) / below
        value[f] = -log1p(value[f] / below)


@inlined
def _reached(tosses: float, floor: float, rate: float, odds: float, at_floor: float) -> float:
    """Sum away from the floor, on whichever side is quick and keeps the precision."""
    chance, heads, total = at_floor, floor, 0.0
    if tosses * rate >= floor or (floor <= _FEW_OUTCOMES and at_floor > _HARDLY_SEEN):
        while heads > 0 and chance > _NEGLIGIBLE * total:
            chance *= heads / ((tosses - heads + 1) * odds)
            total, heads = total + chance, heads - 1
        return 1 - total
    while chance > _NEGLIGIBLE * total:
        total += chance
        chance *= (tosses - heads) * odds / (heads + 1)
        heads += 1
    return total


@inlined
def _urn(
    tosses: float, floor: float, heads: float, tails: float, spread: float
) -> tuple[float, float, float]:
    """Return log P(below the floor) - log P(0), and its derivatives by log p and by -log(1 - p)."""
    chance, total, log_scale = 1.0, 1.0, 0.0
    by_heads = by_tails = mean_by_heads = mean_by_tails = 0.0
    for count in range(int(floor) - 1):
        gained, lost = heads + count * spread, tails + (tosses - count - 1) * spread
        chance *= min((tosses - count) * gained / ((count + 1) * lost), _RESCALE)
        by_heads, by_tails = by_heads + heads / gained, by_tails + tails / lost
        total += chance
        mean_by_heads, mean_by_tails = (
            mean_by_heads + chance * by_heads,
            mean_by_tails + chance * by_tails,
        )
        if total > _RESCALE:
            log_scale, chance = log_scale + log(total), chance / total
            total, mean_by_heads, mean_by_tails = 1.0, mean_by_heads / total, mean_by_tails / total
    return log_scale + log(total), mean_by_heads / total, mean_by_tails / total
