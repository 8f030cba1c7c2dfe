"""Between a point and its free vector, and the order in which exchangeable coins are kept.

A move either treats such coins alike and is followed by a sort, or is refused when it leaves the
order. The chain so covers just one of the posterior's mirror images.
"""

from typing import NamedTuple

import numpy as np

from bayes_coins.kernel.compiling import inlined
from em_baseline.arrays import Bools, Floats, Ints
from em_baseline.model.space import Space


class Layout(NamedTuple):
    coordinate: Ints  # (coin, column), as in `Space`
    relative: Bools
    estimated: Bools
    blank: Floats  # a point that holds whatever is fixed
    direction: Floats  # (column,): coins are sorted by their rows' product with this
    above: Ints  # for each coin the one that it may not pass, or -1
    movable: Ints  # the coins whose theta is free
    counted: Bools  # (column,): what is conjugate, given the labels

    @classmethod
    def of(cls, space: Space, direction: Floats, counted: Bools) -> "Layout":
        coins, above = space.coins, np.full(len(space.coins), -1)
        for members in coins.exchangeable:
            if coins.free_theta[members[0]]:
                above[members[1:]] = members[:-1]
        return cls(
            *(space.coordinate, space.relative, space.estimated, np.nan_to_num(space.fixed)),
            *(direction, above, np.flatnonzero(coins.free_theta), counted),
        )


@inlined
def pack(point: Floats, layout: Layout, free: Floats) -> None:
    for k in range(len(point)):
        for column in range(point.shape[1]):
            if layout.coordinate[k, column] >= 0:
                reference = point[-1, column] if layout.relative[column] else 0.0
                free[layout.coordinate[k, column]] = point[k, column] - reference


@inlined
def unpack(free: Floats, layout: Layout, point: Floats) -> None:
    for k in range(len(point)):
        for column in range(point.shape[1]):
            place = layout.coordinate[k, column]
            point[k, column] = free[place] if place >= 0 else layout.blank[k, column]


@inlined
def _passes(point: Floats, layout: Layout, coin: int) -> bool:
    if layout.above[coin] < 0:
        return False
    lead = 0.0
    for column in range(point.shape[1]):
        lead += layout.direction[column] * (point[coin, column] - point[layout.above[coin], column])
    return lead > 0


@inlined
def in_order(point: Floats, layout: Layout) -> bool:
    n_passing = 0
    for k in range(len(point)):
        n_passing += _passes(point, layout, k)
    return n_passing == 0


@inlined
def trade(point: Floats, layout: Layout, first: int, second: int) -> None:
    """Let two coins trade whatever is estimated in both."""
    for column in range(point.shape[1]):
        if layout.estimated[first, column] and layout.estimated[second, column]:
            point[first, column], point[second, column] = (
                point[second, column],
                point[first, column],
            )


@inlined
def sort(point: Floats, layout: Layout) -> None:
    for coin in range(len(point)):
        k = coin
        while _passes(point, layout, k):
            trade(point, layout, k, layout.above[k])
            k = layout.above[k]
