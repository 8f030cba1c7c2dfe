"""The search reaches the best optimum that is known, and lists the others."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013

import bayes_coins as bc
import em_baseline as em
from tests import truth
from tests.cases import random_counts
from tests.conftest import DATA_SETS, shared


@pytest.mark.parametrize("name", DATA_SETS)
def test_the_best_known_likelihoods_are_reached(name):
    rounds, best = bc.read_rounds(shared(f"data/{name}.csv")), shared("data/reference.json")[name]
    for coins in range(1, 5):
        fit = em.fit(rounds, em.Mixture(coins))
        assert fit.converged
        assert fit.log_likelihood == approx(best[str(coins)]["loglik"], abs=1e-3)
    smooth = em.fit_beta_binomial(rounds)
    assert smooth.log_likelihood == approx(best["beta_binomial"]["loglik"], abs=1e-3)
    assert smooth.alpha == approx(best["beta_binomial"]["alpha"], rel=0.01)


@pytest.mark.parametrize("seed", range(25))
def test_no_start_of_textbook_em_does_better(seed):
    heads, tosses, coins = random_counts(seed)
    rng = np.random.default_rng(seed)
    theta, weights = rng.uniform(0.01, 0.99, (60, 1, coins)), rng.dirichlet(np.ones(coins), (60, 1))
    for _ in range(200):
        share = (
            weights * theta ** heads[:, None] * (1 - theta) ** (tosses - heads)[:, None] + 1e-300
        )
        share /= share.sum(axis=2, keepdims=True)
        theta, weights = ((heads @ share) / (tosses @ share))[:, None], share.mean(axis=1)[:, None]
    fit = em.fit(em.Rounds(heads, tosses), em.Mixture(coins))
    assert fit.log_likelihood == approx(truth.log_likelihood(heads, tosses, fit.theta, fit.weights))
    assert fit.log_likelihood > truth.log_likelihood(heads, tosses, theta, weights).max() - 1e-6


def test_a_coin_of_tiny_weight_is_found():
    drawn = em.simulate([0.3, 0.5], rounds=200_000, tosses=(50, 150), seed=1)
    rounds = em.Rounds([*drawn.heads, 100, 99], [*drawn.tosses, 100, 100])
    fit = em.fit(rounds, em.Mixture(3))
    assert (fit.theta[0], fit.weights[0]) == approx((0.995, 2 / 200_002), rel=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_very_precise_rounds_reach_the_best_split(seed):
    """With a million tosses every round has one coin, so the best fit is the best cut in two."""
    rng = np.random.default_rng(seed)
    heads = np.sort(rng.binomial(10**6, rng.beta(20, 20, 1500)))
    rounds = em.Rounds(heads, 10**6)
    cuts = [
        em.log_likelihood(
            rounds,
            [heads[cut:].mean() / 1e6, heads[:cut].mean() / 1e6],
            [1 - cut / 1500, cut / 1500],
        )
        for cut in range(600, 900)
    ]
    assert em.fit(rounds).log_likelihood > max(cuts) - 0.01


def test_boundary_estimates_are_exact():
    fit = em.fit(em.Rounds([0] * 6 + [5, 6, 4, 7], 10))
    assert fit.theta[1] == 0
    assert fit.intervals().theta[1, 0] == 0


def test_local_optima_are_listed():
    fit = em.fit(em.Rounds([10, 11, 9, 50, 51, 90, 89], 100))
    assert [o.theta.round(1).tolist() for o in fit.optima] == [[0.7, 0.1], [0.9, 0.3]]


def test_the_published_clones_of_a_leukaemia():
    path = shared("wider/leukaemia.csv")
    rounds = bc.read_rounds(path, same_coin="mutation", item="sample")
    labels = bc.compare(rounds, bc.Mixture(5), method="em").labels().drop_duplicates("mutation")
    table = pd.crosstab(labels.filter(like="cluster").iloc[:, 0], labels["em_coin"]).to_numpy()
    assert (table.sum(), np.count_nonzero(table)) == (804, 5)
