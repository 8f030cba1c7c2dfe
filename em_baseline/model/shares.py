"""Shares of the units: each coin's in the sample, and those that a floor lets through."""

import numpy as np

from em_baseline.arrays import Floats, blocks
from em_baseline.model.density import LogDensity
from em_baseline.model.likelihood import Normaliser
from em_baseline.model.problem import Problem


def sample_weights(problem: Problem, points: Floats) -> Floats:
    """Return the units' mean weights (point, coin). Controls are not part of the sample.

    Under a floor each unit also stands for those like it that were missed.
    """
    space = problem.space
    if not space.weight_terms:
        return space.constrain(points)["weights"]
    sample = problem.without_labels()
    if not sample.patterns.n_units:
        sample = problem.changed(labelled="random").without_labels()
    normaliser = Normaliser.of(sample, sample.patterns)
    covariates = normaliser.membership.loadings[1:].T
    shares = np.empty(points.shape[:2])
    for some in blocks(len(points), points.shape[1] * normaliser.size):
        units = normaliser.counts * np.exp(-normaliser.log_seen(points[some]))
        weights = np.exp(space.log_weights(points[some], covariates))
        shares[some] = np.vecdot(weights, units[:, None]) / units.sum(axis=1, keepdims=True)
    return shares


def seen_by_coin(density: LogDensity, point: Floats) -> Floats:
    """Return each coin's mean chance that a unit like those in the data is recorded."""
    total = sum(each.chance_seen(point) @ each.counts for each in density.normalisers)
    return np.asarray(total / density.totals.units)


def chances_seen(density: LogDensity, points: Floats) -> tuple[Floats, Floats]:
    """Return the chance of being recorded (point, shape), and the units of each shape."""
    logs = []
    for normaliser in density.normalisers:
        runs = blocks(len(points), points.shape[1] * normaliser.size)
        logs.append(np.concatenate([normaliser.log_seen(points[some]) for some in runs]))
    counts = np.concatenate([normaliser.counts for normaliser in density.normalisers])
    return np.exp(np.minimum(np.concatenate(logs, axis=1), 0)), counts


def seen_scores(density: LogDensity, point: Floats) -> Floats:
    """Return the gradient of the log of each of those chances: (coin, column, shape)."""
    return np.concatenate([each.seen_scores(point) for each in density.normalisers], axis=-1)
