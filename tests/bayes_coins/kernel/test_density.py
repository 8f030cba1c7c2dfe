"""The compiled density and its gradient, against NumPy's."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from bayes_coins.engines.base import Target
from bayes_coins.kernel.chain import HAMILTONIAN, Recipe, State, run_chain
from bayes_coins.kernel.density import log_densities
from bayes_coins.kernel.layout import Layout
from bayes_coins.kernel.model import model_of
from bayes_coins.kernel.student_t import TMixture
from tests.cases import case_and_points, seeds
from tests.em_baseline.model.test_unit_effect import hard_unit


@pytest.mark.parametrize("seed", seeds(60))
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


def test_numba_has_the_same_integral_in_hard_units():
    for seed in range(200):
        problem, values = hard_unit(seed)
        space, objective = problem.space, Target(problem).objective
        point = space.unconstrain(values)[None]
        model = model_of(objective, Layout.of(space, np.zeros(space.shape[1])))
        found = log_densities(model, space.pack(point)) + objective.constant
        assert found == approx(objective.value(point), abs=1e-6), seed
