"""What every engine is given, and what it returns.

An engine is a module with `draw(target, request)` and `refusal(problem)`. The second returns why
the engine cannot take a problem, or None.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayes_coins.engines.modes import Modes, find_modes
from em_baseline.arrays import Floats, Ints
from em_baseline.model.density import LogDensity
from em_baseline.model.deviation import USUAL_NODES
from em_baseline.model.part import Shortcut
from em_baseline.model.priors import LogPrior
from em_baseline.model.problem import Problem
from em_baseline.model.space import Space

# Up to this much work, all that surrounds an evaluation of the density costs more than it does, so
# the engines can afford to be thorough.
SMALL = 500


@dataclass(frozen=True, eq=False)
class Request:
    draws: int
    chains: int
    seed: int
    effort: int = 0  # how many times the engine has already failed
    start: Floats | None = None  # a point, for the engine that shows its steps
    pilot: bool = False  # whether rough draws will do
    just_once: bool = False  # whether starting soon matters more than running fast

    def seeds(self, how_many: int) -> list[np.random.SeedSequence]:
        return np.random.SeedSequence([self.seed, self.effort]).spawn(how_many)


class FirstSweep(NamedTuple):
    """What the textbook engine did first, to be shown beside EM's first step."""

    start: Floats  # a point
    units: Ints  # (pattern, coin): how many of each pattern's went to each coin
    end: Floats


@dataclass(frozen=True, eq=False)
class Draws:
    points: Floats  # (chain, draw, coin, column)
    divergences: Ints | None = None  # (chain, draw): since the draw before
    energy: Floats | None = None  # (chain, draw)
    steps_per_draw: int = 1
    log_evidence: float | None = None
    can_work_harder: bool = True
    first_sweep: FirstSweep | None = None


@dataclass(frozen=True, eq=False)
class Target:
    """A posterior to be sampled. `reference` is a named estimate, if one is at hand."""

    problem: Problem
    reference: Floats | None = None

    @property
    def space(self) -> Space:
        return self.problem.space

    @cached_property
    def objective(self) -> LogDensity:
        """The log density on the link scale."""
        return LogDensity(self.problem, LogPrior.of(self.space))

    @property
    def work(self) -> float:
        """That of one evaluation of the density; for plain coins, about patterns times coins."""
        space = self.space
        if space.block("unit_sd"):  # the kernel's nodes cost far less than NumPy's
            n_cells = self.problem.patterns.members.size * len(space.coins)
            return float(n_cells * USUAL_NODES * (10 if space.block("spread") else 1))
        return self.objective.cost.e_step / 10

    @property
    def is_small(self) -> bool:
        return self.work <= SMALL

    @cached_property
    def modes(self) -> Modes:
        return find_modes(self.objective, self.reference)


def not_plain(engine: str, problem: Problem) -> str | None:
    """Return the refusal of an engine that can only count, if a part stands in its way."""
    if obstacles := problem.space.obstacles(Shortcut.CONJUGATE):
        return f"The {engine} engine takes only plain coins, without {' or '.join(obstacles)}"
    return None
