"""How many units there were in all, when only those that reached a floor were recorded.

A unit that had the chance p of being recorded stands for 1 / p units. Given the coins, the number
that went unseen is negative binomial, so its interval must allow for that chance as well as for
not knowing the coins.
"""

import math

import numpy as np
from scipy.special import xlogy

from em_baseline.arrays import Floats
from em_baseline.model.objective import Objective
from em_baseline.search.steps import Quadratic

UNBOUNDED = 1e4  # unseen units for each one seen, past which the number is taken to have no end
_HARDLY_ANY = 1e-3  # unseen units
_FAR = 30.0  # on the link scale


def all_units(objective: Objective, point: Floats) -> float:
    chances, counts = objective.chances_seen(point[None])
    total = float(counts @ (1 / chances[0]))
    return total if total < UNBOUNDED * counts.sum() else math.inf


def draw_all_units(objective: Objective, points: Floats, rng: np.random.Generator) -> Floats:
    """Draw the number for each point: its posterior under a prior in proportion to 1 / number."""
    chances, counts = objective.chances_seen(points)
    rate = (rng.gamma(counts, 1 / chances - 1)).sum(axis=1)
    return np.asarray(counts.sum() + rng.poisson(np.minimum(rate, 1e15)), dtype=float)


def all_units_interval(objective: Objective, likely: Floats, reach: float) -> tuple[float, float]:
    """Return the joint profile's ends. `likely` holds the estimate, then other likely points."""
    chances, counts = objective.chances_seen(likely)
    odds, seen = 1 / chances - 1, float(counts.sum())
    unseen = odds @ counts
    # Unequal chances make the count vary as if fewer units had been seen.
    size = max(1.0, unseen[0] ** 2 / (odds[0] ** 2 @ counts + 1e-300))
    search = _Search(objective, likely[0], size, reach, math.log(UNBOUNDED * seen))
    fewest, most = (
        max(search.furthest(likely[start], side) for start in {0, int((side * unseen).argmax())})
        for side in (-1, 1)
    )
    upper = seen + math.exp(most) if most < search.log_most - 0.01 else math.inf
    return math.floor(seen + math.exp(-fewest)), upper if math.isinf(upper) else math.ceil(upper)


class _Search:
    """Pushes the log of the unseen count outwards while it and the coins stay likely together."""

    def __init__(
        self, objective: Objective, estimate: Floats, size: float, reach: float, log_most: float
    ) -> None:
        self.objective, self.size, self.log_most = objective, size, log_most
        self.lowest = objective.value(estimate[None])[0] - reach**2 / 2

    def furthest(self, start: Floats, side: int) -> float:
        from scipy.optimize import minimize  # slow to import

        space, start = self.objective.space, np.clip(start, -_FAR, _FAR)
        near = Quadratic.at(self.objective, space.conformed(start[None]))
        # In these coordinates the likelihood is about round, and no step is very long.
        axes = near.axes[0] / np.sqrt(near.curvature[0])
        axes /= np.maximum(np.abs(axes).max(axis=0), 1)

        def points(rows: Floats) -> Floats:
            return space.conformed(start + (rows[:, 1:] @ axes.T).reshape(-1, *space.shape))

        def room(row: Floats) -> float:
            return float(self._room(points(row[None]), row[:1])[0])

        def slope(row: Floats) -> Floats:
            by_count, by_point = self._room_slope(points(row[None]), math.exp(row[0]))
            return np.append(by_count, by_point.ravel() @ axes)

        first, ends = np.zeros(1 + axes.shape[1]), (math.log(_HARDLY_ANY), self.log_most)
        first[0] = np.clip(np.log(self._expected(start[None])[0]), *ends)
        if side * first[0] >= side * ends[side > 0]:
            return float(side * first[0])
        found = minimize(
            lambda row: -side * row[0],
            first,
            jac=lambda row: -side * np.eye(row.size)[0],
            method="SLSQP",
            bounds=[ends, *[(-_FAR, _FAR)] * axes.shape[1]],
            constraints={"type": "ineq", "fun": room, "jac": slope},
            options={"ftol": 1e-5},
        )
        return float(side * (found.x if room(found.x) > -0.01 else first)[0])

    def _expected(self, points: Floats) -> Floats:
        chances, counts = self.objective.chances_seen(points)
        return np.asarray(np.maximum((1 / chances - 1) @ counts, 1e-9))

    def _room(self, points: Floats, log_unseen: Floats) -> Floats:
        """Return by how much these points and counts are more likely than they need be."""
        unseen, mean = np.exp(log_unseen), self._expected(points)
        surprise = xlogy(unseen, unseen / mean)
        surprise -= (unseen + self.size) * np.log((unseen + self.size) / (mean + self.size))
        return np.asarray(self.objective.value(points) - surprise - self.lowest)

    def _room_slope(self, point: Floats, unseen: float) -> tuple[float, Floats]:
        """Return the derivatives by the log of the count, and by the point (1, coin, column)."""
        (chances, counts), sums = self.objective.chances_seen(point), self.objective.expect(point)
        mean = self._expected(point)[0]
        mean_slope = -self.objective.seen_scores(point[0]) @ (counts / chances[0])
        ratio = (unseen + self.size) / (mean + self.size)
        by_point = sums.up[0] - sums.down[0] - (ratio - unseen / mean) * mean_slope
        return -unseen * math.log(unseen / mean / ratio), by_point
