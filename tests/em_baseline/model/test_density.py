"""NumPy's density and its derivatives, against a plain statement of the model."""

import math

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import em_baseline as em
from em_baseline.model.density import LogDensity, unit_log_likelihoods, unit_scores
from em_baseline.model.priors import LogPrior
from em_baseline.model.problem import prepare
from tests import truth
from tests.cases import case_and_points, random_case, seeds


@pytest.mark.parametrize("seed", seeds(60))
def test_numpy_states_the_model(seed):
    case, problem, free = case_and_points(seed)
    space, prior = problem.space, LogPrior.of(problem.space)
    points, likelihood = space.unpack(free), LogDensity(problem)
    assert space.pack(space.unconstrain(space.constrain(points))) == approx(free)
    values = likelihood.value(points)
    assert unit_log_likelihoods(problem, points) @ problem.patterns.counts == approx(values)
    priors = likelihood.with_prior(prior).value(points) - values - prior.log_normaliser
    for point, value, log_prior in zip(points, values, priors, strict=True):
        assert value == approx(truth.general_log_likelihood(case, space.constrain(point)), abs=1e-6)
        assert log_prior == approx(truth.general_log_prior(case, space.constrain(point)), abs=1e-9)


@pytest.mark.parametrize("seed", seeds(60))
def test_the_derivatives_are_those_of_the_value(seed):
    _, problem, free = case_and_points(seed)
    space = problem.space
    objective = LogDensity(problem).with_prior(LogPrior.of(space))
    basis = space.coordinate.reshape(-1, 1) == np.arange(space.n_free)
    steps = 1e-5 * np.eye(space.n_free)
    here, ahead, behind = (
        objective.derivatives(space.unpack(free[0] + step))
        for step in (0 * free[:1], steps, -steps)
    )
    assert here.gradient[0] @ basis == approx((ahead.value - behind.value) / 2e-5, abs=1e-5)
    assert basis.T @ here.information[0] @ basis == approx(
        (behind.gradient - ahead.gradient) @ basis / 2e-5, abs=2e-3
    )


@pytest.mark.parametrize("spread", [0.3, 1e-3, 1e-5, 1e-8, 1e-13, 0])
@pytest.mark.parametrize(("heads", "tosses"), [(0, 5), (7, 20), (301_234, 10**6)])
def test_a_spread_stays_accurate(heads, tosses, spread):
    """Against the urn's product, term by term."""
    problem = prepare(em.Rounds([heads], tosses), em.Mixture(1, spread="shared"))
    values = {"theta": np.array([0.3]), "weights": np.ones(1), "spread": np.array([spread])}
    odds, steps = spread / (1 - spread), np.arange(tosses)
    terms = [
        np.log(0.3 + odds * steps[:heads]),
        np.log(0.7 + odds * steps[: tosses - heads]),
        -np.log1p(odds * steps),
    ]
    objective = LogDensity(problem)
    found = objective.value(problem.space.unconstrain(values)[None])[0] - objective.constant
    assert found == approx(math.fsum(np.concatenate(terms)), abs=1e-11 + 1e-14 * tosses)


@pytest.mark.parametrize("seed", range(12))
def test_unit_scores_are_the_gradient(seed):
    case = random_case(seed)
    problem = prepare(case.rounds, case.mixture)
    space = problem.space
    point = space.unpack(np.random.default_rng(seed).normal(size=space.n_free))
    steps = 1e-5 * np.eye(space.n_free)
    above, below = (
        unit_log_likelihoods(problem, space.unpack(space.pack(point) + side * steps))
        for side in (1, -1)
    )
    scores = np.hstack([part for _, part in unit_scores(problem, point)])
    assert scores == pytest.approx((above - below) / 2e-5, abs=1e-4, rel=1e-4)


def test_likelihood_with_labels_and_unequal_tosses():
    heads, tosses, theta, weights = [0, 3, 7, 2], [4, 9, 7, 5], [0.7, 0.2, 0.0], [0.5, 0.3, 0.2]
    rounds = em.Rounds(heads, tosses, labels=[None, "B", None, None])
    expected = truth.log_likelihood(heads, tosses, theta, weights, [None, 1, None, None])
    assert em.log_likelihood(rounds, theta, weights) == pytest.approx(expected, abs=1e-12)


def test_rounds_that_share_a_coin_are_one_unit():
    from scipy.stats import binom

    theta, weights = np.array([0.7, 0.2]), np.array([0.6, 0.4])
    rounds = em.Rounds([3, 1, 4], 5, counts=[1, 2, 3], same_coin=["u", "u", None])
    shared = weights @ (binom.pmf(3, 5, theta) * binom.pmf(1, 5, theta) ** 2)
    expected = np.log(shared) + 3 * np.log(weights @ binom.pmf(4, 5, theta))
    assert em.log_likelihood(rounds, theta, weights) == pytest.approx(expected, abs=1e-12)
    assert (rounds.n_rounds, rounds.patterns.n_units) == (6, 4)
