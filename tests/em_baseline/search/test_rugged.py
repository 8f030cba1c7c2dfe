"""Likelihoods with very many optima, and points on a boundary that only look like optima."""

import numpy as np
import pytest
from scipy.special import expit

import bayes_coins as bc
import em_baseline as em
from tests import plain_em
from tests.conftest import DATA


def test_twenty_six_items_and_a_spare_coin():
    rounds = bc.read_rounds(DATA / "many-items.csv", heads="*", tosses=1)
    assert em.fit(rounds, em.Mixture(6)).log_likelihood > -6542.2  # the best of 50 plain starts


@pytest.mark.parametrize("seed", range(8))
def test_a_spare_coin_on_many_items_never_loses_to_random_starts(seed):
    rng = np.random.default_rng(seed)
    n_coins, n_items = rng.integers(2, 5), rng.choice([16, 26, 40])
    theta = rng.beta(2, 2, (n_coins, n_items))
    tosses = np.full((150, n_items), rng.choice([1, 4]))
    heads = rng.binomial(tosses, theta[rng.integers(n_coins, size=150)])
    fit = em.fit(em.Rounds(heads, tosses), em.Mixture(n_coins + 1))
    assert fit.log_likelihood > plain_em.best_with_items(heads, tosses, n_coins + 1, rng) - 0.01


@pytest.mark.parametrize("seed", range(6))
def test_slopes_by_coin_on_few_rows_never_lose_to_random_starts(seed):
    rng = np.random.default_rng(seed)
    dose, tosses = rng.normal(size=16), rng.integers(5, 60, 16)
    line = rng.normal(0, 1.2, (2, 2))[rng.integers(2, size=16)]
    heads = rng.binomial(tosses, expit(line[:, 0] + line[:, 1] * dose))
    rounds = em.Rounds(heads, tosses, covariates={"dose": dose})
    fit = em.fit(rounds, em.Mixture(3, slopes="by-coin"))
    assert fit.log_likelihood > plain_em.best_with_slopes(heads, tosses, dose, 3, rng) - 0.01


def test_a_spread_of_zero_from_which_the_likelihood_rises_is_no_optimum():
    mixture = em.Mixture(fixed={"B": 0}, spread="shared")
    assert len(em.fit(bc.read_rounds(DATA / "zero_inflated.csv"), mixture).optima) == 1
    for seed in range(10):
        made = em.simulate(
            [0.35, 0], [0.7, 0.3], spread=0.04, rounds=40, tosses=(15, 25), seed=seed
        )
        assert len(em.fit(made.rounds, mixture).optima) == 1


def test_a_theta_of_one_from_which_the_likelihood_rises_is_no_optimum():
    path = DATA / "perfect-sensitivity.csv"
    rounds = bc.read_rounds(path, heads="scan,culture,strip", tosses=1, count="count")
    best, *others = em.fit(rounds).optima
    assert all(other.log_likelihood < best.log_likelihood - 3 for other in others)


def test_a_coin_that_only_its_controls_need_has_a_weight_of_exactly_zero():
    rounds = bc.read_rounds(DATA / "labelled_by_counts.csv")
    fit = em.fit(rounds, em.Mixture(labelled="chosen"))
    controls = rounds.labels.codes == 0
    assert fit.weights.tolist() == [0, 1]
    assert fit.theta[0] == pytest.approx(rounds.heads[controls].mean() / 15)


@pytest.mark.parametrize("seed", range(40))
def test_a_fit_ends_where_few_units_leave_thetas_free(seed):
    rounds = em.simulate([[0.9, 0.8], [0.1, 0.3]], rounds=5, missing=0.2, seed=seed).rounds
    fit = em.fit(rounds, em.Mixture(weights="equal"))
    assert fit.log_likelihood >= em.log_likelihood(rounds, [[0.9, 0.8], [0.1, 0.3]])
