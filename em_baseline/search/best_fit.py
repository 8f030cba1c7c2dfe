"""The maximum-likelihood fit: the search's winner, finished to full precision and named."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from em_baseline.arrays import Floats
from em_baseline.model.likelihood import Objective
from em_baseline.model.mixture import Coins
from em_baseline.model.naming import log_prior_by_name, naming_order
from em_baseline.search.climb import climb
from em_baseline.search.optima import BEST_FIT, Summit, find_optima
from em_baseline.search.starts import without
from em_baseline.search.steps import Points, em_step

FULL_PRECISION = 1e-13
_SAME_HEIGHT = 1e-5
_NEARLY_FREE = 1e-3  # a simplification that costs more than this is not tried


@dataclass(frozen=True, eq=False)
class Optimum:
    """A point where the likelihood is highest in its neighbourhood."""

    theta: Floats
    weights: Floats
    log_likelihood: float


@dataclass(frozen=True, eq=False)
class Path:
    """The steps from one start, the start included."""

    theta: Floats  # (step, coin)
    weights: Floats  # (step, coin)
    log_likelihood: Floats  # (step,)
    converged: bool

    @classmethod
    def named(cls, rows: Floats, converged: bool, coins: Coins) -> "Path":
        """Make a path of rows (thetas, weights, log likelihood), named by where it ends."""
        theta, weights = np.hsplit(rows[:, :-1], 2)
        order = naming_order(theta[-1], weights[-1], coins)
        return cls(theta[:, order], weights[:, order], rows[:, -1], converged)

    @property
    def end(self) -> Optimum:
        return Optimum(self.theta[-1], self.weights[-1], float(self.log_likelihood[-1]))


def best_fit(objective: Objective, coins: Coins, seed: int = 0) -> tuple[Path, list[Optimum]]:
    """Return the winning start's path and the distinct optima, the best first."""
    # Without priors, coins that differ only in their priors are exchangeable too.
    flat = np.ones_like(coins.prior)
    no_priors = Coins(
        coins.names, coins.fixed_theta, coins.fixed_weights, flat, flat[:, 0], coins.labelled
    )
    summits = find_optima(objective, no_priors, BEST_FIT, seed)
    tie = 10 * (BEST_FIT.tolerance + objective.rounding)
    tied = [summit for summit in summits if summit.value > summits[0].value - tie]
    paths = [_finish(objective, coins, summit) for summit in tied]
    paths.sort(key=lambda path: _preference(path.end, coins), reverse=True)
    others = [
        Path.named(summit.ascent.path(summit.start)[-1:], True, coins).end
        for summit in summits[len(tied) :]
        if summit.ascent.converged[summit.start]
    ]
    return paths[0], [path.end for path in paths] + others


def _preference(optimum: Optimum, coins: Coins) -> tuple[float, ...]:
    density = np.trace(log_prior_by_name(optimum.theta, optimum.weights, coins))
    return (round(float(density), 4), *optimum.theta.round(6))


def _finish(objective: Objective, coins: Coins, summit: Summit) -> Path:
    """Climb to full precision, then land on any boundary that the climb was only nearing."""
    # The search keeps no paths, so the winner climbs again, on the full data from the outset.
    first = em_step(objective, summit.origin)
    ascent = climb(objective, em_step(objective, first), FULL_PRECISION)
    rows = [*(_row(objective, point) for point in (summit.origin, first)), *ascent.path(0)]
    if (
        not ascent.converged[0]
        or abs(ascent.value[0] - summit.value) > _SAME_HEIGHT + objective.rounding
    ):
        ascent = climb(objective, summit.ascent.points[[summit.start]], FULL_PRECISION, 2000)
        rows = [*summit.ascent.path(summit.start), *ascent.path(0)[1:]]
    rows = [row for row, after in pairwise(rows) if (row != after).any()] + rows[-1:]
    converged = bool(ascent.converged[0])
    for _ in range(2 * len(coins)):
        value = rows[-1][-1]
        simpler = _simplifications(coins, *np.split(rows[-1][:-1], 2))
        if not len(simpler):
            break
        near = objective.value(simpler.theta, simpler.weights) > value - _NEARLY_FREE
        if not near.any():
            break
        ascent = climb(objective, em_step(objective, simpler[near]), FULL_PRECISION)
        free = np.flatnonzero(ascent.value >= value - objective.rounding)
        if not free.size:
            break
        rows.append(ascent.path(free[0])[-1])
        converged = bool(ascent.converged[free[0]])
    theta, weights = np.split(rows[-1][:-1], 2)
    # A coin of no weight has no theta; one that repeats another's does not look like a finding.
    theta[(weights == 0) & coins.free_theta] = theta[weights > 0].min()
    rows[-1] = np.concatenate([theta, weights, rows[-1][-1:]])
    return Path.named(np.array(rows), converged, coins)


def _row(objective: Objective, point: Points) -> Floats:
    return np.concatenate(
        [*point.theta, *point.weights, objective.value(point.theta, point.weights)]
    )


def _simplifications(coins: Coins, theta: Floats, weights: Floats) -> Points:
    """Return the points with one coin dropped, or with one theta at 0 or 1."""
    simpler = []
    in_use = np.flatnonzero(weights > 0)
    if coins.fixed_weights is None and in_use.size > 1:
        simpler += [without(coin, theta, weights) for coin in in_use[np.argsort(weights[in_use])]]
    for coin in in_use:
        if coins.free_theta[coin] and 0 < theta[coin] < 1 and abs(theta[coin] - 0.5) > 0.49:
            simpler.append((np.where(np.arange(len(coins)) == coin, theta.round(), theta), weights))
    stacked = np.array(simpler).reshape(-1, 2, len(coins))
    return Points.of(coins, stacked[:, 0], stacked[:, 1])
