"""The stage that sums over the units, as `em_baseline.model.likelihood` does.

    Σ count[unit] · log Σ weight[coin] · exp(Σ term[coin, feature] · amount[feature, unit])

A part has filled the terms before it. It leaves how many times each term counts in `totals`, from
which the part makes its gradient, and the sweep its draw.
"""

import numpy as np
from numpy.random import Generator

from bayes_coins.kernel import mixing
from bayes_coins.kernel.arrays import BATCH, GRADIENT, VALUE, CellFeatures, ModelPointer
from bayes_coins.kernel.compiling import Routine, written_out
from bayes_coins.kernel.vectors import add_scaled, dot, zero
from em_baseline.arrays import Floats


@Routine
def mix_units(pointer: ModelPointer, wanted: int, rng: Generator) -> float:
    model = pointer[0]
    units = model.units
    scratch = model.scratch
    table = model.features.by_unit
    weight = model.places.weight
    n_coins = len(scratch.point)

    for coin in range(n_coins):
        _fill_cells(model.features, scratch.terms[coin, 0], scratch.cells[coin])
        if wanted != VALUE:
            zero(scratch.gradient[coin])
            zero(scratch.totals[coin])

    value = 0.0
    for first in range(0, units.counts.size, BATCH):
        counts = units.counts[first : first + BATCH]
        for coin in range(n_coins):
            joint = scratch.batch[coin, 0, : counts.size]
            mixing.fill_log_weight(scratch.point[coin, weight:], coin, units, first, joint)
            for feature in range(len(table)):
                add_scaled(scratch.terms[coin, 0, feature], table[feature, first:], joint)
            if not table.size:
                mixing.add_over_cells(scratch.cells[coin, 0], units, first, joint)
        value += mixing.mix(scratch.batch, counts, scratch.spare[0], scratch.spare[1])
        if wanted == VALUE:
            continue

        if wanted == GRADIENT:
            mixing.expect_labels(scratch.batch, counts, scratch.spare[1])
        else:
            mixing.draw_labels(scratch.batch, counts, scratch.spare[1], rng)
        for coin in range(n_coins):
            made = scratch.batch[coin, 0, : counts.size]
            mixing.add_weight_gradient(made, 1.0, units, first, scratch.gradient[coin, weight:])
            for feature in range(len(table)):
                scratch.totals[coin, feature] += dot(made, table[feature, first:])
            if not table.size:
                mixing.add_to_cells(made, units, first, scratch.cells[coin, 1])

    if wanted != VALUE:
        for coin in range(n_coins):
            _add_totals(model.features, scratch.cells[coin, 1], scratch.totals[coin])
    return value


@written_out
def _fill_cells(features: CellFeatures, terms: Floats, cells: Floats) -> None:
    """Write the log probability of each kind of cell, and set its units to 0."""
    for kind in range(np.uint64(features.of_cell.shape[1])):
        value = 0.0
        for side in range(len(features.of_cell)):
            value += terms[np.uint32(features.of_cell[side, kind])] * features.amount[side, kind]
        cells[0, kind] = value
        cells[1, kind] = 0.0


@written_out
def _add_totals(features: CellFeatures, units_by_kind: Floats, totals: Floats) -> None:
    for side in range(len(features.of_cell)):
        for kind in range(features.of_cell.shape[1]):
            totals[features.of_cell[side, kind]] += (
                units_by_kind[kind] * features.amount[side, kind]
            )
