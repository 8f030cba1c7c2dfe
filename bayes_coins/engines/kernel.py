"""The compiled part of the gibbs engine: the density, the proposal and the moves.

It is one file because numba's disk cache notices changes only in a function's own file.

A state holds each coin's logit theta and then its log weight. Exchangeable coins are kept sorted:
a move either treats them alike and is followed by a sort, or is refused when it leaves the order.
"""

from collections.abc import Callable
from math import exp, log, log1p, pi, sin, sqrt
from typing import NamedTuple, cast

import numba
import numpy as np
from numpy.random import Generator

from em_baseline.arrays import Floats, Ints

JUMP, WALK, GIBBS, SWAP, REGROUP = range(5)
DEGREES_OF_FREEDOM = 8
BLOCK = 512  # patterns evaluated together
_EDGE = 1e-12  # regrouping works on plain thetas, which lose their precision beyond this


class Density(NamedTuple):
    heads: Floats  # of each unlabelled pattern
    tails: Floats
    counts: Floats
    own: Floats  # (coin, 3): heads, tails and units from labels and priors
    free: Ints  # coins whose theta is free
    free_weights: bool
    above: Ints  # for each coin the one that it may not pass, or -1
    blank: Floats  # a state holding whatever is fixed


class Proposal(NamedTuple):
    """A mixture of Student t's in the free coordinates."""

    centre: Floats  # (part, free)
    root: Floats  # (part, free, free): Cholesky factor of the scale
    inverse_root: Floats
    log_scale: Floats  # (part,): log of share times normalising constant
    cumulative: Floats  # (part,): running sum of the shares


def _compiled[Function: Callable[..., object]](function: Function) -> Function:
    # Reordering sums lets the loops over patterns use vector instructions.
    options = {"fastmath": {"reassoc", "contract", "nsz", "nnan", "arcp"}, "error_model": "numpy"}
    return cast(Function, numba.njit(cache=True, nogil=True, forceinline=True, **options)(function))


@_compiled
def _exp_of_negative(x: float) -> float:
    """exp(x) for x <= 0, to 1e-14. Unlike libm's, it runs on vectors."""
    y = max(x, -40.0) / 64
    series = 1 + y / 6 * (1 + y / 7 * (1 + y / 8 * (1 + y / 9 * (1 + y / 10 * (1 + y / 11)))))
    root = 1 + y * (1 + y / 2 * (1 + y / 3 * (1 + y / 4 * (1 + y / 5 * series))))
    for _ in range(6):
        root *= root
    return root


@_compiled
def _log_of_total(total: float) -> float:
    """log(total) for a total from 1 to the most coins, to 1e-14, also on vectors."""
    root = sqrt(sqrt(total))
    t = (root - 1) / (root + 1)
    series = 0.0
    for power in range(15):
        series = series * (t * t) + 1 / (29 - 2 * power)
    return 8 * t * series


@_compiled
def _log_sigmoid(x: float) -> float:
    return min(x, 0.0) - log1p(exp(-abs(x)))


@_compiled
def _log_density(state: Floats, density: Density, terms: Floats, scratch: Floats) -> float:
    """Return the log posterior density in the free coordinates, and fill in the coins' `terms`."""
    n_coins = len(terms)
    value = 0.0
    for k in range(n_coins):
        shrink = log1p(exp(-abs(state[k])))
        terms[k, 0] = min(state[k], 0.0) - shrink
        terms[k, 1] = min(-state[k], 0.0) - shrink
        terms[k, 2] = state[n_coins + k]
        for side in range(3):
            value += density.own[k, side] * terms[k, side]
    heads, tails, counts = density.heads, density.tails, density.counts
    for start in range(0, counts.size, BLOCK):
        # Unsigned indexes need no check for negatives, which would stop vector code.
        first, size = np.uint64(start), np.uint64(min(BLOCK, counts.size - start))
        for i in range(size):
            scratch[0, i], scratch[1, i] = -1e300, 0.0
        for k in range(n_coins):
            a, b, c = terms[k, 0], terms[k, 1], terms[k, 2]
            for i in range(size):
                joint = a * heads[first + i] + b * tails[first + i] + c
                scratch[2 + k, i] = joint
                scratch[0, i] = max(scratch[0, i], joint)
        for k in range(n_coins):
            for i in range(size):
                scratch[1, i] += _exp_of_negative(scratch[2 + k, i] - scratch[0, i])
        for i in range(size):
            value += counts[first + i] * (scratch[0, i] + _log_of_total(scratch[1, i]))
    return value


