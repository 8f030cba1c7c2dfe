"""Profile-likelihood intervals (Venzon and Moolgavkar, 1988).

A point is likely if its log likelihood is within z² / 2 of the estimate's. An interval runs from
the lowest to the highest value that a parameter takes among all likely points, the coins keeping
their names. Each end is found by following the profile outwards, and is then challenged from other
starts, since another arrangement of the coins may reach further.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from em_baseline.arrays import Bools, Floats, Ints
from em_baseline.model.blocks import Entry
from em_baseline.model.naming import falling_runs, keeps_names, theta_order
from em_baseline.model.objective import Objective
from em_baseline.model.space import permute
from em_baseline.search.boundary import inside
from em_baseline.search.climb import climb
from em_baseline.search.coarse import Coarse, coarsen
from em_baseline.search.constraints import Constraints
from em_baseline.search.optima import swappable
from em_baseline.search.starts import neighbours, scattered_starts
from em_baseline.search.steps import em_step
from em_baseline.uncertainty.curvature import Sensitivity
from em_baseline.uncertainty.quantities import Quantities

_TOLERANCE = 1e-5
_MOST_STEPS = 60  # in one climb
_CLOSE_ENOUGH = 5e-4  # in standard errors
_FAR = 40.0  # on the link scale: as good as a chance of 0 or 1, or an infinite slope
_NEGLIGIBLE_HEADS = 1e-6  # expected in all the tosses, at which a chance is as good as 0
_HOPELESS = 200.0  # a fall in the log likelihood past which its size is of no interest
_MOST_CHALLENGES = 8
_MOST_RIVALS = 48
_CHALLENGE_COST = 1e7  # of one Newton step for all rivals, in the units of `Cost`


class Profile:
    """Both ends of some parameters, worked on together.

    Each end keeps a witness: the likely point that lies furthest out. An end's position counts
    outwards; for a chance it is the angle on which a binomial's standard error is the same
    everywhere. A point's excess is how far it falls beyond z, in standard errors.
    """

    def __init__(
        self, objective: Objective, points: Floats, entries: Sequence[Entry], z: float
    ) -> None:
        """`points` are the estimate, and then any other optima."""
        space = objective.space
        self.objective = objective
        self.z = z
        self.close_enough = _CLOSE_ENOUGH + 100 * objective.rounding
        self.every_end = np.arange(2 * len(entries))
        self.quantities = Quantities.of(space, entries)[self.every_end // 2]
        self.outward = np.tile([-1.0, 1.0], len(entries))
        self.runs = falling_runs(space, points[0])
        self.optima = permute(points, theta_order(space, points, self.runs))
        self.within = inside(objective, self.optima[0])
        self.sensitivity = Sensitivity.at(objective, self.within, self.quantities)

        heights = objective.value(self.optima)
        self.top = heights[0]
        likely = np.flatnonzero(self._excess(heights) <= 0)
        positions = self._positions_at(self.optima[likely])
        furthest = likely[positions.argmax(axis=0)]
        self.witness = self.optima[furthest]
        self.witness_excess = self._excess(heights)[furthest]
        self.position = positions.max(axis=0)

        negligible = min(_FAR, np.log((1 + objective.totals.tosses) / _NEGLIGIBLE_HEADS))
        far = self.outward * np.where(self.quantities.is_chance, negligible, _FAR)
        self.boundary = np.maximum(self._position_of(far), self.position)

    def ends(self) -> Floats:
        """Return the lower and upper end (parameter, 2) as users see them."""
        first_distance = self._first_distance()
        coarse = coarsen(self.objective)
        rivals = self._rivals(coarse.objective) if coarse.faithful else self.optima[:0]
        pending = self._unsettled(self.every_end)
        for _ in range(_MOST_CHALLENGES):
            if not pending.size:
                break
            cut_short = self._follow(pending, first_distance[pending])
            again = np.union1d(cut_short, self._pool_witnesses())
            challenged = self._unsettled(np.setdiff1d(pending, again))
            if challenged.size:
                again = np.union1d(again, challenged[self._challenge(challenged, rivals, coarse)])
            pending = self._unsettled(again)
        values = self._value(self.every_end, self.position)
        values = np.where(self.position < self.boundary, values, self.outward * np.inf)
        return self.quantities.for_users(values).reshape(-1, 2)

    # Positions and excess

    def _position_of(self, values: Floats) -> Floats:
        angle = np.arctan(np.exp(np.clip(values, -_FAR, _FAR) / 2))
        return np.asarray(self.outward * np.where(self.quantities.is_chance, angle, values))

    def _positions_at(self, points: Floats) -> Floats:
        """Return every end's position at each point: (point, end)."""
        return np.array([self._position_of(self.quantities.at(point)) for point in points])

    def _value(self, ends: Ints, positions: Floats) -> Floats:
        values = positions * self.outward[ends]
        is_chance = self.quantities.is_chance[ends]
        values[is_chance] = 2 * np.log(np.tan(values[is_chance]))
        return np.asarray(values)

    def _excess(self, heights: Floats) -> Floats:
        """On this scale the profile is nearly a straight line."""
        return np.asarray(np.sqrt(2 * np.clip(self.top - heights, 0, _HOPELESS)) - self.z)

    def _unsettled(self, ends: Ints) -> Ints:
        return np.asarray(ends[self.position[ends] < self.boundary[ends]])

    def _accept(self, ends: Ints, points: Floats, positions: Floats, excess: Floats) -> None:
        self.witness[ends] = points
        self.position[ends] = positions
        self.witness_excess[ends] = excess

    # Following the profile

    def _first_distance(self) -> Floats:
        """Guess the distance to each end from the curvature, which is no guide on a boundary."""
        is_chance = self.quantities.is_chance
        log_odds = self.quantities.at(self.within)
        angle_by_log_odds = np.sqrt(expit(log_odds) * expit(-log_odds)) / 2
        sd = np.sqrt(self.sensitivity.variance) * np.where(is_chance, angle_by_log_odds, 1)
        least = 1 / (2 * np.sqrt(1 + self.objective.totals.tosses))
        return np.asarray(self.z * np.clip(sd, least, np.where(is_chance, 0.1, 1.0)))

    def _follow(self, ends: Ints, first_distance: Floats) -> Ints:
        """Step outwards from each witness until the profile is too low, then find where it was.

        Return the ends at which it only seemed too low, since a long step lost the ridge.
        """
        from scipy.optimize.elementwise import find_root  # slow to import

        outer, outer_excess = self._step_outwards(ends, first_distance)
        inner, inner_excess = self.position[ends], self.witness_excess[ends]
        self.position[ends] = outer
        passed = np.flatnonzero(outer_excess > self.close_enough)
        if not passed.size:
            return passed

        def excess(share_of_the_way: Floats, which: Ints) -> Floats:
            if (share_of_the_way == 0).all():
                return inner_excess[which]
            if (share_of_the_way == 1).all():
                return outer_excess[which]
            return self._try(ends[which], inner[which] + share_of_the_way * (outer - inner)[which])

        tolerances = {"fatol": self.close_enough, "xatol": _CLOSE_ENOUGH}
        root = find_root(excess, (0.0, 1.0), args=(passed,), tolerances=tolerances)
        self.position[ends[passed]] = inner[passed] + root.x * (outer - inner)[passed]
        return np.asarray(ends[passed][root.f_x < -20 * self.close_enough])

    def _step_outwards(self, ends: Ints, first_distance: Floats) -> tuple[Floats, Floats]:
        """Return a position that is too low or is the boundary, for each end, and its excess."""
        origin, origin_excess = self.position[ends], self.witness_excess[ends]
        boundary = self.boundary[ends]
        outer = np.minimum(origin + first_distance, boundary)
        excess = np.zeros(ends.size)
        active = np.arange(ends.size)
        while active.size:
            excess[active] = self._try(ends[active], outer[active])
            active = active[(excess < -self.close_enough)[active] & (outer < boundary)[active]]
            # As far as the fall so far would need if it were straight, and a little more.
            fallen = np.maximum(excess - origin_excess, 1e-9)
            growth = np.clip(1.01 * -origin_excess / fallen, 1.02, 8)
            outer[active] = np.minimum(origin + (outer - origin) * growth, boundary)[active]
        return outer, excess

    def _try(self, ends: Ints, positions: Floats) -> Floats:
        """Climb from each witness with its parameter held here; what is likely is a new witness."""
        points, heights = self._climb(self.objective, self.witness[ends], ends, positions)
        excess = self._excess(heights)
        likely = excess <= 0
        self._accept(ends[likely], points[likely], positions[likely], excess[likely])
        return excess

    def _pool_witnesses(self) -> Ints:
        """One end's witness may reach further for another. Return the ends that so moved."""
        positions = self._positions_at(self.witness)
        furthest = positions.max(axis=0)
        outdone = np.flatnonzero(furthest > self.position + 1e-9)
        best = positions.argmax(axis=0)[outdone]
        self._accept(outdone, self.witness[best], furthest[outdone], self.witness_excess[best])
        return outdone

    # Challenging the ends

    def _rivals(self, coarse: Objective) -> Floats:
        """Return starts with the coins in other arrangements."""
        space, rng = coarse.space, np.random.default_rng(0)
        if not space.sorted_by_theta:  # any but another optimum would merely rename the coins
            excess = self._excess(self.objective.value(self.optima))
            return self.optima[excess <= self.z][1:]
        around = neighbours(coarse, self.optima[0], swappable(coarse), rng)
        scattered = scattered_starts(coarse, 2 * len(space.coins), rng)
        rivals = np.concatenate([self.optima[1:], around, scattered])
        if len(rivals) > _MOST_RIVALS:
            rivals = rivals[np.argsort(-coarse.value(em_step(coarse, rivals)))[:_MOST_RIVALS]]
        return permute(rivals, theta_order(space, rivals, self.runs))

    def _challenge(self, ends: Ints, rivals: Floats, coarse: Coarse) -> Bools:
        """Try the rivals at each end and at its boundary; say which ends moved."""
        # The first half of the places are the ends themselves, and the second their boundaries.
        end_of_place = np.tile(ends, 2)
        positions = np.concatenate([self.position[ends], self.boundary[ends]])
        # An endless sd is dear to try, and where it is likely, following the profile gets there.
        is_endless = self.quantities.is_sd[ends] & (self.outward[ends] > 0)
        tried = np.flatnonzero(np.append(np.ones(ends.size, dtype=bool), ~is_endless))
        place = tried.repeat(len(rivals))
        starts = np.tile(rivals, (tried.size, 1, 1))

        def climbed(objective: Objective, steps: int = _MOST_STEPS) -> tuple[Floats, Floats]:
            return self._climb(objective, starts, end_of_place[place], positions[place], steps)

        cost = positions.size * coarse.objective.cost.newton_step
        affordable = max(2, int(_CHALLENGE_COST / cost))
        if len(rivals) > affordable:
            starts, heights = climbed(coarse.objective, steps=0)
            kept = _best_of_each(place, heights, most=affordable, apart=0)
            place, starts = place[kept], starts[kept]
        if coarse.objective is not self.objective and place.size:
            starts, heights = climbed(coarse.objective)
            lowest = coarse.objective.value(self.optima[:1])[0] - self.z**2 - coarse.error
            kept = _best_of_each(place, heights, most=3, apart=0.01)
            kept = kept[heights[kept] > lowest]
            place, starts = place[kept], starts[kept]
        if not place.size:
            return np.zeros(ends.size, dtype=bool)

        points, heights = climbed(self.objective)
        excess = self._excess(heights)
        needed = np.where(place < ends.size, -10 * self.close_enough, 0)
        wins = np.flatnonzero(excess <= needed)
        # Later wins replace earlier ones: a boundary beats the rest, then the likelier point.
        for win in wins[np.lexsort((-excess[wins], place[wins]))]:
            self._accept(end_of_place[place[win]], points[win], positions[place[win]], excess[win])
        return np.isin(np.arange(ends.size), place[wins] % ends.size)

    # Climbing with a parameter held

    def _climb(
        self,
        objective: Objective,
        near: Floats,
        ends: Ints,
        positions: Floats,
        steps: int = _MOST_STEPS,
    ) -> tuple[Floats, Floats]:
        """Return the best points with each end's parameter held at a position, and their heights.

        A point that has renamed the coins says nothing about that parameter, and has no height.
        """
        starts, constraints = self._starts(objective, near, ends, positions)
        starts = em_step(objective, starts, constraints)
        if not steps:
            return starts, objective.value(starts)
        lowest = self.top - 4 * self.z**2 if objective is self.objective else -np.inf
        ascent = climb(
            objective, starts, _TOLERANCE, constraints, max_steps=steps, give_up_below=lowest
        )
        named_alike = keeps_names(objective.problem, ascent.points, self.optima[0])
        return ascent.points, np.where(named_alike, ascent.value, self.top - _HOPELESS)

    def _starts(
        self, objective: Objective, near: Floats, ends: Ints, positions: Floats
    ) -> tuple[Floats, Constraints]:
        """Move each parameter to its position: alone, or along its ridge if that ends higher."""
        quantities, values = self.quantities[ends], self._value(ends, positions)
        near = inside(objective, near)
        shift = (values - quantities.at(near))[:, None, None] * self.sensitivity.ridge[ends]
        alone, constraints = quantities.held_at(near, values, self.runs)
        along, _ = quantities.held_at(inside(objective, near + shift), values, self.runs)
        height_alone, height_along = objective.value(np.concatenate([alone, along])).reshape(2, -1)
        return np.where((height_along > height_alone)[:, None, None], along, alone), constraints


def _best_of_each(place: Ints, heights: Floats, *, most: int, apart: float) -> Ints:
    """Return the indexes of each place's highest few that differ by more than `apart`."""
    order = np.lexsort((-heights, place))
    is_new = (np.abs(np.diff(heights[order])) > apart) | (np.diff(place[order]) > 0)
    order = order[np.append(True, is_new)]
    rank = np.arange(order.size) - np.searchsorted(place[order], place[order])
    return np.asarray(order[rank < most])
