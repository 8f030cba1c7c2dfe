"""Choosing the gibbs engine's moves, and how many of them make one nearly independent draw.

The cheapest recipe that works is taken:

1. Independent jumps from a mixture of t's at the optima, if most are accepted.
2. With many parameters, jumps in turn with conjugate sweeps, Hamiltonian moves or both, if they
   soon forget their start. Jumps alone would stick in the tails of thetas near 0 or 1.
3. A blend of every move, with the mixture fitted to the chains' own draws. This is for the long,
   bent and narrowing ridges that spare coins give the posterior.
"""

import math
from typing import NamedTuple

import numpy as np
from arviz_stats.base import array_stats

from bayes_coins.engines.base import Request, Target
from bayes_coins.engines.chains import Chains, Stretch
from bayes_coins.engines.scouting import scout
from bayes_coins.kernel.chain import GIBBS, HAMILTONIAN, JUMP, MOMENTS, REGROUP, SWAP, WALK, Recipe
from em_baseline.arrays import Floats, Ints, evenly_spaced


class _Thoroughness(NamedTuple):
    jumps_for_each_other_move: int  # the others are there so that no chain can stick
    trial_draws: int  # several hundred jumps in all give their acceptance to a few hundredths
    repeats: float  # the chance that a draw repeats the last; at 0.2 the ESS is still two thirds
    correlation_time: float  # that is aimed for, in draws


# A small problem's moves cost next to nothing.
_FOR_SMALL = _Thoroughness(
    jumps_for_each_other_move=2, trial_draws=150, repeats=0.06, correlation_time=1.5
)
_FOR_LARGE = _Thoroughness(
    jumps_for_each_other_move=31, trial_draws=64, repeats=0.2, correlation_time=3.0
)

# Work that 4,000 draws may take at each attempt. The first is some seconds on two cores.
BUDGETS = (5e9, 3e10, 1.2e11)
_PILOT_BUDGET = 2e8
_HARDER = 5  # each further attempt takes this many times the moves

_FEW_PARAMETERS = 8  # with more, a mixture fitted to draws is no match for gradients
_GOOD_ACCEPTANCE = 0.45  # below it the optima describe the posterior too poorly for jumps alone
_GOOD_AMONG_MANY = 0.67  # there one long tail costs little acceptance, and still holds a chain
_SKEWED = 0.72  # below this acceptance, a mixture fitted to the trial doubles the ESS

_CYCLES = 5  # of a jump and its helpers, for each other move
_FORGETS_SOON = 10.0  # correlation time in cycles; a trial could not measure a much longer one

_HAMILTONIAN_ACCEPTANCE = 0.8
_QUARTER_TURN = 1.5  # the length of a trajectory that gives an independent draw
_MOST_LEAPFROGS = 24

_DRAWS_BEFORE_REFITS = (200, 400)  # in each chain; the first fifth are left out
_MEASURED_DRAWS = 250  # in which the blend's correlation time is measured
_MOST_COORDINATES_WATCHED = 24


def warm_up(chains: Chains, target: Target, request: Request) -> Recipe:
    return _WarmUp(chains, target, request).recipe()


