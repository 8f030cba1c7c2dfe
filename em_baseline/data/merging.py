"""From rounds to cells, from cells to units, and from units to patterns.

A unit is all that one hidden coin made. Its likelihood depends on its rounds only through its
cells, the sums of heads and tosses for each item and setting of the covariates, so those are its
sufficient statistics. Equal cells are one kind, and units with the same kinds are one pattern.

Rounds come in as `Cells` whose columns broadcast to (row, slot). A row has one slot or, in a wide
table, one for each item.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from em_baseline.arrays import (
    Bools,
    Codes,
    Floats,
    Ints,
    distinct_rows,
    distinct_runs,
    ranges,
    ranks,
    starts_of,
)
from em_baseline.checks import MAX_CELLS, MAX_PATTERNS, InputError
from em_baseline.data.names import UNKNOWN
from em_baseline.data.patterns import Cells, Patterns, log_choose


class UnmergedUnits(NamedTuple):
    """Every unit's cells, before equal units are merged into patterns."""

    kinds: Cells  # the distinct cells
    members: Codes  # each unit's kinds of cell, laid end to end
    lengths: np.ndarray | None  # how many cells each unit has; None where each has one
    counts: Ints  # how many identical units each stands for
    log_coefficient: Floats | None  # of each unit; None where each cell is one round


def number_units(same_coin: Codes) -> Codes:
    """Return the unit of each row. A row that shares its coin with none is a unit of its own."""
    is_alone = same_coin == UNKNOWN
    # The rows that stand alone are numbered on from the last code in use.
    codes = np.where(is_alone, np.cumsum(is_alone) + same_coin.max(), same_coin)
    _, unit = ranks(codes)
    return unit


def units_of_rows(rounds: Cells, counts: Ints) -> tuple[UnmergedUnits, Codes]:
    """Make each row a unit. Also return the kind of each round (row, slot)."""
    kinds, kind_of_round = _distinct_cells(rounds)
    if kind_of_round.shape[1] == 1:
        members = kind_of_round[:, 0]
        lengths = None
    else:
        is_tossed = np.broadcast_to(rounds.tosses > 0, kind_of_round.shape)
        members = kind_of_round.ravel() if is_tossed.all() else kind_of_round[is_tossed]
        lengths = is_tossed.sum(axis=1)
    units = UnmergedUnits(
        kinds=kinds,
        members=members,
        lengths=lengths,
        counts=counts,
        log_coefficient=None,
    )
    return units, kind_of_round


def units_sharing(
    rounds: Cells, counts: Ints, unit_of_row: Codes, is_alone: Bools
) -> tuple[UnmergedUnits, Codes]:
    """Sum each unit's rounds into cells. Also return the kind of each round's cell (row, slot)."""
    repeats, unit_counts = _repeats(counts, unit_of_row, is_alone)
    example, cell_of_round = distinct_rows(unit_of_row[:, None], rounds.item, rounds.setting)

    def summed_by_cell(values: np.ndarray) -> Floats:
        sums = np.bincount(cell_of_round.ravel(), weights=(repeats * values).ravel())
        return sums.astype(float, copy=False)

    def shared_by_cell(values: np.ndarray) -> Ints:
        return np.broadcast_to(values, cell_of_round.shape).flat[example]

    heads = summed_by_cell(rounds.heads).astype(np.int64)
    tosses = summed_by_cell(rounds.tosses).astype(np.int64)
    kinds, kind_of_cell = _distinct_cells(
        Cells(
            heads=heads,
            tosses=tosses,
            item=shared_by_cell(rounds.item),
            setting=shared_by_cell(rounds.setting),
        )
    )
    unit_of_cell = shared_by_cell(unit_of_row[:, None])
    log_coefficient = np.bincount(
        unit_of_cell, weights=summed_by_cell(log_choose(rounds.tosses, rounds.heads))
    )

    if kind_of_cell.size == unit_counts.size:
        members = kind_of_cell
        lengths = None
    else:
        is_tossed = tosses > 0
        members = kind_of_cell[is_tossed]
        lengths = np.bincount(unit_of_cell[is_tossed], minlength=unit_counts.size)
    units = UnmergedUnits(
        kinds=kinds,
        members=members,
        lengths=lengths,
        counts=unit_counts,
        log_coefficient=log_coefficient.astype(float),
    )
    return units, kind_of_cell[cell_of_round]


def units_of_separate_rounds(
    rounds: Cells, counts: Ints, unit_of_row: Codes, is_alone: Bools
) -> tuple[UnmergedUnits, Codes]:
    """Make each of a unit's rounds a cell of its own. Also return each round's kind (row, slot)."""
    repeats, unit_counts = _repeats(counts, unit_of_row, is_alone)
    kinds, kind_of_round = _distinct_cells(rounds)
    cells_of_round = np.where(rounds.tosses > 0, repeats, 0).ravel()
    _check_n_cells(int(cells_of_round.sum()))

    unit_of_round = np.broadcast_to(unit_of_row[:, None], kind_of_round.shape)
    unit_of_cell = np.repeat(unit_of_round, cells_of_round)
    kind_of_cell = np.repeat(kind_of_round, cells_of_round)
    # Sorted within each unit, so that the order of its rounds makes no new pattern.
    members = kind_of_cell[np.lexsort((kind_of_cell, unit_of_cell))]
    units = UnmergedUnits(
        kinds=kinds,
        members=members,
        lengths=np.bincount(unit_of_cell, minlength=unit_counts.size),
        counts=unit_counts,
        log_coefficient=None,
    )
    return units, kind_of_round


