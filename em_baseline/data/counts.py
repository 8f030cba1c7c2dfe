"""Checking arrays of heads, tosses and counts."""

from collections.abc import Callable
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from em_baseline.arrays import Bools, Ints, blocks
from em_baseline.checks import InputError, and_others

type Place = Callable[[int], str]  # says where a row stands


def whole_numbers(name: str, values: ArrayLike, limit: int, place: Place) -> tuple[Ints, Bools]:
    """Return a checked copy, and which values are present. Only a table may have gaps, as 0."""
    array, numbers = _as_numbers(name, values)
    present = np.broadcast_to(True, numbers.shape)
    if numbers.ndim == 2 and (numbers.dtype.kind == "f" or np.ma.is_masked(values)):
        present = ~(
            np.isnan(numbers) | np.ma.getmaskarray(values if np.ma.isMA(values) else numbers)
        )
    # A long column keeps its 32 bits; all sums are taken in 64.
    narrow = limit < 2**31 and (numbers.ndim == 2 or numbers.dtype == np.int32)
    copy = np.empty(numbers.shape, np.int32 if narrow else np.int64)
    flat, copied, given = (np.atleast_1d(each) for each in (numbers, copy, present))
    n_bad, first_bad = 0, 0
    for block in blocks(len(flat), flat[:1].size / 16):
        part = flat[block] if given[block].all() else np.where(given[block], flat[block], 0)
        whole = part.dtype.kind != "f" or part == np.floor(part)
        if np.all(whole) and part.min(initial=0) >= 0 and part.max(initial=0) <= limit:
            copied[block] = part
            continue
        bad = np.flatnonzero(~((part >= 0) & (part <= limit) & whole))
        first_bad = first_bad if n_bad else block.start * flat[:1].size + int(bad[0])
        n_bad += bad.size
    if n_bad:
        where = f"In {place(first_bad // flat[:1].size)}, " if array.ndim else ""
        raise InputError(
            f"{where}{name} is {array.item(first_bad)!r}; expected a whole number from 0 to the "
            f"limit of {limit:,}{and_others(n_bad - 1)}."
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
    numbers = [
        cell
        if isinstance(cell, Real | np.bool_)
        else np.nan
        if str(cell) in ("None", "<NA>")
        else -1
        for cell in array.flat
    ]
    return array, np.array(numbers, dtype=float).reshape(array.shape)
