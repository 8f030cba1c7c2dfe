"""Means and sds of raters' chances, by averaging what is known exactly once the labels are.

Given the labels, a chance is Beta(a, total - a), where a is its prior's count plus its own:

    E[chance] = a / total            E[chance²] = a · (a + 1) / (total · (total + 1))

A mistake that a rater never made has a tiny a. Nearly all its draws are then next to 0, and their
sd hangs on the few that are not. These averages have none of that noise (Rao and Blackwell).
"""

import numpy as np

from bayes_coins.posterior.moments import PosteriorMoments
from em_baseline.arrays import Floats
from em_baseline.model.density import label_probabilities
from em_baseline.model.problem import Problem

_MOST_CELLS = 100_000  # patterns times answers, which each draw goes through
_MOST_DRAWS = 4000
_SEED = 0


def sharpened(problem: Problem, points: Floats, moments: PosteriorMoments) -> PosteriorMoments:
    """Return the moments with better ones for raters' chances. The errors stay, as upper bounds."""
    space = problem.space
    dice = space.dice
    patterns = problem.patterns
    if dice is None or not problem.mixture.raters or space.coins.exchangeable:
        return moments
    points = points.reshape(-1, *space.shape)
    if len(patterns) * len(dice.pairs) > _MOST_CELLS or len(points) > _MOST_DRAWS:
        return moments

    rng = np.random.default_rng(_SEED)
    answers = dice.table(patterns)
    prior = np.tile(space.coins.prior, len(dice.items))
    first = np.zeros_like(prior)
    second = np.zeros_like(prior)
    for point in points:
        probabilities = label_probabilities(problem, point) * (1 - 1e-12)
        units = rng.multinomial(patterns.counts, probabilities)  # (pattern, coin)
        a = prior + units.T @ answers
        total = np.add.reduceat(a, dice.starts[:-1], axis=1)[:, dice.item]
        first += a / total / len(points)
        second += a * (a + 1) / (total * (total + 1)) / len(points)

    mean = moments.mean.copy()
    sd = moments.sd.copy()
    is_chance = [entry.block is space.theta for entry in space.entries]
    mean[is_chance] = first.ravel()
    sd[is_chance] = np.sqrt(second - first**2).ravel()
    return moments._replace(mean=mean, sd=sd)
