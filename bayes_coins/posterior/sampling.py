"""Choosing an engine, and working harder until the draws converge or the budget ends."""

import importlib
from dataclasses import dataclass, replace

import numpy as np

from bayes_coins import progress
from bayes_coins.engines.base import Draws, Request, Target, from_free
from bayes_coins.posterior.diagnostics import Diagnostics, diagnose, unvisited_modes
from bayes_coins.settings import Sampling
from em_baseline.naming import in_falling_order

_MODE_WORTH_A_JUMP = 1e-5
_MOST_CELLS_FOR_NUTS = 10_000  # patterns times coins; here NUTS takes some ten seconds
_MOST_CELLS_FOR_NUTS_RETRY = 500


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
    if target.coins.n_free == 0:
        constant = Draws(*from_free(np.empty((request.chains, request.draws, 0)), target.coins))
        if engine != "exact":
            history.append("Every theta and weight is fixed, so there was nothing to sample.")
            return Run(constant, diagnose(constant, target.coins), "exact", tuple(history))
    if engine == "auto":
        engine = "nuts"
        if reason := _reason_against_nuts(target):
            engine = "gibbs"
            history.append(f"Chose gibbs because {reason}.")
    while True:
        draws, diagnostics = _attempt(engine, target, request)
        if diagnostics.converged is not False:
            break
        faults = "; ".join(diagnostics.faults)
        history.append(f"Attempt {request.effort + 1} with {engine} failed: {faults}.")
        if (sampling.engine, engine) == ("auto", "nuts") and (
            request.effort or target.cells > _MOST_CELLS_FOR_NUTS_RETRY
        ):
            engine, request = "gibbs", replace(request, effort=0)
        elif draws.can_work_harder:
            request = replace(request, effort=request.effort + 1)
        else:
            break
    return Run(draws, diagnostics, engine, tuple(history))


def _reason_against_nuts(target: Target) -> str | None:
    progress.say("Looking for the posterior's modes")
    if np.count_nonzero(target.modes.mass > _MODE_WORTH_A_JUMP) > 1:
        return "the posterior has more than one optimum, and NUTS cannot jump between them"
    if target.cells > _MOST_CELLS_FOR_NUTS:
        return f"NUTS is slow on {len(target.problem.patterns):,} patterns"
    return None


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
