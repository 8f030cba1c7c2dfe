"""Which coin gets which name, where the model itself cannot say."""

from collections.abc import Iterable

import numpy as np
from scipy.special import betaln, expit

from em_baseline.arrays import Bools, Floats, Ints, blocks
from em_baseline.model.priors import LogPrior
from em_baseline.model.problem import Problem
from em_baseline.model.space import Space, permute

_EDGE = 27.0  # in log odds: priors are compared just inside 0 and 1


def falling_order(key: Floats, sets: Iterable[Ints]) -> Ints:
    """Return the permutation of the last axis that sorts each set of coins by a falling key."""
    order = np.empty(key.shape, dtype=np.int64)
    order[...] = np.arange(key.shape[-1])
    for members in sets:
        order[..., members] = members[np.argsort(-key[..., members], axis=-1, kind="stable")]
    return order


def theta_order(space: Space, points: Floats, sets: Iterable[Ints]) -> Ints:
    """Sort each set by falling theta or, with items, by its mean."""
    theta = points[..., space.theta_columns]
    return falling_order(
        theta[..., 0] if theta.shape[-1] == 1 else expit(theta).mean(axis=-1), sets
    )


def matching_order(rates: Floats, reference: Floats, sets: Iterable[Ints]) -> Ints:
    """Match coins' rates (point, coin, condition) to the reference's, by least squared distance."""
    order = np.empty(rates.shape[:2], dtype=np.int64)
    order[...] = np.arange(rates.shape[1])
    for members in sets:
        mine, theirs = rates[:, members], reference[members]
        # (point, name, coin); a reference's own square is the same for every coin.
        distance = (mine**2).sum(axis=-1)[:, None] - 2 * theirs @ mine.swapaxes(1, 2)
        nearest = distance.argmin(axis=2)
        for point in np.flatnonzero((np.sort(nearest) != np.arange(members.size)).any(axis=1)):
            nearest[point] = _cheapest_assignment(distance[point])
        order[:, members] = members[nearest]
    return order


def draw_order(
    problem: Problem, points: Floats, reference: Floats | None, sets: Iterable[Ints]
) -> Ints:
    """Name the coins in many points: by sorting where that can do it, else by matching."""
    space, sets = problem.space, tuple(sets)
    if space.sorted_by_theta or reference is None:
        return theta_order(space, points, sets)
    flat, conditions = points.reshape(-1, *space.shape), problem.conditions()
    target = expit(space.log_odds(reference, *conditions))
    orders = [
        matching_order(expit(space.log_odds(flat[some], *conditions)), target, sets)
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
    conditions = problem.conditions()
    target = expit(space.log_odds(reference, *conditions))
    rates = expit(space.log_odds(points, *conditions))
    heaviest = np.exp(space.log_weights(points, problem.strata())).max(axis=-1, keepdims=True)
    rates = np.where(heaviest * problem.patterns.counts.sum() < 0.5, target, rates)
    matched = permute(rates, matching_order(rates, target, sets))
    gain = ((rates - target) ** 2 - (matched - target) ** 2).sum(axis=(1, 2))
    return np.asarray(gain < 1e-9)


def falling_runs(space: Space, point: Floats) -> tuple[Ints, ...]:
    """Return each set of alike coins that sorting names, in the order in which its thetas fall."""
    return tuple(
        members[np.argsort(-point[members, 0], kind="stable")]
        for members in space.coins.alike
        if space.coins.free_theta[members[0]] and space.sorted_by_theta
    )


def log_prior_by_name(space: Space, point: Floats) -> Floats:
    """Return the log prior density (name, estimate) if a name were given to an estimate."""
    coins, inside = space.coins, np.clip(point, -_EDGE, _EDGE)
    each_everywhere = np.repeat(inside[:, None], len(coins), axis=1)
    scale = betaln(*coins.prior.T) * coins.free_theta * space.theta_columns.stop
    return np.asarray(
        LogPrior.of(space, on_links=False).by_coin(each_everywhere).T - scale[:, None]
    )


def estimate_order(space: Space, point: Floats, sets: Iterable[Ints]) -> Ints:
    """Choose among permutations within the sets: highest prior density, then falling theta."""
    coins, sets = space.coins, tuple(sets)
    order = falling_order(point[:, space.weight_column], sets)  # decides between equal thetas
    order = order[theta_order(space, point[order], sets)]
    for members in sets:
        if not any(np.array_equal(members, same) for same in coins.exchangeable):
            density = log_prior_by_name(space, permute(point, order))[np.ix_(members, members)]
            rank = np.arange(members.size)
            tie_break = 1e-9 * np.outer(rank, rank)
            order[members] = order[members][_cheapest_assignment(-density - tie_break)]
    return order[theta_order(space, point[order], coins.exchangeable)]


def _cheapest_assignment(cost: Floats) -> Ints:
    from scipy.optimize import linear_sum_assignment  # slow to import, seldom needed

    return np.asarray(linear_sum_assignment(cost)[1])
