"""Textbook EM from one start, step by step."""

import numpy as np

from em_baseline.arrays import Floats
from em_baseline.checks import MAX_STEPS, InputError, listing
from em_baseline.model.coins import theta_table
from em_baseline.model.mixture import PerCoin
from em_baseline.model.objective import Objective
from em_baseline.model.space import Space
from em_baseline.model.transforms import IMPOSSIBLE, LogOdds
from em_baseline.search.best_fit import FULL_PRECISION, Path
from em_baseline.search.climb import climb
from em_baseline.search.steps import Quadratic, m_step

_MOST_WORK = 3e10  # in the units of `Objective.cost`, when no number of steps is asked for


def starting_theta(space: Space, start: PerCoin[float]) -> Floats:
    """Return the start as (coin, item), with what is fixed filled in."""
    coins = space.coins
    theta = theta_table("start", start, coins.names, space.theta_columns.stop)
    for name, given, fixed in zip(coins.names, theta, coins.fixed_theta, strict=True):
        if np.isnan(given[0]) and np.isnan(fixed):
            raise InputError(
                f"start has no theta for {name}; the coins are {listing(coins.names)}."
            )
        if (differing := given[abs(given - fixed) > 0]).size:
            raise InputError(
                f"start gives {name} a theta of {differing[0]:g}, but it is fixed at {fixed:g}."
            )
    return np.where(coins.free_theta[:, None], theta, coins.fixed_theta[:, None])


def starting_point(objective: Objective, theta: Floats) -> Floats:
    """Weights start equal, slopes at 0, and a spread where it doubles a typical cell's variance."""
    space = objective.space
    point = np.zeros(space.shape)
    point[:, space.theta_columns] = LogOdds().link(theta)
    if space.spread_column is not None:
        point[:, space.spread_column] = -np.log(objective.typical_tosses)
    return space.conformed(point)


def textbook_em(objective: Objective, theta: Floats, steps: int | None) -> Path:
    """Take EM steps until the optimum is near, or `steps` have been taken."""
    space, point = objective.space, starting_point(objective, theta)[None]
    if objective.value(point)[0] < IMPOSSIBLE:
        raise InputError("Some rounds are impossible at this start; move it off 0 and 1.")
    if objective.problem.conjugate:
        most = min(MAX_STEPS, int(_MOST_WORK / objective.cost[0]))
        points, converged = _plain_steps(objective, point, most if steps is None else steps)
    else:  # counting cannot move a slope or a spread, so each M-step has a Newton step in it
        ascent = climb(objective, point, FULL_PRECISION, max_steps=2000 if steps is None else steps)
        points, converged = ascent.path(0), bool(ascent.converged[0])
    # Coins that their priors tell apart keep the names under which they were started.
    path = Path.named(objective, points, converged, space.coins.exchangeable)
    first = path.theta[0].reshape(theta.shape)  # as it was typed, free of rounding
    first[...] = theta[np.abs(first[:, None] - theta).sum(axis=2).argmin(axis=1)]
    return path


def _plain_steps(objective: Objective, point: Floats, steps: int) -> tuple[Floats, bool]:
    points, value = [], -np.inf
    tolerance = FULL_PRECISION + objective.rounding
    while True:
        points.append(point[0])
        expected = objective.expect(point)  # the E-step
        gain, value = expected.value[0] - value, expected.value[0]
        # On a flat ridge a small step is no sign of arrival, so ask how much is left to gain.
        converged = (
            gain < tolerance and Quadratic.at(objective, point).gain_left[0] < 1e3 * tolerance
        )
        if converged or len(points) > steps:
            return np.array(points), bool(converged)
        point = m_step(objective.space, point, expected)
