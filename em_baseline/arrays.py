"""Array types, and the few array helpers that several modules share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.signedinteger[Any]]
type Codes = NDArray[np.int32]
type Bools = NDArray[np.bool_]

_VALUES_IN_CACHE = 1 << 16  # half a megabyte of floats
_LARGEST_LOOKUP = 1 << 26  # a longer lookup table would cost more memory than a sort
_LOOKUP_PER_VALUE = 64  # a sparser lookup table would cost more time than a sort
_WORTH_RANKING = 8192  # past this, a column's ranks make a smaller key than its values
_MOST_KEYS = 2**62  # so that a key fits in 64 bits


def blocks(length: int, width: float, shortest: int = 1) -> Iterator[slice]:
    """Cut a long axis so that a block of `width` values an item stays in the CPU's cache."""
    size = max(shortest, int(_VALUES_IN_CACHE / max(1, width)))
    return (slice(first, first + size) for first in range(0, length, size))


def ranks(values: np.ndarray) -> tuple[Ints, Codes]:
    """Return the distinct values in order, and each value's place among them.

    This is `np.unique(return_inverse=True)` in a third of the memory, and without a sort where
    the values are small integers, none of which may be negative.
    """
    lookup_size = int(values.max(initial=0)) + 1
    largest_lookup = min(_LARGEST_LOOKUP, _LOOKUP_PER_VALUE * values.size)
    if values.dtype.kind == "f" or lookup_size > largest_lookup:
        distinct = _sorted_distinct(values)
        return distinct, np.searchsorted(distinct, values).astype(np.int32)

    is_present = np.zeros(lookup_size, dtype=bool)
    is_present[values] = True
    distinct = np.flatnonzero(is_present)
    rank_of_value = np.empty(lookup_size, dtype=np.int32)
    rank_of_value[distinct] = np.arange(distinct.size)
    return distinct, rank_of_value[values]


def _sorted_distinct(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values, axis=None)
    is_new = np.ones(ordered.size, dtype=bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_new]


def distinct_rows(*columns: np.ndarray) -> tuple[Codes, Codes]:
    """Number the distinct combinations of some columns in sorted order, the first column first.

    Return a row that has each combination, and each row's number. The columns are broadcast.
    """
    # Each row gets one integer key, of which the columns are the digits.
    shape = np.broadcast_shapes(*(column.shape for column in columns))
    key = np.zeros(shape, dtype=np.int32)
    n_keys = 1
    for column in columns:
        if column.dtype.kind == "f" or column.max(initial=0) > _WORTH_RANKING:
            column = ranks(column)[1]
        base = int(column.max(initial=0)) + 1
        if base == 1:
            continue
        if n_keys * base >= _MOST_KEYS:
            keys_in_use, key = ranks(key)
            n_keys = keys_in_use.size
        n_keys *= base
        key = key.astype(_integer_type(n_keys), copy=False)
        key *= base
        key += column
    keys_in_use, number = ranks(key)
    del key  # makes room for the examples
    return _examples(number, keys_in_use.size), number


def distinct_runs(values: Codes, lengths: np.ndarray) -> tuple[Codes, Codes]:
    """Number the distinct runs of values, which are laid end to end, the shorter runs first.

    Return a run that has each number, and each run's number.
    """
    number = np.empty(lengths.size, np.int32)
    starts = starts_of(lengths)
    # With the high byte first, comparing bytes compares the numbers.
    narrowest_type = np.min_scalar_type(values.max(initial=0))
    big_endian = values.astype(narrowest_type.newbyteorder(">"))

    by_length = np.argsort(lengths, kind="stable")
    length_changes = np.flatnonzero(np.diff(lengths[by_length])) + 1
    n_distinct = 0
    for runs in np.split(by_length, length_changes):
        rank = _ranks_of_runs(big_endian, starts[runs], length=int(lengths[runs[0]]))
        number[runs] = rank + n_distinct
        n_distinct += int(rank.max()) + 1
    return _examples(number, n_distinct), number


def _ranks_of_runs(values: np.ndarray, starts: Ints, length: int) -> Ints:
    """Rank some runs of one length, each compared as a single string of bytes."""
    if length == 0:
        return np.zeros(starts.size, dtype=np.int64)
    runs = sliding_window_view(values, length)[starts]
    as_bytes = runs.view(f"V{runs[0].nbytes}").ravel()
    _, rank = np.unique(as_bytes, return_inverse=True)
    return rank


def _examples(number: Codes, n_distinct: int) -> Codes:
    """Return, for each number, one of the rows that have it."""
    example = np.empty(n_distinct, dtype=np.int32)
    example[number.ravel()] = np.arange(number.size, dtype=np.int32)
    return example


def _integer_type(largest: int) -> type[np.signedinteger[Any]]:
    return np.int32 if largest < 2**31 else np.int64


def starts_of(lengths: np.ndarray) -> Ints:
    """Return where each of some runs starts when they are laid end to end, and then the end."""
    starts = np.zeros(lengths.size + 1, dtype=np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def ranges(firsts: np.ndarray, lengths: np.ndarray) -> Ints:
    """Return `arange(first, first + length)` for each pair, laid end to end."""
    starts = starts_of(lengths)
    total_length = starts[-1]
    index = np.repeat(firsts - starts[:-1], lengths)
    index += np.arange(total_length, dtype=_integer_type(total_length))
    return index


def evenly_spaced(length: int, most: int) -> Ints:
    """Return up to `most` indexes that span a sequence, its two ends included."""
    return np.linspace(0, length - 1, min(length, most)).round().astype(np.int64)
