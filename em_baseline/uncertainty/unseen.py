"""How many units there were in all, when only those that reached a floor were recorded.

A unit that had the chance p of being recorded stands for 1 / p units (Horvitz and Thompson, 1952).
Given the coins, the number that went unseen is negative binomial, so its interval must allow for
that chance as well as for not knowing the coins.
"""

import math

import numpy as np
from scipy.special import xlogy

from em_baseline.arrays import Floats
from em_baseline.model.density import LogDensity
from em_baseline.model.shares import chances_seen, seen_scores
from em_baseline.search.steps import Quadratic

UNBOUNDED = 1e4  # unseen units for each one seen, past which the number is taken to have no end
_HARDLY_ANY = 1e-3  # unseen units
_FAR = 30.0  # on the link scale


def all_units(density: LogDensity, point: Floats) -> float:
    chances, counts = chances_seen(density, point[None])
    total = float(counts @ (1 / chances[0]))
    return total if total < UNBOUNDED * counts.sum() else math.inf


def draw_all_units(density: LogDensity, points: Floats, rng: np.random.Generator) -> Floats:
    """Draw the number for each point: its posterior under a prior in proportion to 1 / number."""
    chances, counts = chances_seen(density, points)
    mean_unseen = rng.gamma(counts, 1 / chances - 1).sum(axis=1)
    return np.asarray(counts.sum() + rng.poisson(np.minimum(mean_unseen, 1e15)), dtype=float)


def all_units_interval(density: LogDensity, likely: Floats, z: float) -> tuple[float, float]:
    """Return the joint profile's ends. `likely` holds the estimate, then other likely points."""
    chances, counts = chances_seen(density, likely)
    odds = 1 / chances - 1
    seen, unseen = float(counts.sum()), odds @ counts
    # Unequal chances make the count vary as if fewer units had been seen.
    size = max(1.0, unseen[0] ** 2 / (odds[0] ** 2 @ counts + 1e-300))
    log_most = math.log(UNBOUNDED * seen)
    profile = _JointProfile(density, likely[0], size, z, log_most)

    fewest = min(profile.furthest(likely[start], -1) for start in {0, int(unseen.argmin())})
    most = max(profile.furthest(likely[start], +1) for start in {0, int(unseen.argmax())})
    lower = math.floor(seen + math.exp(fewest))
    return lower, math.ceil(seen + math.exp(most)) if most < log_most - 0.01 else math.inf


class _JointProfile:
    """Pushes the log of the unseen count outwards while it and the coins stay likely together."""

    def __init__(
        self, density: LogDensity, estimate: Floats, size: float, z: float, log_most: float
    ) -> None:
        self.density = density
        self.size = size  # of the negative binomial
        self.bounds = (math.log(_HARDLY_ANY), log_most)
        self.lowest = density.value(estimate[None])[0] - z**2 / 2

    def furthest(self, start: Floats, side: int) -> float:
        """Return the lowest (side -1) or highest (side +1) log count that is likely."""
        from scipy.optimize import minimize  # slow to import

        space = self.density.space
        start = np.clip(start, -_FAR, _FAR)
        near = Quadratic.at(self.density, space.conformed(start[None]))
        # In these coordinates the likelihood is about round, and no step is very long.
        axes = near.axes[0] / np.sqrt(near.curvature[0])
        axes /= np.maximum(np.abs(axes).max(axis=0), 1)

        # A vector is the log count, and then a step along each axis.
        def point_of(vector: Floats) -> Floats:
            return space.conformed(start + (axes @ vector[1:]).reshape(1, *space.shape))

        def room(vector: Floats) -> float:
            return self._room(point_of(vector), math.exp(vector[0]))

        def room_gradient(vector: Floats) -> Floats:
            by_count, by_point = self._room_gradient(point_of(vector), math.exp(vector[0]))
            return np.append(by_count, by_point.ravel() @ axes)

        first = np.zeros(1 + axes.shape[1])
        first[0] = np.clip(math.log(self._mean_unseen(start[None])), *self.bounds)
        if first[0] == (self.bounds[1] if side > 0 else self.bounds[0]):
            return float(first[0])
        solution = minimize(
            lambda vector: -side * vector[0],
            first,
            jac=lambda vector: -side * np.eye(vector.size)[0],
            method="SLSQP",
            bounds=[self.bounds] + [(-_FAR, _FAR)] * axes.shape[1],
            constraints={"type": "ineq", "fun": room, "jac": room_gradient},
            options={"ftol": 1e-5},
        )
        return float(solution.x[0] if room(solution.x) > -0.01 else first[0])

    def _mean_unseen(self, point: Floats) -> float:
        chances, counts = chances_seen(self.density, point)
        return max(float((1 / chances[0] - 1) @ counts), 1e-9)

    def _room(self, point: Floats, unseen: float) -> float:
        """Return by how much this point and count are more likely than they need be."""
        mean, size = self._mean_unseen(point), self.size
        half_deviance = xlogy(unseen, unseen / mean)
        half_deviance -= (unseen + size) * math.log((unseen + size) / (mean + size))
        return float(self.density.value(point)[0] - half_deviance - self.lowest)

    def _room_gradient(self, point: Floats, unseen: float) -> tuple[float, Floats]:
        """Return the derivatives by the log of the count, and by the point."""
        chances, counts = chances_seen(self.density, point)
        mean = self._mean_unseen(point)
        mean_gradient = -seen_scores(self.density, point[0]) @ (counts / chances[0])
        ratio = (unseen + self.size) / (mean + self.size)
        by_point = self.density.expect(point).gradient[0] - (ratio - unseen / mean) * mean_gradient
        return -unseen * math.log(unseen / mean / ratio), by_point
