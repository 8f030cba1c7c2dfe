"""Where to start climbing: scattered over the data, and around an optimum already found."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.special import expit, logit

from em_baseline.arrays import Floats, Ints
from em_baseline.model.objective import Objective
from em_baseline.model.space import Beta, Space
from em_baseline.model.transforms import LOG_ZERO, LogOdds
from em_baseline.search.boundary import inside
from em_baseline.search.gaps import mean_covariates, new_coins, own_rates, through
from em_baseline.search.steps import em_step

_EXTRA_VARIANCE = (0.03, 10.0)  # that a start's spread adds, as a multiple of a typical cell's own


def scattered_starts(objective: Objective, n_starts: int, rng: np.random.Generator) -> Floats:
    """Return starts in which each coin has the rates of a unit picked at random."""
    space, patterns = objective.space, objective.patterns
    n_coins, rates = len(space.coins), own_rates(patterns, space)
    chance = patterns.counts * (patterns.tosses > 0) + 1e-9
    picked = rng.choice(len(patterns), (n_starts, n_coins), p=chance / chance.sum())
    theta = rates[picked]
    points = np.zeros((n_starts, *space.shape))
    # Coins that start equal stay equal.
    points[..., space.theta_columns] = nudged(
        objective, logit(theta), 0.2 * rng.standard_normal(theta.shape)
    )
    if space.spread_column is not None:
        least, most = np.log(_EXTRA_VARIANCE)
        extra = rng.uniform(least, most, (n_starts, n_coins))
        points[..., space.spread_column] = extra - np.log(objective.typical_tosses)
    for block in space.blocks:
        if not (block.is_chance or block.shared):
            slopes = points[1::2, :, block.columns]
            slopes[...] = _random_slopes(slopes.shape, rng)
    if space.terms:
        points = through(space, points, mean_covariates(patterns)[picked])
    return space.conformed(points)


def neighbours(
    objective: Objective, point: Floats, sets: Sequence[Ints], rng: np.random.Generator
) -> Floats:
    """Return starts that differ from an optimum by the roles of two coins, or the place of one.

    Taking a coin away leaves a fit of one coin fewer. It grows again by splitting another coin, or
    by putting the coin where the units are worst explained, which finds small coins.
    """
    space = objective.space
    point, n_coins = inside(objective, point), len(space.coins)
    theta, weight = space.theta_columns, space.weight_column
    starts = [point, *traded(space, point, sets)]
    movable = np.flatnonzero(space.coins.free_theta).tolist() if n_coins > 1 else []
    places = new_coins(objective, point) if movable else []
    if objective.prior and space.spread_column is not None:
        starts.append(_all_but_ignoring_the_data(space, point))
    for coin in movable:
        rest = without(space, coin, point)
        if objective.prior:  # the posterior may have a mode in which a coin has no units at all
            starts.append(idle(objective, coin, point))
        for other in set(range(n_coins)) - {coin}:
            split = rest.copy()
            split[other, weight] -= np.log(2)
            split[coin] = split[other]
            # A lone theta has one way to split; otherwise EM turns a random way into the best.
            way = 0.5 * rng.choice([-1, 1], theta.stop)
            split[[other, coin], theta] = nudged(
                objective, rest[other, theta], np.array([way, -way])
            )
            if space.slopes == "by-coin":
                tilt = 0.3 * rng.standard_normal(len(space.terms))
                split[[other, coin], space.slope_columns] += [tilt, -tilt]
            starts.append(split)
        for row in places:
            starts.append(rest.copy())
            starts[-1][coin] = row
    return space.conformed(np.array(starts))


def regrown(objective: Objective, point: Floats, n_starts: int, rng: np.random.Generator) -> Floats:
    """Return starts in which one coin is taken away, and grown again round a unit.

    Both are picked at random, and a coin that few units are sure of is the likelier to go.
    """
    space, patterns = objective.space, objective.patterns
    point = inside(objective, point)
    responsibilities = objective.by_unit(point[None])[0][0]
    n_units = responsibilities @ patterns.counts
    doubt = (responsibilities * (1 - responsibilities)) @ patterns.counts
    weakness = (0.02 + (doubt + 3) / (n_units + 1)) * space.coins.free_theta
    removed = rng.choice(len(point), n_starts, p=weakness / weakness.sum())

    remainders = np.array([without(space, coin, point) for coin in range(len(point))])
    remainders = em_step(objective.softened(), remainders)
    starts = inside(objective, remainders)[removed]

    seed = rng.choice(len(patterns), n_starts)
    host = responsibilities[:, seed].argmax(axis=0)
    rows = starts[np.arange(n_starts), host]
    own_share = rng.uniform(0.2, 0.7, (n_starts, 1))
    seeds = patterns[seed]
    own = rows.copy()
    own[:, space.theta_columns] = logit(own_rates(seeds, space))
    if space.slopes == "by-coin":
        own[:, space.slope_columns] = _random_slopes((n_starts, len(space.terms)), rng)
        own_share[:] = 1
    own = through(space, own, mean_covariates(seeds))
    theta = own_share * expit(own[:, space.theta_columns])
    theta += (1 - own_share) * expit(rows[:, space.theta_columns])
    own[:, space.theta_columns] = LogOdds().link(theta)
    own[:, space.weight_column] = point[host, space.weight_column] - rng.uniform(1, 4, n_starts)
    starts[np.arange(n_starts), removed] = own
    return inside(objective, starts)


def _random_slopes(shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Heavy tails let some starts be nearly vertical curves, which can fit a few rows best."""
    return 2 * rng.standard_t(3, shape)


