"""Where to start climbing: scattered over the data, and around an optimum already found."""

from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np
from scipy.special import logit

from em_baseline.arrays import Floats, Ints
from em_baseline.model.blocks import Beta, Block, Role
from em_baseline.model.objective import Objective
from em_baseline.model.space import Space
from em_baseline.model.transforms import LOG_ZERO
from em_baseline.search.boundary import inside
from em_baseline.search.gaps import new_coins
from em_baseline.search.placing import mean_covariates, nudged, own_rates, placed, without
from em_baseline.search.steps import em_step


def scattered_starts(objective: Objective, n_starts: int, rng: np.random.Generator) -> Floats:
    """Return starts in which each coin has the rates of a unit picked at random."""
    space, patterns = objective.space, objective.patterns
    chance = patterns.counts * (patterns.tosses > 0) + 1e-9
    picked = rng.choice(len(patterns), (n_starts, len(space.coins)), p=chance / chance.sum())
    log_odds = logit(own_rates(space, patterns)[picked])
    # Coins that start equal would stay equal.
    log_odds = nudged(objective, log_odds, 0.2 * rng.standard_normal(log_odds.shape))

    points = np.zeros((n_starts, *space.shape))
    for block in space.further_blocks:
        # Half of the starts keep their slopes at 0, since steep ones often lead nowhere.
        _randomise(objective, points[1::2] if block.is_slope else points, [block], rng)
    return space.conformed(placed(space, points, log_odds, mean_covariates(patterns)[picked]))


def _randomise(
    objective: Objective, rows: Floats, blocks: Iterable[Block], rng: np.random.Generator
) -> bool:
    """Write these blocks' random starts into the rows; say whether any block has such starts."""
    any_has = False
    for block in blocks:
        values = block.of(rows)
        drawn = objective.space.owners[block].random_start(values.shape, objective.totals, rng)
        if drawn is not None:
            values[...] = drawn
            any_has = True
    return any_has


def neighbours(
    objective: Objective, point: Floats, sets: Sequence[Ints], rng: np.random.Generator
) -> Floats:
    """Return starts that differ from an optimum by the roles of two coins, or the place of one.

    Taking a coin away leaves a fit of one coin fewer. It grows again by splitting another coin
    (Ueda and others, 2000), or by going where the units are worst explained, as a small one must.
    """
    space, n_coins = objective.space, len(point)
    point = inside(objective, point)
    starts = [point, *traded(space, point, sets)]
    if objective.has_prior and any(part.can_explain_anything for part in space.parts):
        starts.append(_at_the_priors_middle(space, point))
    if n_coins == 1 or not space.coins.free_theta.any():
        return space.conformed(np.array(starts))

    gaps = new_coins(objective, point)
    for coin in np.flatnonzero(space.coins.free_theta).tolist():
        remainder = without(space, coin, point)
        if objective.has_prior:  # the posterior may have a mode in which a coin has no units
            starts.append(idle(objective, coin, point))
        for other in range(n_coins):
            if other != coin:
                starts.append(_split(objective, remainder, other, coin, rng))
        for row in gaps:
            start = remainder.copy()
            start[coin] = row
            starts.append(start)
    return space.conformed(np.array(starts))


def _split(
    objective: Objective, point: Floats, parent: int, child: int, rng: np.random.Generator
) -> Floats:
    """Halve a coin, and move the halves apart. EM turns a random way into the best one."""
    space, pair = objective.space, [parent, child]
    split = point.copy()
    space.log_weight(split)[parent] -= np.log(2)
    split[child] = split[parent]
    way = 0.5 * rng.choice([-1, 1], space.theta.width)
    theta = space.theta.of(split)
    theta[pair] = nudged(objective, theta[parent], np.array([way, -way]))
    for block in _curves_of_their_own(space):
        tilt = 0.3 * rng.standard_normal(block.width)
        block.of(split)[pair] += [tilt, -tilt]
    return split


def _curves_of_their_own(space: Space) -> list[Block]:
    """Return the blocks besides theta by which one coin's rates can differ from another's."""
    return [b for b in space.further_blocks if b.role == Role.RATE and not b.shared]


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
    starts = inside(objective, em_step(objective.softened(), remainders))[removed]

    # The new coin lies between the unit and the coin that had it, unless it has a curve of its own.
    unit = rng.choice(len(patterns), n_starts)
    host = responsibilities[:, unit].argmax(axis=0)
    rows = starts[np.arange(n_starts), host]
    host_theta = space.theta.values(rows)
    units_share = rng.uniform(0.2, 0.7, (n_starts, 1))
    if _randomise(objective, rows, _curves_of_their_own(space), rng):
        units_share[:] = 1
    units = patterns[unit]
    rows = placed(space, rows, logit(own_rates(space, units)), mean_covariates(units))
    theta = units_share * space.theta.values(rows) + (1 - units_share) * host_theta
    space.theta.of(rows)[...] = space.theta.transform.link(theta)
    space.log_weight(rows)[...] = space.log_weight(point)[host] - rng.uniform(1, 4, n_starts)
    starts[np.arange(n_starts), removed] = rows
    return inside(objective, starts)


def traded(space: Space, point: Floats, sets: Sequence[Ints]) -> list[Floats]:
    """Return the points at which two coins that share none of the sets have traded places."""
    alike = {pair for members in sets for pair in combinations(members, 2)}
    points = []
    for first, second in combinations(range(len(point)), 2):
        if (first, second) not in alike:
            swapped = point.copy()
            swapped[[first, second]] = point[[second, first]]
            # What was fixed for one coin may be a boundary, which is no start for the other.
            on_boundary = np.abs(swapped) >= -LOG_ZERO
            points.append(space.conformed(np.where(on_boundary, point, swapped)))
    return points


def jittered(objective: Objective, point: Floats, rng: np.random.Generator) -> Floats:
    """Return starts with each theta moved by a random part of the way to its nearest neighbour."""
    space = objective.space
    theta = space.theta.values(point)
    gaps = np.abs(theta - theta[:, None]).max(axis=2) + np.eye(len(theta))
    nearest = np.minimum(gaps.min(axis=1), 0.5)[:, None]
    sizes = np.geomspace(0.01, 0.4, 8 * len(theta))[:, None, None]
    moved = theta + nearest * sizes * rng.standard_normal((len(sizes), *theta.shape))
    reflected = np.abs(1 - np.abs(1 - np.abs(moved)))  # at 0 and at 1
    points = np.tile(point, (len(sizes), 1, 1))
    space.theta.of(points)[...] = space.theta.transform.link(reflected)
    return inside(objective, points)


def idle(objective: Objective, coin: int, point: Floats) -> Floats:
    """Give a coin's units to the nearest other, and put its thetas in the middle of their prior."""
    space = objective.space
    point = without(space, coin, point)
    space.theta.of(point)[coin] = _middle_of(space.theta)[coin]
    space.log_weight(point)[coin] = -np.log(1 + objective.totals.units)
    return space.conformed(point)


def _at_the_priors_middle(space: Space, point: Floats) -> Floats:
    """Return a start that all but ignores the data, with the coins a little apart."""
    point = point.copy()
    apart = 0.1 * np.arange(len(point))[:, None]
    for block in space.blocks:
        if isinstance(block.prior, Beta):
            block.of(point)[...] = _middle_of(block) - apart
    return point


def _middle_of(block: Block) -> Floats:
    assert isinstance(block.prior, Beta)
    return np.asarray(np.log(block.prior.heads / block.prior.tails))
