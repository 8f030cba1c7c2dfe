"""Which coin gets which name, where the model itself cannot say."""

from collections.abc import Iterable

import numpy as np
from scipy.special import betaln

from em_baseline.arrays import Floats, Ints
from em_baseline.model.mixture import Coins


def falling_order(theta: Floats, sets: Iterable[Ints]) -> Ints:
    """Return the permutation of the last axis that sorts each set of coins by falling theta."""
    order = np.empty(theta.shape, dtype=np.int64)
    order[...] = np.arange(theta.shape[-1])
    for members in sets:
        order[..., members] = members[np.argsort(-theta[..., members], axis=-1, kind="stable")]
    return order


def in_falling_order(theta: Floats, weights: Floats, sets: Iterable[Ints]) -> tuple[Floats, Floats]:
    order = falling_order(theta, sets)
    return np.take_along_axis(theta, order, -1), np.take_along_axis(weights, order, -1)


def falling_runs(theta: Floats, coins: Coins) -> tuple[Ints, ...]:
    """Return each set of alike coins with free thetas, in the order in which these thetas fall."""
    return tuple(
        members[np.argsort(-theta[members], kind="stable")]
        for members in coins.alike
        if coins.free_theta[members[0]]
    )


def log_prior_by_name(theta: Floats, weights: Floats, coins: Coins) -> Floats:
    """Return the log prior density (name, estimate) if a name were given to an estimate."""
    theta = np.clip(theta, 1e-12, 1 - 1e-12)
    logs = np.stack([np.log(theta), np.log1p(-theta), np.log(np.maximum(weights, 1e-12))])
    free = np.column_stack([coins.free_theta, coins.free_theta, coins.free_weights])
    scale = betaln(coins.prior[:, 0], coins.prior[:, 1]) * coins.free_theta
    return np.asarray(((coins.prior_counts - 1) * free) @ logs - scale[:, None])


def naming_order(theta: Floats, weights: Floats, coins: Coins) -> Ints:
    """Choose among permutations of equal likelihood: highest prior density, then falling theta."""
    order = falling_order(weights, coins.alike)  # decides between equal thetas
    order = order[falling_order(theta[order], coins.alike)]
    for members in coins.alike:
        if (coins.prior_counts[members] != coins.prior_counts[members[0]]).any():
            from scipy.optimize import linear_sum_assignment  # slow to import, seldom needed

            density = log_prior_by_name(theta[order], weights[order], coins)
            rank = np.arange(members.size)
            tie_break = 1e-9 * np.outer(rank, rank)
            chosen = linear_sum_assignment(density[np.ix_(members, members)] + tie_break, True)[1]
            order[members] = order[members][chosen]
    return order[falling_order(theta[order], coins.exchangeable)]
