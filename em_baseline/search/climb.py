"""Accelerated EM from many starts together.

Each step is a damped Newton step and then an EM step, which brings a point that overshot a curved
ridge back to its crest. A step that would lower the objective is not taken; more damping follows,
and with enough of it the step is EM's own. Where Newton's step is dear, plain EM goes first.
"""

from dataclasses import dataclass

import numpy as np

from em_baseline.arrays import Bools, Floats, Ints
from em_baseline.model.objective import Objective
from em_baseline.model.transforms import IMPOSSIBLE
from em_baseline.search.boundary import pulled_inwards
from em_baseline.search.steps import UNCONSTRAINED, Constraints, Quadratic, em_step, m_step, moved

_FIRST_DAMPING = 0.03
_LESS_DAMPING, _MORE_DAMPING = 0.1, 30.0  # after a step that rose, and after one that did not
_PLAIN_EM = 1e4  # damping at which Newton's part of a step is nothing
_RECENT, _PATIENCE = 8, 10  # steps that set the pace, and how many times as many may follow
_CALL_COST = 1e5  # of any step, in the units of `Objective.cost`
_MOST_RELEASES = 3  # from a boundary, in one climb
_DEAR = 6  # E-steps that one Newton step must cost for plain EM to go first


@dataclass(frozen=True, eq=False)
class Ascent:
    """Where each start ended, and how it came there."""

    points: Floats
    value: Floats
    converged: Bools
    history: list[tuple[Ints, Floats]]  # for each step, the starts that moved and where to

    def path(self, start: int) -> Floats:
        """Return the points that one start went through, itself included."""
        return np.concatenate([points[movers == start] for movers, points in self.history])

    def continue_with(self, starts: Ints, onward: "Ascent") -> None:
        """Append a further ascent, which began where these starts had ended."""
        self.points[starts] = onward.points
        self.value[starts] = onward.value
        self.converged[starts] = onward.converged
        self.history.extend((starts[movers], points) for movers, points in onward.history)


def climb(
    objective: Objective,
    starts: Floats,
    tolerance: float,
    constraints: Constraints = UNCONSTRAINED,
    *,
    max_steps: int = 300,
    give_up_below: float = -np.inf,
) -> Ascent:
    """Climb until the gain that is still to be expected is below the tolerance.

    A climb is given up when, at its recent pace, it would not get above `give_up_below`.
    """
    ascent = _ascend(objective, starts, tolerance, constraints, max_steps, give_up_below)
    for _ in range(_MOST_RELEASES):
        arrived = np.flatnonzero(ascent.converged)
        stuck, released = _stuck_on_a_boundary(objective, ascent, arrived, constraints[arrived])
        if not stuck.size:
            break
        rules = constraints[stuck]
        onward = _ascend(objective, released, tolerance, rules, max_steps, give_up_below)
        ascent.continue_with(stuck, onward)
    return ascent


def _stuck_on_a_boundary(
    objective: Objective, ascent: Ascent, arrived: Ints, constraints: Constraints
) -> tuple[Ints, Floats]:
    """Return the starts that only seem to have arrived, and a higher point for each."""
    space, points = objective.space, ascent.points[arrived]
    if not arrived.size:
        return arrived, points
    within, pulled = pulled_inwards(objective, points, constraints.free(space))
    suspect = pulled.any(axis=(1, 2))
    if not suspect.any():
        return arrived[suspect], points[suspect]
    released = moved(space, points, np.where(pulled, within, points), constraints)[suspect]
    higher = objective.value(released) > ascent.value[arrived[suspect]] + 10 * objective.rounding
    return arrived[suspect][higher], released[higher]


def _ascend(
    objective: Objective,
    starts: Floats,
    tolerance: float,
    constraints: Constraints,
    max_steps: int,
    give_up_below: float,
) -> Ascent:
    tolerance += objective.rounding
    everyone = np.arange(len(starts))
    ascent = Ascent(
        starts.copy(), np.empty(len(starts)), np.zeros(len(starts), bool), [(everyone, starts)]
    )
    e_step, newton = (cost * len(starts) + _CALL_COST for cost in objective.cost)
    active = everyone
    if newton > _DEAR * e_step and objective.problem.conjugate:
        n_steps = min(max_steps, int(2 * newton / e_step))
        active = _plain_steps(objective, ascent, tolerance, constraints, n_steps)
    if active.size:
        _newton_steps(objective, ascent, active, tolerance, constraints, max_steps, give_up_below)
    return ascent


def _plain_steps(
    objective: Objective, ascent: Ascent, tolerance: float, constraints: Constraints, n_steps: int
) -> Ints:
    """Take EM steps; return the starts for which they converge too slowly."""
    active = np.arange(len(ascent.points))
    last_gain, ascent.value[:] = np.zeros(active.size), -np.inf
    for _ in range(n_steps):
        points = ascent.points[active]
        sums = objective.expect(points)
        gain = sums.value - ascent.value[active]
        # While each gain is under half of the one before, all that follow sum to less than it.
        arrived = gain < np.clip(last_gain[active] / 2, objective.rounding, tolerance)
        ascent.value[active], last_gain[active], ascent.converged[active] = (
            sums.value,
            gain,
            arrived,
        )
        points = m_step(objective.space, points, sums, constraints[active])
        active, points = active[~arrived], points[~arrived]
        if not active.size:
            break
        ascent.points[active] = points
        ascent.history.append((active, points))
    return active


def _newton_steps(
    objective: Objective,
    ascent: Ascent,
    active: Ints,
    tolerance: float,
    constraints: Constraints,
    max_steps: int,
    give_up_below: float,
) -> None:
    here = Quadratic.at(objective, ascent.points[active], constraints[active])
    ascent.value[active] = here.value
    damping, values = np.full(active.size, _FIRST_DAMPING), []
    for steps_left in range(max_steps, -1, -1):
        stuck = damping > _PLAIN_EM
        arrived = here.gain_left < np.where(stuck, 1e-5 + 100 * tolerance, tolerance)
        possible = here.value > IMPOSSIBLE
        ascent.converged[active] = arrived & possible
        going = possible & ~(arrived | stuck)
        if give_up_below > -np.inf:
            values.append(ascent.value.copy())
            if len(values) > _RECENT:
                pace = here.value - values[-_RECENT][active]
                going &= here.value + _PATIENCE * pace > give_up_below
        if not going.all():
            active, here, damping = active[going], here.take(going), damping[going]
        if not (active.size and steps_left):
            return
        points, rules = ascent.points[active], constraints[active]
        trial = moved(
            objective.space, points, points + here.step(damping).reshape(points.shape), rules
        )
        trial = em_step(objective, trial, rules)
        there = Quadratic.at(objective, trial, rules)
        better = there.value > here.value
        damping *= np.where(better, _LESS_DAMPING, _MORE_DAMPING)
        if not better.all():
            for new, old in zip(there, here, strict=True):
                new[~better] = old[~better]
        here, movers = there, active[better]
        ascent.points[movers], ascent.value[active] = trial[better], here.value
        ascent.history.append((movers, trial[better]))
