"""Which engine "auto" means, and whether an engine can take a problem."""

import importlib
from types import ModuleType

import numpy as np

from bayes_coins import progress
from bayes_coins.engines.base import Target
from em_baseline.checks import InputError
from em_baseline.model.part import Shortcut
from em_baseline.model.problem import Problem
from em_baseline.search.starts import traded
from em_baseline.search.steps import em_step

_MODE_WORTH_A_JUMP = 1e-5  # a share of the posterior; even so little, far off, can sway an sd
_MOST_WORK_FOR_NUTS = 10_000  # here NUTS takes some ten seconds
_SHARP_BEND = 100.0  # fall of the log density one standard deviation out, where a normal's is 0.5


def engine_named(name: str) -> ModuleType:
    """Load an engine only when it is needed, so that none waits for another's libraries."""
    return importlib.import_module(f"bayes_coins.engines.{name}")


def check_engine(name: str, problem: Problem) -> None:
    """Raise InputError if the engine of this name cannot take the problem."""
    if name == "auto":
        return
    refusal = engine_named(name).refusal(problem)
    if refusal:
        raise InputError(f"{refusal}. Use the auto or gibbs engine.")


def reason_against_nuts(target: Target) -> str | None:
    """Name what could make NUTS wrong while its diagnostics pass, or make it slow."""
    if not target.space.allows(Shortcut.ALL):
        return "compiling this model for NUTS would take far longer than sampling it"
    if target.work > _MOST_WORK_FOR_NUTS:
        return f"NUTS is slow on {len(target.problem.patterns):,} patterns"
    progress.say("Looking for the posterior's modes")
    if len(target.modes.above(_MODE_WORTH_A_JUMP)) > 1:
        return "the posterior has more than one optimum, and NUTS cannot jump between them"
    if _coins_can_trade_places(target):
        return "coins can trade places at little cost, which NUTS seldom finds"
    if _has_a_prior_below_one(target):
        return "a prior below 1 makes long tails, which NUTS can miss"
    if _is_thin_and_bent(target):
        return "the posterior is a thin, bent ridge, along which NUTS takes tiny steps"
    return None


def _coins_can_trade_places(target: Target) -> bool:
    """Say whether the density stays high when two coins that are not exchangeable are swapped.

    Such a trade can hold real mass as a shoulder of the posterior, without being an optimum.
    """
    space = target.space
    mode = target.modes.points[0]
    trades = traded(space, mode, space.coins.exchangeable)
    if not trades:
        return False
    points = em_step(target.objective, np.array([mode, *trades]))
    heights = target.objective.value(points)
    is_high = heights[1:] > heights[0] + np.log(_MODE_WORTH_A_JUMP)
    # A trade that one step undoes is no other region, just a poor start.
    orders = np.argsort(space.theta.of(points)[..., 0])
    still_traded = (orders[1:] != orders[0]).any(axis=1)
    return bool((still_traded & is_high).any())


def _has_a_prior_below_one(target: Target) -> bool:
    prior = target.objective.prior
    assert prior is not None
    counts = np.array([prior.heads, prior.tails, prior.units])  # 0 where there is no such prior
    return bool(((counts > 0) & (counts < 1)).any())


def _is_thin_and_bent(target: Target) -> bool:
    """Say whether a step of one sd from the mode, along some axis, falls off the posterior."""
    variances, axes = np.linalg.eigh(target.modes.covariance[0])
    steps = (axes * np.sqrt(variances)).T
    centre = target.modes.centre[0]
    free = np.vstack([centre + steps, centre - steps, centre])
    heights = target.objective.value(target.space.unpack(free))
    height_at_centre = heights[-1]
    return bool(height_at_centre - heights.min() > _SHARP_BEND)
