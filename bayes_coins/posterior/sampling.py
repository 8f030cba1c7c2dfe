"""Choosing an engine, and working harder until the draws converge or the budget ends."""

import importlib
from dataclasses import dataclass, replace

import numpy as np

from bayes_coins import progress
from bayes_coins.engines.base import Draws, Request, Target, from_free
from bayes_coins.posterior.diagnostics import MIN_ESS, Diagnostics, diagnose, unvisited_modes
from bayes_coins.settings import Sampling
from em_baseline.model.naming import in_falling_order
from em_baseline.search.starts import traded
from em_baseline.search.steps import Points, em_step

_MODE_WORTH_A_JUMP = 1e-5
_MOST_CELLS_FOR_NUTS = 10_000  # patterns times coins; here NUTS takes some ten seconds
_CHEAP_CELLS = 500
_CAREFUL = ("auto", "gibbs")  # these ask a first attempt for more than the marks


@dataclass(frozen=True, eq=False)
class Run:
    """Named draws, and what was done to get them."""

    draws: Draws
    diagnostics: Diagnostics
    engine: str
    history: tuple[str, ...]


def run_sampler(target: Target, sampling: Sampling) -> Run:
    sampling.check_size(len(target.coins))
    request = Request(sampling.draws, sampling.chains, sampling.seed)
    engine, history = sampling.engine, []
    if target.coins.n_free == 0 and engine != "exact":
        constant = Draws(*from_free(np.empty((request.chains, request.draws, 0)), target.coins))
        note = "Every theta and weight is fixed, so there was nothing to sample."
        return Run(constant, diagnose(constant, target.coins), "exact", (note,))
    if engine == "auto":
        engine = "nuts"
        if reason := _reason_against_nuts(target):
            engine = "gibbs"
            history.append(f"Chose gibbs because {reason}.")
    while True:
        draws, diagnostics = _attempt(engine, target, request)
        cheap = target.cells <= _CHEAP_CELLS
        shortfall = "; ".join(diagnostics.faults)
        if diagnostics.converged and cheap and not request.effort and sampling.engine in _CAREFUL:
            shortfall = _narrow_pass(diagnostics, request)
        if diagnostics.converged is None or not shortfall:
            break
        history.append(f"Attempt {request.effort + 1} with {engine} fell short: {shortfall}.")
        if (sampling.engine, engine) == ("auto", "nuts") and (request.effort or not cheap):
            engine, request = "gibbs", replace(request, effort=0)
        elif draws.can_work_harder:
            request = replace(request, effort=request.effort + 1)
        else:
            break
    return Run(draws, diagnostics, engine, tuple(history))


def _narrow_pass(diagnostics: Diagnostics, request: Request) -> str:
    """ESS flatters a chain that is slow to reach a tail, so where it is cheap, ask for a margin."""
    ess = np.nanmin([diagnostics.ess_bulk, diagnostics.ess_tail])
    wanted = min(2 * MIN_ESS, request.chains * request.draws / 5)
    return f"an ESS of {ess:.0f} leaves little margin" if ess < wanted else ""


def _reason_against_nuts(target: Target) -> str | None:
    """Name what could make NUTS wrong while its diagnostics pass, or make it slow."""
    progress.say("Looking for the posterior's modes")
    coins = target.coins
    if np.count_nonzero(target.modes.mass > _MODE_WORTH_A_JUMP) > 1:
        return "the posterior has more than one optimum, and NUTS cannot jump between them"
    if _coins_can_trade_places(target):
        return "coins can trade places at little cost, which NUTS seldom finds"
    if ((coins.prior_counts > 0) & (coins.prior_counts < 1)).any():
        return "a prior below 1 makes long tails, which NUTS can miss"
    if target.cells > _MOST_CELLS_FOR_NUTS:
        return f"NUTS is slow on {len(target.problem.patterns):,} patterns"
    return None


def _coins_can_trade_places(target: Target) -> bool:
    """A trade can hold real mass as a shoulder of the posterior, without being an optimum."""
    theta, weights = target.modes.theta[0], target.modes.weights[0]
    if not (trades := traded(target.coins, theta, weights)):
        return False
    stacked = np.array([(theta, weights), *trades])
    points = em_step(target.objective, Points.of(target.coins, stacked[:, 0], stacked[:, 1]))
    best, *others = target.objective.value(points.theta, points.weights)
    # A trade that one step undoes is no other region, just a poor start.
    kept = (np.argsort(points.theta[1:]) != np.argsort(points.theta[0])).any(axis=1)
    return bool((kept & (others > best + np.log(_MODE_WORTH_A_JUMP))).any())


def _attempt(engine: str, target: Target, request: Request) -> tuple[Draws, Diagnostics]:
    progress.say(f"Starting the {engine} engine")
    # Loaded here, so that no engine waits for another's libraries.
    draws: Draws = importlib.import_module(f"bayes_coins.engines.{engine}").draw(target, request)
    theta, weights = in_falling_order(draws.theta, draws.weights, target.coins.exchangeable)
    draws = replace(draws, theta=theta, weights=weights)
    diagnostics = diagnose(draws, target.coins)
    if engine == "nuts":
        faults = diagnostics.faults + unvisited_modes(draws, target)
        diagnostics = replace(diagnostics, faults=faults)
    return draws, diagnostics
