"""The stage that divides by the chance of recording a unit, and makes its weights sum to 1.

    - Σ count[shape] · log Σ weight[coin] · P(it is recorded | coin)

Under a floor, `parts.floor` runs before it and after it.
"""

import numpy as np
from numpy.random import Generator

from bayes_coins.kernel import mixing
from bayes_coins.kernel.arrays import BATCH, GRADIENT, ModelPointer
from bayes_coins.kernel.compiling import Routine
from bayes_coins.kernel.elementary import expm1, log1p
from bayes_coins.kernel.parts.floor import LOG_MISSED, UNITS_MISSED
from bayes_coins.kernel.vectors import zero


@Routine
def subtract(pointer: ModelPointer, wanted: int, _rng: Generator) -> float:
    model = pointer[0]
    shapes = model.shapes
    scratch = model.scratch
    weight = model.places.weight
    has_a_floor = model.shortfalls.tosses.size > 0

    value = 0.0
    for first in range(0, shapes.counts.size, BATCH):
        counts = shapes.counts[first : first + BATCH]
        for coin in range(len(scratch.point)):
            joint = scratch.batch[coin, 0, : counts.size]
            mixing.fill_log_weight(scratch.point[coin, weight:], coin, shapes, first, joint)
            if has_a_floor:
                missed = scratch.batch[coin, 1, : counts.size]  # its log chance, and then its odds
                zero(missed)
                mixing.add_over_cells(scratch.missed[coin, LOG_MISSED], shapes, first, missed)
                for i in range(np.uint64(counts.size)):
                    seen = model.shortfalls.least_seen - expm1(missed[i])
                    missed[i] = (1 - seen) / seen
                    joint[i] -= log1p(max(missed[i], 0.0))
        value += mixing.mix(scratch.batch, counts, scratch.spare[0], scratch.spare[1])
        if wanted != GRADIENT:
            continue

        mixing.expect_labels(scratch.batch, counts, scratch.spare[1])
        for coin in range(len(scratch.point)):
            made = scratch.batch[coin, 0, : counts.size]
            mixing.add_weight_gradient(made, -1.0, shapes, first, scratch.gradient[coin, weight:])
            if has_a_floor:
                for i in range(counts.size):
                    made[i] *= scratch.batch[coin, 1, i]
                mixing.add_to_cells(made, shapes, first, scratch.missed[coin, UNITS_MISSED])
    return -value
