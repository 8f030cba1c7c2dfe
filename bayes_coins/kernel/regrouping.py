"""Moves that give the coins other roles. Each returns its log Hastings ratio, or REFUSED."""

from math import asin, exp, log, pi, sin, sqrt

from numpy.random import Generator

from bayes_coins.kernel.arrays import REFUSED, ModelPointer
from bayes_coins.kernel.compiling import Routine, compiled, inlined
from bayes_coins.kernel.elementary import log_sigmoid, sigmoid
from bayes_coins.kernel.layout import trade
from bayes_coins.kernel.mixing import log_total_weight
from em_baseline.arrays import Floats, Ints

EDGE = 1e-12  # regrouping works on plain thetas, which lose their precision beyond this


@Routine
def swap(pointer: ModelPointer, _wanted: int, rng: Generator) -> float:
    """Let two coins trade places, as they may nearly be able to."""
    model = pointer[0]
    n_coins = len(model.scratch.point)
    first = _pick(rng, n_coins)
    second = (first + 1 + _pick(rng, n_coins - 1)) % n_coins
    trade(model.scratch.point, model.layout, first, second)
    return 0.0


@Routine
def regroup(pointer: ModelPointer, _wanted: int, rng: Generator) -> float:
    """Merge a spare coin into the first, and split it off again from a host: that one or a third.

    A pair is described by its total weight, its mean, the first coin's share and the standard
    deviation between the two (Richardson and Green, 1997). Merging and splitting keep the total and
    the mean, which the data pins down. So this travels along the thin ridges of a mixture with
    coins to spare, and between them.
    """
    model = pointer[0]
    point = model.scratch.point
    movable = model.layout.movable
    n_items = model.places.n_items
    weight = model.places.weight
    log_total = log_total_weight(point, weight)
    for coin in range(len(point)):
        point[coin, weight] -= log_total

    place = _pick(rng, movable.size)
    first = movable[place]
    spare = movable[(place + 1 + _pick(rng, movable.size - 1)) % movable.size]
    host = movable[_pick(rng, movable.size)] if rng.random() < 0.5 else first
    if host == spare:
        host = first
    for coin in (first, spare, host):
        for item in range(n_items):
            if abs(point[coin, item]) > -log(EDGE) or point[coin, weight] < log(EDGE):
                return REFUSED
    log_ratio = _log_jacobian(point, movable, n_items, weight)

    # The weights
    total = exp(point[first, weight]) + exp(point[spare, weight])
    share = exp(point[first, weight]) / total
    rest = exp(point[spare, weight]) / total
    point[first, weight] = log(total)
    host_total = exp(point[host, weight])
    # With one item, shares that are uniform in this angle take up the rest of the Jacobian.
    angle = asin(sqrt(share)) + rng.standard_normal() * 3 ** (1 - 4 * rng.random())
    if host != first:
        angle = pi * rng.random()
    new_share = sin(angle) ** 2
    new_rest = 1 - new_share
    if min(new_share, new_rest) * host_total < EDGE:
        return REFUSED
    point[host, weight] = log(new_share * host_total)
    point[spare, weight] = log(new_rest * host_total)
    log_ratio += log(host_total / total)
    log_ratio += (n_items - 1) / 2 * log(share * rest / (new_share * new_rest))

    # The thetas. The pair's distance is mostly scaled a little, and sometimes turned round.
    log_growth = rng.standard_normal() * 10 ** (-2 * rng.random())
    growth = exp(log_growth) if rng.random() < 0.7 else 1.0
    sign = 1.0 if rng.random() < 0.75 else -1.0
    for item in range(n_items):
        first_theta = sigmoid(point[first, item])
        spare_theta = sigmoid(point[spare, item])
        mean = share * first_theta + rest * spare_theta
        point[first, item] = log(mean / (1 - mean))
        host_mean = mean if host == first else sigmoid(point[host, item])
        stretch = growth * sqrt(host_mean * (1 - host_mean) / (mean * (1 - mean)))
        log_ratio += log(stretch)

        between = sign * stretch * (first_theta - spare_theta) * sqrt(share * rest)
        host_theta = host_mean + between * sqrt(new_rest / new_share)
        spare_theta = host_mean - between * sqrt(new_share / new_rest)
        if min(host_theta, spare_theta) <= EDGE or max(host_theta, spare_theta) >= 1 - EDGE:
            return REFUSED
        point[host, item] = log(host_theta / (1 - host_theta))
        point[spare, item] = log(spare_theta / (1 - spare_theta))
    return log_ratio - _log_jacobian(point, movable, n_items, weight)


@inlined
def _pick(rng: Generator, how_many: int) -> int:
    return int(rng.random() * how_many)


@compiled
def _log_jacobian(point: Floats, coins: Ints, n_items: int, weight: int) -> float:
    """Return that from the link scale to these coins' plain thetas and weights."""
    value = 0.0
    for coin in coins:
        value += point[coin, weight]
        for item in range(n_items):
            value += 2 * log_sigmoid(point[coin, item]) - point[coin, item]
    return value
