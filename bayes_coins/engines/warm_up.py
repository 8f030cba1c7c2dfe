"""Choosing the gibbs engine's moves, and how many of them make one nearly independent draw.

The cheapest recipe that works is taken:

1. Independent jumps from a mixture of t's at the optima, if most are accepted.
2. With many parameters, jumps in turn with conjugate sweeps, Hamiltonian moves or both, if they
   soon forget their start. Jumps alone would stick in the tails of thetas near 0 or 1.
3. A blend of every move, with the mixture fitted to the chains' own draws. This is for the ridges
   and funnels that spare coins make.
"""

import math

import numpy as np
from arviz_stats.base import array_stats

from bayes_coins.engines.base import Request, Target
from bayes_coins.engines.chains import Chains
from bayes_coins.engines.scouting import scout
from bayes_coins.kernel.chain import (
    GIBBS,
    HAMILTONIAN,
    JUMP,
    MOMENTS,
    REGROUP,
    SWAP,
    WALK,
    Recipe,
)
from em_baseline.arrays import Floats, evenly_spaced

# Where a pair is given, the first is for a small problem, whose moves cost next to nothing.

# Work that 4,000 draws may take at each attempt. The first is some seconds on two cores.
BUDGETS, _PILOT_BUDGET = (5e9, 3e10, 1.2e11), 2e8
# Main moves for each of the others, which are there so that no chain can stick.
_MAIN_MOVES = (2, 31)
# Draws in a trial. Several hundred jumps in all give their acceptance to a few hundredths.
_TRIAL_DRAWS = (150, 64)
# Below this acceptance the optima describe the posterior too poorly for jumps alone.
# Among many parameters, one long tail costs little acceptance and still holds a chain.
_GOOD_ACCEPTANCE, _GOOD_AMONG_MANY = 0.45, 0.67
# Below this one a posterior is skewed, and a mixture fitted to the trial doubles the ESS.
_SKEWED = 0.72
# The chance that a draw repeats the one before. At 0.2 the ESS is still two thirds of the draws.
_REPEATS = (0.06, 0.2)
# With more free parameters than this, a mixture fitted to draws is no match for gradients.
_FEW_PARAMETERS = 8
# Cycles of a jump and its helpers for each other move, and the correlation time in cycles up to
# which they are enough. A trial could not measure a much longer one.
_CYCLES, _FORGETS_SOON = 5, 10.0
# Hamiltonian moves are tuned towards this acceptance; a quarter turn gives an independent draw.
_HAMILTONIAN_ACCEPTANCE, _QUARTER_TURN, _MOST_LEAPFROGS = 0.8, 1.5, 24
# Draws in each chain before each refit of the blend's mixture. The first fifth are left out.
_REFITS = (200, 400)
# Draws in which the blend's correlation time is measured, and the time that is aimed for.
_MEASURED_DRAWS, _AIMED_TIME = 250, (1.5, 3.0)
# Each further attempt takes this many times the moves.
_HARDER = 5
_MOST_COORDINATES_WATCHED = 24


def warm_up(chains: Chains, target: Target, request: Request) -> Recipe:
    size, others = 1 - target.is_small, _other_moves(chains, target)
    few, metric = target.space.n_free <= _FEW_PARAMETERS, chains.proposal.root[0]
    found_more = scout(chains)
    recipe = Recipe(_mostly([JUMP], others, _MAIN_MOVES[size]), 2, metric, 1.0, 1)
    draws, accepted, _ = chains.run(recipe, _TRIAL_DRAWS[size], "Warming up")
    acceptance = accepted[JUMP]
    simple = request.effort == 0 and not found_more
    if simple and acceptance >= (_GOOD_ACCEPTANCE if few else _GOOD_AMONG_MANY):
        if few and acceptance < _SKEWED and target.is_small:
            chains.refit(chains.proposal, draws, roughly=True)
        jumps = math.log(_REPEATS[size]) / math.log(1 - min(acceptance, 0.99))
        return recipe._replace(moves_per_draw=math.ceil(jumps))
    if not few:
        cycle = [JUMP]
        for move in [GIBBS] * target.problem.conjugate + [HAMILTONIAN]:
            if move == HAMILTONIAN:
                recipe = _tuned_for_hamiltonian(chains, recipe)
            cycle.append(move)
            moves = _mostly(cycle, others, _CYCLES)
            trial = recipe._replace(moves=moves, moves_per_draw=len(cycle))
            time = _correlation_time(chains.run(trial, _TRIAL_DRAWS[0], "Warming up")[0])
            if time < _FORGETS_SOON and request.effort == 0:
                cycles = max(1, time / _AIMED_TIME[1])
                return trial._replace(moves_per_draw=math.ceil(cycles * len(cycle)))
        others.append(HAMILTONIAN)
    return _blend(chains, target, request, recipe, others)


