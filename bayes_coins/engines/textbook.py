"""The Gibbs sampler as it is taught: draw the labels, then the thetas and weights.

It is EM with a draw in place of each expectation. One sweep makes one draw, and there is no other
move and no second attempt, so it mixes badly wherever the labels are very sure or very unsure.
"""

import numpy as np

from bayes_coins import progress
from bayes_coins.engines.base import Draws, Request, Target, lacks
from bayes_coins.engines.counting import pattern_counts, prior_counts
from em_baseline.model.objective import parts_of
from em_baseline.model.priors import draw_conjugate, draw_prior
from em_baseline.model.problem import Problem

WARM_UP = 500  # sweeps that are dropped


def refusal(problem: Problem) -> str | None:
    if problem.conjugate:
        return None
    return f"The textbook engine takes only plain coins, without {lacks(problem)}"


def draw(target: Target, request: Request) -> Draws:
    problem, space = target.problem, target.space
    rng = np.random.default_rng(request.seeds(1)[0])
    parts = [part for _, part in parts_of(problem, problem.patterns)]
    counts, prior = pattern_counts(problem), prior_counts(space)
    points = draw_prior(space, (request.chains,), rng)
    if request.start is not None:
        points[0] = request.start
    draws = np.empty((request.chains, request.draws, *space.shape))
    for sweep in range(-WARM_UP, request.draws):
        progress.say("Sampling", (sweep + WARM_UP) / (request.draws + WARM_UP))
        chances = np.concatenate([part.explain(points)[0] for part in parts], axis=-1)
        units = rng.multinomial(problem.patterns.counts, chances.swapaxes(1, 2))  # the labels
        before, points = points, draw_conjugate(space, prior + units.swapaxes(1, 2) @ counts, rng)
        if sweep == -WARM_UP:
            first_sweep = before[0], units[0], points[0]
        if sweep >= 0:
            draws[:, sweep] = points
    return Draws(draws, can_work_harder=False, first_sweep=first_sweep)
