"""The gibbs engine mixes on hard posteriors, and its draws do not depend on the threads."""

import numpy as np
import pytest

import bayes_coins as bc
from bayes_coins.engines import chains, gibbs
from bayes_coins.engines.base import Request, Target
from bayes_coins.posterior.diagnostics import diagnose
from em_baseline.model.problem import prepare
from tests import truth
from tests.conftest import SEEDS, read_data
from tests.hard_posteriors import WEAK_LABEL


def test_gibbs_draws_do_not_depend_on_the_threads(monkeypatch):
    target = Target(prepare(WEAK_LABEL, bc.Mixture(3)))
    found = []
    for cores in (1, 3):
        monkeypatch.setattr(chains.cores, "usable", lambda cores=cores: cores)
        found.append(gibbs.draw(target, Request(1000, 4, 5)).points)
    assert np.array_equal(*found)


def test_swaps_carry_chains_between_more_modes_than_the_search_keeps():
    rounds = bc.simulate([0.9, 0.7, 0.5, 0.3, 0.1], rounds=100, tosses=200, seed=1).rounds
    priors = {name: (1 + place / 10, 1) for place, name in enumerate("ABCDE")}
    means = bc.sample(rounds, bc.Mixture(prior=priors), seed=1).posterior.theta.mean("draw")
    assert (abs(means - 0.5) < 0.15).all()  # every chain gives every name to every cluster


def test_many_parameters_are_sampled_without_jumps_alone():
    theta = np.random.default_rng(0).uniform(0.1, 0.9, (4, 100))
    rounds = bc.simulate(theta, rounds=150, tosses=1, seed=1).rounds
    assert bc.compare(rounds, bc.Mixture(4), method="sample", seed=1).posterior.steps_per_draw < 5


@pytest.mark.parametrize("seed", SEEDS)
def test_thetas_near_the_edges_mix_at_the_first_attempt(seed):
    theta = np.random.default_rng(7).beta(0.7, 0.7, (3, 9)).clip(0.05, 0.95)
    rounds = bc.simulate(theta, [0.5, 0.3, 0.2], rounds=700, tosses=1, seed=7).rounds
    target = Target(prepare(rounds, bc.Mixture(3)))
    draws = gibbs.draw(target, Request(1000, 4, seed))
    mixing = diagnose(target.space, target.space.constrain(draws.points), draws)
    assert mixing.ess_bulk.min() > 800


def test_spare_coins_converge_on_large_data():
    rounds = bc.simulate([0.7, 0.3], rounds=100_000, tosses=20, seed=1).rounds
    assert bc.sample(rounds, bc.Mixture(4), seed=1)["posterior"].attrs["converged"] == "yes"


@pytest.mark.slow
def test_huge_counts_converge_with_spare_coins():
    assert bc.compare(read_data("huge_counts"), bc.Mixture(4), seed=1).posterior.converged


def test_separate_modes_get_their_mass():
    """Coin A is the high or the low one, in the ratio of the chances of its one weak label."""
    made = bc.simulate([0.8, 0.2], rounds=300, tosses=40, spread=0.02, seed=1)
    rounds = bc.Rounds([*made.heads, 1], [40] * 300 + [1], labels=[None] * 300 + ["A"])
    theta = bc.sample(rounds, bc.Mixture(spread="shared"), seed=1)["posterior/theta"].values
    high, low = theta.max(axis=-1).mean(), theta.min(axis=-1).mean()
    truth.assert_near(theta[..., 0] > 0.5, high / (high + low))
