"""One Markov chain of the gibbs engine.

A draw is where the chain stands after `moves_per_draw` moves, which are taken in turn from a cycle
that `engines.warm_up` has chosen. Each move leaves the posterior as it is, and so does any cycle of
them (Tierney, 1994).

- GIBBS is the textbook sweep: draw the labels given the coins, then the coins given the labels.

The others work on the posterior with the labels summed out. Each proposes a point, which is kept
with the Metropolis-Hastings chance min(1, new density / old density · Hastings ratio).

- JUMP proposes a fresh point from a mixture of t's that is close to the posterior. Most moves of
  most runs are these.
- WALK proposes a small random step.
- HAMILTONIAN follows the gradient (Neal, 2011).
- SWAP, REGROUP and MOMENTS give the coins other roles: see `regrouping` and `moments`.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayes_coins.kernel import student_t
from bayes_coins.kernel.arrays import GRADIENT, REFUSED, VALUE, Model, ModelPointer
from bayes_coins.kernel.compiling import call, compiled, entry_point, reference_to, written_out
from bayes_coins.kernel.density import log_density
from bayes_coins.kernel.layout import in_order, pack, sort, unpack
from bayes_coins.kernel.moments import shift_moments
from bayes_coins.kernel.regrouping import regroup, swap
from bayes_coins.kernel.student_t import TMixture
from bayes_coins.kernel.sweep import sweep
from bayes_coins.kernel.vectors import add_product, copy, dot
from em_baseline.arrays import Floats, Ints

JUMP, WALK, HAMILTONIAN, GIBBS, SWAP, REGROUP, MOMENTS = MOVES = range(7)
# These are compiled only if a cycle has them. Each changes `scratch.point`, the working copy of the
# parameters, in place. `compiling` explains routines and the decorators.
ROUTINES = {GIBBS: sweep, SWAP: swap, REGROUP: regroup, MOMENTS: shift_moments}

_UNKNOWN = 1e300  # stands for a log density that has not been worked out
_TRIES_AT_ORDER = 20
_DIVERGED = 100.0  # error in the energy


class Recipe(NamedTuple):
    moves: Ints  # taken in turn, round and round
    moves_per_draw: int
    metric: Floats  # Cholesky factor of the posterior's covariance, for Hamiltonian moves
    step_size: float = 1.0
    n_leapfrogs: int = 1
    power: float = 1.0  # to which the density is raised; the conjugate sweep needs 1


class State(NamedTuple):
    """Where a chain is, as a free vector, and the arrays that its moves work in."""

    here: Floats
    proposed: Floats
    noise: Floats
    components: Floats
    accepted: Ints  # by move

    @classmethod
    def at(cls, free: Floats, proposal: TMixture) -> State:
        return cls(
            here=free.copy(),
            proposed=free.copy(),
            noise=np.zeros_like(free),
            components=np.zeros_like(proposal.log_scale),
            accepted=np.zeros(len(MOVES), dtype=np.int64),
        )


@entry_point
def run_chain(
    rng: Generator,
    model: Model,
    addresses: Ints,
    proposal: TMixture,
    recipe: Recipe,
    state: State,
    draws: Floats,
    heights: Floats,
) -> None:
    """Fill `draws` (draw, free) and their log densities. `addresses` are the moves' routines."""
    pointer = reference_to(model)
    layout = model.layout
    point = model.scratch.point
    height = _UNKNOWN  # the posterior's log density here
    log_proposal = _UNKNOWN  # the proposal's
    turn = 0
    for draw in range(len(draws)):
        for _ in range(recipe.moves_per_draw):
            move = recipe.moves[turn]
            turn = turn + 1 if turn + 1 < recipe.moves.size else 0
            if move != JUMP or height == _UNKNOWN:  # a jump does not start from here
                unpack(state.here, layout, point)
            if move == HAMILTONIAN or (height == _UNKNOWN and move != GIBBS):
                height = log_density(pointer, GRADIENT if move == HAMILTONIAN else VALUE, rng)

            # Propose a point.
            new_height = _UNKNOWN
            new_log_proposal = _UNKNOWN
            if move == JUMP:
                if log_proposal == _UNKNOWN:
                    log_proposal = _log_proposal(state.here, proposal, state)
                if not _jump(rng, model, proposal, state):
                    continue
                new_log_proposal = _log_proposal(state.proposed, proposal, state)
                log_ratio = log_proposal - new_log_proposal
            elif move == WALK:
                log_ratio = _walk(rng, model, proposal, state)
            elif move == HAMILTONIAN:
                new_height, log_ratio = _leapfrog(rng, model, pointer, recipe, state, height)
            else:  # one of ROUTINES, such as the sweep
                log_ratio = call(addresses[move], pointer, VALUE, rng)
                sort(point, layout)
                pack(point, layout, state.proposed)
            if log_ratio <= REFUSED:
                continue

            # Keep it or not. The log of a uniform variate is minus an exponential one.
            if move != GIBBS:
                if new_height == _UNKNOWN:
                    new_height = log_density(pointer, VALUE, rng)
                log_ratio += recipe.power * (new_height - height)
                if log_ratio <= -rng.standard_exponential():
                    continue
            copy(state.proposed, state.here)
            height = new_height
            log_proposal = new_log_proposal
            state.accepted[move] += 1
        copy(state.here, draws[draw])
        heights[draw] = height


