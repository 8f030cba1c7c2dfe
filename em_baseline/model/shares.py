"""Each coin's share of the sample, which under weight covariates is not its weight."""

from dataclasses import replace

import numpy as np

from em_baseline.arrays import Floats, blocks
from em_baseline.model.likelihood import Normaliser
from em_baseline.model.problem import Problem


def sample_weights(problem: Problem, points: Floats) -> Floats:
    """Return the units' mean weights (point, coin). Controls are not part of the sample.

    Under a floor each unit also stands for those like it that were missed.
    """
    space, sample = problem.space, problem.without_labels()
    if not space.weight_terms:
        return space.constrain(points)["weights"]
    if not sample.patterns.n_units:
        sample = replace(sample, patterns=problem.patterns)
    patterns = sample.patterns
    normaliser = Normaliser.of(sample, patterns, chosen=False)
    covariates = normaliser.choice.loadings[1:].T
    shares = np.empty(points.shape[:2])
    for some in blocks(len(points), points.shape[1] * normaliser.size):
        units = normaliser.choice.counts * np.exp(-normaliser.log_seen(points[some]))
        weights = np.exp(space.log_weights(points[some], covariates))
        shares[some] = np.vecdot(weights, units[:, None]) / units.sum(axis=1, keepdims=True)
    return shares
