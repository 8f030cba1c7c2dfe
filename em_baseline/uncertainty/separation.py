"""Estimates that are on their way to infinity, because a covariate separates the outcomes.

See Albert and Anderson (1984). EM stops at some large value, where the likelihood has ceased to
rise by more than rounding. A slope then stands for an infinite one, and where the reference level
is what is separated, its theta or weight stands for 0 or 1.
"""

import math
from collections.abc import Callable, Mapping

from em_baseline.arrays import Floats
from em_baseline.model.blocks import Entry
from em_baseline.model.space import Space
from em_baseline.uncertainty.quantities import Quantities

_STEEP = 6.0  # log odds for one standard deviation; a steeper slope may be on its way to infinity
_ALL_BUT_CERTAIN = 12.0  # log odds


def limits(
    space: Space, point: Floats, intervals: Callable[[], Mapping[str, Floats]]
) -> dict[Entry, float]:
    """Return the value that each runaway estimate tends to. Intervals are only called for then."""
    entries = [entry for entry in space.entries if space.varies(entry)]
    if space.dice:  # they have no covariates of their own
        entries = [entry for entry in entries if entry.block is not space.theta]
    if not entries:
        return {}
    values = dict(zip(entries, Quantities.of(space, entries).at(point).tolist(), strict=True))

    def outer_end(entry: Entry) -> float:
        return float(intervals()[entry.block.name][entry.index][int(values[entry] > 0)])

    slopes, chances = [], []
    for entry, value in values.items():
        if entry.block.is_chance and abs(value) > _ALL_BUT_CERTAIN:
            chances.append(entry)
        elif entry.block.is_slope and abs(value) > _STEEP and math.isinf(outer_end(entry)):
            slopes.append(entry)
    if not slopes:
        return {}
    certain = [entry for entry in chances if outer_end(entry) in (0, 1)]
    return {entry: outer_end(entry) for entry in slopes + certain}
