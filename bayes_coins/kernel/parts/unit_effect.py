"""A unit effect: the stage that sums over the units, each of which is an integral over u.

It takes the place of `likelihood.mix_units` and of the cell law's own stages.
"""

from math import ceil, log, pi, sqrt

import numpy as np
from numpy.random import Generator

from bayes_coins.kernel import mixing
from bayes_coins.kernel.arrays import BATCH, GRADIENT, MOST_NODES, VALUE, Model, ModelPointer
from bayes_coins.kernel.compiling import Routine, compiled, written_out
from bayes_coins.kernel.constants import (
    FURTHEST_LOG_ODDS,
    GRID_REACH,
    LOG_SD_RANGE,
    LONGEST_NEWTON_STEP,
    MOST_NEWTON_STEPS,
    NEGLIGIBLE_DROP,
    STEP_IN_LOG_ODDS,
)
from bayes_coins.kernel.elementary import exp, log1p
from bayes_coins.kernel.parts.spread import log_psi_of, log_rising
from bayes_coins.kernel.rates import add_rate_gradient, fill_log_sides
from bayes_coins.kernel.vectors import copy, dot, zero
from em_baseline.arrays import Floats

# The rows of `nodes`, which hold a value for each node of one unit.
_U = 0
_LOG_INTEGRAND = 1
_BY_LOG_ODDS = 2  # summed over the unit's cells
_BY_SPREAD = 3
_SPARE = 4
_FIRST_CELL = 5  # and from here on, each cell's derivative by its log odds

_NUDGE = 1e-3  # in u, over which the curvature is measured


@Routine
def mix_units(pointer: ModelPointer, wanted: int, rng: Generator) -> float:
    model = pointer[0]
    units = model.units
    scratch = model.scratch
    places = model.places
    conditions = model.features.conditions
    n_coins = len(scratch.point)
    for coin in range(n_coins):
        fill_log_sides(scratch.point[coin], places.n_items, conditions, scratch.log_sides[coin])
        zero(scratch.gradient[coin])
        zero(scratch.totals[coin])

    with_scores = wanted == GRADIENT
    value = 0.0
    for first in range(0, units.counts.size, BATCH):
        counts = units.counts[first : first + BATCH]
        for coin in range(n_coins):
            joint = scratch.batch[coin, 0, : counts.size]
            mixing.fill_log_weight(scratch.point[coin, places.weight :], coin, units, first, joint)
            log_sd = scratch.point[coin, places.unit_sd]
            sd = exp(min(max(log_sd, LOG_SD_RANGE[0]), LOG_SD_RANGE[1]))
            n_grid = _fill_grid(model, coin, sd)
            for i in range(counts.size):
                unit = first + i
                n_nodes = _take_from_grid(model, unit, n_grid, with_scores) if n_grid else 0
                if not n_nodes:
                    n_nodes = _place_own_nodes(pointer, coin, unit, sd)
                joint[i] += _log_integral(model, coin, unit, sd, n_nodes, with_scores)
        value += mixing.mix(scratch.batch, counts, scratch.spare[0], scratch.spare[1])
        if wanted == VALUE:
            continue

        if wanted == GRADIENT:
            mixing.expect_labels(scratch.batch, counts, scratch.spare[1])
        else:
            mixing.draw_labels(scratch.batch, counts, scratch.spare[1], rng)
        for coin in range(n_coins):
            made = scratch.batch[coin, 0, : counts.size]
            gradient = scratch.gradient[coin]
            mixing.add_weight_gradient(made, 1.0, units, first, gradient[places.weight :])
            if wanted == GRADIENT:
                _add_scores(model, coin, first, made)

    if wanted == GRADIENT:
        for coin in range(n_coins):
            add_rate_gradient(
                scratch.totals[coin], places.n_items, conditions, scratch.gradient[coin]
            )
    return value


