"""The log posterior density at one point, as `em_baseline.model` states it."""

from typing import cast

import numpy as np
from numpy.random import Generator

from bayes_coins.kernel.arrays import BLOCK, Density, Prior, Room, Units
from bayes_coins.kernel.compiling import compiled, inlined, written_out
from bayes_coins.kernel.constants import LOG_ZERO
from bayes_coins.kernel.elementary import exp, expm1, log1p, log_sigmoid, sigmoid
from bayes_coins.kernel.shortfalls import fill_shortfalls
from bayes_coins.kernel.terms import add_rate_gradient, add_term_gradient, fill_terms
from em_baseline.arrays import Floats

# What is wanted besides the value. Drawn labels leave each coin's heads and tails in the room's
# `totals`, and its units in the weight column of its `gradient`. These are NumPy's integers, since
# numba would compile the density once for each of Python's.
VALUE, GRADIENT, LABELS = cast(list[int], list(np.arange(3)))
_FEW_TRIALS = 16  # are quicker to make one by one than to set up a binomial draw


@inlined  # a call would copy some 300 words of arguments, which is most of a small move
def log_density(point: Floats, density: Density, room: Room, wanted: int, rng: Generator) -> float:
    """Leave out the binomial coefficients and the prior's normaliser."""
    columns, tosses, units = density.columns, density.tosses, density.units
    for k in range(len(point)):
        fill_terms(point[k], columns, tosses, room.log_sides[k], room.terms[k], wanted == GRADIENT)
        for kind in range(np.uint64(tosses.of_cell.shape[1])):
            value = 0.0
            for side in range(len(tosses.of_cell)):
                value += (
                    room.terms[k, 0, np.uint32(tosses.of_cell[side, kind])]
                    * tosses.amount[side, kind]
                )
            room.cells[k, 0, kind], room.cells[k, 1, kind] = value, 0.0
        if wanted != VALUE:
            _zero(room.gradient[k])
            _zero(room.totals[k])
    value = 0.0
    for first in range(0, units.counts.size, BLOCK):
        size = min(BLOCK, units.counts.size - first)
        for k in range(len(point)):
            joint = room.block[k, 0, :size]
            _fill_log_prior(point[k, columns.weight :], k, units, first, joint)
            for f in range(len(tosses.dense)):
                _add_scaled(room.terms[k, 0, f], tosses.dense[f, first:], joint)
            if not tosses.dense.size:
                _add_members(room.cells[k, 0], units, first, joint)
        value += _mix(room.block, room.rows, units.counts[first : first + size], wanted, rng)
        for k in range(len(point) if wanted != VALUE else 0):
            share = room.block[k, 0, :size]
            _add_units(share, 1.0, units, first, room.gradient[k, columns.weight :])
            for f in range(len(tosses.dense)):
                room.totals[k, f] += _dot(share, tosses.dense[f, first:])
            if not tosses.dense.size:
                _share_members(share, units, first, room.cells[k, 1])
    for k in range(len(point) if wanted != VALUE else 0):
        for side in range(len(tosses.of_cell)):
            for kind in range(tosses.of_cell.shape[1]):
                room.totals[k, tosses.of_cell[side, kind]] += (
                    room.cells[k, 1, kind] * tosses.amount[side, kind]
                )
        if wanted == GRADIENT:
            add_term_gradient(
                columns,
                tosses,
                room.log_sides[k],
                room.terms[k],
                room.totals[k],
                room.rows[0],
                room.gradient[k],
            )
    wanted = GRADIENT if wanted == GRADIENT else VALUE
    if density.shapes.counts.size:
        value -= _log_normaliser(point, density, room, wanted, rng)
    return value + _log_prior(point, columns.weight, density.prior, room.gradient, wanted)


@written_out
def _log_normaliser(
    point: Floats, density: Density, room: Room, wanted: int, rng: Generator
) -> float:
    columns, shapes, shortfalls = density.columns, density.shapes, density.shortfalls
    n_missable = len(point) if shortfalls.tosses.size else 0
    for k in range(n_missable):
        fill_shortfalls(point[k], columns, shortfalls, room.missed[k], room.rows)
        _zero(room.missed[k, 3])
    value = 0.0
    for first in range(0, shapes.counts.size, BLOCK):
        size = min(BLOCK, shapes.counts.size - first)
        for k in range(len(point)):
            _fill_log_prior(point[k, columns.weight :], k, shapes, first, room.block[k, 0, :size])
        for k in range(n_missable):
            odds = room.block[k, 1, :size]
            _zero(odds)
            _add_members(room.missed[k, 0], shapes, first, odds)
            joint = room.block[k, 0]
            for i in range(np.uint64(size)):
                seen = shortfalls.least_seen - expm1(odds[i])
                odds[i] = (1 - seen) / seen
                joint[i] -= log1p(max(odds[i], 0.0))
        value += _mix(room.block, room.rows, shapes.counts[first : first + size], wanted, rng)
        for k in range(len(point) if wanted == GRADIENT else 0):
            share = room.block[k, 0, :size]
            _add_units(share, -1.0, shapes, first, room.gradient[k, columns.weight :])
            if n_missable:
                for i in range(size):
                    share[i] *= room.block[k, 1, i]
                _share_members(share, shapes, first, room.missed[k, 3])
    for k in range(n_missable if wanted == GRADIENT else 0):
        missed, starts = room.missed[k], shortfalls.condition_starts
        for j in range(starts.size - 1):
            room.rows[0, j] = _dot(missed[1, starts[j] : starts[j + 1]], missed[3, starts[j] :])
        add_rate_gradient(room.rows[0], columns.n_items, shortfalls.conditions, room.gradient[k])
        if columns.spread >= 0:
            room.gradient[k, columns.spread] += _dot(missed[2], missed[3])
    return value


