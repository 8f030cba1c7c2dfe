"""Where to start climbing: spread over the data, and around an optimum already found."""

from itertools import combinations

import numpy as np

from em_baseline.arrays import Floats, blocks, evenly_spaced
from em_baseline.model.likelihood import Objective, log_joint, log_terms, normalise
from em_baseline.model.mixture import Coins
from em_baseline.search.steps import Points

_GAPS_TRIED = 3
_RATES_TRIED = 40
_NEW_COIN_WEIGHT = 0.02


def spread_starts(
    objective: Objective, coins: Coins, n_starts: int, rng: np.random.Generator
) -> Points:
    """Return starts at the quantiles of the rounds' rates, and at random among and between them."""
    n_coins = len(coins)
    heads, tails, units = np.hstack([objective.design, objective.own.T])
    units[: objective.counts.size] = objective.counts
    rates = _smoothed_rate(heads, tails)
    order = np.argsort(rates, kind="stable")
    sorted_rates, mass = rates[order], np.cumsum(units[order] + 1e-9)
    levels = rng.random((n_starts, n_coins))
    levels[0] = (np.arange(n_coins, 0, -1) - 0.5) / n_coins
    theta = sorted_rates[np.searchsorted(mass, levels * mass[-1])]
    theta[1::3] = sorted_rates[0] + levels[1::3] * (sorted_rates[-1] - sorted_rates[0])
    if coins.labelled.any():
        theta[::2, coins.labelled] = rates[-n_coins:][coins.labelled]
    # Coins that start equal stay equal.
    theta = _nudged(theta, 0.2 * rng.standard_normal(theta.shape), objective)
    return Points.of(coins, theta, np.full(theta.shape, 1 / n_coins))


def neighbours(objective: Objective, coins: Coins, theta: Floats, weights: Floats) -> Points:
    """Return starts that differ from an optimum by the roles of two coins, or the place of one.

    Taking a coin away leaves a fit of one coin fewer. It grows again by splitting another coin, or
    by putting the coin where the rounds are worst explained, which finds small coins.
    """
    theta, weights = inside(objective, theta, weights)
    starts = traded(coins, theta, weights)
    new_coins = _new_coins(objective, theta, weights)
    for coin in np.flatnonzero(coins.free_theta).tolist() if len(coins) > 1 else ():
        rest_theta, rest_weights = without(coin, theta, weights)
        above, below = (_nudged(rest_theta, side, objective) for side in (0.5, -0.5))
        for other in range(len(coins)):
            if other != coin:
                new_theta, new_weights = rest_theta.copy(), rest_weights.copy()
                new_theta[other], new_theta[coin] = above[other], below[other]
                new_weights[coin] = new_weights[other] = rest_weights[other] / 2
                starts.append((new_theta, new_weights))
        for rate, weight in new_coins:
            new_theta, new_weights = rest_theta.copy(), rest_weights * (1 - weight)
            new_theta[coin], new_weights[coin] = rate, weight
            starts.append((new_theta, new_weights))
    stacked = np.array(starts or [(theta, weights)])
    return Points.of(coins, stacked[:, 0], stacked[:, 1])


def traded(coins: Coins, theta: Floats, weights: Floats) -> list[tuple[Floats, Floats]]:
    """Return the points at which two coins that are not exchangeable have traded places."""
    exchangeable = {pair for coin_set in coins.exchangeable for pair in combinations(coin_set, 2)}
    points = []
    for pair in combinations(range(len(coins)), 2):
        if pair not in exchangeable:
            swap = np.arange(len(coins))
            swap[list(pair)] = pair[::-1]
            points.append((theta[swap], weights[swap]))
    return points


def shaken(
    objective: Objective, coins: Coins, theta: Floats, weights: Floats, rng: np.random.Generator
) -> Points:
    """Return starts with each theta moved by a random part of the way to its nearest neighbour."""
    gap = (np.abs(theta - theta[:, None]) + np.eye(theta.size)).min(axis=1)
    size = np.geomspace(0.01, 0.4, 8 * theta.size)[:, None]
    moved = theta + np.minimum(gap, 0.5) * size * rng.standard_normal((size.size, theta.size))
    return Points.of(coins, *inside(objective, np.abs(1 - np.abs(1 - np.abs(moved))), weights))


def without(coin: int, theta: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Merge a coin into the nearest one that has weight, keeping their mean rate."""
    distance = np.abs(theta - theta[coin]) + (weights == 0)
    distance[coin] = np.inf
    pair = [coin, int(distance.argmin())]
    theta, weights = theta.copy(), weights.copy()
    total = weights[pair].sum()
    theta[pair] = min(1.0, float(theta[pair] @ weights[pair] / total)) if total else theta[coin]
    weights[pair] = 0, total
    return theta, weights


def inside(objective: Objective, theta: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Move off the boundary, which EM cannot leave, by much less than the data can see."""
    heads, tails, units = objective.totals
    edge = max(0.01 / (1 + heads + tails), 1e-15)
    weights = np.maximum(weights, 0.01 / (1 + units))
    return np.clip(theta, edge, 1 - edge), weights / weights.sum(axis=-1, keepdims=True)


def _smoothed_rate(heads: Floats, tails: Floats) -> Floats:
    return (heads + 0.1) / (heads + tails + 0.2)


def _nudged(theta: Floats, sds: Floats | float, objective: Objective) -> Floats:
    """Move thetas by some standard deviations of a typical round's rate, staying inside."""
    heads, tails, units = objective.totals
    information = (1 + heads + tails) / (1 + units) * theta * (1 - theta)
    raised = theta * np.exp(sds / np.sqrt(information + 0.25))
    return np.asarray(raised / (1 - theta + raised))


def _new_coins(objective: Objective, theta: Floats, weights: Floats) -> list[tuple[float, float]]:
    """Return thetas and weights at the peaks of Lindsay's gradient: where a coin gains most."""
    if not objective.counts.size:
        return []
    seen = np.unique(_smoothed_rate(objective.design[0], objective.design[1]))
    across = np.searchsorted(seen, np.linspace(seen[0], seen[-1], _RATES_TRIED))
    rates = seen[np.union1d(evenly_spaced(seen.size, _RATES_TRIED), across)]
    terms = log_terms(rates, np.ones(rates.size))
    gradient, curvature = np.zeros((2, rates.size))
    for block in blocks(objective.counts.size, rates.size):
        design, counts = objective.design[:, block], objective.counts[block]
        log_ratio = log_joint(terms, design) - normalise(
            log_joint(log_terms(theta, weights), design)
        )
        # Vast ratios are compressed, which keeps their order and cannot overflow.
        ratio = np.exp(np.minimum(log_ratio, 30)) * np.maximum(log_ratio / 30, 1)
        gradient += (ratio - 1) @ counts
        curvature += (ratio - 1) ** 2 @ counts
    padded = np.concatenate([[-np.inf], gradient, [-np.inf]])
    peaks = np.flatnonzero((gradient >= padded[:-2]) & (gradient > padded[2:]))
    peaks = peaks[np.argsort(-gradient[peaks])[:_GAPS_TRIED]]
    # A coin that deserves only a sliver of weight slides away from its peak if it is given more.
    slivers = gradient[peaks] / (curvature[peaks] + 1e-300)
    return [(rate, _NEW_COIN_WEIGHT) for rate in rates[peaks]] + [
        (rate, sliver)
        for rate, sliver in zip(rates[peaks], slivers, strict=True)
        if 1e-12 < sliver < _NEW_COIN_WEIGHT / 4
    ]