@written_out
def _add_scores(model: Model, coin: int, first: int, made: Floats) -> None:
    """Add up the scores that `_log_integral` left. Those of the rates go to `totals`."""
    units = model.units
    scratch = model.scratch
    scratch.gradient[coin, model.places.unit_sd] += dot(made, scratch.unit_scores[coin, 0, first:])
    if model.places.spread >= 0:
        scratch.gradient[coin, model.places.spread] += dot(
            made, scratch.unit_scores[coin, 1, first:]
        )
    for i in range(made.size):
        for member in range(units.starts[first + i], units.starts[first + i + 1]):
            condition = model.kinds.condition[units.cells[member]]
            scratch.totals[coin, condition] += made[i] * scratch.cell_scores[coin, member]


@written_out
def _fill_grid(model: Model, coin: int, sd: float) -> int:
    """Lay one grid for all units, and return its nodes: 0 if it would need too many."""
    grid = model.scratch.grid
    step = 1 / sqrt(1 + sd**2 * model.kinds.most_tosses / 4 + (sd / STEP_IN_LOG_ODDS) ** 2)
    if 2 * GRID_REACH / step + 4 > grid.shape[2]:
        return 0
    n_nodes = 4 * ceil(GRID_REACH / step / 2)
    n_conditions = model.features.conditions.item.size
    log_sides = model.scratch.log_sides[coin]
    u = grid[0, n_conditions]
    for j in range(n_nodes):
        u[j] = step * (j - (n_nodes - 1) / 2)
    for condition in range(n_conditions):
        typical = log_sides[condition] - log_sides[n_conditions + condition]
        log_p, log_q, p = grid[0, condition], grid[1, condition], grid[2, condition]
        for j in range(np.uint64(n_nodes)):
            log_odds = typical + sd * u[j]
            shrink = log1p(exp(-abs(log_odds)))
            log_p[j] = min(log_odds, 0.0) - shrink
            log_q[j] = min(-log_odds, 0.0) - shrink
            p[j] = exp(log_p[j])
    return n_nodes


@written_out
def _take_from_grid(model: Model, unit: int, n_grid: int, with_scores: bool) -> int:
    """Fill a unit's nodes from the grid, and return how many: 0 if its integrand runs off it."""
    grid = model.scratch.grid
    nodes = model.scratch.nodes
    kinds = model.kinds
    members = model.units.cells[model.units.starts[unit] : model.units.starts[unit + 1]]
    u = grid[0, grid.shape[1] - 1]
    on_grid = nodes[_SPARE]
    n = np.uint64(n_grid)
    for j in range(n):
        on_grid[j] = -u[j] * u[j] / 2
    for kind in members:
        heads, log_p = kinds.heads[kind], grid[0, kinds.condition[kind]]
        tails, log_q = kinds.tails[kind], grid[1, kinds.condition[kind]]
        for j in range(n):
            on_grid[j] += heads * log_p[j] + tails * log_q[j]

    # It has one peak, so counting the nodes that rise finds that, and then where it matters.
    peak = 0
    for j in range(n - np.uint64(1)):
        peak += on_grid[j + np.uint64(1)] > on_grid[j]
    negligible = on_grid[peak] - NEGLIGIBLE_DROP
    if max(on_grid[0], on_grid[n_grid - 1]) >= negligible:
        return 0
    n_nodes = 0
    first = 0
    for j in range(n):
        n_nodes += on_grid[j] > negligible
        first += (on_grid[j] <= negligible) & (np.int64(j) < peak)
    n_nodes = 4 * ceil(n_nodes / 4)
    first = min(first, n_grid - n_nodes)

    copy(on_grid[first : first + n_nodes], nodes[_LOG_INTEGRAND])
    nodes[_U, 0] = u[first]
    nodes[_U, 1] = u[first + 1]
    if with_scores:
        copy(u[first : first + n_nodes], nodes[_U])
        zero(nodes[_BY_LOG_ODDS, :n_nodes])
        for i, kind in enumerate(members):
            p = grid[2, kinds.condition[kind], first:]
            tosses = kinds.heads[kind] + kinds.tails[kind]
            for j in range(np.uint64(n_nodes)):
                nodes[_FIRST_CELL + i, j] = kinds.heads[kind] - tosses * p[j]
                nodes[_BY_LOG_ODDS, j] += nodes[_FIRST_CELL + i, j]
    return n_nodes


