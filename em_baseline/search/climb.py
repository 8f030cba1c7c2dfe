"""Accelerated EM from many starts together.

Each step is a damped Newton step and then an EM step, which brings a point that overshot a curved
ridge back to its crest. A step that would lower the objective is not taken; more damping follows,
and with enough of it the step is EM's own.
"""

from dataclasses import dataclass, replace

import numpy as np

from em_baseline.arrays import Bools, Floats
from em_baseline.model.likelihood import IMPOSSIBLE, Objective
from em_baseline.search.steps import Points, Slope, em_step, shifted, slope_at

_FIRST_DAMPING = 0.03
_RECENT, _PATIENCE = 8, 10  # steps that set the pace, and how many times as many may follow
_PLAIN_EM = 1e4  # damping at which Newton's part of a step is nothing


@dataclass(frozen=True, eq=False)
class Ascent:
    """Where each start ended, and how it came there."""

    points: Points
    slope: Slope
    converged: Bools
    history: list[tuple[Floats, Floats, Floats]]  # theta, weights and value after each step

    @property
    def value(self) -> Floats:
        return self.slope.value

    def path(self, start: int) -> Floats:
        """Return one start's steps as rows of thetas, weights and the value."""
        rows = np.array([(*t[start], *w[start], v[start]) for t, w, v in self.history])
        return np.asarray(rows[np.append(True, (rows[1:] != rows[:-1]).any(axis=1))])


def climb(
    objective: Objective,
    starts: Points,
    tolerance: float,
    max_steps: int = 300,
    hopeless: float = -np.inf,
) -> Ascent:
    """Climb until the gain that Newton's method still expects is below the tolerance.

    A climb is given up when, at its recent pace, it would not get above `hopeless`.
    """
    tolerance += objective.rounding
    points = replace(starts, theta=starts.theta.copy(), weights=starts.weights.copy())
    slope = slope_at(objective, points)
    history = [(starts.theta, starts.weights, slope.value.copy())]
    damping = np.full(len(points), _FIRST_DAMPING)
    converged = np.zeros(len(points), dtype=bool)
    active = np.flatnonzero(slope.value > IMPOSSIBLE)
    for _ in range(max_steps):
        step, gain_left = slope[active].newton(damping[active])
        stuck = damping[active] > _PLAIN_EM
        converged[active] = gain_left < np.where(stuck, 1e-5 + 100 * tolerance, tolerance)
        going = ~(converged[active] | stuck)
        if len(history) > _RECENT and hopeless > -np.inf:
            value = slope.value[active]
            going &= value + _PATIENCE * (value - history[-_RECENT][2][active]) > hopeless
        active = active[going]
        if not active.size:
            break
        trial = em_step(objective, shifted(points[active], step[going]))
        reached = slope_at(objective, trial)
        better = reached.value > slope.value[active]
        damping[active] *= np.where(better, 0.1, 30.0)
        moved = active[better]
        points.theta[moved], points.weights[moved] = trial.theta[better], trial.weights[better]
        for kept, new in zip(vars(slope).values(), vars(reached).values(), strict=True):
            kept[moved] = new[better]
        history.append((points.theta.copy(), points.weights.copy(), slope.value.copy()))
    return Ascent(points, slope, converged, history)
