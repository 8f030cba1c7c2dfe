"""Running the compiled chains side by side."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import numba
import numpy as np

from bayes_coins import cores, progress
from bayes_coins.engines import proposal
from bayes_coins.engines.base import SMALL, Request, Target
from bayes_coins.kernel.arrays import Model
from bayes_coins.kernel.chain import HAMILTONIAN, MOVES, ROUTINES, Recipe, State, run_chain
from bayes_coins.kernel.layout import Layout
from bayes_coins.kernel.model import model_of
from bayes_coins.kernel.student_t import TMixture
from em_baseline.arrays import Floats, Ints

# Work is counted as `Target.work` counts it, never in seconds, so that the same seed gives the same
# draws on a slow machine.
_WORK_IN_A_CALL = 1e8  # Ctrl-C and progress are seen between calls
_WORTH_A_THREAD = 2e5
_WORTH_A_CHAIN = 0.01  # mass of a mode, for one to start there


def compiled_model(target: Target) -> Model:
    progress.say("Compiling the model")
    return model_of(target.objective, Layout.of(target.space, target.modes.direction))


class Stretch(NamedTuple):
    """Some draws of every chain."""

    draws: Floats  # (chain, draw, free)
    acceptance: Floats  # (move,)
    heights: Floats  # (chain, draw): the log density, unless a conjugate sweep came last


class Chains:
    """Chains that share a proposal. Each has its own generator, so threads change nothing."""

    def __init__(self, target: Target, request: Request) -> None:
        model = compiled_model(target)
        n_threads = min(request.chains, cores.usable())
        self._models = [model.with_own_scratch() for _ in range(n_threads)]
        self._model_type = numba.typeof(model)
        self.layout = model.layout
        self.proposal = proposal.at_modes(target.modes)
        self.tuning_rng, *self.rngs = map(np.random.default_rng, request.seeds(request.chains + 1))
        self.work_in_a_move = SMALL / 2 + target.work + target.space.n_free**2 / 4
        n_heavy_modes = max(1, len(target.modes.above(_WORTH_A_CHAIN)))
        self.positions = target.modes.centre[np.arange(request.chains) % n_heavy_modes]

    def work_in_a_draw(self, recipe: Recipe) -> float:
        moves = np.where(recipe.moves == HAMILTONIAN, 1.5 * (recipe.n_leapfrogs + 1), 1)
        return float(self.work_in_a_move * recipe.moves_per_draw * moves.mean())

    def refit(self, base: TMixture, draws: Floats, *, roughly: bool = False) -> None:
        pooled = draws.reshape(-1, draws.shape[2])
        self.proposal = proposal.refitted(base, pooled, self.tuning_rng, roughly=roughly)

    def run(self, recipe: Recipe, n_draws: int, doing: str) -> Stretch:
        """Advance every chain."""
        n_chains, n_free = self.positions.shape
        draws = np.empty((n_chains, n_draws, n_free))
        heights = np.empty((n_chains, n_draws))
        states = [State.at(free, self.proposal) for free in self.positions]
        addresses = self._addresses(recipe)
        work = self.work_in_a_draw(recipe)
        n_threads = len(self._models) if work * n_draws > _WORTH_A_THREAD else 1

        def advance(thread: int, some: slice) -> None:
            for chain in range(thread, n_chains, n_threads):
                run_chain(
                    self.rngs[chain],
                    self._models[thread],
                    addresses,
                    self.proposal,
                    recipe,
                    states[chain],
                    draws[chain, some],
                    heights[chain, some],
                )

        # Every call starts the cycle again, so it must be long enough to come to every move.
        stride = max(int(_WORK_IN_A_CALL / work), recipe.moves.size)
        for first in range(0, n_draws, stride):
            progress.say(doing, first / n_draws)
            some = slice(first, first + stride)
            pool = _threads(os.getpid())
            others = [pool.submit(advance, thread, some) for thread in range(1, n_threads)]
            advance(0, some)
            for other in others:
                other.result()

        self.positions = draws[:, -1].copy()
        accepted = sum(state.accepted for state in states)
        tried = n_chains * _times_tried(recipe, n_draws)
        return Stretch(draws, accepted / np.maximum(tried, 1), heights)

    def _addresses(self, recipe: Recipe) -> Ints:
        addresses = np.zeros(len(MOVES), dtype=np.int64)
        for move in ROUTINES.keys() & set(recipe.moves.tolist()):
            addresses[move] = ROUTINES[move].address(self._model_type)
        return addresses


def _times_tried(recipe: Recipe, n_draws: int) -> Floats:
    """Return about how often one chain takes each move."""
    n_moves = n_draws * recipe.moves_per_draw
    turns = np.resize(recipe.moves, min(n_moves, 100 * recipe.moves.size))
    return np.asarray(np.bincount(turns, minlength=len(MOVES)) / turns.size * n_moves)


@cache
def _threads(_process: int) -> ThreadPoolExecutor:
    """Starting threads would cost as much as a small run. A forked process needs its own."""
    return ThreadPoolExecutor(os.cpu_count())
