"""Bayes' rule for a batch of units, which starts at the unit `first`.

`batch[coin, 0, unit]` begins as the log of the coin's weight times its likelihood. It ends as how
many of that pattern's units the coin made: the expected number, or a drawn one.
"""

import numpy as np
from numpy.random import Generator

from bayes_coins.kernel.arrays import Members
from bayes_coins.kernel.compiling import compiled, inlined, written_out
from bayes_coins.kernel.constants import LOG_ZERO
from bayes_coins.kernel.elementary import exp, log1p
from bayes_coins.kernel.vectors import add_scaled, dot
from em_baseline.arrays import Floats

_FEW_TRIALS = 16  # are quicker to make one by one than to set up a binomial draw


@inlined
def fill_log_weight(weights: Floats, coin: int, units: Members, first: int, joint: Floats) -> None:
    """Write a coin's log weight, not yet normalised, from its weight and weight slopes."""
    loadings = units.loadings[0, first:]
    for i in range(np.uint64(joint.size)):
        joint[i] = weights[0] * loadings[i]
    for term in range(1, weights.size):
        add_scaled(weights[term], units.loadings[term, first:], joint)
    if units.label.size:
        label = units.label[first:]
        for i in range(np.uint64(joint.size)):
            joint[i] += LOG_ZERO if label[i] >= 0 and label[i] != coin else 0.0


@inlined
def add_weight_gradient(
    made: Floats, sign: float, units: Members, first: int, gradient: Floats
) -> None:
    for term in range(gradient.size):
        gradient[term] += sign * dot(made, units.loadings[term, first:])


@inlined
def add_over_cells(by_cell: Floats, units: Members, first: int, by_unit: Floats) -> None:
    """Add to each unit the values of its cells."""
    starts = units.starts[first:]
    for i in range(np.uint64(by_unit.size)):
        total = 0.0
        for member in range(np.uint64(starts[i]), np.uint64(starts[i + np.uint64(1)])):
            total += by_cell[np.uint32(units.cells[member])]
        by_unit[i] += total


@inlined
def add_to_cells(by_unit: Floats, units: Members, first: int, by_cell: Floats) -> None:
    """Add each unit's value to each of its cells."""
    starts = units.starts[first:]
    for i in range(np.uint64(by_unit.size)):
        if by_unit[i] > 1e-30:
            for member in range(np.uint64(starts[i]), np.uint64(starts[i + np.uint64(1)])):
                by_cell[np.uint32(units.cells[member])] += by_unit[i]


@inlined
def mix(batch: Floats, counts: Floats, peak: Floats, total: Floats) -> float:
    """Return the log likelihood. Leave each joint over the highest, and their sum in `total`."""
    n_units = np.uint64(counts.size)
    for i in range(n_units):
        peak[i] = batch[0, 0, i]
        total[i] = 0.0
    for coin in range(1, len(batch)):
        for i in range(n_units):
            peak[i] = max(peak[i], batch[coin, 0, i])
    for coin in range(len(batch)):
        joint = batch[coin, 0]
        for i in range(n_units):
            joint[i] = exp(max(joint[i] - peak[i], -100.0))
            total[i] += joint[i]
    value = 0.0
    for i in range(n_units):
        value += counts[i] * (peak[i] + log1p(total[i] - 1))
    return value


@inlined
def expect_labels(batch: Floats, counts: Floats, total: Floats) -> None:
    """After `mix`, share each pattern's units among the coins by their responsibilities."""
    for coin in range(len(batch)):
        for i in range(np.uint64(counts.size)):
            batch[coin, 0, i] *= counts[i] / total[i]


@compiled
def draw_labels(batch: Floats, counts: Floats, total: Floats, rng: Generator) -> None:
    """After `mix`, share them out at random: a multinomial draw, made coin by coin."""
    last = len(batch) - 1
    for i in range(counts.size):
        left = counts[i]
        if left == 1:
            level = rng.random() * total[i]
            for coin in range(last):
                level -= batch[coin, 0, i]
                batch[coin, 0, i] = left if level < 0 else 0.0
                left -= batch[coin, 0, i]
        else:
            for coin in range(last):
                rest = 0.0
                for other in range(coin, last + 1):
                    rest += batch[other, 0, i]
                batch[coin, 0, i] = _binomial(int(left), min(batch[coin, 0, i] / rest, 1.0), rng)
                left -= batch[coin, 0, i]
        batch[last, 0, i] = left


@written_out
def _binomial(trials: int, chance: float, rng: Generator) -> int:
    if trials > _FEW_TRIALS:
        return rng.binomial(trials, chance)
    successes = 0
    for _ in range(trials):
        if rng.random() < chance:
            successes += 1
    return successes


@inlined
def log_total_weight(point: Floats, weight: int) -> float:
    """Return the log of what the weights, in this column, sum to."""
    peak = -1e300
    for coin in range(len(point)):
        peak = max(peak, point[coin, weight])
    total = 0.0
    for coin in range(len(point)):
        total += exp(point[coin, weight] - peak)
    return peak + log1p(total - 1)
