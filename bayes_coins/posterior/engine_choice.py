"""Which engine "auto" means, and whether an engine can take a problem."""

import importlib
from types import ModuleType

import numpy as np

from bayes_coins import progress
from bayes_coins.engines.base import Target
from em_baseline.checks import InputError
from em_baseline.model.problem import Problem
from em_baseline.search.starts import traded
from em_baseline.search.steps import em_step

_MODE_WORTH_A_JUMP = 1e-5
_MOST_WORK_FOR_NUTS = 10_000  # here NUTS takes some ten seconds
_SHARP_BEND = 100.0  # fall of the log density one standard deviation out, where a normal's is 0.5


def engine_named(name: str) -> ModuleType:
    """Load an engine only when it is needed, so that none waits for another's libraries."""
    return importlib.import_module(f"bayes_coins.engines.{name}")


def check_engine(name: str, problem: Problem) -> None:
    if name != "auto" and (reason := engine_named(name).refusal(problem)):
        raise InputError(f"{reason}. Use the auto or gibbs engine.")


def reason_against_nuts(target: Target) -> str | None:
    """Name what could make NUTS wrong while its diagnostics pass, or make it slow."""
    if target.space.items or not target.problem.conjugate:
        return "compiling this model for NUTS would take far longer than sampling it"
    if target.work > _MOST_WORK_FOR_NUTS:
        return f"NUTS is slow on {len(target.problem.patterns):,} patterns"
    progress.say("Looking for the posterior's modes")
    if len(target.modes.above(_MODE_WORTH_A_JUMP)) > 1:
        return "the posterior has more than one optimum, and NUTS cannot jump between them"
    if _coins_can_trade_places(target):
        return "coins can trade places at little cost, which NUTS seldom finds"
    prior = target.objective.prior
    assert prior is not None
    if any(
        ((counts > 0) & (counts < 1)).any() for counts in (prior.heads, prior.tails, prior.units)
    ):
        return "a prior below 1 makes long tails, which NUTS can miss"
    if _is_thin_and_bent(target):
        return "the posterior is a thin, bent ridge, along which NUTS takes tiny steps"
    return None


def _coins_can_trade_places(target: Target) -> bool:
    """A trade can hold real mass as a shoulder of the posterior, without being an optimum."""
    space, best = target.space, target.modes.points[0]
    if not (trades := traded(space, best, space.coins.exchangeable)):
        return False
    points = em_step(target.objective, np.array([best, *trades]))
    height, *others = target.objective.value(points)
    # A trade that one step undoes is no other region, just a poor start.
    kept = (np.argsort(points[1:, :, 0]) != np.argsort(points[0, :, 0])).any(axis=1)
    return bool((kept & (others > height + np.log(_MODE_WORTH_A_JUMP))).any())


def _is_thin_and_bent(target: Target) -> bool:
    variances, axes = np.linalg.eigh(target.modes.covariance[0])
    steps = (axes * np.sqrt(variances)).T
    heights = target.objective.value(
        target.space.unpack(target.modes.centre[0] + [*steps, *-steps, 0 * steps[0]])
    )
    return bool(heights[-1] - heights.min() > _SHARP_BEND)
