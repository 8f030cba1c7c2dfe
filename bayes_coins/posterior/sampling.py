"""Running an engine, and working harder until the draws converge or the budget ends."""

from dataclasses import dataclass, field, replace

import numpy as np

from bayes_coins import progress
from bayes_coins.engines.base import Draws, Request, Target
from bayes_coins.posterior.diagnostics import Diagnostics, diagnose
from bayes_coins.posterior.engine_choice import check_engine, engine_named, reason_against_nuts
from bayes_coins.posterior.marginals import Marginal
from bayes_coins.posterior.mode_visits import missed_a_mode
from bayes_coins.settings import Sampling
from em_baseline.arrays import Floats, Ints
from em_baseline.model.blocks import Parameters
from em_baseline.model.naming import draw_order, theta_order
from em_baseline.model.space import Space, permute

_LOCAL_ENGINES = ("nuts", "textbook")  # these cannot jump between modes


@dataclass(frozen=True, eq=False)
class Run:
    """Named draws, and what was done to get them."""

    draws: Draws
    parameters: Parameters  # the same draws as users see them
    order: Ints  # (chain, draw, coin): which of the engine's coins got each name
    diagnostics: Diagnostics
    engine: str
    history: tuple[str, ...] = ()  # sentences for the report
    own_variables: dict[str, Marginal] = field(default_factory=dict)  # of a researcher's model

    @classmethod
    def of(cls, space: Space, draws: Draws, order: Ints, engine: str) -> Run:
        """Put an engine's coins in the given order, and diagnose the draws so named."""
        named = replace(draws, points=permute(draws.points, order))
        parameters = space.constrain(named.points)
        return cls(
            draws=named,
            parameters=parameters,
            order=order,
            diagnostics=diagnose(space, parameters, named),
            engine=engine,
        )


def run_sampler(
    target: Target, sampling: Sampling, start: Floats | None = None, *, pilot: bool = False
) -> Run:
    """Sample the posterior, and return the last attempt whether or not it converged.

    `start` is a point for the textbook engine. A `pilot` run has a small budget and one attempt.
    """
    space = target.space
    sampling.check_size(space.shape)
    check_engine(sampling.engine, target.problem)
    if space.n_free == 0 and sampling.engine != "exact":
        return _constant_run(space, sampling)

    request = Request(
        draws=sampling.draws,
        chains=sampling.chains,
        seed=sampling.seed,
        start=start,
        pilot=pilot,
    )
    engine = sampling.engine
    history = []
    if sampling.engine == "auto":
        request = replace(request, just_once=True)
        reason = reason_against_nuts(target)
        if reason:
            engine = "gibbs"
            history.append(f"Chose gibbs because {reason}.")
        else:
            engine = "nuts"

    while True:
        run = _attempt(engine, target, request)
        if pilot or run.diagnostics.converged is not False:
            break
        faults = "; ".join(run.diagnostics.faults)
        history.append(f"Attempt {request.effort + 1} with {engine} fell short: {faults}.")
        if sampling.engine == "auto" and engine == "nuts" and _nuts_had_its_turn(target, request):
            engine = "gibbs"
            request = replace(request, effort=0)
        elif run.draws.can_work_harder:
            request = replace(request, effort=request.effort + 1)
        else:
            break
    return replace(run, history=tuple(history))


def _constant_run(space: Space, sampling: Sampling) -> Run:
    """Return draws that all repeat the one point of a model in which nothing is free."""
    points = space.unpack(np.empty((sampling.chains, sampling.draws, 0)))
    unchanged_order = theta_order(space, points, sets=())
    run = Run.of(space, Draws(points), unchanged_order, "exact")
    reason = "Every theta and weight is fixed, so there was nothing to sample."
    return replace(run, history=(reason,))


def _nuts_had_its_turn(target: Target, failed: Request) -> bool:
    """Say whether "auto" gives up on NUTS, which gets two attempts on small data and else one."""
    return failed.effort > 0 or not target.is_small


def _attempt(engine: str, target: Target, request: Request) -> Run:
    """Run an engine once, name its coins, and diagnose its draws."""
    progress.say(f"Starting the {engine} engine")
    check_engine(engine, target.problem)  # "auto" may have chosen it only now
    draws: Draws = engine_named(engine).draw(target, request)
    exchangeable = target.space.coins.exchangeable
    order = draw_order(target.problem, draws.points, _reference(target), exchangeable)
    run = Run.of(target.space, draws, order, engine)
    if engine in _LOCAL_ENGINES and missed_a_mode(draws, target):
        faults = (*run.diagnostics.faults, "not every chain reached every mode of the posterior")
        return replace(run, diagnostics=replace(run.diagnostics, faults=faults))
    return run


def _reference(target: Target) -> Floats | None:
    """Return the point to whose coins each draw's are matched; None where sorting names them.

    EM's estimate, if there is one, gives the names. But it may repeat a spare coin, which the
    posterior's mode never does, so the mode is named after it and then stands in for it.
    """
    space = target.space
    if space.sorted_by_theta:
        return None
    mode = target.modes.points[0]
    order = draw_order(target.problem, mode, target.reference, space.coins.exchangeable)
    return permute(mode, order)
