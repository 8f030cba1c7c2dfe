"""Points at which a rate, a weight or a spread is 0 or 1.

On the link scale a boundary lies at infinity, where every derivative vanishes. So EM cannot leave
one, and a climb that has run into one looks converged whether or not it is.
"""

import numpy as np

from em_baseline.arrays import Bools, Floats
from em_baseline.model.objective import Objective

_FINITE = 200.0  # on the link scale: beyond any estimate, and small enough to add to


def inside(objective: Objective, points: Floats) -> Floats:
    """Move off the boundary, by much less than the data can see.

    A rate or weight counts as on it only if it is so at every value of the covariates. One that is
    0 at the reference alone is left there, or the answer would depend on which level that is.
    """
    space, problem, totals = objective.space, objective.problem, objective.totals
    points = np.clip(points, -_FINITE, _FINITE)

    edge = np.log(100 * (1 + totals.tosses))
    log_odds = space.log_odds(points, *problem.conditions())
    by_setting = log_odds.reshape(*points.shape[:-1], -1, space.theta.width)
    too_low = np.maximum(-edge - by_setting.max(axis=-2), 0)
    too_high = np.maximum(by_setting.min(axis=-2) - edge, 0)
    space.theta.of(points)[...] += too_low - too_high

    lightest = -np.log(100 * (1 + totals.units))
    heaviest = space.log_weights(points, problem.strata()).max(axis=-1)
    space.log_weight(points)[...] += np.maximum(lightest - heaviest, 0)

    for block in space.further_blocks:
        values = block.of(points)
        np.clip(values, *space.owners[block].just_inside(totals), out=values)
    return space.conformed(points)


def pulled_inwards(objective: Objective, points: Floats, free: Bools) -> tuple[Floats, Bools]:
    """Return the points moved just inside, and the values there that the objective pulls on in."""
    within = inside(objective, points)
    way_in = np.where(free & (np.abs(within - points) > 1), np.sign(within - points), 0)
    pulled = np.zeros(points.shape, dtype=bool)
    on_boundary = way_in.any(axis=(1, 2))
    if on_boundary.any():
        gradient = objective.expect(within[on_boundary]).gradient
        pulled[on_boundary] = (
            objective.space.summed_where_shared(gradient) * way_in[on_boundary] > 0
        )
    return within, pulled
