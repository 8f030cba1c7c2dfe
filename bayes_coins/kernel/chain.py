"""One Markov chain, cycling through its moves."""

from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayes_coins.kernel import moves
from bayes_coins.kernel.arrays import Density, Room
from bayes_coins.kernel.compiling import compiled, entry_point, inlined, written_out
from bayes_coins.kernel.density import GRADIENT, LABELS, VALUE, log_density
from bayes_coins.kernel.layout import Layout, in_order, pack, sort, unpack
from bayes_coins.kernel.moments import shift_moments
from bayes_coins.kernel.moves import REFUSED
from bayes_coins.kernel.student_t import (
    TMixture,
    add_noise,
    add_product,
    draw_one,
    log_density_at,
    pick_part,
)
from em_baseline.arrays import Floats, Ints

# An independent draw from the proposal; a random walk; Hamiltonian dynamics; a conjugate sweep;
# the two of `moves`; and that of `moments`.
JUMP, WALK, HAMILTONIAN, GIBBS, SWAP, REGROUP, MOMENTS = MOVES = range(7)
_TRIES_AT_ORDER = 20
_DIVERGED = 100.0  # error in the energy


class Recipe(NamedTuple):
    moves: Ints  # taken in turn, round and round
    moves_per_draw: int
    metric: Floats  # Cholesky factor of the posterior's covariance, for Hamiltonian moves
    step_size: float
    n_leapfrogs: int
    power: float = 1.0  # to which the density is raised; the conjugate sweep needs 1


class State(NamedTuple):
    """Where a chain is, and the scratch arrays that its moves need."""

    free: Floats
    new: Floats
    noise: Floats
    point: Floats
    parts: Floats
    accepted: Ints  # by move

    @classmethod
    def at(cls, free: Floats, layout: Layout, proposal: TMixture) -> "State":
        scratch = free.copy(), free.copy(), layout.blank.copy(), proposal.log_scale.copy()
        return cls(free.copy(), *scratch, np.zeros(len(MOVES), dtype=np.int64))


@entry_point
def run_chain(
    rng: Generator,
    density: Density,
    layout: Layout,
    proposal: TMixture,
    recipe: Recipe,
    state: State,
    room: Room,
    draws: Floats,
    heights: Floats,
) -> None:
    """Fill `draws` (draw, free) and their log densities, and count the accepted moves."""
    free, new, point, columns = state.free, state.new, state.point, density.columns
    value = log_proposal = 0.0
    value_known = log_proposal_known = False
    turn = 0
    for draw in range(len(draws)):
        for _ in range(recipe.moves_per_draw):
            move = recipe.moves[turn]
            turn = turn + 1 if turn + 1 < recipe.moves.size else 0
            if move != JUMP or not value_known:
                unpack(free, layout, point)
                _copy(free, new)
            if move in (GIBBS, HAMILTONIAN) or not value_known:
                wanted = LABELS if move == GIBBS else GRADIENT if move == HAMILTONIAN else VALUE
                value, value_known = log_density(point, density, room, wanted, rng), True
            log_ratio = new_value = new_log_proposal = 0.0
            if move == JUMP:
                if not log_proposal_known:
                    log_proposal = log_density_at(free, proposal, state.noise, state.parts)
                    log_proposal_known = True
                log_ratio = REFUSED
                for _ in range(_TRIES_AT_ORDER):  # drawing again only rescales the proposal
                    draw_one(rng, proposal, state.noise, new)
                    unpack(new, layout, point)
                    if in_order(point, layout):
                        new_log_proposal = log_density_at(new, proposal, state.noise, state.parts)
                        log_ratio = log_proposal - new_log_proposal
                        break
            elif move == WALK:
                size = 2.4 / sqrt(free.size) * 10 ** -rng.random()
                add_noise(rng, proposal.root[pick_part(rng, proposal)], size, state.noise, new)
                unpack(new, layout, point)
                log_ratio = 0.0 if in_order(point, layout) else REFUSED
            elif move == HAMILTONIAN:
                new_value, log_ratio = _leapfrog(rng, value, density, layout, recipe, state, room)
            else:
                if move == GIBBS:
                    moves.draw_given_labels(rng, point, density, layout, room)
                elif move == SWAP:
                    log_ratio = moves.swap(rng, point, layout)
                elif move == MOMENTS:
                    log_ratio = shift_moments(rng, point, layout, columns.weight, room.rows)
                else:
                    log_ratio = moves.regroup(rng, point, layout, columns.n_items, columns.weight)
                sort(point, layout)
                pack(point, layout, new)
            if log_ratio <= REFUSED:
                continue
            if move not in (GIBBS, HAMILTONIAN):
                new_value = log_density(point, density, room, VALUE, rng)
            log_ratio += recipe.power * (new_value - value)
            if move == GIBBS or log_ratio > -rng.standard_exponential():
                _copy(new, free)
                value, value_known = new_value, move != GIBBS
                log_proposal, log_proposal_known = new_log_proposal, move == JUMP
                state.accepted[move] += 1
        _copy(free, draws[draw])
        heights[draw] = value


