"""A floor: the log chance that a cell stays below it, summed outcome by outcome."""

from math import log

import numpy as np
from numpy.random import Generator

from bayes_coins.kernel.arrays import GRADIENT, ModelPointer, Shortfalls
from bayes_coins.kernel.compiling import Routine, written_out
from bayes_coins.kernel.elementary import exp, log1p
from bayes_coins.kernel.parts.spread import log_psi_of, log_rising
from bayes_coins.kernel.rates import add_rate_gradient, fill_log_sides
from bayes_coins.kernel.vectors import dot, zero
from em_baseline.arrays import Floats

# The rows of `missed`, for each coin. The normaliser fills the last.
LOG_MISSED = 0
BY_RATE = 1  # its derivatives, by the log odds and by log psi
BY_SPREAD = 2
UNITS_MISSED = 3

_NEGLIGIBLE = 1e-16  # share of a sum
_FEW_OUTCOMES = 16
_HARDLY_SEEN = 1e-4  # a chance that is too small to take as one minus the rest
_RESCALE = 1e100  # a running sum is scaled down when it passes this


@Routine
def fill_missed(pointer: ModelPointer, _wanted: int, _rng: Generator) -> float:
    model = pointer[0]
    scratch = model.scratch
    shortfalls = model.shortfalls
    log_sides = scratch.spare[0]
    n_conditions = shortfalls.conditions.item.size
    for coin in range(len(scratch.point)):
        missed = scratch.missed[coin]
        zero(missed[UNITS_MISSED])
        fill_log_sides(scratch.point[coin], model.places.n_items, shortfalls.conditions, log_sides)
        for j in range(n_conditions):
            _fill_condition(log_sides[j], log_sides[n_conditions + j], shortfalls, j, missed)
    return 0.0


@written_out
def _fill_condition(
    log_p: float, log_q: float, shortfalls: Shortfalls, condition: int, missed: Floats
) -> None:
    """The first and the last loop are apart from the middle one so that they run on vectors."""
    odds = exp(min(log_p - log_q, 600.0))
    p = exp(log_p)
    tosses = shortfalls.tosses
    floor = shortfalls.floor
    first = np.uint64(shortfalls.condition_starts[condition])
    end = np.uint64(shortfalls.condition_starts[condition + 1])
    reached = missed[LOG_MISSED]  # each of these two is written over in the last loop
    at_floor = missed[BY_RATE]
    for f in range(first, end):
        tails = tosses[f] - floor[f]
        at_floor[f] = exp(shortfalls.log_choose[f] + floor[f] * log_p + tails * log_q)
    for f in range(first, end):
        if floor[f] > tosses[f]:
            at_floor[f] = 0.0
        reached[f] = _chance_reached(tosses[f], floor[f], p, odds, at_floor[f])
    for f in range(first, end):
        below = max(1 - reached[f], 2e-16)
        at_floor[f] *= -floor[f] * (1 - p) / below
        reached[f] = -log1p(reached[f] / below)


@written_out
def _chance_reached(tosses: float, floor: float, p: float, odds: float, at_floor: float) -> float:
    """Sum away from the floor, on whichever side is quick and keeps the precision."""
    chance = at_floor
    heads = floor
    total = 0.0
    if tosses * p >= floor or (floor <= _FEW_OUTCOMES and at_floor > _HARDLY_SEEN):
        while heads > 0 and chance > _NEGLIGIBLE * total:
            chance *= heads / ((tosses - heads + 1) * odds)
            total += chance
            heads -= 1
        return 1 - total
    while chance > _NEGLIGIBLE * total:
        total += chance
        chance *= (tosses - heads) * odds / (heads + 1)
        heads += 1
    return total


