"""The bootstrap likelihood-ratio test: its search, and that its p-values are uniform."""

import numpy as np
import pytest
from scipy import stats

from em_baseline import Mixture, Rounds, fit
from em_baseline.bootstrap import p_value, ratio_statistics
from em_baseline.model.problem import prepare


def two_classes(rng):
    theta = np.array([[0.85, 0.8, 0.9, 0.75, 0.8], [0.2, 0.1, 0.3, 0.15, 0.25]])
    return Rounds(rng.binomial(1, theta[rng.integers(2, size=200)]), 1)


def three_answers(rng):
    return Rounds.from_answers({item: rng.choice(["a", "b", "c"], 100) for item in "xyz"})


def deep_rounds(rng):
    return Rounds(rng.binomial(1000, rng.choice([0.01, 0.012, 0.03], 60)), 1000)


@pytest.mark.parametrize("weights", ["estimate", "equal"])
@pytest.mark.parametrize(("draw", "coins"), [(two_classes, 1), (two_classes, 2), (deep_rounds, 2)])
def test_the_statistic_is_that_of_the_full_search(draw, coins, weights):
    rng = np.random.default_rng(0)
    rounds = draw(rng)
    smaller, larger = (fit(rounds, Mixture(k, weights=weights)) for k in (coins, coins + 1))
    (statistic,) = ratio_statistics(smaller, larger.problem, [smaller.problem.patterns], rng)
    gain = max(0, larger.log_likelihood - smaller.log_likelihood)
    assert statistic == pytest.approx(2 * gain, abs=0.05)


def test_a_real_coin_gets_the_least_p():
    rng = np.random.default_rng(0)
    rounds = two_classes(rng)
    assert p_value(fit(rounds, Mixture(1)), prepare(rounds, Mixture(2)), 49, rng) == 1 / 50


@pytest.mark.slow
@pytest.mark.parametrize(("draw", "coins"), [(two_classes, 2), (three_answers, 1)])
def test_p_is_uniform_where_the_smaller_model_is_true(draw, coins):
    rng = np.random.default_rng(0)
    p_values = []
    for _ in range(100):
        rounds = draw(rng)
        larger = prepare(rounds, Mixture(coins + 1))
        p_values.append(p_value(fit(rounds, Mixture(coins)), larger, 9, rng))
    times_seen = np.bincount(np.round(10 * np.array(p_values)).astype(int), minlength=11)[1:]
    assert stats.chisquare(times_seen).pvalue > 0.01
