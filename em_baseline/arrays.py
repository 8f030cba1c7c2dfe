"""Array types, and the few array helpers that several modules share."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Codes = NDArray[np.int32]
type Bools = NDArray[np.bool_]

_CELLS_IN_CACHE = 1 << 16
_SHORTEST_BLOCK = 32
_LARGEST_LOOKUP = 1 << 26


def blocks(length: int, width: int) -> Iterator[slice]:
    """Cut a long axis so that a block of `width` values an item stays in the CPU's cache."""
    size = max(_SHORTEST_BLOCK, _CELLS_IN_CACHE // width)
    return (slice(first, first + size) for first in range(0, length, size))


def ranks(values: Ints) -> tuple[Ints, Codes]:
    """Return the distinct values (none negative) in order, and each value's place among them.

    This is `np.unique(return_inverse=True)` in a third of the memory, and without a sort where
    the values are small.
    """
    span = int(values.max()) + 1
    if span > min(_LARGEST_LOOKUP, 64 * values.size):
        ordered = np.sort(values)
        distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
        del ordered
        return distinct, np.searchsorted(distinct, values).astype(np.int32)
    present = np.zeros(span, dtype=bool)
    present[values] = True
    distinct, place = np.flatnonzero(present), np.empty(span, dtype=np.int32)
    place[distinct] = np.arange(distinct.size)
    return distinct, place[values]


def evenly_spaced(length: int, most: int) -> Ints:
    """Return up to `most` indexes that span a sequence, its two ends included."""
    return np.linspace(0, length - 1, min(length, most)).round().astype(np.int64)