@compiled
def _place_own_nodes(pointer: ModelPointer, coin: int, unit: int, sd: float) -> int:
    """Fill nodes round a unit's peak, placed as NumPy's are, and return how many."""
    model = pointer[0]
    nodes = model.scratch.nodes

    # Find the peak. Where the last evaluation found it is a good guess, but would tie the value to
    # the chain's history, so it starts from the cells' own log odds.
    peak = _first_guess(model, coin, unit, sd)
    low = -1e300
    high = 1e300
    curvature = 1.0
    nudge = _NUDGE / (1 + sd)
    for n_done in range(MOST_NEWTON_STEPS):
        nodes[_U, 0] = peak
        nodes[_U, 1] = peak + nudge
        _fill_nodes(pointer, coin, unit, sd, 2, FURTHEST_LOG_ODDS)
        slope = sd * nodes[_BY_LOG_ODDS, 0] - peak
        curvature = 1 + sd * abs(nodes[_BY_LOG_ODDS, 0] - nodes[_BY_LOG_ODDS, 1]) / nudge
        if slope**2 <= 0.05 * curvature:
            break
        if slope > 0:
            low = peak
        else:
            high = peak
        longest = LONGEST_NEWTON_STEP * (1 + n_done) / sd
        peak += min(max(slope / curvature, -longest), longest)
        if not low < peak < high:
            peak = (low + high) / 2
    height = nodes[_LOG_INTEGRAND, 0]
    step = 1 / sqrt(curvature + (sd / STEP_IN_LOG_ODDS) ** 2)

    reach = sqrt(2 * NEGLIGIBLE_DROP / curvature)
    nodes[_U, 0] = peak - reach
    nodes[_U, 1] = peak + reach
    _fill_nodes(pointer, coin, unit, sd, 2, FURTHEST_LOG_ODDS)
    n_below = _steps_needed(nodes, 0, -1.0, sd, height, reach, step)
    n_nodes = n_below + 1 + _steps_needed(nodes, 1, 1.0, sd, height, reach, step)
    n_nodes = 4 * ceil(n_nodes / 4)  # a whole number of vectors costs less than a few nodes fewer

    for j in range(n_nodes):
        nodes[_U, j] = peak + step * (j - n_below)
    _fill_nodes(pointer, coin, unit, sd, n_nodes, 1e300)
    return n_nodes


@written_out
def _log_integral(
    model: Model, coin: int, unit: int, sd: float, n_nodes: int, with_scores: bool
) -> float:
    """Return a unit's log probability under a coin, once its nodes are filled."""
    scratch = model.scratch
    nodes = scratch.nodes
    n = np.uint64(n_nodes)
    share = nodes[_LOG_INTEGRAND, :n_nodes]
    highest = share[0]
    for k in range(n):
        highest = max(highest, share[k])
    total = 0.0
    for k in range(n):
        share[k] = exp(share[k] - highest)
        total += share[k]

    if with_scores:
        by_sd = 0.0
        for k in range(n):
            by_sd += share[k] * nodes[_U, k] * nodes[_BY_LOG_ODDS, k]
        scratch.unit_scores[coin, 0, unit] = sd * by_sd / total
        scratch.unit_scores[coin, 1, unit] = dot(share, nodes[_BY_SPREAD]) / total
        first = model.units.starts[unit]
        for member in range(first, model.units.starts[unit + 1]):
            scratch.cell_scores[coin, member] = (
                dot(share, nodes[_FIRST_CELL + member - first]) / total
            )
    step = nodes[_U, 1] - nodes[_U, 0]
    return float(highest + log(total * step / sqrt(2 * pi)))


@written_out
def _first_guess(model: Model, coin: int, unit: int, sd: float) -> float:
    log_sides = model.scratch.log_sides[coin]
    n_conditions = model.features.conditions.item.size
    pull = 0.0
    total = 0.0
    for member in range(model.units.starts[unit], model.units.starts[unit + 1]):
        kind = model.units.cells[member]
        condition = model.kinds.condition[kind]
        excess = (
            model.kinds.log_odds[kind] - log_sides[condition] + log_sides[n_conditions + condition]
        )
        pull += model.kinds.precision[kind] * min(max(excess, -10.0), 10.0)
        total += model.kinds.precision[kind]
    return sd * pull / (1 + sd**2 * total)


