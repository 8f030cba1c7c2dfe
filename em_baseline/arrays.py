"""Array types, and the few array helpers that several modules share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.signedinteger[Any]]
type Codes = NDArray[np.int32]
type Bools = NDArray[np.bool_]

_VALUES_IN_CACHE = 1 << 16
_LARGEST_LOOKUP = 1 << 26
_WORTH_RANKING = 8192  # past this, a column's ranks make a smaller key than its values


def blocks(length: int, width: float, shortest: int = 1) -> Iterator[slice]:
    """Cut a long axis so that a block of `width` values an item stays in the CPU's cache."""
    size = max(shortest, int(_VALUES_IN_CACHE / max(1, width)))
    return (slice(first, first + size) for first in range(0, length, size))


def ranks(values: np.ndarray) -> tuple[Ints, Codes]:
    """Return the distinct values in order, and each value's place among them.

    This is `np.unique(return_inverse=True)` in a third of the memory, and without a sort where
    the values are small integers, none of which may be negative.
    """
    span = int(values.max(initial=0)) + 1
    if values.dtype.kind == "f" or span > min(_LARGEST_LOOKUP, 64 * values.size):
        ordered = np.sort(values, axis=None)
        distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])[: values.size]]
        del ordered
        return distinct, np.searchsorted(distinct, values).astype(np.int32)
    present = np.zeros(span, dtype=bool)
    present[values] = True
    distinct, place = np.flatnonzero(present), np.empty(span, dtype=np.int32)
    place[distinct] = np.arange(distinct.size)
    return distinct, place[values]


def distinct_rows(*columns: np.ndarray) -> tuple[Codes, Codes]:
    """Number the distinct combinations of some columns in sorted order, the first column first.

    Return a row that has each combination, and each row's number. The columns are broadcast.
    """
    shape = np.broadcast_shapes(*(column.shape for column in columns))
    key, span = np.zeros(shape, dtype=np.int32), 1
    for column in columns:
        if column.dtype.kind == "f" or column.max(initial=0) > _WORTH_RANKING:
            column = ranks(column)[1]
        if (size := int(column.max(initial=0)) + 1) == 1:
            continue
        if span * size >= 2**62:
            used, key = ranks(key)
            span = used.size
        span *= size
        key = key.astype(np.int32 if span < 2**31 else np.int64, copy=False)
        key *= size
        key += column
    used, number = ranks(key)
    del key
    return _examples(number, used.size), number


def distinct_runs(values: Codes, lengths: np.ndarray) -> tuple[Codes, Codes]:
    """Do as `distinct_rows` for rows of unequal length that are laid end to end."""
    number, starts, n_found = np.empty(lengths.size, np.int32), starts_of(lengths), 0
    # With the high byte first, comparing bytes compares the numbers.
    narrow = values.astype(np.min_scalar_type(values.max(initial=0)).newbyteorder(">"))
    order = np.argsort(lengths, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1):
        if length := int(lengths[rows[0]]):
            table = np.lib.stride_tricks.sliding_window_view(narrow, length)[starts[rows]]
            place = np.unique(table.view(f"V{table[0].nbytes}").ravel(), return_inverse=True)[1]
        else:
            place = np.zeros(1, dtype=np.int64)
        number[rows] = place + n_found
        n_found += int(place.max()) + 1
    return _examples(number, n_found), number


def _examples(number: Codes, n_distinct: int) -> Codes:
    example = np.empty(n_distinct, dtype=np.int32)
    example[number.ravel()] = np.arange(number.size, dtype=np.int32)
    return example


def starts_of(lengths: np.ndarray) -> Ints:
    """Return where each of some runs starts when they are laid end to end, and then the end."""
    starts = np.zeros(lengths.size + 1, dtype=np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts


def ranges(firsts: np.ndarray, lengths: np.ndarray) -> Ints:
    """Return `arange(first, first + length)` for each pair, laid end to end."""
    starts = starts_of(lengths)
    index = np.repeat(firsts - starts[:-1], lengths)
    index += np.arange(starts[-1], dtype=np.int32 if starts[-1] < 2**31 else np.int64)
    return index


def evenly_spaced(length: int, most: int) -> Ints:
    """Return up to `most` indexes that span a sequence, its two ends included."""
    return np.linspace(0, length - 1, min(length, most)).round().astype(np.int64)
