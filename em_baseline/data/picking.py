"""Picking units out of some rounds."""

import numpy as np
from numpy.typing import ArrayLike

from em_baseline.arrays import Codes, Ints, ranges, starts_of
from em_baseline.checks import InputError
from em_baseline.data.merging import number_units
from em_baseline.data.names import UNKNOWN, Coded


def picked_rows(
    same_coin: Coded | None, counts: Ints, units: int | slice | ArrayLike
) -> tuple[Ints, Ints, Codes]:
    """Return the rows of these units, their new counts, and their new codes for sharing a coin.

    A group is the rows that share a coin, which are one unit; or a row that stands alone, which is
    as many units as its count.
    """
    codes = np.full(counts.size, UNKNOWN) if same_coin is None else same_coin.codes
    is_alone = codes == UNKNOWN
    _, first_row, group = np.unique(number_units(codes), return_index=True, return_inverse=True)
    group = np.argsort(np.argsort(first_row))[group]  # in the order of their first rows
    n_units = np.zeros(first_row.size, dtype=np.int64)
    np.maximum.at(n_units, group, np.where(is_alone, counts, np.minimum(counts, 1)))
    times = _times_picked(units, n_units, group)

    # A shared unit that is picked twice is written twice; a row that stands alone is counted twice.
    copies = np.where(is_alone, np.minimum(times[group], 1), times[group])
    rows = np.repeat(np.arange(counts.size), copies)
    copy = ranges(np.zeros_like(copies), copies)
    new_codes = np.where(is_alone[rows], UNKNOWN, starts_of(times)[group[rows]] + copy)
    return rows, np.where(is_alone, times[group], counts)[rows], new_codes.astype(np.int32)


def _times_picked(units: int | slice | ArrayLike, n_units: Ints, group_of_row: Ints) -> Ints:
    """Return how many of each group's units are picked."""
    starts = starts_of(n_units)
    total = int(starts[-1])
    if isinstance(units, slice):
        picked = range(total)[units]
        rising = picked if picked.step > 0 else picked[::-1]
        n_before = np.clip(-((rising.start - starts) // rising.step), 0, len(rising))
        return np.diff(n_before)

    index = np.atleast_1d(np.asarray(units))
    if index.dtype == bool and index.shape == (total,):
        index = np.flatnonzero(index)
    elif index.dtype == bool and index.shape == group_of_row.shape:
        is_picked = np.bincount(group_of_row, index) > 0
        if (is_picked[group_of_row] != index).any():
            raise InputError("The mask takes some of a unit's rows and leaves others.")
        return np.where(is_picked, n_units, 0)
    elif index.dtype.kind not in "iu" or index.ndim != 1:
        raise InputError(f"Pick units by number, by a slice, or by a mask of all {total:,}.")
    if index.size and not -total <= index.min() <= index.max() < total:
        raise IndexError(f"There are only {total:,} units.")
    group = np.searchsorted(starts, index % total, side="right") - 1
    return np.bincount(group, minlength=n_units.size)