def _all_but_ignoring_the_data(space: Space, point: Floats) -> Floats:
    """Under a wide spread any theta fits fairly, and so a prior can have a mode of its own."""
    point = point.copy()
    for block in space.blocks:
        if isinstance(block.prior, Beta):
            middle = np.log(block.prior.counts[:, :1] / block.prior.counts[:, 1:])
            point[:, block.columns] = middle - 0.1 * np.arange(len(point))[:, None]
    return point


def traded(space: Space, point: Floats, sets: Sequence[Ints]) -> list[Floats]:
    """Return the points at which two coins that share none of the sets have traded places."""
    alike = {pair for members in sets for pair in combinations(members, 2)}
    points = []
    for pair in combinations(range(len(point)), 2):
        if pair not in alike:
            swapped = point.copy()
            swapped[list(pair)] = point[list(pair[::-1])]
            # What was fixed for one coin may be a boundary, which is no start for the other.
            points.append(space.conformed(np.where(np.abs(swapped) < -LOG_ZERO, swapped, point)))
    return points


def jittered(objective: Objective, point: Floats, rng: np.random.Generator) -> Floats:
    """Return starts with each theta moved by a random part of the way to its nearest neighbour."""
    space = objective.space
    theta = expit(point[:, space.theta_columns])
    gap = np.abs(theta - theta[:, None]).max(axis=2) + np.eye(len(theta))
    sizes = np.geomspace(0.01, 0.4, 8 * len(theta))[:, None, None]
    noise = sizes * rng.standard_normal((len(sizes), *theta.shape))
    reflected = np.abs(
        1 - np.abs(1 - np.abs(theta + np.minimum(gap.min(axis=1), 0.5)[:, None] * noise))
    )
    points = np.tile(point, (len(sizes), 1, 1))
    points[..., space.theta_columns] = LogOdds().link(reflected)
    return inside(objective, points)


def without(space: Space, coin: int, point: Floats) -> Floats:
    """Merge a coin into the nearest one that has weight, keeping their mean rates."""
    theta, weights = expit(point[:, space.theta_columns]), np.exp(point[:, space.weight_column])
    distance = np.abs(theta - theta[coin]).mean(axis=1) + (weights == 0)
    distance[coin] = np.inf
    pair, merged = [coin, int(distance.argmin())], point.copy()
    if total := weights[pair].sum():
        mean = np.minimum(weights[pair] @ theta[pair] / total, 1)
        merged[pair, space.theta_columns] = LogOdds().link(mean)
        merged[pair, space.weight_column] = LOG_ZERO, np.log(total)
    return merged


def idle(objective: Objective, coin: int, point: Floats) -> Floats:
    """Give a coin's units to the nearest other, and put its thetas in the middle of their prior."""
    space = objective.space
    point, (heads, tails) = without(space, coin, point), space.coins.prior[coin]
    point[coin, space.theta_columns] = np.log(heads / tails)
    point[coin, space.weight_column] = -np.log(1 + objective.totals[2])
    return space.conformed(point)


def nudged(objective: Objective, log_odds: Floats, sds: Floats) -> Floats:
    """Move log odds by some standard deviations of a typical cell's rate."""
    information = objective.typical_tosses * expit(log_odds) * expit(-log_odds)
    return np.asarray(log_odds + sds / np.sqrt(information + 0.25))
