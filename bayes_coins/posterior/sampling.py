"""Running an engine, and working harder until the draws converge or the budget ends."""

from dataclasses import dataclass, replace

import numpy as np

from bayes_coins import progress
from bayes_coins.engines.base import Draws, Request, Target
from bayes_coins.posterior.diagnostics import Diagnostics, diagnose, unvisited_modes
from bayes_coins.posterior.engine_choice import check_engine, engine_named, reason_against_nuts
from bayes_coins.settings import Sampling
from em_baseline.arrays import Floats, Ints
from em_baseline.model.blocks import Parameters
from em_baseline.model.naming import draw_order, theta_order
from em_baseline.model.space import Space, permute

_LOCAL = ("nuts", "textbook")  # these cannot jump between modes


@dataclass(frozen=True, eq=False)
class Run:
    """Named draws, and what was done to get them."""

    draws: Draws
    parameters: Parameters
    order: Ints  # (chain, draw, coin): which of the engine's coins got each name
    diagnostics: Diagnostics
    engine: str
    history: tuple[str, ...] = ()

    @classmethod
    def of(cls, space: Space, draws: Draws, order: Ints, engine: str) -> "Run":
        draws = replace(draws, points=permute(draws.points, order))
        parameters = space.constrain(draws.points)
        return cls(draws, parameters, order, diagnose(space, parameters, draws), engine)


def run_sampler(
    target: Target, sampling: Sampling, start: Floats | None = None, *, pilot: bool = False
) -> Run:
    """A `pilot` run has a small budget and one attempt."""
    space = target.space
    sampling.check_size(space.shape)
    check_engine(sampling.engine, target.problem)
    request = Request(sampling.draws, sampling.chains, sampling.seed, start=start, pilot=pilot)
    engine, history = sampling.engine, []
    if space.n_free == 0 and engine != "exact":
        points = space.unpack(np.empty((request.chains, request.draws, 0)))
        run = Run.of(space, Draws(points), theta_order(space, points, ()), "exact")
        return replace(
            run, history=("Every theta and weight is fixed, so there was nothing to sample.",)
        )
    if engine == "auto":
        engine, request = "nuts", replace(request, just_once=True)
        if reason := reason_against_nuts(target):
            engine = "gibbs"
            history.append(f"Chose gibbs because {reason}.")
    while True:
        run = _attempt(engine, target, request)
        converged, shortfall = run.diagnostics.converged, "; ".join(run.diagnostics.faults)
        if converged is None or not shortfall or pilot:
            break
        history.append(f"Attempt {request.effort + 1} with {engine} fell short: {shortfall}.")
        if (sampling.engine, engine) == ("auto", "nuts") and (
            request.effort or not target.is_small
        ):
            engine, request = "gibbs", replace(request, effort=0)
        elif run.draws.can_work_harder:
            request = replace(request, effort=request.effort + 1)
        else:
            break
    return replace(run, history=tuple(history))


def _attempt(engine: str, target: Target, request: Request) -> Run:
    progress.say(f"Starting the {engine} engine")
    check_engine(engine, target.problem)  # "auto" may have chosen it only now
    draws: Draws = engine_named(engine).draw(target, request)
    sets = target.space.coins.exchangeable
    order = draw_order(target.problem, draws.points, _reference(target), sets)
    run = Run.of(target.space, draws, order, engine)
    if engine not in _LOCAL:
        return run
    faults = run.diagnostics.faults + unvisited_modes(draws, target)
    return replace(run, diagnostics=replace(run.diagnostics, faults=faults))


def _reference(target: Target) -> Floats | None:
    """Return the point to whose coins each draw's are matched, where sorting cannot name them."""
    space = target.space
    if space.sorted_by_theta:
        return None
    mode, sets = target.modes.points[0], space.coins.exchangeable
    if target.reference is None:
        return permute(mode, theta_order(space, mode, sets))
    # The estimate gives the names; but it may repeat a spare coin, which the mode never does.
    return permute(mode, draw_order(target.problem, mode, target.reference, sets))
