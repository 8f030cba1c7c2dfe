"""A unit's shape is what is known before it is tossed: its cells, sizes and covariates."""

from dataclasses import replace
from typing import Any

import numpy as np

from em_baseline.arrays import Codes, Ints, distinct_rows, distinct_runs, ranks
from em_baseline.data.patterns import Patterns


def distinct_sizes(units: Patterns) -> tuple[Codes, Codes]:
    """Return a kind of cell for each distinct condition and tosses, and which each member has."""
    used, member = ranks(units.members)
    cells = units.kinds.take(used)
    example, size = distinct_rows(cells.item, cells.setting, cells.tosses)
    return used[example], size[member]


def distinct_shapes(units: Patterns, label: Ints, *, by_cells: bool) -> tuple[Patterns, Codes]:
    """Return one unit of each shape, counted, and the shape of each unit.

    Shapes differ in their weight covariates and these labels and, if asked, in their cells.
    """
    sizes = np.zeros(1, dtype=np.int32)
    if by_cells:
        sizes = distinct_runs(distinct_sizes(units)[1], units.lengths)[1]
    example, shape = distinct_rows(sizes, units.stratum, label + 1)
    counts: Any = np.bincount(shape, units.counts)  # those of a coarse copy need not be whole
    return replace(units[example], counts=counts, label=label[example]), shape
