"""The gibbs engine: conjugate steps on pattern counts, blended with Metropolis moves.

Most moves are independent jumps from a mixture of t's at the posterior's optima. Where few of those
are accepted, the warm-up fits a better mixture to its own draws and brings in more of the other
moves. All tuning ends before the first kept draw.
"""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from bayes_coins import progress
from bayes_coins.engines import proposal
from bayes_coins.engines.base import Draws, Request, Target, from_free
from bayes_coins.engines.kernel import GIBBS, JUMP, REGROUP, SWAP, WALK, Density, run_chain
from em_baseline.arrays import Floats
from em_baseline.model.likelihood import LOG_ZERO

# Work is counted in cells (one pattern under one coin, about a nanosecond), never in seconds, so
# that the same seed gives the same draws on a slow machine.
_CELLS_AROUND_A_MOVE = 250
_CELLS_IN_A_CALL = 2e8  # Ctrl-C and progress are seen between calls
_CELLS_WORTH_A_THREAD = 4e5
_BUDGETS = (5e9, 3e10, 1.2e11)  # for each effort, at 4,000 draws
_GOOD_ACCEPTANCE, _NO_NEED_TO_FIT = 0.45, 0.8


@dataclass(frozen=True)
class _Recipe:
    moves: tuple[int, ...]  # taken in turn, round and round
    moves_per_draw: int


def draw(target: Target, request: Request) -> Draws:
    with ThreadPoolExecutor(min(request.chains, usable_cores())) as pool:
        chains = _Chains(target, request, pool)
        recipe = _warm_up(chains, target, request)
        free, _ = chains.run(recipe, request.draws, "Sampling")
    return Draws(
        *from_free(free, target.coins),
        steps_per_draw=recipe.moves_per_draw,
        free=free,
        can_work_harder=request.effort + 1 < len(_BUDGETS),
    )


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def density_of(target: Target) -> Density:
    coins, objective = target.coins, target.objective
    above = np.full(len(coins), -1)
    for members in coins.exchangeable:
        if coins.free_theta[members[0]]:
            above[members[1:]] = members[:-1]
    theta = np.clip(logit(np.nan_to_num(coins.fixed_theta)), LOG_ZERO, -LOG_ZERO)
    weights = np.ones(len(coins)) if coins.fixed_weights is None else coins.fixed_weights
    return Density(
        objective.design[0],
        objective.design[1],
        objective.counts,
        np.ascontiguousarray(objective.own),
        np.flatnonzero(coins.free_theta),
        coins.fixed_weights is None,
        above,
        np.concatenate([theta, np.log(weights)]),
    )


class _Chains:
    """Chains that share a proposal. Each has its own generator, so threads change nothing."""

    def __init__(self, target: Target, request: Request, pool: ThreadPoolExecutor) -> None:
        self.pool = pool
        self.density = density_of(target)
        self.proposal = proposal.at_modes(target.modes, self.density.free.size * _is_cheap(target))
        self.tuning_rng, *self.rngs = map(np.random.default_rng, request.seeds(request.chains + 1))
        self.cells_in_a_move = _CELLS_AROUND_A_MOVE + target.cells
        heavy = np.count_nonzero(target.modes.mass > 0.01) or 1
        self.positions = target.modes.centre[np.arange(request.chains) % heavy]

    def run(self, recipe: _Recipe, n_draws: int, doing: str) -> tuple[Floats, float]:
        """Advance every chain; return the draws and the share of jumps that were accepted."""
        n_chains, n_free = self.positions.shape
        draws = np.empty((n_chains, n_draws, n_free))
        moves = np.array(recipe.moves)
        cells_in_a_draw = self.cells_in_a_move * recipe.moves_per_draw
        # Every call starts the cycle again, so it must be long enough to come to every move.
        stride = max(int(_CELLS_IN_A_CALL / cells_in_a_draw), moves.size)
        each = self.pool.map if cells_in_a_draw * n_draws > _CELLS_WORTH_A_THREAD else map
        accepted = 0
        for first in range(0, n_draws, stride):
            progress.say(doing, first / n_draws)
            part = draws[:, first : first + stride]

            def advance(chain: int, part: Floats = part) -> int:
                return run_chain(
                    self.rngs[chain],
                    self.density,
                    self.proposal,
                    moves,
                    recipe.moves_per_draw,
                    self.positions[chain],
                    part[chain],
                )

            accepted += sum(each(advance, range(n_chains)))
            self.positions = part[:, -1].copy()
        tried = n_chains * n_draws * recipe.moves_per_draw * np.mean(moves == JUMP)
        return draws, float(accepted / tried)


