"""Accelerated EM from many starts together.

Each step is a damped Newton step and then an EM step, which brings a point that overshot a curved
ridge back to its crest. A step that would lower the objective is not taken; more damping follows,
and with enough of it the step is EM's own. Where Newton's step is dear, plain EM goes first.
"""

from dataclasses import dataclass

import numpy as np

from em_baseline.arrays import Bools, Floats, Ints
from em_baseline.model.objective import Objective
from em_baseline.model.part import Shortcut
from em_baseline.model.transforms import IMPOSSIBLE
from em_baseline.search.boundary import pulled_inwards
from em_baseline.search.constraints import UNCONSTRAINED, Constraints
from em_baseline.search.steps import Quadratic, em_step, m_step

_FIRST_DAMPING = 0.03
_LESS_DAMPING = 0.1  # after a step that rose
_MORE_DAMPING = 30.0  # after one that did not
_PLAIN_EM = 1e4  # damping at which Newton's part of a step is nothing
_RECENT = 8  # steps that set a climb's pace
_PATIENCE = 10  # times as many steps as that may follow
_CALL_COST = 1e5  # of any step, in the units of `Cost`
_DEAR = 6  # E-steps that one Newton step must cost for plain EM to go first
_MOST_RELEASES = 3  # from a boundary, in one climb


@dataclass(frozen=True, eq=False)
class Ascent:
    """Where each start ended, and how it came there."""

    points: Floats
    value: Floats
    converged: Bools
    history: list[tuple[Ints, Floats]]  # for each step, the starts that moved and where to

    @classmethod
    def at(cls, starts: Floats) -> Ascent:
        return cls(
            points=starts.copy(),
            value=np.full(len(starts), -np.inf),
            converged=np.zeros(len(starts), dtype=bool),
            history=[(np.arange(len(starts)), starts)],
        )

    def path(self, start: int) -> Floats:
        """Return the points that one start went through, itself included."""
        return np.concatenate([points[movers == start] for movers, points in self.history])

    def move(self, starts: Ints, to: Floats) -> None:
        self.points[starts] = to
        self.history.append((starts, to))

    def continue_with(self, starts: Ints, onward: Ascent) -> None:
        """Append a further ascent, which began where these starts had ended."""
        for movers, points in onward.history:
            self.move(starts[movers], points)
        self.value[starts] = onward.value
        self.converged[starts] = onward.converged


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
    climber = _Climber(objective, tolerance + objective.rounding, max_steps, give_up_below)
    ascent = climber.ascend(starts, constraints)
    for _ in range(_MOST_RELEASES):
        stuck, released = _stuck_on_a_boundary(objective, ascent, constraints)
        if not stuck.size:
            break
        ascent.continue_with(stuck, climber.ascend(released, constraints[stuck]))
    return ascent


def _stuck_on_a_boundary(
    objective: Objective, ascent: Ascent, constraints: Constraints
) -> tuple[Ints, Floats]:
    """Return the starts that only seem to have arrived, and a higher point for each."""
    space, arrived = objective.space, np.flatnonzero(ascent.converged)
    points, constraints = ascent.points[arrived], constraints[arrived]
    if not arrived.size:
        return arrived, points
    within, pulled = pulled_inwards(objective, points, constraints.free(space))
    suspect = pulled.any(axis=(1, 2))
    if not suspect.any():
        return arrived[suspect], points[suspect]
    released = constraints.moved(space, points, np.where(pulled, within, points))[suspect]
    higher = objective.value(released) > ascent.value[arrived[suspect]] + 10 * objective.rounding
    return arrived[suspect][higher], released[higher]


@dataclass(frozen=True)
class _Climber:
    objective: Objective
    tolerance: float
    max_steps: int
    give_up_below: float

    def ascend(self, starts: Floats, constraints: Constraints) -> Ascent:
        ascent = Ascent.at(starts)
        e_step = self.objective.cost.e_step * len(starts) + _CALL_COST
        newton_step = self.objective.cost.newton_step * len(starts) + _CALL_COST
        if newton_step > _DEAR * e_step and self.objective.space.allows(Shortcut.CONJUGATE):
            self._take_em_steps(
                ascent, constraints, min(self.max_steps, int(2 * newton_step / e_step))
            )
        if not ascent.converged.all():
            self._take_newton_steps(ascent, constraints)
        return ascent

    def _take_em_steps(self, ascent: Ascent, constraints: Constraints, n_steps: int) -> None:
        objective = self.objective
        active = np.arange(len(ascent.points))
        last_gain = np.zeros(active.size)
        for _ in range(n_steps):
            points = ascent.points[active]
            expectation = objective.expect(points)
            gain = expectation.value - ascent.value[active]
            # While each gain is under half of the one before, all that follow sum to less than it.
            arrived = gain < np.clip(last_gain[active] / 2, objective.rounding, self.tolerance)
            last_gain[active] = gain
            ascent.value[active] = expectation.value
            ascent.converged[active] = arrived
            if arrived.all():
                return
            points = m_step(objective.space, points, expectation, constraints[active])
            active = active[~arrived]
            ascent.move(active, points[~arrived])

    def _take_newton_steps(self, ascent: Ascent, constraints: Constraints) -> None:
        objective = self.objective
        active = np.flatnonzero(~ascent.converged)
        here = Quadratic.at(objective, ascent.points[active], constraints[active])
        ascent.value[active] = here.value
        damping = np.full(active.size, _FIRST_DAMPING)
        past_values = []
        for steps_left in range(self.max_steps, -1, -1):
            stuck = damping > _PLAIN_EM
            arrived = here.gain_left < np.where(stuck, 1e-5 + 100 * self.tolerance, self.tolerance)
            possible = here.value > IMPOSSIBLE
            ascent.converged[active] = arrived & possible
            going = possible & ~arrived & ~stuck
            past_values.append(ascent.value.copy())
            if len(past_values) > _RECENT:
                pace = here.value - past_values[-_RECENT][active]
                going &= here.value + _PATIENCE * pace > self.give_up_below
            if not going.any() or not steps_left:
                return
            if not going.all():
                active, here, damping = active[going], here.take(going), damping[going]

            points, rules = ascent.points[active], constraints[active]
            step = here.step(damping).reshape(points.shape)
            trial = em_step(objective, rules.moved(objective.space, points, points + step), rules)
            there = Quadratic.at(objective, trial, rules)
            rose = there.value > here.value
            damping *= np.where(rose, _LESS_DAMPING, _MORE_DAMPING)
            if not rose.all():
                for new, old in zip(there, here, strict=True):
                    new[~rose] = old[~rose]
            here = there
            ascent.move(active[rose], trial[rose])
            ascent.value[active] = here.value
