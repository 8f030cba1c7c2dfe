"""EM from the user's own start, step by step. For plain coins it is `em_baseline.textbook`."""

import numpy as np

from em_baseline.arrays import Floats
from em_baseline.checks import MAX_STEPS, InputError, listing
from em_baseline.model.coins import theta_table
from em_baseline.model.mixture import PerCoin
from em_baseline.model.objective import Objective
from em_baseline.model.plain import PlainRounds
from em_baseline.model.space import Space
from em_baseline.model.transforms import IMPOSSIBLE
from em_baseline.search.best_fit import FULL_PRECISION, Path
from em_baseline.search.climb import climb
from em_baseline.search.steps import Quadratic

_MOST_WORK = 3e10  # in the units of `Cost`, when no number of steps is asked for
_MOST_NEWTON_STEPS = 2000


def starting_theta(space: Space, start: PerCoin[float]) -> Floats:
    """Return the start as (coin, item), with what is fixed filled in."""
    if space.dice:
        raise InputError("A start is for heads and tails. With answers, leave it out.")
    names = space.coins.names
    theta = theta_table("start", start, names, space.theta.width)
    for name, given, fixed in zip(names, theta, space.theta.fixed, strict=True):
        if (np.isnan(given) & np.isnan(fixed)).any():
            raise InputError(f"start has no theta for {name}; the coins are {listing(names)}.")
        differs = np.abs(given - fixed) > 0
        if differs.any():
            raise InputError(
                f"start gives {name} a theta of {given[differs][0]:g}, but it is fixed at "
                f"{fixed[differs][0]:g}."
            )
    return np.where(space.theta.estimated, theta, space.theta.fixed)


def starting_point(objective: Objective, theta: Floats) -> Floats:
    """Return a point with these thetas, equal weights, and every other part at its usual start."""
    space = objective.space
    point = np.zeros(space.shape)
    space.theta.of(point)[...] = space.theta.transform.link(theta)
    for block in space.further_blocks:
        block.of(point)[...] = space.owners[block].usual_start(objective.totals)
    return space.conformed(point)


def path_from(objective: Objective, theta: Floats, steps: int | None) -> Path:
    """Take EM steps until the optimum is near, or `steps` have been taken."""
    start = starting_point(objective, theta)
    if objective.value(start[None])[0] < IMPOSSIBLE:
        raise InputError("Some rounds are impossible at this start; move it off 0 and 1.")
    if objective.problem.conjugate:
        points, converged = _textbook_steps(objective, start, steps)
    else:  # counting cannot move the other parameters, so each step has one of Newton's in it
        most = _MOST_NEWTON_STEPS if steps is None else steps
        ascent = climb(objective, start[None], FULL_PRECISION, max_steps=most)
        points, converged = ascent.path(0)[: most + 1], bool(ascent.converged[0])

    # Coins that their priors tell apart keep the names under which they were started.
    path = Path.named(objective, points, converged, objective.space.coins.exchangeable)
    first = path.theta[0].reshape(theta.shape)
    as_typed = np.abs(first[:, None] - theta).sum(axis=2).argmin(axis=1)
    first[...] = theta[as_typed]  # free of rounding
    return path


def _textbook_steps(objective: Objective, start: Floats, steps: int | None) -> tuple[Floats, bool]:
    space = objective.space
    rounds = PlainRounds.of(objective.problem)
    prior = rounds.prior(flat=not objective.has_prior)
    if steps is None:
        steps = min(MAX_STEPS, int(_MOST_WORK / objective.cost.e_step))
    tolerance = FULL_PRECISION + objective.rounding

    parameters = space.constrain(start)
    points, before = [start], -np.inf
    while True:
        point = points[-1][None]
        value = objective.value(point)[0]
        # On a flat ridge a small step is no sign of arrival, so ask how much is left to gain.
        small_step = value - before < tolerance
        if small_step and Quadratic.at(objective, point).gain_left[0] < 1e3 * tolerance:
            return np.array(points), True
        if len(points) > steps:
            return np.array(points), False
        parameters = rounds.em_step(parameters, prior)
        points.append(space.unconstrain(parameters))
        before = value
