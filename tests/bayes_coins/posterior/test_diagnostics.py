"""R-hat, the effective sample size, and the verdict on convergence."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import bayes_coins as bc
from bayes_coins.engines.base import Draws
from bayes_coins.posterior.diagnostics import diagnose
from em_baseline.model.problem import prepare


@pytest.mark.parametrize("few", [{"draws": 1}, {"draws": 50}, {"chains": 1}])
def test_too_few_draws_give_no_verdict(two_coins, few):
    assert bc.compare(two_coins, engine="gibbs", seed=1, **few).posterior.converged is None


def test_diagnostics_see_chains_that_differ(two_coins):
    theta = np.random.default_rng(0).uniform(0.4, 0.5, (4, 1000, 2))
    space, values = (
        prepare(two_coins, bc.Mixture(weights="equal")).space,
        {"theta": theta, "weights": 0 * theta + 0.5},
    )
    assert diagnose(space, values, Draws(space.unconstrain(values))).converged
    theta[0] += 0.02
    assert diagnose(space, values, Draws(space.unconstrain(values))).converged is False


@pytest.mark.parametrize("n_draws", [500, 501])
def test_diagnostics_are_arvizs_even_with_repeated_draws(two_coins, n_draws):
    from arviz_stats.base import array_stats

    theta = np.random.default_rng(0).uniform(0.1, 0.9, (4, n_draws, 2)).round(2)
    theta[0] = (0.5 + 0.8 * (theta[0] - 0.5)).round(2)  # only the folded R-hat sees this
    space = prepare(two_coins, bc.Mixture(weights="equal")).space
    values = {"theta": theta, "weights": 0 * theta + 0.5}
    found, by_coin = diagnose(space, values, Draws(space.unconstrain(values))), theta.T.mT
    assert found.r_hat[:2] == approx(array_stats.rhat(by_coin), rel=1e-9)
    assert found.ess_bulk[:2] == approx(array_stats.ess(by_coin, method="bulk"), rel=1e-9)
