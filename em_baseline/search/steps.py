"""One step uphill, for any model and for many points at once: EM's, SQUAREM's and Newton's.

`em_baseline.textbook` has the same EM step for plain coins, as it is taught.
"""

from typing import NamedTuple

import numpy as np

from em_baseline.arrays import Floats
from em_baseline.model.laws import Expectation
from em_baseline.model.objective import Objective
from em_baseline.model.space import Space
from em_baseline.model.transforms import LOG_ZERO
from em_baseline.search.constraints import SATURATED, UNCONSTRAINED, Constraints

_FLAT = 1e-11  # relative curvature below which a direction counts as flat
_LONGEST_STEP = 3.0  # of Newton's, on the link scale
_LONGEST_LEAP = 2.0  # of SQUAREM's, on the link scale
_LONGEST_STRIDE = 16.0  # of SQUAREM's, in EM steps


def m_step(
    space: Space, points: Floats, expectation: Expectation, constraints: Constraints = UNCONSTRAINED
) -> Floats:
    """Multiply each theta's odds, and each weight, by what pulls it up over what pulls it down.

    For a plain theta, up = heads · (1 - theta) and down = tails · theta, so the new odds are
    heads / tails: the textbook's M-step. For a weight they are its expected units, and its share of
    all units. In wider models the fixed point is still where the gradient is 0. Other parameters
    are left to Newton's step.
    """
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        log_ratio = np.log(expectation.up / expectation.down)
    updated = np.clip(points, -SATURATED, SATURATED) + log_ratio
    # A coin with no share of the tosses has no estimate, so it keeps its theta.
    updated = np.where(space.counted & ~np.isnan(updated), updated, points)
    np.clip(updated, LOG_ZERO, -LOG_ZERO, out=updated)
    constraints.put_in_order(points, expectation, updated)
    return constraints.moved(space, points, updated)


def em_step(
    objective: Objective, points: Floats, constraints: Constraints = UNCONSTRAINED
) -> Floats:
    return m_step(objective.space, points, objective.expect(points), constraints)


def squared_em_step(objective: Objective, points: Floats) -> tuple[Floats, Floats]:
    """Take two EM steps, extrapolate along them, and take a third from there if that is higher.

    This is SQUAREM (Varadhan and Roland, 2008). Also return the objective one step before the end.
    """
    space = objective.space
    first = em_step(objective, points)
    at_first = objective.expect(first)
    second = m_step(space, first, at_first)

    step = np.clip(first - points, -SATURATED, SATURATED)
    change = np.clip(second - first, -SATURATED, SATURATED) - step
    information = (at_first.up + at_first.down) * space.counted
    step_size = (information * step**2).sum(axis=(1, 2), keepdims=True)
    change_size = (information * change**2).sum(axis=(1, 2), keepdims=True)
    stride = np.sqrt(np.clip(step_size / (change_size + 1e-200), 1, _LONGEST_STRIDE**2))
    beyond = 2 * (stride - 1) * step + (stride**2 - 1) * change
    leap = UNCONSTRAINED.moved(
        space, second, second + np.clip(beyond, -_LONGEST_LEAP, _LONGEST_LEAP)
    )

    at_leap = objective.expect(leap)
    higher = at_leap.value > at_first.value
    ends = np.where(higher[:, None, None], m_step(space, leap, at_leap), second)
    return ends, np.maximum(at_leap.value, at_first.value)


class Quadratic(NamedTuple):
    """The objective near each point, along the eigenvectors of its Hessian.

    It is in units of about the information that known labels would give. There EM's step is close
    to the gradient, and the curvature is at most about 1.
    """

    value: Floats  # (point,)
    gradient: Floats  # (point, axis)
    curvature: Floats  # (point, axis); its size only, so that a saddle repels
    axes: Floats  # (point, entry, axis): how the point moves along each

    @classmethod
    def at(
        cls, objective: Objective, points: Floats, constraints: Constraints = UNCONSTRAINED
    ) -> Quadratic:
        derivatives = objective.derivatives(points)
        gradient, information = derivatives.gradient, derivatives.information
        projection = constraints.projection(objective.space, points)
        if projection is not None:
            gradient = (gradient[:, None] @ projection)[:, 0]
            information = projection.swapaxes(-1, -2) @ information @ projection
            constraints.add_curvature(objective.space, points, derivatives.gradient, information)

        size = np.abs(derivatives.complete_information) + np.abs(gradient) + 1e-14
        unit = 1 / np.sqrt(size)[..., None]
        curvature, axes = np.linalg.eigh(information * unit * unit.swapaxes(1, 2))
        axes *= unit
        return cls(
            value=derivatives.value,
            gradient=(gradient[:, None] @ axes)[:, 0],
            curvature=np.abs(curvature) + _FLAT,
            axes=axes if projection is None else projection @ axes,
        )

    @property
    def gain_left(self) -> Floats:
        """How much higher the nearby optimum is."""
        return np.asarray((self.gradient**2 / self.curvature).sum(axis=1) / 2)

    def take(self, points: np.ndarray) -> Quadratic:
        return Quadratic(*(array[points] for array in self))

    def step(self, damping: Floats) -> Floats:
        """Return Newton's step (point, entry), damped as by Levenberg and Marquardt."""
        lengths = self.gradient / (self.curvature + damping[:, None])
        step = (self.axes @ lengths[..., None])[..., 0]
        return np.minimum(np.maximum(step, -_LONGEST_STEP), _LONGEST_STEP)