@written_out
def _log_proposal(free: Floats, proposal: TMixture, state: State) -> float:
    return student_t.log_density_at(free, proposal, state.noise, state.components)


@written_out
def _jump(rng: Generator, model: Model, proposal: TMixture, state: State) -> bool:
    """Draw until the coins are in order, which only rescales the proposal; say if they came so."""
    for _ in range(_TRIES_AT_ORDER):
        student_t.draw_one(rng, proposal, state.noise, state.proposed)
        unpack(state.proposed, model.layout, model.scratch.point)
        if in_order(model.scratch.point, model.layout):
            return True
    return False


@written_out
def _walk(rng: Generator, model: Model, proposal: TMixture, state: State) -> float:
    """Step in the shape of one of the proposal's components; return the log Hastings ratio."""
    size = 2.4 / sqrt(state.here.size) * 10 ** -rng.random()
    shape = proposal.root[student_t.pick_component(rng, proposal)]
    copy(state.here, state.proposed)
    student_t.add_noise(rng, shape, size, state.noise, state.proposed)
    unpack(state.proposed, model.layout, model.scratch.point)
    return 0.0 if in_order(model.scratch.point, model.layout) else REFUSED


@written_out
def _leapfrog(
    rng: Generator, model: Model, pointer: ModelPointer, recipe: Recipe, state: State, start: float
) -> tuple[float, float]:
    """Return the log density at the end of a trajectory, and the log Hastings ratio."""
    momentum = state.noise
    for i in range(momentum.size):
        momentum[i] = rng.standard_normal()
    first_kinetic = dot(momentum, momentum) / 2
    # Steps of varied length avoid resonance, and the odd short one gets into a narrow neck.
    size = recipe.step_size * (0.8 + 0.4 * rng.random())
    if rng.random() < 0.1:
        size *= 0.3

    copy(state.here, state.proposed)
    gradient = model.scratch.gradient
    height = start
    kinetic = first_kinetic
    for _ in range(recipe.n_leapfrogs):
        _kick(gradient, model.layout.coordinate, recipe.metric, recipe.power * size / 2, momentum)
        add_product(recipe.metric, momentum, size, state.proposed)
        unpack(state.proposed, model.layout, model.scratch.point)
        height = log_density(pointer, GRADIENT, rng)
        _kick(gradient, model.layout.coordinate, recipe.metric, recipe.power * size / 2, momentum)
        kinetic = dot(momentum, momentum) / 2
        energy_error = recipe.power * (height - start) + first_kinetic - kinetic
        if not abs(energy_error) < _DIVERGED:
            return height, REFUSED
    if not in_order(model.scratch.point, model.layout):
        return height, REFUSED
    return height, first_kinetic - kinetic


@compiled
def _kick(
    gradient: Floats, coordinate: Ints, metric: Floats, size: float, momentum: Floats
) -> None:
    """Add the gradient to the momentum, which is in the metric's coordinates."""
    for coin in range(len(gradient)):
        for column in range(gradient.shape[1]):
            place = coordinate[coin, column]
            push = size * gradient[coin, column]
            for j in range(np.uint64(place + 1)):
                momentum[j] += metric[place, j] * push
