"""Profile-likelihood intervals.

An interval runs from the lowest to the highest value that a parameter takes among all points whose
log likelihood is within half the chi-square quantile of the best, the coins keeping their order.
Each end is found by following the profile outwards, and is then challenged from many other starts,
since another arrangement of the coins may reach further.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from em_baseline.arrays import Bools, Floats, Ints
from em_baseline.model.likelihood import Objective
from em_baseline.model.mixture import Coins
from em_baseline.model.naming import falling_runs, in_falling_order
from em_baseline.search.best_fit import Optimum
from em_baseline.search.climb import climb
from em_baseline.search.coarse import coarse_error, coarsen
from em_baseline.search.starts import inside, neighbours, spread_starts
from em_baseline.search.steps import Points, em_step, keep_order

_TOLERANCE = 1e-6
_CLOSE_ENOUGH = 2e-4  # in standard errors
_MOST_TRIALS = 60
_MOST_CHALLENGES = 8
_MOST_RIVALS = 48


@dataclass(frozen=True, eq=False)
class Intervals:
    """Lower and upper ends, (coin, 2). A fixed quantity has its value at both."""

    theta: Floats
    weights: Floats
    level: float


def profile_intervals(
    objective: Objective, coins: Coins, optima: Sequence[Optimum], level: float
) -> Intervals:
    best = optima[0]
    ends = np.repeat(np.concatenate([best.theta, best.weights])[:, None], 2, axis=1)
    free = np.flatnonzero(np.concatenate([coins.free_theta, coins.free_weights]))
    mirrored = len(coins) == 2 and coins.fixed_weights is None
    free = free[:-1] if mirrored else free
    if free.size:
        ends[free] = _Profile(objective, coins, optima, level, free).ends().reshape(-1, 2)
    if mirrored:
        ends[3] = 1 - ends[2, ::-1]
    return Intervals(ends[: len(coins)], ends[len(coins) :], level)


class _Profile:
    """Both ends of every parameter, worked on together.

    A point is a row of thetas and then weights. Each end keeps a witness: the point furthest out
    that is known to be likely enough.
    """

    def __init__(
        self,
        objective: Objective,
        coins: Coins,
        optima: Sequence[Optimum],
        level: float,
        free: Ints,
    ) -> None:
        self.objective, self.coarse, self.coins = objective, coarsen(objective), coins
        self.top = optima[0].log_likelihood
        self.reach = float(ndtri((1 + level) / 2))
        self.runs = falling_runs(optima[0].theta, coins)
        self.column = np.repeat(free, 2)
        self.outward = np.tile([-1.0, 1.0], free.size)
        self.boundary = np.tile([0.0, 1.0], free.size)
        likely = [o for o in optima if self._drop(np.array(o.log_likelihood)) <= self.reach]
        points = self._in_order(
            np.array([o.theta for o in likely]), np.array([o.weights for o in likely])
        )
        furthest = (points[:, self.column] * self.outward).argmax(axis=0)
        self.witness = points[furthest]
        self.witness_drop = self._drop(np.array([o.log_likelihood for o in likely]))[furthest]
        self.rivals = self._rival_starts(optima)

    def ends(self) -> Floats:
        found = self._reached(np.arange(self.column.size))
        pending = np.flatnonzero(found != self.boundary)
        for _ in range(_MOST_CHALLENGES):
            if not pending.size:
                break
            found[pending] = self._follow(pending)
            pending = pending[found[pending] != self.boundary[pending]]
            pending = pending[self._challenge(pending, found[pending])]
            found[pending] = self._reached(pending)
            pending = pending[found[pending] != self.boundary[pending]]
        return found

    def _reached(self, ends: Ints) -> Floats:
        return np.asarray(self.witness[ends, self.column[ends]])

    def _drop(self, value: Floats) -> Floats:
        """Return the fall from the best likelihood in standard errors, where it is near linear."""
        return np.sqrt(2 * np.clip(self.top - value, 0, 1e4))

    def _follow(self, ends: Ints) -> Floats:
        """Find where the profile through each witness falls too low, by false position."""
        origin = _angle(self._reached(ends))
        room = np.abs(_angle(self.boundary[ends]) - origin)
        inner, outer = np.zeros(ends.size), np.full(ends.size, np.inf)
        below, above = self.witness_drop[ends] - self.reach, np.zeros(ends.size)
        first_below = below.copy()
        was_likely = np.zeros(ends.size, dtype=bool)
        distance = np.minimum(self._first_distance(ends), room)
        found = self._reached(ends)
        active = np.arange(ends.size)
        for _ in range(_MOST_TRIALS):
            end, tried = ends[active], distance[active]
            value = np.sin(origin[active] + self.outward[end] * tried) ** 2
            value = np.where(tried >= room[active], self.boundary[end], value)
            points, heights = self._climb(self.objective, self._held(self.witness[end], end, value))
            excess = self._drop(heights) - self.reach
            likely = excess <= 0
            self.witness[end[likely]] = points[likely]
            self.witness_drop[end[likely]] = excess[likely] + self.reach
            # Halving the end that stays put keeps false position from creeping (the Illinois rule).
            relax = np.where(likely == was_likely[active], 0.5, 1.0)
            was_likely[active] = likely
            below[active] = np.where(likely, excess, below[active] * relax)
            above[active] = np.where(likely, above[active] * relax, np.minimum(excess, 20))
            inner[active[likely]], outer[active[~likely]] = tried[likely], tried[~likely]
            arrived = np.abs(excess) < _CLOSE_ENOUGH + 100 * self.objective.rounding
            found[active[likely | arrived]] = value[likely | arrived]
            done = (
                arrived
                | (inner[active] >= room[active])
                | (inner[active] > outer[active] * (1 - 1e-6))
            )
            active = active[~done]
            if not active.size:
                break
            low, high, gained = inner[active], outer[active], (below - first_below)[active]
            growth = np.minimum(1.02 * -first_below[active] / np.maximum(gained, 1e-9), 8)
            with np.errstate(invalid="ignore"):
                between = low + (high - low) * (below / (below - above))[active]
            beyond = np.minimum(low * np.maximum(growth, 1.05), room[active])
            distance[active] = np.where(np.isinf(high), beyond, between)
        return found

    def _first_distance(self, ends: Ints) -> Floats:
        """Guess the distance to each end as if the labels were known, which falls short."""
        totals = self.objective.expect(*np.hsplit(self.witness[ends], 2)).totals
        tosses = totals[..., 0] + totals[..., 1]
        units = np.broadcast_to(self.objective.totals[2], tosses.shape)
        seen = np.hstack([tosses, units])[np.arange(ends.size), self.column[ends]]
        return np.asarray(self.reach / (2 * np.sqrt(1 + seen)))

    def _challenge(self, ends: Ints, found: Floats) -> Bools:
        """Try every rival start at each end and at its boundary; say which ends moved."""
        moved = np.zeros(ends.size, dtype=bool)
        if not ends.size:
            return moved
        trial = np.repeat(np.arange(2 * ends.size), len(self.rivals))
        end = np.tile(ends, 2)[trial]
        value = np.concatenate([found, self.boundary[ends]])[trial]
        starts = self._held(np.tile(self.rivals, (2 * ends.size, 1)), end, value)
        points, heights = self._climb(self.coarse, starts, 1e-4)
        if self.coarse is not self.objective:
            kept = self._worth_full_data(heights, trial)
            if not kept.size:
                return moved
            trial, end = trial[kept], end[kept]
            starts = self._held(points[kept], end, value[kept])
            points, heights = self._climb(self.objective, starts, 1e-4)
        drop = self._drop(heights)
        margin = np.where(trial < ends.size, 10 * _CLOSE_ENOUGH + 200 * self.objective.rounding, 0)
        wins = np.flatnonzero(drop <= self.reach - margin)
        # Later wins replace earlier ones: a boundary beats the rest, then the likelier point.
        for win in wins[np.lexsort((-drop[wins], trial[wins]))]:
            self.witness[end[win]], self.witness_drop[end[win]] = points[win], drop[win]
            moved[trial[win] % ends.size] = True
        return moved

    def _worth_full_data(self, heights: Floats, trial: Ints) -> Ints:
        """Return the best few distinct ends of each trial that binning cannot rule out."""
        order = np.lexsort((-heights, trial))
        order = order[np.append(True, np.abs(np.diff(heights[order])) > 0.01)]
        place = np.arange(order.size) - np.searchsorted(trial[order], trial[order])
        floor = heights.max() - self.reach**2 - coarse_error(self.objective)
        return np.asarray(order[(place < 3) & (heights[order] > floor)])

    def _rival_starts(self, optima: Sequence[Optimum]) -> Floats:
        rng = np.random.default_rng(0)
        batches = [neighbours(self.coarse, self.coins, optima[0].theta, optima[0].weights)]
        batches.append(spread_starts(self.coarse, self.coins, 2 * len(self.coins), rng))
        theta = np.vstack([batch.theta for batch in batches])
        weights = np.vstack([batch.weights for batch in batches])
        if len(theta) > _MOST_RIVALS:
            stepped = em_step(self.coarse, Points.of(self.coins, theta, weights))
            best = np.argsort(-self.coarse.value(stepped.theta, stepped.weights))[:_MOST_RIVALS]
            theta, weights = theta[best], weights[best]
        return self._in_order(
            np.vstack([*(o.theta for o in optima), theta]),
            np.vstack([*(o.weights for o in optima), weights]),
        )

    def _in_order(self, theta: Floats, weights: Floats) -> Floats:
        return np.hstack(in_falling_order(theta, weights, self.runs))

    def _held(self, rows: Floats, ends: Ints, value: Floats) -> Points:
        """Return starts near these points, each with its end's parameter held at a value."""
        near = Points.of(self.coins, *inside(self.objective, *np.hsplit(rows, 2)))
        held = np.arange(rows.shape[1]) == self.column[ends, None]
        theta, weights = np.hsplit(
            np.where(held, value[:, None], np.hstack([near.theta, near.weights])), 2
        )
        free_theta, free_weights = np.hsplit(
            ~held & np.hstack([near.free_theta, near.free_weights]), 2
        )
        points = Points(theta, weights, free_theta, free_weights, self.runs)
        return points.moved(keep_order(points, theta), weights)

    def _climb(
        self, objective: Objective, starts: Points, tolerance: float = _TOLERANCE
    ) -> tuple[Floats, Floats]:
        ascent = climb(objective, em_step(objective, starts), tolerance, max_steps=60)
        return np.hstack([ascent.points.theta, ascent.points.weights]), ascent.value


def _angle(share: Floats) -> Floats:
    """The scale on which a binomial's standard error is the same everywhere."""
    return np.asarray(np.arcsin(np.sqrt(np.clip(share, 0, 1))))
