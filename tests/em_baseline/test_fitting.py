"""`fit` against published and closed-form answers, and what its result offers."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy.stats import beta, chi2

import bayes_coins as bc
import em_baseline as em
from tests import truth
from tests.cases import random_counts
from tests.conftest import EQUAL_WEIGHTS, HEADS


def test_known_labels_give_the_counting_answer():
    fit = em.fit(em.Rounds(HEADS, 10, labels=list("BAABA")))
    assert fit.theta == approx([24 / 30, 9 / 20], abs=1e-12)
    assert fit.weights == approx([0.6, 0.4], abs=1e-12)


def test_the_published_steps(two_coins):
    fit = em.fit(two_coins, EQUAL_WEIGHTS, start=[0.6, 0.5])
    first = fit.trace[0]
    assert np.exp(first.sequence_log_likelihoods[0]) == approx([0.0007962624, 0.0009765625])
    assert first.label_probabilities[:, 0] == approx(
        [0.44915, 0.80499, 0.73347, 0.35216, 0.64722], abs=5e-6
    )
    assert first.expected_heads.T.round(1).tolist() == [
        [2.2, 7.2, 5.9, 1.4, 4.5],
        [2.8, 1.8, 2.1, 2.6, 2.5],
    ]
    assert first.expected_tails.T.round(1).tolist() == [
        [2.2, 0.8, 1.5, 2.1, 1.9],
        [2.8, 0.2, 0.5, 3.9, 1.1],
    ]
    assert first.expected_heads.sum(axis=0).round(1).tolist() == [21.3, 11.7]
    assert first.expected_tails.sum(axis=0).round(1).tolist() == [8.6, 8.4]
    assert fit.trace[1].theta == approx([0.71301, 0.58134], abs=5e-6)
    assert fit.trace[10].theta == approx([0.79674, 0.51966], abs=5e-6)
    assert fit.theta == approx([0.796789, 0.519583], abs=6e-7)
    assert (first.log_likelihood, fit.log_likelihood) == approx((-11.32059, -9.796924), abs=5e-6)
    assert fit.converged


def test_estimated_weights(two_coins):
    fit = em.fit(two_coins)
    assert [*fit.theta, fit.weights[0]] == approx([0.793368, 0.513917, 0.522751], abs=1e-6)
    assert fit.log_likelihood == approx(-9.795419, abs=5e-7)


def test_priors_name_the_coins_but_do_not_move_them(two_coins):
    fit = em.fit(two_coins, em.Mixture(prior={"A": (2, 8), "B": (8, 2)}))
    assert fit.theta == approx([0.513917, 0.793368], abs=1e-6)
    assert fit.intervals().theta.round(2).tolist() == [[0, 0.77], [0.54, 1]]


@pytest.mark.parametrize("seed", range(100, 115))
def test_properties(seed):
    heads, tosses, coins = random_counts(seed)
    rng, mixture = np.random.default_rng(seed), em.Mixture(coins)
    counts = rng.integers(1, 4, heads.size)
    fit = em.fit(em.Rounds(heads, tosses, counts=counts), mixture)

    order = rng.permutation(counts.sum())
    written_out = em.Rounds(np.repeat(heads, counts)[order], np.repeat(tosses, counts)[order])
    assert em.fit(written_out, mixture).theta.tolist() == fit.theta.tolist()

    mirror = em.fit(em.Rounds(tosses - heads, tosses, counts=counts), mixture)
    assert mirror.log_likelihood == approx(fit.log_likelihood, abs=1e-6)
    if tosses.max() >= 2 * coins - 1:
        assert 1 - mirror.theta[mirror.weights > 0][::-1] == approx(
            fit.theta[fit.weights > 0], abs=1e-3
        )

    plain = em.fit(fit.rounds, mixture, start=rng.uniform(0.05, 0.95, coins), steps=40)
    for path in (fit.path, plain.path):
        assert np.diff(path.log_likelihood).min(initial=0) > -1e-9


@pytest.mark.parametrize(
    ("heads", "tosses", "theta"),
    [
        ([10] * 4, 10, 1),
        ([0] * 4, 10, 0),
        ([50_000] * 3, 100_000, 0.5),
        ([3], 10, 0.3),
        ([1, 0], 1, 0.5),
    ],
)
def test_spare_coins_get_no_weight_and_no_nan(heads, tosses, theta):
    fit = em.fit(em.Rounds(heads, tosses), em.Mixture(3))
    assert (fit.theta, fit.weights) == (approx([theta] * 3), approx([1, 0, 0]))
    assert np.isfinite([*fit.label_probabilities.ravel(), *fit.intervals().theta.ravel()]).all()


def test_one_label_names_its_whole_unit():
    rounds = em.Rounds([3, 1, 4], 5, labels=["B", None, None], same_coin=[7, 7, 8])
    assert em.fit(rounds).label_probabilities[:2].tolist() == [[0, 1], [0, 1]]


def test_a_fit_can_be_cross_validated(two_coins):
    fit, new = em.fit(two_coins), bc.Rounds([2, 10], 12)
    assert fit.score(new) == pytest.approx(
        truth.log_likelihood([2, 10], 12, fit.theta, fit.weights)
    )
    assert fit.classify(two_coins) == pytest.approx(fit.label_probabilities)
    assert fit.bic == pytest.approx(-2 * fit.score(two_coins) + 3 * np.log(5))


def test_map_and_its_intervals_against_a_grid(two_coins):
    grid = (np.arange(160) + 0.5) / 160
    a, b, w = np.meshgrid(grid, grid, grid[2::4], indexing="ij")
    height = truth.log_likelihood(HEADS, 10, np.stack([a, b], -1), np.stack([w, 1 - w], -1))
    height += beta.logpdf(a, 8, 2) + beta.logpdf(b, 3, 5) + beta.logpdf(w, 3, 3)
    mixture = em.Mixture(prior=[(8, 2), (3, 5)], weight_prior=3)
    fit, peak = em.fit(two_coins, mixture, estimate="map"), height.argmax()
    assert fit.theta == pytest.approx([a.flat[peak], b.flat[peak]], abs=0.007)
    assert fit.weights[0] == pytest.approx(w.flat[peak], abs=0.025)
    inside = height > height.max() - chi2.ppf(0.95, 1) / 2
    expected = [[values[inside].min(), values[inside].max()] for values in (a, b)]
    assert fit.intervals().theta == pytest.approx(np.array(expected), abs=0.007)
    heights = em.fit(two_coins, mixture, estimate="map", start=[0.6, 0.5]).path
    assert np.diff([heights[step].height for step in range(len(heights))]).min() > -1e-9


def test_map_under_flat_priors_is_maximum_likelihood(two_coins):
    peak, best = em.fit(two_coins, estimate="map"), em.fit(two_coins)
    assert peak.theta == pytest.approx(best.theta, abs=1e-6)
    assert peak.intervals().theta == pytest.approx(best.intervals().theta, abs=1e-4)
