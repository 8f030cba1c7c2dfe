"""The plain PyMC model shows the two coins and nothing else, and is the general model."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import bayes_coins as bc
from em_baseline.model.density import unit_log_likelihoods
from em_baseline.model.problem import prepare
from tests.in_pymc import observed_log_likelihood


def test_printing_it_shows_theta_the_weights_and_the_heads(two_coins):
    lines = bc.build_model(two_coins).str_repr().splitlines()
    assert [line.split("(")[0].split() for line in lines] == [
        ["theta", "~", "Beta"],
        ["weights", "~", "Dirichlet"],
        ["heads", "~", "Mixture"],
    ]


@pytest.mark.parametrize("n_coins", [2, 3])
def test_it_has_the_general_density(n_coins):
    rng = np.random.default_rng(n_coins)
    tosses = rng.integers(1, 30, 12)
    rounds = bc.Rounds(rng.integers(0, tosses + 1), tosses)
    values = {"theta": rng.random(n_coins), "weights": rng.dirichlet([2] * n_coins)}
    problem = prepare(rounds, bc.Mixture(n_coins))
    (by_pattern,) = unit_log_likelihoods(problem, problem.space.unconstrain(values)[None])
    model = bc.build_model(rounds, bc.Mixture(n_coins))
    assert observed_log_likelihood(model, values) == approx(by_pattern[rounds.pattern_of_row])
