"""Moves that change coins' rows. Each returns its log Hastings ratio, or REFUSED."""

from math import asin, exp, log, pi, sin, sqrt

from numpy.random import Generator

from bayes_coins.kernel.arrays import Density, Room
from bayes_coins.kernel.compiling import compiled, inlined
from bayes_coins.kernel.density import log_weights_total
from bayes_coins.kernel.elementary import log_sigmoid, sigmoid
from bayes_coins.kernel.layout import Layout, trade
from em_baseline.arrays import Floats

REFUSED = -1e300
EDGE = 1e-12  # regrouping works on plain thetas, which lose their precision beyond this


@inlined
def _pick(rng: Generator, how_many: int) -> int:
    return int(rng.random() * how_many)


@compiled
def _log_gamma_draw(rng: Generator, shape: float) -> float:
    """Return the log of a gamma variate, which itself underflows for a shape far below 1."""
    if shape >= 1:
        return log(rng.standard_gamma(shape))
    return log(rng.standard_gamma(shape + 1)) - rng.standard_exponential() / shape


@inlined
def draw_given_labels(
    rng: Generator, point: Floats, density: Density, layout: Layout, room: Room
) -> None:
    """Draw whichever of theta and the weights is conjugate, from the counts in the room."""
    prior, weight, item = density.prior, density.columns.weight, density.tosses.conditions.item
    for k in layout.movable[: layout.movable.size * layout.counted[0]]:
        for column in range(density.columns.n_items):
            room.rows[0, column], room.rows[1, column] = (
                prior.heads[k, column],
                prior.tails[k, column],
            )
        for j in range(item.size):
            room.rows[0, item[j]] += room.totals[k, j]
            room.rows[1, item[j]] += room.totals[k, item.size + j]
        for column in range(density.columns.n_items):
            heads, tails = room.rows[0, column], room.rows[1, column]
            point[k, column] = _log_gamma_draw(rng, heads) - _log_gamma_draw(rng, tails)
    for k in range(len(point) * layout.counted[weight]):
        point[k, weight] = _log_gamma_draw(rng, prior.units[k, weight] + room.gradient[k, weight])


@inlined
def swap(rng: Generator, point: Floats, layout: Layout) -> float:
    first = _pick(rng, len(point))
    trade(point, layout, first, (first + 1 + _pick(rng, len(point) - 1)) % len(point))
    return 0.0


@compiled
def _log_stretch(point: Floats, layout: Layout, n_items: int, weight: int) -> float:
    """Return the log Jacobian from the link scale to plain thetas and weights."""
    value = 0.0
    for k in layout.movable:
        value += point[k, weight]
        for item in range(n_items):
            value += 2 * log_sigmoid(point[k, item]) - point[k, item]
    return value


@inlined
def regroup(rng: Generator, point: Floats, layout: Layout, n_items: int, weight: int) -> float:
    """Merge two coins and split one, the same or a third.

    A pair is described by its total weight, its mean, the first coin's share and the standard
    deviation between the two. Merging and splitting keep the first two, which the data pins down,
    so this travels along the thin ridges of a mixture with coins to spare, and between them.
    """
    movable, log_total = layout.movable, log_weights_total(point, weight)
    for k in range(len(point)):
        point[k, weight] -= log_total
    i = _pick(rng, movable.size)
    first, spare = movable[i], movable[(i + 1 + _pick(rng, movable.size - 1)) % movable.size]
    host = movable[_pick(rng, movable.size)] if rng.random() < 0.5 else first
    host = first if host == spare else host
    for k in (first, spare, host):
        for item in range(n_items):
            if abs(point[k, item]) > -log(EDGE) or point[k, weight] < log(EDGE):
                return REFUSED
    log_ratio = _log_stretch(point, layout, n_items, weight)

    total = exp(point[first, weight]) + exp(point[spare, weight])
    share, rest = exp(point[first, weight]) / total, exp(point[spare, weight]) / total
    point[first, weight] = log(total)
    host_total = exp(point[host, weight])
    # With one item, shares that are uniform in this angle take up the rest of the Jacobian.
    angle = asin(sqrt(share)) + rng.standard_normal() * 3 ** (1 - 4 * rng.random())
    new_share = sin(angle if host == first else pi * rng.random()) ** 2
    new_rest = 1 - new_share
    if min(new_share, new_rest) * host_total < EDGE:
        return REFUSED
    log_ratio += log(host_total / total) + (n_items - 1) / 2 * log(
        share * rest / (new_share * new_rest)
    )
    growth = exp(rng.standard_normal() * 10 ** (-2 * rng.random()) * (rng.random() < 0.7))
    sign = 1.0 if rng.random() < 0.75 else -1.0
    for item in range(n_items):
        first_theta, spare_theta = sigmoid(point[first, item]), sigmoid(point[spare, item])
        mean = share * first_theta + rest * spare_theta
        point[first, item] = log(mean / (1 - mean))
        host_mean = mean if host == first else sigmoid(point[host, item])
        stretch = growth * sqrt(host_mean * (1 - host_mean) / (mean * (1 - mean)))
        between = sign * stretch * (first_theta - spare_theta) * sqrt(share * rest)
        log_ratio += log(stretch)
        for k, mine, side in ((host, new_share, 1.0), (spare, new_rest, -1.0)):
            theta = host_mean + side * between * sqrt((1 - mine) / mine)
            if not EDGE < theta < 1 - EDGE:
                return REFUSED
            point[k, item], point[k, weight] = log(theta / (1 - theta)), log(mine * host_total)
    return log_ratio - _log_stretch(point, layout, n_items, weight)
