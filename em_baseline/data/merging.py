"""From rounds to cells, from cells to units, and from units to patterns."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from em_baseline.arrays import (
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


class Units(NamedTuple):
    """Units before they are merged. Where each has one cell, `lengths` is None."""

    kinds: Cells
    members: Codes
    lengths: np.ndarray | None
    counts: Ints
    log_coefficient: Floats | None  # None where each cell is one round


def number_units(same_coin: Codes) -> Codes:
    """Return the unit of each row. A row that shares its coin with none is a unit of its own."""
    alone = same_coin == UNKNOWN
    return ranks(np.where(alone, np.cumsum(alone) + same_coin.max(), same_coin))[1]


def units_of_rows(rounds: Cells, counts: Ints) -> tuple[Units, Codes]:
    """Make each row a unit. `rounds` broadcast to (row, slot); so do the kinds returned."""
    kinds, kind = _kinds(rounds)
    if kind.shape[1] == 1:
        return Units(kinds, kind[:, 0], None, counts, None), kind
    tossed = np.broadcast_to(rounds.tosses > 0, kind.shape)
    members = kind.ravel() if tossed.all() else kind[tossed]
    return Units(kinds, members, tossed.sum(axis=1), counts, None), kind


def units_sharing(
    rounds: Cells, counts: Ints, unit: Codes, alone: np.ndarray
) -> tuple[Units, Codes]:
    """Sum each unit's rounds into cells. Also return the kind of each round's cell."""
    repeats, n_units = _repeats(counts, unit, alone)
    example, cell = distinct_rows(unit[:, None], rounds.item, rounds.setting)

    def summed(values: np.ndarray) -> Floats:
        return np.bincount(cell.ravel(), (repeats * values).ravel()).astype(float, copy=False)

    def of_cell(values: np.ndarray) -> Ints:
        return np.broadcast_to(values, cell.shape).flat[example]

    heads, tosses = (summed(side).astype(np.int64) for side in (rounds.heads, rounds.tosses))
    kinds, kind = _kinds(Cells(heads, tosses, of_cell(rounds.item), of_cell(rounds.setting)))
    owner = of_cell(unit[:, None])
    coefficient = np.bincount(owner, summed(log_choose(rounds.tosses, rounds.heads)))
    if kind.size == n_units.size:
        return Units(kinds, kind, None, n_units, coefficient.astype(float)), kind[cell]
    lengths = np.bincount(owner[tosses > 0], minlength=n_units.size)
    return Units(kinds, kind[tosses > 0], lengths, n_units, coefficient.astype(float)), kind[cell]


def units_of_separate_rounds(
    rounds: Cells, counts: Ints, unit: Codes, alone: np.ndarray
) -> tuple[Units, Codes]:
    """Do as `units_sharing`, but leave each round a cell of its own."""
    repeats, n_units = _repeats(counts, unit, alone)
    kinds, kind = _kinds(rounds)
    repeats = (repeats * (rounds.tosses > 0)).ravel()
    _check_size(0, int(repeats.sum()))
    owner = np.repeat(np.broadcast_to(unit[:, None], kind.shape), repeats)
    members = np.repeat(kind, repeats)
    members = members[np.lexsort((members, owner))]
    lengths = np.bincount(owner, minlength=n_units.size)
    return Units(kinds, members, lengths, n_units, None), kind


def _repeats(counts: Ints, unit: Codes, alone: np.ndarray) -> tuple[Ints, Ints]:
    """Return how many rounds each row is within its unit (row, 1), and how many each unit is.

    A counted row that stands alone is many units; in a shared unit it is many rounds.
    """
    n_units = np.zeros(unit.max() + 1, dtype=np.int64)
    np.maximum.at(n_units, unit, np.where(alone, counts, counts > 0))
    return np.where(alone, 1, counts)[:, None], n_units


def merge(units: Units, label: Codes | None, stratum: Codes | None) -> tuple[Patterns, Codes]:
    """Return the patterns and the pattern of each unit."""
    if units.lengths is None:
        example, pattern = np.empty(0, dtype=np.int32), units.members
    else:
        example, pattern = distinct_runs(units.members, units.lengths)
    others = [*([] if stratum is None else [stratum]), *([] if label is None else [label + 1])]
    if others:
        example, pattern = distinct_rows(pattern, *others)
    n_patterns = example.size or units.kinds.heads.size
    lengths = np.ones(n_patterns, np.int64) if units.lengths is None else units.lengths[example]
    _check_size(n_patterns, int(lengths.sum()))
    if units.lengths is not None:
        members = units.members[ranges(starts_of(units.lengths)[example], lengths)]
    else:
        members = units.members[example] if others else np.arange(n_patterns, dtype=np.int32)
    counts = np.zeros(n_patterns, dtype=np.int64)
    np.add.at(counts, pattern, units.counts)
    patterns = Patterns(
        units.kinds,
        members,
        starts_of(lengths),
        counts,
        np.full(n_patterns, UNKNOWN) if label is None else label[example].astype(np.int64),
        np.zeros(n_patterns, np.int64) if stratum is None else stratum[example].astype(np.int64),
        np.empty(0),
        np.empty((units.kinds.setting.max() + 1, 0)),
        np.empty((1 if stratum is None else stratum.max() + 1, 0)),
    )
    if units.log_coefficient is None:
        coefficient = patterns.summed(log_choose(units.kinds.tosses, units.kinds.heads))
    else:
        total = np.bincount(pattern, units.counts * units.log_coefficient)
        coefficient = total / np.maximum(counts, 1)
    return replace(patterns, log_coefficient=coefficient), pattern


def _kinds(cells: Cells) -> tuple[Cells, Codes]:
    example, kind = distinct_rows(cells.item, cells.setting, cells.tosses, cells.heads)
    _check_size(0, example.size)
    columns = (np.broadcast_to(column, kind.shape).flat[example] for column in cells)
    return Cells(*(column.astype(np.int64) for column in columns)), kind


def _check_size(n_patterns: int, n_cells: int) -> None:
    if n_patterns > MAX_PATTERNS:
        raise InputError(
            f"The data has {n_patterns:,} distinct patterns of heads, tosses, covariates and "
            f"label; the limit is {MAX_PATTERNS:,}."
        )
    if n_cells > MAX_CELLS:
        raise InputError(
            f"The distinct units have {n_cells:,} measurements in all; the limit is {MAX_CELLS:,}."
        )
