"""Running the compiled chains side by side."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import numpy as np

from bayes_coins import cores, progress
from bayes_coins.engines import proposal
from bayes_coins.engines.base import SMALL, Request, Target
from bayes_coins.kernel.arrays import Density, Room
from bayes_coins.kernel.chain import HAMILTONIAN, MOVES, Recipe, State, run_chain
from bayes_coins.kernel.layout import Layout
from bayes_coins.kernel.student_t import TMixture
from em_baseline.arrays import Floats
from em_baseline.model.part import Shortcut

# Work is counted as `Target.work` counts it, never in seconds, so that the same seed gives the same
# draws on a slow machine.
_WORK_IN_A_CALL = 1e8  # Ctrl-C and progress are seen between calls
_WORTH_A_THREAD = 2e5


def layout_of(target: Target) -> Layout:
    space, counted = target.space, []
    if space.allows(Shortcut.COUNTED_THETAS):
        counted.append(space.theta)
    if space.allows(Shortcut.COUNTED_WEIGHTS):
        counted.append(space.weights)
    conjugate = space.mask(*counted) & space.estimated.any(axis=0)
    return Layout.of(space, target.modes.direction, conjugate)


class Stretch(NamedTuple):
    """Some draws of every chain."""

    draws: Floats  # (chain, draw, free)
    acceptance: Floats  # (move,)
    heights: Floats  # (chain, draw): the log density; stale just after a conjugate sweep


class Chains:
    """Chains that share a proposal. Each has its own generator, so threads change nothing."""

    def __init__(self, target: Target, request: Request) -> None:
        self.density, self.layout = Density.of(target.objective), layout_of(target)
        self.proposal = proposal.at_modes(target.modes)
        self.tuning_rng, *self.rngs = map(np.random.default_rng, request.seeds(request.chains + 1))
        self.work_in_a_move = SMALL / 2 + target.work + target.space.n_free**2 / 4
        heavy = np.count_nonzero(target.modes.mass > 0.01) or 1
        self.positions = target.modes.centre[np.arange(request.chains) % heavy]
        n_threads = min(request.chains, cores.usable())
        self.rooms = [Room.for_density(self.density) for _ in range(n_threads)]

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
        states = [State.at(free, self.layout, self.proposal) for free in self.positions]
        work = self.work_in_a_draw(recipe)
        n_threads = len(self.rooms) if work * n_draws > _WORTH_A_THREAD else 1
        # Every call starts the cycle again, so it must be long enough to come to every move.
        stride = max(int(_WORK_IN_A_CALL / work), recipe.moves.size)
        model = self.density, self.layout, self.proposal, recipe
        for first in range(0, n_draws, stride):
            progress.say(doing, first / n_draws)

            def advance(thread: int, part: slice = slice(first, first + stride)) -> None:
                for chain in range(thread, n_chains, n_threads):
                    scratch = states[chain], self.rooms[thread]
                    outputs = draws[chain, part], heights[chain, part]
                    run_chain(self.rngs[chain], *model, *scratch, *outputs)

            helpers: Iterator[None] = _helpers(os.getpid()).map(advance, range(1, n_threads))
            advance(0)
            list(helpers)
        self.positions = draws[:, -1].copy()
        turns = np.resize(
            recipe.moves, min(n_draws * recipe.moves_per_draw, 100 * recipe.moves.size)
        )
        tried = (
            np.bincount(turns, minlength=len(MOVES)) / turns.size * n_draws * recipe.moves_per_draw
        )
        accepted = sum(state.accepted for state in states)
        return Stretch(draws, accepted / np.maximum(n_chains * tried, 1), heights)


@cache
def _helpers(_process: int) -> ThreadPoolExecutor:
    """Starting threads would cost as much as a small run. A forked process needs its own."""
    return ThreadPoolExecutor(os.cpu_count())