def _mostly(main: list[int], others: list[int], times: int) -> np.ndarray:
    return np.array([move for other in others for move in (*main * times, other)])


def _other_moves(chains: Chains, target: Target) -> list[int]:
    space, coins = target.space, target.space.coins
    moves = [GIBBS] * bool(chains.layout.counted.any()) + [WALK]
    if len(coins) > max((members.size for members in coins.exchangeable), default=1):
        moves.append(SWAP)
    if space.free_weights and coins.free_theta.sum() > 1:
        moves.append(REGROUP)
        if space.theta.width == 1 and coins.free_theta.sum() > 2:
            moves.append(MOMENTS)
    return moves


def _tuned_for_hamiltonian(chains: Chains, recipe: Recipe) -> Recipe:
    step = 1.2 * len(recipe.metric) ** -0.25  # about right for a normal posterior
    for _ in range(5):
        leapfrogs = min(math.ceil(_QUARTER_TURN / step), _MOST_LEAPFROGS)
        recipe = Recipe(np.array([HAMILTONIAN]), 1, recipe.metric, step, leapfrogs)
        miss = chains.run(recipe, 12, "Warming up")[1][HAMILTONIAN] - _HAMILTONIAN_ACCEPTANCE
        if -0.1 < miss < 0.15:
            break
        step = min(step * math.exp(1.5 * miss), _QUARTER_TURN / 2)
    return recipe


def _blend(
    chains: Chains, target: Target, request: Request, recipe: Recipe, others: list[int]
) -> Recipe:
    dear = [move for move in others if move in (GIBBS, HAMILTONIAN)]
    cycle = [move for other in others if other not in dear for move in (JUMP, other)]
    cycle += [move for move in others if move in (REGROUP, MOMENTS)] * (len(target.space.coins) - 1)
    few = target.space.n_free <= _FEW_PARAMETERS
    # Among few parameters a sweep over many patterns does little, and costs as much as many jumps.
    moves = cycle * (8 if few and not target.is_small else 1) + dear * (1 if few else 2)
    recipe, base = recipe._replace(moves=np.array(moves), moves_per_draw=1), chains.proposal
    budget = _PILOT_BUDGET if request.pilot else BUDGETS[request.effort]
    affordable = max(2, int(budget / (4000 * chains.work_in_a_draw(recipe))))

    def run(stride: float, n_draws: int) -> tuple[int, Floats]:
        moves_per_draw = min(max(2, math.ceil(stride)), affordable)
        trial = recipe._replace(moves_per_draw=moves_per_draw)
        return moves_per_draw, chains.run(trial, n_draws, "Warming up")[0]

    stride = float(len(cycle))
    for n_draws in _REFITS:
        stride, draws = run(stride, max(n_draws, 4 * n_draws // request.chains))
        chains.refit(base, draws[:, draws.shape[1] // 5 :])
        stride *= max(1, _correlation_time(draws) / 4)
    stride, draws = run(max(len(cycle), stride / 4), _MEASURED_DRAWS)
    aim = _AIMED_TIME[1 - target.is_small] / _HARDER**request.effort
    wanted = stride * _correlation_time(draws) / aim
    return recipe._replace(moves_per_draw=min(max(2, math.ceil(wanted)), affordable))


def _correlation_time(draws: Floats) -> float:
    """Return how many draws of the slowest coordinate are worth a fresh one."""
    if draws.shape[2] > _MOST_COORDINATES_WATCHED:  # those that move least from draw to draw
        mobility = np.diff(draws, axis=1).var(axis=(0, 1)) / (draws.var(axis=(0, 1)) + 1e-300)
        draws = draws[..., np.argsort(mobility)[evenly_spaced(_MOST_COORDINATES_WATCHED, 8)]]
    with np.errstate(invalid="ignore", divide="ignore"):
        ess = array_stats.ess(np.ascontiguousarray(draws.transpose(2, 0, 1)), method="mean")
    return float(draws[..., 0].size / max(4, np.nan_to_num(ess).min()))
