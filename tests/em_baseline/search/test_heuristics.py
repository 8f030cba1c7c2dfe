"""For each heuristic of the search, a problem that is lost without it."""

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binom

import em_baseline as em


def assert_reaches(rounds, mixture, theta, weights):
    """Check that the fit reaches a witness, a point whose likelihood is worked out here."""
    weights = np.divide(weights, np.sum(weights))
    chances = binom.logpmf(rounds.heads[:, None], rounds.tosses[:, None], theta) + np.log(weights)
    assert em.fit(rounds, mixture).log_likelihood > np.logaddexp.reduce(chances, 1).sum() - 1e-3


def test_very_precise_rounds_need_restarts_nearby():
    rng = np.random.default_rng(13)
    size, tosses = int(rng.choice([20, 60, 200])), 10 ** int(rng.integers(4, 8))
    rounds = em.Rounds(rng.binomial(tosses, rng.beta(2, 2, size)), tosses)
    theta = [0.8888648, 0.7311361, 0.529928, 0.3420481, 0.1378977]
    assert_reaches(rounds, em.Mixture(5), theta, [13, 41, 62, 50, 34])


@pytest.mark.parametrize(
    ("seed", "theta"),
    [
        (15, [0.650998, 0.109279, 0.269604, 0.230623, 0.894985, 0.894985]),
        (35, [0.620787, 0.089004, 0.901423, 0.286606, 0.77977, 0.089004]),
    ],
    ids=["more starts", "trades"],
)
def test_given_weights_must_be_packed_into_the_clusters(seed, theta):
    design = {"rounds": 30, "tosses": 100, "seed": seed}
    made = em.simulate([0.9, 0.65, 0.3, 0.1], [0.1, 0.4, 0.3, 0.2], **design)
    weights = [0.42, 0.22, 0.2, 0.12, 0.02, 0.02]
    assert_reaches(made.rounds, em.Mixture(weights=weights), theta, weights)


def test_a_weak_coin_is_sought_again_on_the_full_data():
    made = em.simulate([0.54, 0.34], rounds=5000, tosses=(20, 300), seed=6)
    theta = [0.6218622, 0.5396522, 0.3920724, 0.339671]
    assert_reaches(made.rounds, em.Mixture(4), theta, [807, 491940, 278, 506975])


def test_crossing_curves_are_found_by_splitting_a_coin():
    heads = np.array([17, 20, 17, 25, 0, 18, 44, 5, 25, 8, 2, 8])
    tosses = np.array([44, 50, 18, 58, 23, 35, 47, 37, 43, 44, 54, 16])
    dose = np.array(
        [-13557, 2527, -4262, -6821, -5751, -1341, 5567, -7601, 10046, -1418, -3105, 5987]
    )
    dose = dose / 1e4
    fit = em.fit(em.Rounds(heads, tosses, covariates={"x": dose}), em.Mixture(3, slopes="by-coin"))
    rates = expit(
        np.array([6.7273, -0.1684, -1.9039]) + np.outer(dose - dose.mean(), [14.227, 0.267, 6.555])
    )
    chances = binom.pmf(heads[:, None], tosses[:, None], rates) @ [0.177, 0.49, 0.333]
    assert fit.log_likelihood > np.log(chances).sum() - 1e-3
