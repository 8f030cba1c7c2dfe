"""NumPy's density against a plain statement of the model, and the other two against NumPy's."""

import math

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import bayes_coins as bc
import em_baseline as em
from bayes_coins.engines.base import Target
from bayes_coins.kernel.chain import HAMILTONIAN, Recipe, State, run_chain
from bayes_coins.kernel.density import log_densities
from bayes_coins.kernel.layout import Layout
from bayes_coins.kernel.model import model_of
from bayes_coins.kernel.student_t import TMixture
from bayes_coins.pymc_model.on_patterns import build_pattern_model
from em_baseline.model.density import LogDensity, unit_log_likelihoods
from em_baseline.model.priors import LogPrior
from em_baseline.model.problem import prepare
from tests import truth
from tests.cases import random_case
from tests.in_pymc import samplers_point


def case_and_points(seed):
    case = random_case(seed)
    problem = prepare(case.rounds, case.mixture)
    free = np.random.default_rng(seed).normal(0, 1, (3, problem.space.n_free))
    return case, problem, free


@pytest.mark.parametrize("seed", range(60))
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


@pytest.mark.parametrize("seed", range(60))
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


@pytest.mark.parametrize("seed", range(60))
def test_numba_has_the_same_density_and_gradient(seed):
    _, problem, free = case_and_points(seed)
    space, objective = problem.space, Target(problem).objective
    model = model_of(objective, Layout.of(space, np.zeros(space.shape[1])))
    expected = objective.derivatives(space.unpack(free))
    assert log_densities(model, free) + objective.constant == approx(expected.value, abs=1e-8)

    # One leapfrog step of no length leaves the gradient at the start.
    proposal = TMixture.of(free[:1], np.eye(space.n_free)[None], np.ones(1))
    recipe = Recipe(np.array([HAMILTONIAN]), 1, proposal.root[0], step_size=0.0)
    state = State.at(free[0], proposal)
    no_routines = np.zeros(0, dtype=np.int64)
    rng = np.random.default_rng(0)
    run_chain(rng, model, no_routines, proposal, recipe, state, free[:1].copy(), np.empty(1))
    gradient = expected.gradient[0].reshape(space.shape)
    assert model.scratch.gradient[space.estimated] == approx(gradient[space.estimated], abs=1e-6)


@pytest.mark.parametrize("seed", range(30))
def test_pytensor_has_the_same_density(seed):
    case, problem, free = case_and_points(seed)
    space, objective = problem.space, Target(problem).objective
    expected = objective.value(space.unpack(free))
    on_patterns = build_pattern_model(problem).compile_logp(mode="FAST_COMPILE")
    model = bc.build_model(case.rounds, case.mixture)
    by_unit = model.compile_logp(mode="FAST_COMPILE")
    for vector, value in zip(free, expected, strict=True):
        assert on_patterns({"free": vector}) + objective.constant == approx(value, abs=1e-6)
        point = samplers_point(model, space.constrain(space.unpack(vector)))
        if "weights_simplex__" in point:  # centred, which divides the volume by the coins
            value += np.log(len(space.coins))
        assert by_unit(point) == approx(value - objective.prior.log_normaliser, abs=1e-6)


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
