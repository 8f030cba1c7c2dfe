"""Units that no coin explains.

A unit is set against a background in which each cell has any rate at all, equally likely. If the
model is right, the background makes a unit R times as probable with a chance of at most 1 / R
(Markov's inequality). So this rule is sound for every model, with no table of tail areas.
"""

import numpy as np
from scipy.special import betaln

from em_baseline.arrays import Bools, Floats
from em_baseline.model.density import by_unit
from em_baseline.model.problem import Problem

_CHANCE_OF_ANY = 0.001  # at most, that a right model has a stray among the units that were fitted


def are_strays(problem: Problem, points: Floats, n_fitted: int) -> Bools:
    """Say for each pattern whether it is a stray, under the likelihood averaged over the points."""
    patterns = problem.patterns
    log_likelihood = np.full(len(patterns), -np.inf)
    for _, run, _, values in by_unit(problem, points):
        log_likelihood[run] = np.logaddexp(log_likelihood[run], np.logaddexp.reduce(values, axis=0))
    log_likelihood -= np.log(len(points))

    cells = patterns.kinds
    background = patterns.summed(betaln(cells.heads + 1, cells.tosses - cells.heads + 1))
    background += patterns.log_coefficient
    return np.asarray(background - log_likelihood > np.log(max(1, n_fitted) / _CHANCE_OF_ANY))
