"""Checking arrays of heads, tosses and counts."""

from collections.abc import Callable
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from em_baseline.arrays import Bools, Ints, blocks
from em_baseline.checks import InputError, and_others

type Place = Callable[[int], str]  # says where a row stands, as in "line 7"

_GAPS = ("None", "<NA>")  # how Python and pandas print a missing value
_NOT_A_NUMBER = -1  # stands in for text, and is then refused as any negative number is
_CACHES_IN_A_BLOCK = 16  # a check makes few passes, so long blocks cost less than many calls


def whole_numbers(name: str, values: ArrayLike, limit: int, place: Place) -> tuple[Ints, Bools]:
    """Return a checked copy that cannot be written to, and which of the values are present.

    Only a table (unit, item) may have gaps, and the copy holds 0 in them.
    """
    as_given, numbers = _as_numbers(name, values)
    present = _present(values, numbers)
    # A table or a long column keeps to 32 bits; all sums are taken in 64.
    is_narrow = limit < 2**31 and (numbers.ndim == 2 or numbers.dtype == np.int32)
    copy = np.empty(numbers.shape, np.int32 if is_narrow else np.int64)

    n_bad, first_bad = _copy_if_valid(
        numbers=np.atleast_1d(numbers),
        present=np.atleast_1d(present),
        copy=np.atleast_1d(copy),
        limit=limit,
    )
    if n_bad:
        where = ""
        if as_given.ndim:
            row = first_bad // as_given[:1].size
            where = f"In {place(row)}, "
        raise InputError(
            f"{where}{name} is {as_given.item(first_bad)!r}; "
            f"expected a whole number from 0 to the limit of {limit:,}{and_others(n_bad - 1)}."
        )
    copy.flags.writeable = False
    return copy, present


def _as_numbers(name: str, values: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return the values as they were given, and as numbers with NaN for a gap."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} must be a list of whole numbers, or a table of them.") from None
    if array.ndim > 2:
        raise InputError(f"{name} has shape {array.shape}; expected (round,) or (unit, item).")
    if np.ma.is_masked(values) and array.ndim < 2:
        array = np.ma.filled(np.ma.asarray(values).astype(float), np.nan)
    if array.dtype.kind in "biuf":
        return array, array
    array = np.asarray(values, dtype=object)
    numbers = np.array([_as_number(value) for value in array.flat], dtype=float)
    return array, numbers.reshape(array.shape)


def _as_number(value: object) -> Real | np.bool_ | float:
    if isinstance(value, Real | np.bool_):
        return value
    if str(value) in _GAPS:
        return np.nan
    return _NOT_A_NUMBER


def _present(values: ArrayLike, numbers: np.ndarray) -> Bools:
    """Return which values are no gap. In a table, a gap is NaN or is masked."""
    may_have_gaps = numbers.ndim == 2 and (numbers.dtype.kind == "f" or np.ma.is_masked(values))
    if not may_have_gaps:
        return np.broadcast_to(True, numbers.shape)
    is_gap: Bools = np.isnan(numbers)
    if np.ma.isMaskedArray(values):
        is_gap |= np.ma.getmaskarray(values)
    return ~is_gap


def _copy_if_valid(numbers: np.ndarray, present: Bools, copy: Ints, limit: int) -> tuple[int, int]:
    """Fill `copy` a block at a time. Return how many values are bad, and the first's flat index."""
    values_in_a_row = numbers[:1].size
    n_bad = 0
    first_bad = 0
    for block in blocks(len(numbers), values_in_a_row / _CACHES_IN_A_BLOCK):
        part = numbers[block]
        if not present[block].all():
            part = np.where(present[block], part, 0)
        bad = _bad_values(part, limit)
        if not bad.size:
            copy[block] = part
        elif not n_bad:
            first_bad = block.start * values_in_a_row + int(bad[0])
        n_bad += bad.size
    return n_bad, first_bad


def _bad_values(numbers: np.ndarray, limit: int) -> Ints:
    """Return the flat indexes of the values that are not whole numbers from 0 to the limit."""
    is_valid = (numbers >= 0) & (numbers <= limit)
    if numbers.dtype.kind == "f":
        is_valid &= numbers == np.floor(numbers)
    return np.flatnonzero(~is_valid)