@written_out
def _leapfrog(
    rng: Generator,
    value: float,
    density: Density,
    layout: Layout,
    recipe: Recipe,
    state: State,
    room: Room,
) -> tuple[float, float]:
    """Move `state.new`; return the density there and the log Hastings ratio."""
    momentum, start = state.noise, value
    for i in range(momentum.size):
        momentum[i] = rng.standard_normal()
    kinetic = _half_square(momentum)
    # Steps of varied length avoid resonance, and the odd short one gets into a narrow neck.
    size = recipe.step_size * (0.8 + 0.4 * rng.random()) * (0.3 if rng.random() < 0.1 else 1.0)
    for _ in range(recipe.n_leapfrogs):
        _kick(room.gradient, layout, recipe.metric, recipe.power * size / 2, momentum)
        add_product(recipe.metric, momentum, size, state.new)
        unpack(state.new, layout, state.point)
        value = log_density(state.point, density, room, GRADIENT, rng)
        _kick(room.gradient, layout, recipe.metric, recipe.power * size / 2, momentum)
        if not abs(recipe.power * (value - start) - _half_square(momentum) + kinetic) < _DIVERGED:
            return value, REFUSED
    return value, kinetic - _half_square(momentum) if in_order(state.point, layout) else REFUSED


@compiled
def _kick(gradient: Floats, layout: Layout, metric: Floats, size: float, momentum: Floats) -> None:
    for k in range(len(gradient)):
        for column in range(gradient.shape[1]):
            place, push = layout.coordinate[k, column], size * gradient[k, column]
            for j in range(np.uint64(place + 1)):
                momentum[j] += metric[place, j] * push


@inlined
def _half_square(values: Floats) -> float:
    total = 0.0
    for i in range(values.size):
        total += values[i] * values[i]
    return total / 2


@inlined
def _copy(values: Floats, to: Floats) -> None:
    for i in range(values.size):
        to[i] = values[i]


def log_densities(density: Density, layout: Layout, points: Floats) -> Floats:
    """Return the log posterior density at points (point, free); -inf where out of order."""
    values, room = np.full(len(points), -np.inf), Room.for_density(density)
    points, unused = np.ascontiguousarray(points), np.random.default_rng(0)
    _fill_log_densities(unused, density, layout, layout.blank.copy(), room, points, values)
    return values


@entry_point
def _fill_log_densities(
    rng: Generator,
    density: Density,
    layout: Layout,
    point: Floats,
    room: Room,
    points: Floats,
    values: Floats,
) -> None:
    for i in range(len(points)):
        unpack(points[i], layout, point)
        if in_order(point, layout):
            values[i] = log_density(point, density, room, VALUE, rng)