def _warm_up(chains: _Chains, target: Target, request: Request) -> _Recipe:
    """Tune the proposal, and return the recipe for draws that are nearly independent."""
    cheap = _is_cheap(target)
    others = _other_moves(target)
    mostly_jumps = tuple(
        move for other in others for move in (JUMP,) * (2 if cheap else 31) + (other,)
    )
    base = chains.proposal
    trial = _Recipe(mostly_jumps, 3 if cheap else 2), 150 if cheap else 64, "Warming up"
    draws, acceptance = chains.run(*trial)
    if acceptance >= _GOOD_ACCEPTANCE and request.effort == 0:
        if cheap and acceptance < _NO_NEED_TO_FIT:
            settled = draws.reshape(-1, draws.shape[2])
            chains.proposal = proposal.fitted_to(settled, base, chains.tuning_rng, roughly=True)
        still = 0.02 if cheap else 0.2  # the chance that a draw repeats the one before
        jumps = math.log(still) / math.log(1 - min(acceptance, 0.99))
        return _Recipe(mostly_jumps, math.ceil(jumps))

    blend = [move for other in others if other != GIBBS for move in (JUMP, other)]
    blend += [REGROUP] * (len(target.coins) - 1) * (REGROUP in others)
    # A Gibbs step costs as much as dozens of other moves where there are many patterns.
    moves = (*blend * (1 if cheap else 8), GIBBS)
    affordable = _BUDGETS[request.effort] / (4000 * chains.cells_in_a_move)
    stride = len(blend)
    for n_draws in (200, 400):
        stride = int(np.clip(stride, 2, max(2, affordable)))
        n_draws = max(n_draws, 4 * n_draws // request.chains)
        draws, _ = chains.run(_Recipe(moves, stride), n_draws, "Warming up")
        settled = draws[:, n_draws // 5 :].reshape(-1, draws.shape[2])
        chains.proposal = proposal.fitted_to(settled, base, chains.tuning_rng)
        stride = math.ceil(stride * max(1, _correlation_time(draws) / 4))
    stride = min(len(blend) * max(1, stride // (4 * len(blend))), max(2, int(affordable)))
    draws, _ = chains.run(_Recipe(moves, stride), 250, "Warming up")
    wanted = stride * _correlation_time(draws) / 1.5 * 5**request.effort
    return _Recipe(moves, math.ceil(np.clip(wanted, 2, max(2, affordable))))


def _is_cheap(target: Target) -> bool:
    return target.cells < 2 * _CELLS_AROUND_A_MOVE


def _other_moves(target: Target) -> list[int]:
    coins = target.coins
    moves = [GIBBS, WALK]
    if len(coins) > max((members.size for members in coins.exchangeable), default=1):
        moves.append(SWAP)
    if coins.fixed_weights is None and coins.free_theta.sum() > 1:
        moves.append(REGROUP)
    return moves


def _correlation_time(draws: Floats) -> float:
    """Estimate by batch means how many draws of the slowest coordinate are worth a fresh one."""
    _, n_draws, n_free = draws.shape
    batch = 25
    means = draws[:, : n_draws // batch * batch].reshape(-1, batch, n_free).mean(axis=1)
    ratio = float((means.var(axis=0) / (draws.var(axis=(0, 1)) + 1e-300)).max())
    # As the time nears the batch's length the ratio saturates at 1, which this undoes.
    return batch * ratio / max(1 - ratio, 0.1)
