"""The histogram that a fit predicts, against the binomial law."""

import numpy as np
from scipy.stats import binom

import bayes_coins as bc
from bayes_coins.results.predictive import histogram


def test_predictions_are_right_for_unequal_tosses():
    drawn = bc.simulate([0.7, 0.2], rounds=3000, tosses=(1, 12), seed=1)
    result = bc.compare(drawn.rounds, engine="gibbs", seed=1)
    found, expected = histogram(result), 0
    for tosses, count in zip(*np.unique(drawn.tosses, return_counts=True), strict=True):
        heads = np.arange(tosses + 1)
        chance = binom.pmf(heads[:, None], tosses, result.em.theta) @ result.em.weights
        expected += count * np.histogram(heads / tosses, found.edges, weights=chance)[0]
    # The mean of 400 simulated counts.
    assert (np.abs(found.expected.sum(axis=0) - expected) <= 4 * np.sqrt(expected / 400)).all()
    assert found.observed.sum() == 3000
    assert ((found.band[0] <= found.observed) & (found.observed <= found.band[1])).mean() > 0.8
