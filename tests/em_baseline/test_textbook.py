"""The textbook's steps are those of the general density, and they are the ones that run."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import bayes_coins as bc
import em_baseline as em
from em_baseline import textbook
from em_baseline.model.density import LogDensity, label_probabilities
from em_baseline.model.problem import prepare


@pytest.mark.parametrize("seed", range(10))
def test_the_steps_agree_with_the_general_density(seed):
    rng = np.random.default_rng(seed)
    n_coins = rng.integers(2, 5)
    tosses = rng.integers(1, 40, 25)
    heads = rng.integers(0, tosses + 1)
    theta = rng.uniform(0.05, 0.95, n_coins)
    weights = rng.dirichlet([3] * n_coins)
    problem = prepare(em.Rounds(heads, tosses), em.Mixture(int(n_coins)))
    point = problem.space.unconstrain({"theta": theta, "weights": weights})

    responsibilities = textbook.e_step(heads, tosses, theta, weights)
    general = label_probabilities(problem, point)[problem.rounds.pattern_of_row]
    assert responsibilities == approx(general, abs=1e-12)

    # By Fisher's identity, the M-step goes where the general gradient points.
    next_theta, next_weights = textbook.m_step(heads, tosses, responsibilities)
    by_log_odds, by_log_weight = LogDensity(problem).expect(point[None]).gradient[0].T
    assert by_log_odds == approx((tosses @ responsibilities) * (next_theta - theta), abs=1e-9)
    assert by_log_weight == approx(len(heads) * (next_weights - weights), abs=1e-9)


@pytest.mark.parametrize(
    ("step", "command"),
    [
        ("e_step", ["demo"]),
        ("m_step", ["demo"]),
        ("sufficient_statistics", ["em", "two.csv", "--start", "0.6,0.5", "--show-steps"]),
        ("gibbs_sweep", ["compare", "two.csv", "--engine", "textbook", "--draws", "500"]),
    ],
)
def test_the_commands_really_run_it(cli, monkeypatch, step, command):
    calls = []
    original = getattr(textbook, step)

    def counted(*arguments):
        calls.append(step)
        return original(*arguments)

    monkeypatch.setattr(textbook, step, counted)
    cli(*command, "--seed", "1", status=(0, 3))
    assert calls


def test_a_start_follows_the_papers_path(two_coins):
    fit = em.fit(two_coins, bc.Mixture(weights="equal"), start=[0.6, 0.5])
    assert fit.path.theta[1] == approx([0.71, 0.58], abs=0.005)
    assert fit.path.theta[10] == approx([0.80, 0.52], abs=0.005)
