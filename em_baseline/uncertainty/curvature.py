"""Intervals from one information matrix, for models that are too dear to profile throughout.

A chance gets Wilson's (1927) score interval, for as many tosses as would give it the same
variance. That number is taken where half a head and half a tail are added to every chance, since
on a boundary the curvature says nothing. A slope gets Wald's interval.

Both take the log likelihood to be near a quadratic, and `misfit` measures whether it is.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from em_baseline.arrays import Floats
from em_baseline.model.objective import Objective
from em_baseline.search.boundary import inside
from em_baseline.search.climb import climb
from em_baseline.search.steps import Quadratic
from em_baseline.uncertainty.quantities import Quantities

_SIDES = np.array([-1.0, 1.0])


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """What the curvature at a point says of some quantities."""

    variance: Floats  # (quantity,)
    ridge: Floats  # (quantity, coin, column): how the likeliest point moves as each rises by 1

    @classmethod
    def at(cls, objective: Objective, point: Floats, quantities: Quantities) -> Sensitivity:
        near = Quadratic.at(objective, point[None])
        axes, curvature = near.axes[0], near.curvature[0]
        along_axes = quantities.gradient(point) @ axes
        variance = (along_axes**2 / curvature).sum(axis=1)
        covariance = (along_axes / curvature) @ axes.T
        ridge = covariance / (variance[:, None] + 1e-300)
        return cls(variance, ridge.reshape(-1, *point.shape))


class Curvature:
    """The cheap interval of each quantity, z standard errors out."""

    def __init__(
        self, objective: Objective, estimate: Floats, quantities: Quantities, z: float
    ) -> None:
        self.objective = objective
        self.estimate = estimate
        self.quantities = quantities
        self.z = z
        softened, self.within = softened_near(objective, estimate)
        self.sensitivity = Sensitivity.at(softened, self.within, quantities)

    def ends(self) -> Floats:
        """Return the lower and upper end (quantity, 2), as users see them."""
        quantities = self.quantities
        wilson = self._wilson()
        ends = quantities.for_users(np.where(quantities.is_chance, logit(wilson).T, self._wald().T))
        # A round trip through the log odds could put an estimate outside its own interval.
        return np.where((quantities.is_chance & ~quantities.is_sd)[:, None], wilson, ends.T)

    def misfit(self, which: np.ndarray) -> Floats:
        """Return how far, in standard errors, the likelihood puts the worse end of each interval.

        That is from where the curvature puts it, and is infinite for an end on a boundary.
        """
        quantities, space = self.quantities[which], self.objective.space
        is_chance = quantities.is_chance[:, None]
        ends = np.where(is_chance, logit(self._wilson()[which]), self._wald()[which])
        shifts = ends - quantities.at(self.estimate)[:, None]
        on_boundary = ~(np.abs(shifts) < 100).all(axis=1)
        ends[on_boundary] = shifts[on_boundary] = 0

        top = self.objective.value(self.estimate[None])[0]
        worst = np.where(on_boundary, np.inf, 0.0)
        for end, shift in zip(ends.T, shifts.T, strict=True):
            points = self.estimate + shift[:, None, None] * self.sensitivity.ridge[which]
            points, _ = quantities.held_at(space.conformed(points), end)
            fall = np.maximum(top - self.objective.value(points), 0)
            worst = np.maximum(worst, np.abs(np.sqrt(2 * fall) - self.z))
        return worst

    def _wald(self) -> Floats:
        half_width = self.z * np.sqrt(self.sensitivity.variance)
        centre = self.quantities.at(self.estimate)
        return np.column_stack([centre - half_width, centre + half_width])

    def _wilson(self) -> Floats:
        log_odds = self.quantities.at(self.within)
        one_over_tosses = self.sensitivity.variance * expit(log_odds) * expit(-log_odds)
        return wilson(expit(self.quantities.at(self.estimate)), one_over_tosses, self.z)


def softened_near(objective: Objective, estimate: Floats) -> tuple[Objective, Floats]:
    """Return the objective with half a head and half a tail added, and its peak."""
    softened = objective.softened(0.5)
    start = inside(objective, estimate)[None]
    return softened, climb(softened, start, 1e-2, max_steps=10).points[0]


def wilson(share: Floats, one_over_tosses: Floats, z: float) -> Floats:
    """Return the score intervals (quantity, 2) of some shares."""
    pull = z**2 * one_over_tosses
    half_width = np.sqrt(np.maximum(pull * share * (1 - share), 0) + pull**2 / 4)
    lower, upper = (share + pull / 2 + half_width * _SIDES[:, None]) / (1 + pull)
    # Rounding must not put an estimate of 0 or 1 outside its own interval.
    return np.column_stack([np.clip(lower, 0, share), np.clip(upper, share, 1)])
