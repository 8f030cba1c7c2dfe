"""Profile-likelihood intervals.

An interval runs from the lowest to the highest value that a parameter takes among all points whose
log likelihood is within half the chi-square quantile of the estimate's, the coins keeping their
names. Each end is found by following the profile outwards, and is then challenged from other
starts, since another arrangement of the coins may reach further.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from em_baseline.arrays import Bools, Floats, Ints
from em_baseline.model.naming import falling_runs, keeps_names, theta_order
from em_baseline.model.objective import Objective
from em_baseline.model.space import Entry, permute
from em_baseline.search.boundary import inside
from em_baseline.search.climb import climb
from em_baseline.search.coarse import coarsen
from em_baseline.search.optima import swappable
from em_baseline.search.starts import neighbours, scattered_starts
from em_baseline.search.steps import Constraints, em_step, moved
from em_baseline.uncertainty.curvature import Sensitivity
from em_baseline.uncertainty.quantities import Quantities

_TOLERANCE = 1e-5
_CLOSE_ENOUGH = 5e-4  # in standard errors
_FAR = 40.0  # on the link scale: as good as a chance of 0 or 1, or an infinite slope
_NEGLIGIBLE_HEADS = 1e-6  # expected in all the tosses, at which a chance is as good as 0
_HOPELESS = 200.0  # a fall in the log likelihood past which its size is of no interest
_MOST_CHALLENGES = 8
_MOST_RIVALS = 48
_CHALLENGE_COST = 1e7  # of one Newton step for all rivals, in the units of `Objective.cost`


class Profile:
    """Both ends of some parameters, worked on together.

    Each end keeps a witness: the point furthest out that is known to be likely enough. An end's
    position counts outwards; for a chance it is the angle on which a binomial's standard error is
    the same everywhere.
    """

    def __init__(
        self, objective: Objective, points: Floats, entries: Sequence[Entry], reach: float
    ) -> None:
        """`points` are the estimate, and then any other optima."""
        space = objective.space
        self.objective, self.reach = objective, reach
        self.quantities = Quantities.of(space, entries)[np.arange(len(entries)).repeat(2)]
        self.outward = np.tile([-1.0, 1.0], len(entries))
        self.runs = falling_runs(space, points[0])
        self.optima = permute(points, theta_order(space, points, self.runs))
        heights = objective.value(self.optima)
        self.top = heights[0]
        likely = np.flatnonzero(self._excess(heights) <= 0)
        ends = np.arange(self.outward.size)
        positions = np.array([self._position(ends, self.optima[each]) for each in likely])
        furthest = likely[positions.argmax(axis=0)]
        self.witness, self.witness_excess = self.optima[furthest], self._excess(heights)[furthest]
        self.position = positions.max(axis=0)
        negligible = min(_FAR, np.log((1 + objective.totals[:2].sum()) / _NEGLIGIBLE_HEADS))
        far = np.where(self.quantities.is_chance, negligible, _FAR)
        boundary = self._position_of(ends, self.outward * far)
        self.boundary = np.maximum(boundary, self.position)
        self.within = inside(objective, self.optima[0])
        self.sensitivity = Sensitivity.at(objective, self.within, self.quantities)
        self.close_enough = _CLOSE_ENOUGH + 100 * objective.rounding

    def ends(self) -> Floats:
        """Return the lower and upper end (parameter, 2) as users see them."""
        pending = self._unsettled(np.arange(self.outward.size))
        first_distance = self._first_distance()
        coarse = coarsen(self.objective)
        rivals = self._rivals(coarse.objective) if coarse.faithful else self.optima[:0]
        for _ in range(_MOST_CHALLENGES):
            if not pending.size:
                break
            cut_short = self._follow(pending, first_distance[pending])
            again = np.union1d(cut_short, self._pool_witnesses())
            if (pending := self._unsettled(np.setdiff1d(pending, again))).size:
                pending = pending[self._challenge(pending, rivals, coarse.objective, coarse.error)]
            pending = self._unsettled(np.union1d(pending, again))
        values = self._value(np.arange(self.outward.size), self.position)
        values = np.where(self.position < self.boundary, values, self.outward * np.inf)
        return self.quantities.for_users(values).reshape(-1, 2)

    def _pool_witnesses(self) -> Ints:
        """One end's witness may reach further for another. Return the ends that so moved."""
        ends = np.arange(self.outward.size)
        positions = np.array([self._position(ends, witness) for witness in self.witness])
        best, furthest = positions.argmax(axis=0), positions.max(axis=0)
        outdone = np.flatnonzero(furthest > self.position + 1e-9)
        points, excess = self.witness[best[outdone]], self.witness_excess[best[outdone]]
        self._accept(outdone, points, furthest[outdone], excess)
        return outdone

    def _unsettled(self, ends: Ints) -> Ints:
        return np.asarray(ends[self.position[ends] < self.boundary[ends]])

    def _position(self, ends: Ints, points: Floats) -> Floats:
        return self._position_of(ends, self.quantities[ends].at(points))

    def _position_of(self, ends: Ints, values: Floats) -> Floats:
        angle = np.arctan(np.exp(np.clip(values, -_FAR, _FAR) / 2))
        return np.asarray(
            np.where(self.quantities.is_chance[ends], angle, values) * self.outward[ends]
        )

    def _value(self, ends: Ints, positions: Floats) -> Floats:
        values, chance = positions * self.outward[ends], self.quantities.is_chance[ends]
        values[chance] = 2 * np.log(np.tan(values[chance]))
        return np.asarray(values)

    def _excess(self, heights: Floats) -> Floats:
        """Return the fall beyond what is allowed, in standard errors, where it is near linear."""
        return np.asarray(np.sqrt(2 * np.clip(self.top - heights, 0, _HOPELESS)) - self.reach)

    def _first_distance(self) -> Floats:
        """Guess the distance to each end from the curvature, which is no guide on a boundary."""
        chance, log_odds = self.quantities.is_chance, self.quantities.at(self.within)
        sd = np.sqrt(self.sensitivity.variance)
        sd = np.where(chance, sd * np.sqrt(expit(log_odds) * expit(-log_odds)) / 2, sd)
        least = 1 / (2 * np.sqrt(1 + self.objective.totals[:2].sum()))
        return np.asarray(self.reach * np.clip(sd, least, np.where(chance, 0.1, 1.0)))

    def _follow(self, ends: Ints, first_distance: Floats) -> Ints:
        """Step outwards from each witness until the profile is too low, then find where it was.

        Return the ends at which it only seemed too low, since a long step lost the ridge.
        """
        from scipy.optimize.elementwise import find_root  # slow to import

        origin, origin_excess = self.position[ends], self.witness_excess[ends]
        outer, outer_excess = (
            np.minimum(origin + first_distance, self.boundary[ends]),
            np.zeros(ends.size),
        )
        active = np.arange(ends.size)
        while active.size:
            outer_excess[active] = self._try(ends[active], outer[active])
            active = active[outer_excess[active] < -self.close_enough]
            active = active[outer[active] < self.boundary[ends[active]]]
            # As far as the fall so far would need if it were straight, and a little more.
            fallen = np.maximum(outer_excess[active] - origin_excess[active], 1e-9)
            growth = np.clip(1.01 * -origin_excess[active] / fallen, 1.02, 8)
            further = origin[active] + (outer[active] - origin[active]) * growth
            outer[active] = np.minimum(further, self.boundary[ends[active]])
        inner, inner_excess = self.position[ends], self.witness_excess[ends]
        self.position[ends] = outer

        def excess(shares: Floats, which: Ints) -> Floats:
            for known, value in ((0, inner_excess), (1, outer_excess)):
                if (shares == known).all():
                    return value[which]
            return self._try(ends[which], inner[which] + shares * (outer - inner)[which])

        if not (passed := np.flatnonzero(outer_excess > self.close_enough)).size:
            return passed
        tolerances = {"fatol": self.close_enough, "xatol": _CLOSE_ENOUGH}
        root = find_root(excess, (0.0, 1.0), args=(passed,), tolerances=tolerances)
        self.position[ends[passed]] = inner[passed] + root.x * (outer - inner)[passed]
        return np.asarray(ends[passed][root.f_x < -20 * self.close_enough])

    def _try(self, ends: Ints, positions: Floats) -> Floats:
        """Climb from each witness with its parameter held here; what is likely is a new witness."""
        points, heights = self._climb(self.objective, self.witness[ends], ends, positions)
        excess = self._excess(heights)
        likely = excess <= 0
        self._accept(ends[likely], points[likely], positions[likely], excess[likely])
        return excess

    def _accept(self, ends: Ints, points: Floats, positions: Floats, excess: Floats) -> None:
        self.witness[ends], self.position[ends], self.witness_excess[ends] = (
            points,
            positions,
            excess,
        )

    def _challenge(self, ends: Ints, rivals: Floats, coarse: Objective, error: float) -> Bools:
        """Try rival starts at each end and at its boundary; say which ends moved."""
        both, positions = (
            np.tile(ends, 2),
            np.concatenate([self.position[ends], self.boundary[ends]]),
        )
        trial = np.arange(both.size).repeat(len(rivals))
        starts = np.tile(rivals, (both.size, 1, 1))
        affordable = max(2, int(_CHALLENGE_COST / (both.size * coarse.cost[1])))
        if len(rivals) > affordable:
            starts, heights = self._climb(coarse, starts, both[trial], positions[trial], 0)
            kept = _best_of_each(trial, heights, affordable, 0)
            trial, starts = trial[kept], starts[kept]
        if coarse is not self.objective and trial.size:
            starts, heights = self._climb(coarse, starts, both[trial], positions[trial])
            kept = _best_of_each(trial, heights, 3, 0.01)
            kept = kept[heights[kept] > coarse.value(self.optima[:1])[0] - self.reach**2 - error]
            trial, starts = trial[kept], starts[kept]
        if not trial.size:
            return np.zeros(ends.size, dtype=bool)
        points, heights = self._climb(self.objective, starts, both[trial], positions[trial])
        excess = self._excess(heights)
        wins = np.flatnonzero(excess <= -10 * self.close_enough * (trial < ends.size))
        # Later wins replace earlier ones: a boundary beats the rest, then the likelier point.
        for win in wins[np.lexsort((-excess[wins], trial[wins]))]:
            self._accept(both[trial[win]], points[win], positions[trial[win]], excess[win])
        return np.isin(np.arange(ends.size), trial[wins] % ends.size)

    def _rivals(self, coarse: Objective) -> Floats:
        """Where coins are named by matching, a rival would merely rename them."""
        space, rng = coarse.space, np.random.default_rng(0)
        if not space.sorted_by_theta:
            return self.optima[self._excess(self.objective.value(self.optima)) <= self.reach][1:]
        rivals = np.concatenate(
            [
                self.optima[1:],
                neighbours(coarse, self.optima[0], swappable(coarse), rng),
                scattered_starts(coarse, 2 * len(space.coins), rng),
            ]
        )
        if len(rivals) > _MOST_RIVALS:
            rivals = rivals[np.argsort(-coarse.value(em_step(coarse, rivals)))[:_MOST_RIVALS]]
        return permute(rivals, theta_order(space, rivals, self.runs))

    def _climb(
        self, objective: Objective, near: Floats, ends: Ints, positions: Floats, steps: int = 60
    ) -> tuple[Floats, Floats]:
        """Return the best points with each end's parameter held at a position, and their heights.

        A point that has renamed the coins says nothing about that parameter, and has no height.
        """
        starts, held = self._starts(objective, near, ends, positions)
        constraints = Constraints(held, self.runs)
        starts = em_step(objective, starts, constraints)
        if not steps:
            return starts, objective.value(starts)
        ascent = climb(
            objective,
            starts,
            _TOLERANCE,
            constraints,
            max_steps=steps,
            give_up_below=self.top - 4 * self.reach**2 if objective is self.objective else -np.inf,
        )
        named_alike = keeps_names(objective.problem, ascent.points, self.optima[0])
        return ascent.points, np.where(named_alike, ascent.value, self.top - _HOPELESS)

    def _starts(
        self, objective: Objective, near: Floats, ends: Ints, positions: Floats
    ) -> tuple[Floats, Bools]:
        """Move each parameter to its position: alone, or along its ridge if that ends higher."""
        space, quantities = objective.space, self.quantities[ends]
        near, values = inside(objective, near), self._value(ends, positions)
        shift = values - quantities.at(near)
        along = space.conformed(near + shift[:, None, None] * self.sensitivity.ridge[ends])
        candidates = []
        for start in (near, inside(objective, along)):
            start, held = quantities.held_at(start, values)
            candidates.append(moved(space, start, start, Constraints(held, self.runs)))
        heights = objective.value(np.concatenate(candidates)).reshape(2, -1)
        return np.where((heights[1] > heights[0])[:, None, None], *candidates[::-1]), held


def _best_of_each(trial: Ints, heights: Floats, most: int, apart: float) -> Ints:
    """Return the indexes of each trial's highest few that differ by more than `apart`."""
    order = np.lexsort((-heights, trial))
    new = (np.abs(np.diff(heights[order])) > apart) | (np.diff(trial[order]) > 0)
    order = order[np.append(True, new)]
    place = np.arange(order.size) - np.searchsorted(trial[order], trial[order])
    return np.asarray(order[place < most])