@Routine
def fill_missed_with_a_spread(pointer: ModelPointer, wanted: int, _rng: Generator) -> float:
    """Start from the chance of no heads at all, and go up from there by the urn's ratios."""
    model = pointer[0]
    scratch = model.scratch
    shortfalls = model.shortfalls
    tosses = shortfalls.tosses
    n_conditions = shortfalls.conditions.item.size
    log_sides = scratch.spare[0]
    any_toss = scratch.spare[1]  # the log R of all the tosses, and its derivative
    by_any_toss = scratch.spare[2]
    for coin in range(len(scratch.point)):
        missed = scratch.missed[coin]
        zero(missed[UNITS_MISSED])
        fill_log_sides(scratch.point[coin], model.places.n_items, shortfalls.conditions, log_sides)
        log_psi = log_psi_of(scratch.point[coin, model.places.spread])
        log_rising(-log_psi, tosses, any_toss, by_any_toss, wanted == GRADIENT)
        psi = exp(log_psi)
        for j in range(n_conditions):
            first = shortfalls.condition_starts[j]
            end = shortfalls.condition_starts[j + 1]
            log_q = log_sides[n_conditions + j]
            p = exp(log_sides[j])
            q = exp(log_q)
            log_rising(
                log_q - log_psi,
                tosses[first:end],
                missed[LOG_MISSED, first:end],
                missed[BY_RATE, first:end],
                wanted == GRADIENT,
            )
            for f in range(first, end):
                log_all_tails = tosses[f] * log_q + missed[LOG_MISSED, f] - any_toss[f]
                by_all_tails = missed[BY_RATE, f]
                log_sum, by_heads, by_tails = _urn(tosses[f], shortfalls.floor[f], p, q, psi)
                missed[LOG_MISSED, f] = min(log_all_tails + log_sum, 0.0)
                missed[BY_RATE, f] = by_heads * q - (tosses[f] + by_all_tails - by_tails) * p
                missed[BY_SPREAD, f] = by_any_toss[f] - by_all_tails - by_heads + by_tails
    return 0.0


@written_out
def _urn(tosses: float, floor: float, p: float, q: float, psi: float) -> tuple[float, float, float]:
    """Return log P(below the floor) - log P(0), and its derivatives by log p and by -log q."""
    chance = 1.0  # of the outcome in hand, over that of no heads
    total = 1.0
    log_scale = 0.0
    by_heads = 0.0  # the derivatives of that outcome's log
    by_tails = 0.0
    sum_by_heads = 0.0
    sum_by_tails = 0.0
    for heads in range(int(floor) - 1):
        gained = p + heads * psi
        lost = q + (tosses - heads - 1) * psi
        chance *= min((tosses - heads) * gained / ((heads + 1) * lost), _RESCALE)
        by_heads += p / gained
        by_tails += q / lost
        total += chance
        sum_by_heads += chance * by_heads
        sum_by_tails += chance * by_tails
        if total > _RESCALE:
            log_scale += log(total)
            chance /= total
            sum_by_heads /= total
            sum_by_tails /= total
            total = 1.0
    return log_scale + log(total), sum_by_heads / total, sum_by_tails / total


@Routine
def add_gradient(pointer: ModelPointer, wanted: int, _rng: Generator) -> float:
    """The units that were missed count as further data, all of it below the floor."""
    if wanted != GRADIENT:
        return 0.0
    model = pointer[0]
    scratch = model.scratch
    starts = model.shortfalls.condition_starts
    by_log_odds = scratch.spare[0]
    for coin in range(len(scratch.point)):
        missed = scratch.missed[coin]
        gradient = scratch.gradient[coin]
        for j in range(starts.size - 1):
            by_rate = missed[BY_RATE, starts[j] : starts[j + 1]]
            by_log_odds[j] = dot(by_rate, missed[UNITS_MISSED, starts[j] :])
        add_rate_gradient(by_log_odds, model.places.n_items, model.shortfalls.conditions, gradient)
        if model.places.spread >= 0:
            gradient[model.places.spread] += dot(missed[BY_SPREAD], missed[UNITS_MISSED])
    return 0.0