@compiled
def _steps_needed(
    nodes: Floats, probe: int, side: float, sd: float, height: float, reach: float, step: float
) -> int:
    """Return how many steps out the integrand is negligible, given its value at a probe."""
    left_to_fall = NEGLIGIBLE_DROP - (height - nodes[_LOG_INTEGRAND, probe])
    left_to_fall = min(max(left_to_fall, 0.0), 2 * NEGLIGIBLE_DROP)
    falling = max(-side * (sd * nodes[_BY_LOG_ODDS, probe] - nodes[_U, probe]), 0.0)
    reach += sqrt(falling**2 + 2 * left_to_fall) - falling
    return ceil(min(reach / step, MOST_NODES // 2 - 4))


@compiled
def _fill_nodes(
    pointer: ModelPointer, coin: int, unit: int, sd: float, n_nodes: int, furthest: float
) -> None:
    """Work out the log of the integrand, and its derivatives, at the first so many nodes."""
    model = pointer[0]
    nodes = model.scratch.nodes
    log_sides = model.scratch.log_sides[coin]
    n_conditions = model.features.conditions.item.size
    u = nodes[_U]
    log_integrand = nodes[_LOG_INTEGRAND]
    by_log_odds = nodes[_BY_LOG_ODDS]
    n = np.uint64(n_nodes)
    for j in range(n):
        log_integrand[j] = -u[j] * u[j] / 2
        by_log_odds[j] = 0.0
        nodes[_BY_SPREAD, j] = 0.0

    first = model.units.starts[unit]
    for member in range(first, model.units.starts[unit + 1]):
        kind = model.units.cells[member]
        condition = model.kinds.condition[kind]
        typical = log_sides[condition] - log_sides[n_conditions + condition]
        typical = min(max(typical, -furthest), furthest)
        heads = model.kinds.heads[kind]
        tails = model.kinds.tails[kind]
        of_cell = nodes[_FIRST_CELL + member - first]
        for j in range(n):
            log_odds = typical + sd * u[j]
            small = exp(-abs(log_odds))
            log_integrand[j] += heads * min(log_odds, 0.0) + tails * min(-log_odds, 0.0)
            log_integrand[j] -= (heads + tails) * log1p(small)
            derivative = heads * small - tails if log_odds > 0 else heads - tails * small
            of_cell[j] = derivative / (1 + small)
        if model.places.spread >= 0:
            log_psi = log_psi_of(model.scratch.point[coin, model.places.spread])
            _add_spread(nodes, of_cell[:n_nodes], typical, sd, heads, tails, log_psi)
        for j in range(n):
            by_log_odds[j] += of_cell[j]


@compiled
def _add_spread(
    nodes: Floats,
    of_cell: Floats,
    typical: float,
    sd: float,
    heads: float,
    tails: float,
    log_psi: float,
) -> None:
    """Turn one cell's binomial into a beta-binomial, by its three rising products."""
    for_all, by_all = _rising(nodes[_SPARE], -log_psi, heads + tails)
    for j in range(of_cell.size):
        log_odds = typical + sd * nodes[_U, j]
        shrink = log1p(exp(-abs(log_odds)))
        log_p = min(log_odds, 0.0) - shrink
        log_q = min(-log_odds, 0.0) - shrink
        for_heads, by_heads = _rising(nodes[_SPARE], log_p - log_psi, heads)
        for_tails, by_tails = _rising(nodes[_SPARE], log_q - log_psi, tails)
        nodes[_LOG_INTEGRAND, j] += for_heads + for_tails - for_all
        nodes[_BY_SPREAD, j] += by_all - by_heads - by_tails
        of_cell[j] += by_heads * exp(log_q) - by_tails * exp(log_p)


@compiled
def _rising(spare: Floats, log_base: float, run: float) -> tuple[float, float]:
    """Return log R(base, run) and its derivative, for one run."""
    spare[0] = run
    log_rising(log_base, spare[0:1], spare[1:2], spare[2:3], run > 0)
    return spare[1], spare[2]