class _WarmUp:
    def __init__(self, chains: Chains, target: Target, request: Request) -> None:
        self.chains = chains
        self.target = target
        self.request = request
        self.thoroughness = _FOR_SMALL if target.is_small else _FOR_LARGE
        self.has_few_parameters = target.space.n_free <= _FEW_PARAMETERS
        self.other_moves = _moves_besides_jumps(chains, target)
        # It holds the settings of Hamiltonian moves, for any recipe that is made from it.
        self.tuned = Recipe(np.array([HAMILTONIAN]), 1, metric=chains.proposal.root[0])

    def recipe(self) -> Recipe:
        has_outlying_mass = scout(self.chains)
        if recipe := self._jumps_alone(trusted=not has_outlying_mass):
            return recipe
        if not self.has_few_parameters:
            if recipe := self._jumps_with_helpers():
                return recipe
            self.other_moves.append(HAMILTONIAN)
        return self._blend()

    def _jumps_alone(self, *, trusted: bool) -> Recipe | None:
        moves = self._mostly([JUMP], self.thoroughness.jumps_for_each_other_move)
        trial = self._run(moves, 2, self.thoroughness.trial_draws)
        acceptance = trial.acceptance[JUMP]
        needed = _GOOD_ACCEPTANCE if self.has_few_parameters else _GOOD_AMONG_MANY
        if acceptance < needed or not trusted or self.request.effort > 0:
            return None
        if self.has_few_parameters and self.target.is_small and acceptance < _SKEWED:
            self.chains.refit(self.chains.proposal, trial.draws, roughly=True)
        n_jumps = math.log(self.thoroughness.repeats) / math.log(1 - min(acceptance, 0.99))
        return self._recipe(moves, math.ceil(n_jumps))

    def _jumps_with_helpers(self) -> Recipe | None:
        cycle = [JUMP]
        helpers = [GIBBS, HAMILTONIAN] if self.target.problem.conjugate else [HAMILTONIAN]
        for helper in helpers:
            if helper == HAMILTONIAN:
                self._tune_hamiltonian()
            cycle.append(helper)
            moves = self._mostly(cycle, _CYCLES)
            time = _correlation_time(self._run(moves, len(cycle), _FOR_SMALL.trial_draws).draws)
            if time < _FORGETS_SOON and self.request.effort == 0:
                n_cycles = max(1, time / _FOR_LARGE.correlation_time)
                return self._recipe(moves, math.ceil(n_cycles * len(cycle)))
        return None

    def _tune_hamiltonian(self) -> None:
        step = 1.2 * self.target.space.n_free**-0.25  # about right for a normal posterior
        for _ in range(5):
            n_leapfrogs = min(math.ceil(_QUARTER_TURN / step), _MOST_LEAPFROGS)
            self.tuned = self.tuned._replace(step_size=step, n_leapfrogs=n_leapfrogs)
            trial = self._run(np.array([HAMILTONIAN]), 1, 12)
            miss = trial.acceptance[HAMILTONIAN] - _HAMILTONIAN_ACCEPTANCE
            if -0.1 < miss < 0.15:
                return
            step = min(step * math.exp(1.5 * miss), _QUARTER_TURN / 2)

    def _blend(self) -> Recipe:
        moves, cycle_length = self._blended_moves()
        budget = _PILOT_BUDGET if self.request.pilot else BUDGETS[self.request.effort]
        most_moves = int(budget / (4000 * self.chains.work_in_a_draw(self._recipe(moves, 1))))

        def affordable(moves_per_draw: float) -> int:
            return max(2, min(math.ceil(moves_per_draw), most_moves))

        first_proposal = self.chains.proposal
        wanted = float(cycle_length)
        for n_draws in _DRAWS_BEFORE_REFITS:
            stride = affordable(wanted)
            draws = self._run(moves, stride, max(n_draws, 4 * n_draws // self.request.chains)).draws
            self.chains.refit(first_proposal, draws[:, draws.shape[1] // 5 :])
            wanted = stride * max(1, _correlation_time(draws) / 4)

        stride = affordable(max(cycle_length, wanted / 4))
        time = _correlation_time(self._run(moves, stride, _MEASURED_DRAWS).draws)
        aim = self.thoroughness.correlation_time / _HARDER**self.request.effort
        return self._recipe(moves, affordable(stride * time / aim))

    def _blended_moves(self) -> tuple[Ints, int]:
        """Return every move in its proportion, and the length of one cycle of the cheap ones."""
        dear = [move for move in self.other_moves if move in (GIBBS, HAMILTONIAN)]
        cycle = []
        for move in self.other_moves:
            if move not in dear:
                cycle += [JUMP, move]
        along_ridges = [move for move in self.other_moves if move in (REGROUP, MOMENTS)]
        cycle += along_ridges * (len(self.target.space.coins) - 1)

        if not self.has_few_parameters:
            moves = cycle + dear * 2
        elif self.target.is_small:
            moves = cycle + dear
        else:  # a sweep over many patterns does little here, and costs as much as many jumps
            moves = cycle * 8 + dear
        return np.array(moves), len(cycle)

    def _mostly(self, main_moves: list[int], times: int) -> Ints:
        """Return a cycle with the main moves so many times before each of the others."""
        moves = []
        for other in self.other_moves:
            moves += main_moves * times
            moves.append(other)
        return np.array(moves)

    def _recipe(self, moves: Ints, moves_per_draw: int) -> Recipe:
        return self.tuned._replace(moves=moves, moves_per_draw=moves_per_draw)

    def _run(self, moves: Ints, moves_per_draw: int, n_draws: int) -> Stretch:
        return self.chains.run(self._recipe(moves, moves_per_draw), n_draws, "Warming up")


def _moves_besides_jumps(chains: Chains, target: Target) -> list[int]:
    space = target.space
    coins = space.coins
    moves = []
    if chains.layout.counts_thetas or chains.layout.counts_weights:
        moves.append(GIBBS)
    moves.append(WALK)
    if len(coins) > max((members.size for members in coins.exchangeable), default=1):
        moves.append(SWAP)
    if space.free_weights and chains.layout.movable.size > 1:
        moves.append(REGROUP)
        if space.theta.width == 1 and chains.layout.movable.size > 2:
            moves.append(MOMENTS)
    return moves


def _correlation_time(draws: Floats) -> float:
    """Return how many draws of the slowest coordinate are worth a fresh one."""
    if draws.shape[2] > _MOST_COORDINATES_WATCHED:  # those that move least from draw to draw
        mobility = np.diff(draws, axis=1).var(axis=(0, 1)) / (draws.var(axis=(0, 1)) + 1e-300)
        draws = draws[..., np.argsort(mobility)[evenly_spaced(_MOST_COORDINATES_WATCHED, 8)]]
    with np.errstate(invalid="ignore", divide="ignore"):
        ess = array_stats.ess(np.ascontiguousarray(draws.transpose(2, 0, 1)), method="mean")
    return float(draws[..., 0].size / max(4, np.nan_to_num(ess).min()))
