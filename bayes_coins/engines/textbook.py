"""The textbook engine: `em_baseline.textbook.gibbs_sweep`, again and again.

One sweep makes one draw. There is no other move and no second attempt, so it mixes badly wherever
the labels are very sure or very unsure.
"""

import numpy as np

from bayes_coins import progress
from bayes_coins.engines.base import Draws, FirstSweep, Request, Target, not_plain
from em_baseline.model.plain import PlainRounds
from em_baseline.model.priors import draw_prior
from em_baseline.model.problem import Problem

WARM_UP = 500  # sweeps that are dropped


def refusal(problem: Problem) -> str | None:
    if problem.space.dice:
        return "The textbook engine takes only heads and tails"
    return not_plain("textbook", problem)


def draw(target: Target, request: Request) -> Draws:
    space = target.space
    rounds = PlainRounds.of(target.problem)
    prior = rounds.prior()
    rng = np.random.default_rng(request.seeds(1)[0])
    starts = space.unconstrain_draws(space.constrain(draw_prior(space, (request.chains,), rng)))
    if request.start is not None:
        starts[0] = request.start

    chains = []
    first_sweep = None
    for chain, start in enumerate(starts):
        parameters = space.constrain(start)
        sweeps = []
        for sweep in range(WARM_UP + request.draws):
            progress.say("Sampling", (chain + sweep / (WARM_UP + request.draws)) / len(starts))
            labels, parameters = rounds.gibbs_sweep(parameters, prior, rng)
            sweeps.append(parameters)
            if first_sweep is None:
                first_sweep = FirstSweep(start, labels, space.unconstrain(parameters))
        kept = {name: np.array([draw[name] for draw in sweeps[WARM_UP:]]) for name in parameters}
        chains.append(space.unconstrain_draws(kept))
    return Draws(np.array(chains), can_work_harder=False, first_sweep=first_sweep)