@inlined
def _log_prior(point: Floats, weight: int, prior: Prior, gradient: Floats, wanted: int) -> float:
    n_coins, n_columns = point.shape
    log_total = log_weights_total(point, weight)
    value = -prior.all_units * log_total
    for column in range(n_columns):
        centre = 0.0
        for k in range(n_coins if prior.zero_sum[column] else 0):
            centre += point[k, column] / n_coins
        for k in range(n_coins):
            link, heads, tails = point[k, column], prior.heads[k, column], prior.tails[k, column]
            pull = prior.units[k, column]
            value += pull * link
            if heads > 0:
                value += (heads + tails) * log_sigmoid(abs(link))
                value -= (tails if link > 0 else heads) * abs(link)
                pull += heads - (heads + tails) * sigmoid(link) if wanted == GRADIENT else 0.0
            elif prior.precision[k, column] > 0:
                value -= prior.precision[k, column] * (link - centre) ** 2 / 2
                pull -= prior.precision[k, column] * (link - centre)
            if wanted == GRADIENT:
                shared = prior.all_units * exp(link - log_total) if column == weight else 0.0
                gradient[k, column] += pull - shared
    return value


@inlined
def log_weights_total(point: Floats, weight: int) -> float:
    peak, total = -1e300, 0.0
    for k in range(len(point)):
        peak = max(peak, point[k, weight])
    for k in range(len(point)):
        total += exp(point[k, weight] - peak)
    return peak + log1p(total - 1)


@compiled
def _mix(block: Floats, rows: Floats, counts: Floats, wanted: int, rng: Generator) -> float:
    """Sum a block's log joints over the coins. If asked, leave each coin's units in their place."""
    n_coins, size = len(block), np.uint64(counts.size)
    peak, total = rows[0], rows[1]
    for i in range(size):
        peak[i], total[i] = block[0, 0, i], 0.0
    for k in range(1, n_coins):
        for i in range(size):
            peak[i] = max(peak[i], block[k, 0, i])
    for k in range(n_coins):
        joint = block[k, 0]
        for i in range(size):
            joint[i] = exp(max(joint[i] - peak[i], -100.0))
            total[i] += joint[i]
    value = 0.0
    for i in range(size):
        value += counts[i] * (peak[i] + log1p(total[i] - 1))
    if wanted == GRADIENT:
        for k in range(n_coins):
            for i in range(size):
                block[k, 0, i] *= counts[i] / total[i]
    elif wanted == LABELS:
        for i in range(size):
            _draw_labels(block[:, 0, i], counts[i], total[i], rng)
    return value


@inlined
def _draw_labels(shares: Floats, count: float, total: float, rng: Generator) -> None:
    """Turn one pattern's shares into how many of its units each coin made."""
    if count == 1:
        level, left = rng.random() * total, 1.0
        for k in range(shares.size - 1):
            level -= shares[k]
            shares[k] = left if level < 0 else 0.0
            left -= shares[k]
    else:
        left = count
        for k in range(shares.size - 1):
            rest = 0.0
            for other in range(k, shares.size):
                rest += shares[other]
            shares[k] = _binomial(int(left), min(shares[k] / rest, 1.0), rng)
            left -= shares[k]
    shares[-1] = left


@inlined
def _binomial(trials: int, chance: float, rng: Generator) -> int:
    if trials > _FEW_TRIALS:
        return rng.binomial(trials, chance)
    successes = 0
    for _ in range(trials):
        successes += rng.random() < chance
    return successes


@inlined
def _fill_log_prior(weights: Floats, coin: int, units: Units, first: int, joint: Floats) -> None:
    loadings = units.loadings[0, first:]
    for i in range(np.uint64(joint.size)):
        joint[i] = weights[0] * loadings[i]
    for term in range(1, weights.size):
        _add_scaled(weights[term], units.loadings[term, first:], joint)
    label = units.label[first:]
    for i in range(np.uint64(joint.size if units.label.size else 0)):
        joint[i] += LOG_ZERO if label[i] >= 0 and label[i] != coin else 0.0


@inlined
def _add_units(share: Floats, sign: float, units: Units, first: int, gradient: Floats) -> None:
    for term in range(gradient.size):
        gradient[term] += sign * _dot(share, units.loadings[term, first:])


@inlined
def _add_members(values: Floats, units: Units, first: int, joint: Floats) -> None:
    starts = units.starts[first:]
    for i in range(np.uint64(joint.size)):
        total = 0.0
        for member in range(np.uint64(starts[i]), np.uint64(starts[i + np.uint64(1)])):
            total += values[np.uint32(units.members[member])]
        joint[i] += total


@inlined
def _share_members(share: Floats, units: Units, first: int, totals: Floats) -> None:
    starts = units.starts[first:]
    for i in range(np.uint64(share.size)):
        if share[i] > 1e-30:
            for member in range(np.uint64(starts[i]), np.uint64(starts[i + np.uint64(1)])):
                totals[np.uint32(units.members[member])] += share[i]


@inlined
def _add_scaled(factor: float, values: Floats, to: Floats) -> None:
    for i in range(np.uint64(to.size)):
        to[i] += factor * values[i]


@inlined
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for i in range(np.uint64(first.size)):
        total += first[i] * second[i]
    return total


@inlined
def _zero(values: Floats) -> None:
    for i in range(np.uint64(values.size)):
        values[i] = 0.0
