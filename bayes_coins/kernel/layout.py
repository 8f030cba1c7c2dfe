"""Between a point and its free vector, and the order in which exchangeable coins are kept.

A move either treats such coins alike and is followed by a sort, or is refused when it leaves the
order. The chain so covers just one of the posterior's mirror images.
"""

from typing import NamedTuple

import numpy as np

from bayes_coins.kernel.compiling import inlined
from em_baseline.arrays import Bools, Floats, Ints
from em_baseline.model.part import Shortcut
from em_baseline.model.space import Space


class Layout(NamedTuple):
    coordinate: Ints  # (coin, column); this and the next two are as in `Space`
    relative: Bools
    estimated: Bools
    blank: Floats  # a point that holds whatever is fixed
    direction: Floats  # (column,): coins are sorted by their rows' product with this
    above: Ints  # for each coin the one that it may not pass, or -1
    movable: Ints  # the coins whose theta is free
    counts_thetas: int  # 1 if a conjugate sweep can draw them; numba cannot point to a bool
    counts_weights: int

    @classmethod
    def of(cls, space: Space, direction: Floats) -> Layout:
        coins = space.coins
        above = np.full(len(coins), -1)
        for members in coins.exchangeable:
            if coins.free_theta[members[0]]:
                above[members[1:]] = members[:-1]
        any_theta_free = bool(space.theta.estimated.any())
        return cls(
            coordinate=space.coordinate,
            relative=space.relative,
            estimated=space.estimated,
            blank=np.nan_to_num(space.fixed),
            direction=direction,
            above=above,
            movable=np.flatnonzero(space.theta.estimated.all(axis=1)),
            counts_thetas=int(any_theta_free and space.allows(Shortcut.COUNTED_THETAS)),
            counts_weights=int(space.free_weights and space.allows(Shortcut.COUNTED_WEIGHTS)),
        )


@inlined
def pack(point: Floats, layout: Layout, free: Floats) -> None:
    for coin in range(len(point)):
        for column in range(point.shape[1]):
            place = layout.coordinate[coin, column]
            if place >= 0:
                reference = point[-1, column] if layout.relative[column] else 0.0
                free[place] = point[coin, column] - reference


@inlined
def unpack(free: Floats, layout: Layout, point: Floats) -> None:
    for coin in range(len(point)):
        for column in range(point.shape[1]):
            place = layout.coordinate[coin, column]
            point[coin, column] = free[place] if place >= 0 else layout.blank[coin, column]


@inlined
def _passes(point: Floats, layout: Layout, coin: int) -> bool:
    """Say whether a coin is ahead of the one that it may not pass."""
    above = layout.above[coin]
    if above < 0:
        return False
    lead = 0.0
    for column in range(point.shape[1]):
        lead += layout.direction[column] * (point[coin, column] - point[above, column])
    return lead > 0


@inlined
def in_order(point: Floats, layout: Layout) -> bool:
    for coin in range(len(point)):  # noqa: SIM110 (numba takes no generator expression)
        if _passes(point, layout, coin):
            return False
    return True


@inlined
def trade(point: Floats, layout: Layout, first: int, second: int) -> None:
    """Let two coins trade whatever is estimated in both."""
    for column in range(point.shape[1]):
        if layout.estimated[first, column] and layout.estimated[second, column]:
            firsts = point[first, column]
            point[first, column] = point[second, column]
            point[second, column] = firsts


@inlined
def sort(point: Floats, layout: Layout) -> None:
    for coin in range(len(point)):
        rising = coin
        while _passes(point, layout, rising):
            trade(point, layout, rising, layout.above[rising])
            rising = layout.above[rising]