@_compiled
def _normalise_weights(state: Floats) -> None:
    n_coins = state.size // 2
    peak, total = -1e300, 0.0
    for k in range(n_coins, 2 * n_coins):
        peak = max(peak, state[k])
    for k in range(n_coins, 2 * n_coins):
        total += exp(state[k] - peak)
    peak += log(total)
    for k in range(n_coins, 2 * n_coins):
        state[k] -= peak


@_compiled
def _pack(state: Floats, density: Density, free: Floats) -> None:
    n_theta = density.free.size
    for i in range(n_theta):
        free[i] = state[density.free[i]]
    for i in range(free.size - n_theta):
        free[n_theta + i] = state[state.size // 2 + i] - state[-1]


@_compiled
def _unpack(free: Floats, density: Density, state: Floats) -> bool:
    """Write free coordinates into a state, if they keep the coins in order."""
    n_theta, n_coins = density.free.size, state.size // 2
    for i in range(n_theta):
        state[density.free[i]] = free[i]
    for k in range(n_coins):
        if density.above[k] >= 0 and state[k] > state[density.above[k]]:
            return False
    if density.free_weights:
        for i in range(n_coins - 1):
            state[n_coins + i] = free[n_theta + i]
        state[-1] = 0.0
        _normalise_weights(state)
    return True


@_compiled
def _exchange(state: Floats, first: int, second: int) -> None:
    state[first], state[second] = state[second], state[first]


@_compiled
def _sort(state: Floats, above: Ints) -> None:
    for coin in range(above.size):
        k = coin
        while above[k] >= 0 and state[k] > state[above[k]]:
            _exchange(state, k, above[k])
            _exchange(state, above.size + k, above.size + above[k])
            k = above[k]


@_compiled
def _pick(rng: Generator, how_many: int) -> int:
    return int(rng.random() * how_many)


@_compiled
def _pick_part(rng: Generator, proposal: Proposal) -> int:
    part, level = 0, rng.random()
    while part + 1 < proposal.cumulative.size and proposal.cumulative[part] < level:
        part += 1
    return part


@_compiled
def _add_noise(rng: Generator, proposal: Proposal, part: int, size: float, free: Floats) -> None:
    for j in range(free.size):
        noise = size * rng.standard_normal()
        for i in range(j, free.size):
            free[i] += proposal.root[part, i, j] * noise


@_compiled
def _propose(rng: Generator, proposal: Proposal, free: Floats) -> None:
    part = _pick_part(rng, proposal)
    half_chi_square = 0.0
    for _ in range(DEGREES_OF_FREEDOM // 2):
        half_chi_square += rng.standard_exponential()
    for i in range(free.size):
        free[i] = proposal.centre[part, i]
    _add_noise(rng, proposal, part, sqrt(DEGREES_OF_FREEDOM / 2 / half_chi_square), free)


@_compiled
def _log_proposal(free: Floats, proposal: Proposal) -> float:
    peak, total = -1e300, 0.0
    for part in range(proposal.cumulative.size):
        distance = 0.0
        for i in range(free.size):
            along = 0.0
            for j in range(i + 1):
                along += proposal.inverse_root[part, i, j] * (free[j] - proposal.centre[part, j])
            distance += along * along
        power = (DEGREES_OF_FREEDOM + free.size) / 2
        value = proposal.log_scale[part] - power * log(1 + distance / DEGREES_OF_FREEDOM)
        if part == 0:
            peak, total = value, 1.0
        elif value > peak:
            peak, total = value, 1 + total * exp(peak - value)
        else:
            total += exp(value - peak)
    return peak + log(total)


@_compiled
def _log_gamma_draw(rng: Generator, shape: float) -> float:
    """Return the log of a gamma variate, which itself underflows for a shape far below 1."""
    return log(rng.standard_gamma(shape + 1)) - rng.standard_exponential() / shape


@_compiled
def _binomial(rng: Generator, trials: float, chance: float) -> float:
    """Count uniforms below `chance`, halving a large number of them by their median."""
    successes = 0.0
    while trials > 24:
        rank = trials // 2
        below = rng.standard_gamma(rank)
        middle = below / (below + rng.standard_gamma(trials + 1 - rank))
        if middle < chance:
            successes, trials = successes + rank, trials - rank
            chance = (chance - middle) / (1 - middle)
        else:
            trials, chance = rank - 1, chance / middle
    for _ in range(int(trials)):
        successes += rng.random() < chance
    return successes


@_compiled
def _gibbs(rng: Generator, state: Floats, density: Density, terms: Floats, scratch: Floats) -> None:
    """Share each pattern's units among the coins, then draw the parameters given that."""
    n_coins = len(terms)
    for k in range(n_coins):
        terms[k, 0], terms[k, 1] = _log_sigmoid(state[k]), _log_sigmoid(-state[k])
        for side in range(3):
            scratch[2 + k, side] = density.own[k, side]
    for p in range(density.counts.size):
        heads, tails, left = density.heads[p], density.tails[p], density.counts[p]
        peak, running = -1e300, 0.0
        for k in range(n_coins):
            scratch[0, k] = terms[k, 0] * heads + terms[k, 1] * tails + state[n_coins + k]
            peak = max(peak, scratch[0, k])
        for k in range(n_coins):
            scratch[0, k] = exp(scratch[0, k] - peak)
            running += scratch[0, k]
            scratch[1, k] = running
        k = n_coins - 1
        while left > 0:
            taken = _binomial(rng, left, scratch[0, k] / scratch[1, k]) if k else left
            scratch[2 + k, 0] += taken * heads
            scratch[2 + k, 1] += taken * tails
            scratch[2 + k, 2] += taken
            left, k = left - taken, k - 1
    for k in density.free:
        state[k] = _log_gamma_draw(rng, scratch[2 + k, 0]) - _log_gamma_draw(rng, scratch[2 + k, 1])
    if density.free_weights:
        for k in range(n_coins):
            state[n_coins + k] = _log_gamma_draw(rng, scratch[2 + k, 2])
        _normalise_weights(state)


@_compiled
def _swap(rng: Generator, state: Floats, density: Density) -> None:
    """Let two coins trade whatever is free in both."""
    n_coins = state.size // 2
    first = _pick(rng, n_coins)
    second = (first + 1 + _pick(rng, n_coins - 1)) % n_coins
    n_free = 0
    for k in density.free:
        n_free += (k == first) + (k == second)
    if n_free == 2:
        _exchange(state, first, second)
    if density.free_weights:
        _exchange(state, n_coins + first, n_coins + second)


@_compiled
def _regroup(rng: Generator, state: Floats, density: Density) -> float:
    """Merge two coins and split one, the same or a third; return the log Hastings ratio.

    A pair is described by its total weight, its mean, the first coin's share and the standard
    deviation between the two. Merging and splitting keep the first two, which the data pins down,
    so this travels along the thin ridges of a mixture with coins to spare, and between them.
    """
    n_coins, n_free = state.size // 2, density.free.size
    i = _pick(rng, n_free)
    first, spare = density.free[i], density.free[(i + 1 + _pick(rng, n_free - 1)) % n_free]
    host = density.free[_pick(rng, n_free)] if rng.random() < 0.5 else first
    if host == spare:
        host = first
    log_ratio = 0.0
    for k in (first, spare, host):
        if abs(state[k]) > -log(_EDGE) or state[n_coins + k] < log(_EDGE):
            return -1e300
    for k in density.free:  # from the density in logits to the plain one
        log_ratio += _log_sigmoid(state[k]) + _log_sigmoid(-state[k]) + state[n_coins + k]

    total = exp(state[n_coins + first]) + exp(state[n_coins + spare])
    share, rest = exp(state[n_coins + first]) / total, exp(state[n_coins + spare]) / total
    first_theta, spare_theta = 1 / (1 + exp(-state[first])), 1 / (1 + exp(-state[spare]))
    mean = share * first_theta + rest * spare_theta
    between = (first_theta - spare_theta) * sqrt(share * rest)
    state[first], state[n_coins + first] = log(mean / (1 - mean)), log(total)

    host_total, host_mean = exp(state[n_coins + host]), 1 / (1 + exp(-state[host]))
    # Shares are uniform in this angle, which takes up the rest of the Jacobian.
    angle = np.arcsin(sqrt(share)) + rng.standard_normal() * 3 ** (1 - 4 * rng.random())
    if host != first:
        angle = pi * rng.random()
    share = sin(angle) ** 2
    stretch = exp(rng.standard_normal() * 10 ** (-2 * rng.random()) * (rng.random() < 0.7))
    stretch *= sqrt(host_mean * (1 - host_mean) / (mean * (1 - mean)))
    log_ratio += log(stretch * host_total / total)
    between *= stretch if rng.random() < 0.75 else -stretch
    for k, mine, side in ((host, share, 1.0), (spare, 1 - share, -1.0)):
        if mine * host_total < _EDGE:
            return -1e300
        theta = host_mean + side * between * sqrt((1 - mine) / mine)
        if not _EDGE < theta < 1 - _EDGE:
            return -1e300
        state[k], state[n_coins + k] = log(theta / (1 - theta)), log(mine * host_total)
    for k in density.free:
        log_ratio -= _log_sigmoid(state[k]) + _log_sigmoid(-state[k]) + state[n_coins + k]
    return log_ratio


@_compiled
def run_chain(
    rng: Generator,
    density: Density,
    proposal: Proposal,
    moves: Ints,
    moves_per_draw: int,
    start: Floats,
    draws: Floats,
) -> int:
    """Fill `draws` (draw, free) by cycling through `moves`; return how many jumps were accepted."""
    n_coins = len(density.own)
    terms, scratch = np.empty((n_coins, 3)), np.empty((2 + n_coins, BLOCK))
    state, new, free = density.blank.copy(), density.blank.copy(), start.copy()
    _unpack(free, density, state)
    value = _log_density(state, density, terms, scratch)
    log_proposal, log_proposal_known = 0.0, False
    jumps = turn = 0
    for draw in range(len(draws)):
        for _ in range(moves_per_draw):
            move = moves[turn]
            turn = turn + 1 if turn + 1 < moves.size else 0
            for i in range(state.size):
                new[i] = state[i]
            log_ratio = new_log_proposal = 0.0
            if move == JUMP:
                if not log_proposal_known:
                    _pack(state, density, free)
                    log_proposal, log_proposal_known = _log_proposal(free, proposal), True
                log_ratio = -1e300
                for _ in range(20):  # drawing again only rescales the proposal
                    _propose(rng, proposal, free)
                    if _unpack(free, density, new):
                        new_log_proposal = _log_proposal(free, proposal)
                        log_ratio = log_proposal - new_log_proposal
                        break
            elif move == WALK:
                _pack(state, density, free)
                size = 2.4 / sqrt(free.size) * 10 ** -rng.random()
                _add_noise(rng, proposal, _pick_part(rng, proposal), size, free)
                log_ratio = 0.0 if _unpack(free, density, new) else -1e300
            else:
                if move == GIBBS:
                    _gibbs(rng, new, density, terms, scratch)
                elif move == SWAP:
                    _swap(rng, new, density)
                else:
                    log_ratio = _regroup(rng, new, density)
                _sort(new, density.above)
            if log_ratio <= -1e300:
                continue
            new_value = _log_density(new, density, terms, scratch)
            if move == GIBBS or new_value - value + log_ratio > -rng.standard_exponential():
                for i in range(state.size):
                    state[i] = new[i]
                value, log_proposal, log_proposal_known = new_value, new_log_proposal, move == JUMP
                jumps += move == JUMP
        _pack(state, density, free)
        for i in range(free.size):
            draws[draw, i] = free[i]
    return jumps


@_compiled
def log_densities(density: Density, points: Floats) -> Floats:
    """Return the log posterior density at points (point, free); -1e300 where out of order."""
    n_coins = len(density.own)
    terms, scratch = np.empty((n_coins, 3)), np.empty((2 + n_coins, BLOCK))
    state, values = density.blank.copy(), np.empty(len(points))
    for i in range(len(points)):
        in_order = _unpack(points[i], density, state)
        values[i] = _log_density(state, density, terms, scratch) if in_order else -1e300
    return values


@_compiled
def log_proposals(proposal: Proposal, points: Floats) -> Floats:
    values = np.empty(len(points))
    for i in range(len(points)):
        values[i] = _log_proposal(points[i], proposal)
    return values


@_compiled
def propose_many(rng: Generator, proposal: Proposal, how_many: int) -> Floats:
    points = np.empty((how_many, proposal.centre.shape[1]))
    for i in range(how_many):
        _propose(rng, proposal, points[i])
    return points
