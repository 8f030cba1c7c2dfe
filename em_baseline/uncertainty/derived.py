"""Intervals for functions of the parameters, such as a predictive value, by the delta method."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from em_baseline.arrays import Floats, blocks
from em_baseline.model.objective import Objective
from em_baseline.search.steps import Quadratic
from em_baseline.uncertainty.curvature import softened_near, wilson

type Function = Callable[[Floats], Floats]  # from points to values (point, quantity)

_NUDGE = 1e-4  # on the link scale


def derived_ends(
    objective: Objective, estimate: Floats, function: Function, level: float, *, is_chance: bool
) -> Floats:
    """Return the ends (quantity, 2): Wilson's for a chance, as `curvature` has them, or Wald's."""
    softened, within = softened_near(objective, estimate)
    near = Quadratic.at(softened, within[None])
    axes = near.axes[0].T.reshape(-1, *within.shape)
    lengths = _NUDGE / np.maximum(np.abs(axes).max(axis=(1, 2)), 1e-100)
    value = function(estimate[None])[0]
    variance = np.zeros_like(value)
    for some in blocks(len(axes), within.size):
        steps = axes[some] * lengths[some, None, None]
        ahead, behind = (function(objective.space.conformed(within + s)) for s in (steps, -steps))
        slopes = (ahead - behind) / (2 * lengths[some, None])
        variance += (slopes**2 / near.curvature[0, some, None]).sum(axis=0)

    z = float(ndtri((1 + level) / 2))
    if not is_chance:
        return np.asarray(value[:, None] + z * np.sqrt(variance)[:, None] * [-1, 1])
    share = function(within[None])[0]
    return wilson(value, variance / np.maximum(share * (1 - share), 1e-300), z)