def _repeats(counts: Ints, unit_of_row: Codes, is_alone: Bools) -> tuple[Ints, Ints]:
    """Return how many rounds each row is within its unit (row, 1), and how many each unit is.

    A counted row that stands alone is many units; in a shared unit it is many rounds. A shared
    unit occurs once, or not at all if every one of its rows has a count of 0.
    """
    unit_counts = np.zeros(unit_of_row.max() + 1, dtype=np.int64)
    np.maximum.at(unit_counts, unit_of_row, np.where(is_alone, counts, np.minimum(counts, 1)))
    repeats = np.where(is_alone, 1, counts)
    return repeats[:, None], unit_counts


def _distinct_cells(cells: Cells) -> tuple[Cells, Codes]:
    """Return the kinds of cell, and the kind of each cell."""
    example, kind = distinct_rows(cells.item, cells.setting, cells.tosses, cells.heads)
    _check_n_cells(example.size)
    columns = (np.broadcast_to(column, kind.shape).flat[example] for column in cells)
    return Cells._make(column.astype(np.int64) for column in columns), kind


def merge(
    units: UnmergedUnits, label: Codes | None, stratum: Codes | None
) -> tuple[Patterns, Codes]:
    """Merge the units that have the same cells, label and stratum.

    Return the patterns, and the pattern of each unit.
    """
    example, pattern_of_unit = _number_patterns(units, label, stratum)
    members, lengths = _cells_of_patterns(units, example)
    n_patterns = lengths.size
    counts = np.zeros(n_patterns, dtype=np.int64)
    np.add.at(counts, pattern_of_unit, units.counts)

    def of_patterns(of_units: Codes | None, default: int) -> Ints:
        if of_units is None:
            return np.full(n_patterns, default, dtype=np.int64)
        return of_units[example].astype(np.int64)

    n_settings = units.kinds.setting.max() + 1
    n_strata = 1 if stratum is None else stratum.max() + 1
    patterns = Patterns(
        kinds=units.kinds,
        members=members,
        starts=starts_of(lengths),
        counts=counts,
        label=of_patterns(label, default=UNKNOWN),
        stratum=of_patterns(stratum, default=0),
        log_coefficient=np.empty(0),  # it takes the patterns to sum this
        covariates=np.empty((n_settings, 0)),
        weight_covariates=np.empty((n_strata, 0)),
    )
    if units.log_coefficient is None:
        log_coefficient = patterns.summed(log_choose(units.kinds.tosses, units.kinds.heads))
    else:
        total = np.bincount(pattern_of_unit, weights=units.counts * units.log_coefficient)
        log_coefficient = total / np.maximum(counts, 1)
    return replace(patterns, log_coefficient=log_coefficient), pattern_of_unit


def _number_patterns(
    units: UnmergedUnits, label: Codes | None, stratum: Codes | None
) -> tuple[Codes | None, Codes]:
    """Return a unit that has each pattern, and each unit's pattern.

    Where a pattern is no more than a kind of cell, no such examples are needed, and they are None.
    """
    example = None
    pattern_of_unit = units.members
    if units.lengths is not None:
        example, pattern_of_unit = distinct_runs(units.members, units.lengths)

    other_columns = []
    if stratum is not None:
        other_columns.append(stratum)
    if label is not None:
        other_columns.append(label + 1)  # UNKNOWN is -1, and a key cannot be negative
    if other_columns:
        example, pattern_of_unit = distinct_rows(pattern_of_unit, *other_columns)
    return example, pattern_of_unit


def _cells_of_patterns(units: UnmergedUnits, example: Codes | None) -> tuple[Codes, Ints]:
    """Return each pattern's kinds of cell, laid end to end, and how many each pattern has."""
    n_patterns = units.kinds.heads.size if example is None else example.size
    _check_n_patterns(n_patterns)
    if example is None:
        return np.arange(n_patterns, dtype=np.int32), np.ones(n_patterns, np.int64)
    if units.lengths is None:
        return units.members[example], np.ones(n_patterns, np.int64)
    lengths = units.lengths[example]
    _check_n_cells(int(lengths.sum()))
    first_members = starts_of(units.lengths)[example]
    return units.members[ranges(first_members, lengths)], lengths


def _check_n_patterns(n_patterns: int) -> None:
    if n_patterns > MAX_PATTERNS:
        raise InputError(
            f"The data has {n_patterns:,} distinct patterns of heads, tosses, covariates and "
            f"label; the limit is {MAX_PATTERNS:,}."
        )


def _check_n_cells(n_cells: int) -> None:
    if n_cells > MAX_CELLS:
        raise InputError(
            f"The distinct units have {n_cells:,} measurements in all; the limit is {MAX_CELLS:,}."
        )


def merged_again(units: Patterns) -> Patterns:
    """Merge units that were drawn one by one into patterns. They lose their coefficients."""
    kinds, members = _distinct_cells(units.cells)
    unmerged = UnmergedUnits(kinds, members, units.lengths, units.counts, np.zeros(len(units)))
    patterns, _ = merge(unmerged, units.label.astype(np.int32), units.stratum.astype(np.int32))
    return replace(patterns, covariates=units.covariates, weight_covariates=units.weight_covariates)
