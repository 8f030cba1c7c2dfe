"""Which coin gets which name, where the model itself cannot say.

An order is a permutation: the coin at `order[name]` gets that name. Only coins within one of the
given sets change places. Where one theta says where a coin lies, they are sorted by it. Otherwise
they are matched to a reference, as the pivotal reordering of Marin, Mengersen and Robert (2005).
"""

from collections.abc import Iterable

import numpy as np
from scipy.special import betaln

from em_baseline.arrays import Bools, Floats, Ints, blocks
from em_baseline.model import raters
from em_baseline.model.blocks import Beta
from em_baseline.model.priors import LogPrior
from em_baseline.model.problem import Problem
from em_baseline.model.space import Space, permute

_EDGE = 27.0  # in log odds: priors are compared just inside 0 and 1
_ROUNDS_OF_MATCHING = 3


def falling_order(key: Floats, sets: Iterable[Ints]) -> Ints:
    """Return the order that sorts each set of coins by a falling key (…, coin)."""
    order = np.empty(key.shape, dtype=np.int64)
    order[...] = np.arange(key.shape[-1])
    for members in sets:
        order[..., members] = members[np.argsort(-key[..., members], axis=-1, kind="stable")]
    return order


def theta_order(space: Space, points: Floats, sets: Iterable[Ints]) -> Ints:
    """Sort each set by falling theta or, with items, by its mean; and dice by their weight."""
    if space.dice:
        decidedness = (space.theta.values(points) ** 2).mean(axis=-1)  # parts equal weights
        return falling_order(np.exp(space.log_weight(points)) + 1e-7 * decidedness, sets)
    if space.theta.width == 1:
        return falling_order(space.theta.of(points)[..., 0], sets)
    return falling_order(space.theta.values(points).mean(axis=-1), sets)


def matching_order(rates: Floats, reference: Floats, sets: Iterable[Ints]) -> Ints:
    """Match coins' rates (point, coin, condition) to the reference's, by least squared distance."""
    order = np.empty(rates.shape[:2], dtype=np.int64)
    order[...] = np.arange(rates.shape[1])
    for members in sets:
        candidates = rates[:, members]
        # (point, name, coin). The square of a name's own rates is the same for every coin.
        distance = (candidates**2).sum(axis=-1)[:, None]
        distance = distance - 2 * reference[members] @ candidates.swapaxes(1, 2)
        nearest = distance.argmin(axis=2)
        contested = (np.sort(nearest) != np.arange(members.size)).any(axis=1)
        for point in np.flatnonzero(contested):
            nearest[point] = _cheapest_assignment(distance[point])
        order[:, members] = members[nearest]
    return order


def typical_order(rates: Floats, sets: Iterable[Ints]) -> Ints:
    """Name draws' rates (draw, coin, condition) with no reference: by their own typical draw."""
    sets = tuple(sets)
    if rates.shape[-1] == 1:
        return falling_order(rates[..., 0], sets)
    reference = rates[len(rates) // 2]
    for _ in range(_ROUNDS_OF_MATCHING):
        order = matching_order(rates, reference, sets)
        reference = permute(rates, order).mean(axis=0)
    return order[:, falling_order(reference.mean(axis=-1), sets)]


def draw_order(
    problem: Problem, points: Floats, reference: Floats | None, sets: Iterable[Ints]
) -> Ints:
    """Name the coins in many points: by sorting where that can do it, else by matching."""
    space, sets = problem.space, tuple(sets)
    if space.sorted_by_theta or reference is None:
        return theta_order(space, points, sets)
    flat = points.reshape(-1, *space.shape)
    target = problem.profiles(reference)
    orders = [
        matching_order(problem.profiles(flat[some]), target, sets)
        for some in blocks(len(flat), target.size)
    ]
    return np.concatenate(orders).reshape(points.shape[:-1])


def keeps_names(problem: Problem, points: Floats, reference: Floats) -> Bools:
    """Say for each point whether matching its coins to the reference's would leave their names.

    A coin with next to no units may be anywhere, so it takes no part.
    """
    space, sets = problem.space, problem.coins.alike
    if space.sorted_by_theta or not sets:
        return np.ones(len(points), dtype=bool)
    target = problem.profiles(reference)
    heaviest = np.exp(space.log_weights(points, problem.strata())).max(axis=-1, keepdims=True)
    idle = heaviest * problem.patterns.counts.sum() < 0.5
    rates = np.where(idle, target, problem.profiles(points))
    matched = permute(rates, matching_order(rates, target, sets))
    gain = ((rates - target) ** 2 - (matched - target) ** 2).sum(axis=(1, 2))
    return np.asarray(gain < 1e-9)


def falling_runs(space: Space, point: Floats) -> tuple[Ints, ...]:
    """Return each set of alike coins that sorting names, in the order in which its thetas fall."""
    if not space.sorted_by_theta:
        return ()
    theta = space.theta.of(point)[:, 0]
    return tuple(
        members[np.argsort(-theta[members], kind="stable")]
        for members in space.coins.alike
        if space.coins.free_theta[members[0]]
    )


def log_prior_by_name(space: Space, point: Floats) -> Floats:
    """Return the log prior density (name, coin) if each name were given to each coin's values."""
    prior = space.theta.prior
    assert isinstance(prior, Beta)
    log_normaliser = (betaln(prior.heads, prior.tails) * space.theta.estimated).sum(axis=1)
    under_every_name = np.repeat(np.clip(point, -_EDGE, _EDGE)[:, None], len(point), axis=1)
    density = LogPrior.of(space, on_links=False).by_coin(under_every_name)
    return np.asarray(density.T - log_normaliser[:, None])


def estimate_order(problem: Problem, point: Floats, sets: Iterable[Ints]) -> Ints:
    """Choose among permutations within the sets: highest prior density, then falling theta."""
    if problem.mixture.raters:
        return _order_by_agreement(problem, point, sets)
    space = problem.space
    exchangeable, sets = space.coins.exchangeable, tuple(sets)
    order = falling_order(space.log_weight(point), sets)  # decides between equal thetas
    order = order[theta_order(space, point[order], sets)]
    for members in sets:
        if not any(np.array_equal(members, others) for others in exchangeable):
            density = log_prior_by_name(space, point[order])[np.ix_(members, members)]
            rank = np.arange(members.size)
            tie_break = 1e-9 * np.outer(rank, rank)
            order[members] = order[members][_cheapest_assignment(-density - tie_break)]
    return order[theta_order(space, point[order], exchangeable)]


def _order_by_agreement(problem: Problem, point: Floats, sets: Iterable[Ints]) -> Ints:
    """Name raters' coins so that as many ratings as possible are right."""
    space = problem.space
    assert space.dice
    chances, weights = space.theta.values(point), np.exp(space.log_weight(point))
    right = raters.agreement(space.dice, problem.patterns, chances, weights + 1e-9)
    right = right[raters.answer_of_coin(space.dice, space.coins.fitted_names)]
    order = np.arange(len(point))
    for members in sets:
        order[members] = members[_cheapest_assignment(-right[np.ix_(members, members)])]
    return order


def _cheapest_assignment(cost: Floats) -> Ints:
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    _, columns = linear_sum_assignment(cost)
    return np.asarray(columns)
