"""Coins whose rate varies from round to round."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import betabinom, chi2

import bayes_coins as bc
import em_baseline as em
from tests import truth

HEADS, TOSSES = np.array([1, 9, 4, 14, 6, 2, 11, 7]), 20


def on_a_grid(theta, spread):
    size = 1 / spread - 1
    return sum(betabinom.logpmf(h, TOSSES, theta * size, (1 - theta) * size) for h in HEADS)


def test_estimate_and_intervals_against_a_direct_profile():
    fit = em.fit(bc.Rounds(HEADS, TOSSES), em.Mixture(1, spread="shared"))
    assert fit.log_likelihood == pytest.approx(on_a_grid(fit.theta[0], fit.spread[0]))
    ends = fit.intervals()
    for held, own in ((on_a_grid, ends.theta), (lambda s, t: on_a_grid(t, s), ends.spread)):
        for end in own[0]:
            best = minimize_scalar(lambda v, e=end, f=held: -f(e, v), bounds=(1e-6, 0.99))
            assert 2 * (fit.log_likelihood + best.fun) == pytest.approx(chi2.ppf(0.95, 1), abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["gibbs", "nuts"])
def test_the_posterior_against_a_grid(engine):
    grid = (np.arange(400) + 0.5) / 400
    mass = np.exp(on_a_grid(grid[:, None], grid))
    tree = bc.sample(
        bc.Rounds(HEADS, TOSSES), bc.Mixture(1, spread="shared"), engine=engine, seed=1
    )
    for name, marginal in (("theta", mass.sum(axis=1)), ("spread", mass.sum(axis=0))):
        mean = np.average(grid, weights=marginal)
        sd = np.sqrt(np.average((grid - mean) ** 2, weights=marginal))
        truth.assert_near(tree["posterior"][name][..., 0], mean, sd)


def test_a_spread_of_exactly_zero():
    rounds = bc.Rounds([9, 10, 11, 10, 10, 9, 11], 20)
    fit = em.fit(rounds, em.Mixture(1, spread="shared"))
    assert (fit.spread[0], fit.intervals().spread[0, 0]) == (0, 0)
    assert fit.log_likelihood == pytest.approx(em.fit(rounds, em.Mixture(1)).log_likelihood)
    assert 0 < fit.intervals().spread[0, 1] < 0.1
