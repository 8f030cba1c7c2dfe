"""Posteriors with mass that lies far from their optimum, and is no optimum itself."""

import numpy as np
import pytest
from scipy.special import expit, log_expit
from scipy.stats import beta, binom, norm

import bayes_coins as bc
from bayes_coins.engines.base import Request, Target
from bayes_coins.engines.chains import Chains
from bayes_coins.kernel.chain import HAMILTONIAN, JUMP, Recipe
from em_baseline.model.problem import prepare
from tests import truth
from tests.conftest import SEEDS, shared


@pytest.mark.parametrize("move", [JUMP, HAMILTONIAN])
def test_a_tempered_chain_has_the_density_to_that_power(move):
    chains = Chains(Target(prepare(bc.Rounds([9], 39), bc.Mixture(1))), Request(1, 4, 0))
    recipe = Recipe(np.array([move]), 5, chains.proposal.root[0], 0.8, 3, power=0.4)
    theta = expit(chains.run(recipe, 5000, "").draws[..., 0])
    exact = beta(0.4 * 10, 0.4 * 31)
    truth.assert_near(theta, exact.mean(), exact.std())


def occupancy_by_grid(heads, habitat, sites):
    """Return the weight's values and their posterior, over a grid of all three parameters."""
    rate, occupied, slope = np.ix_(
        *(np.linspace(*ends, 120) for ends in [(-3, 1), (-4, 9), (-3, 12)])
    )
    log_mass = norm.logpdf(slope, 0, 2.5)
    log_mass = log_mass + sum(log_expit(x) + log_expit(-x) for x in (rate, occupied))
    for h, z, n in zip(heads, habitat, sites, strict=True):
        weight = expit(occupied + slope * z)
        log_mass += n * np.log(weight * binom.pmf(h, 3, expit(rate)) + (1 - weight) * (h == 0))
    mass = np.exp(log_mass - log_mass.max()).sum(axis=(0, 2))
    return expit(occupied.ravel()), mass / mass.sum()


@pytest.mark.parametrize("seed", range(3 * len(SEEDS)))
def test_occupancy_with_an_arm_towards_steep_slopes(seed):
    sites = [[49, 1, 0, 0], [42, 6, 2, 0], [36, 9, 4, 1], [35, 9, 5, 1], [34, 10, 5, 1]]
    heads, habitat = np.tile(range(4), 5), np.repeat(np.arange(-2, 3) / np.sqrt(2), 4)
    weight, mass = occupancy_by_grid(heads, habitat, np.ravel(sites))
    rounds = bc.Rounds(heads, 3, counts=np.ravel(sites), weight_covariates={"z": habitat})
    drawn = bc.sample(rounds, bc.Mixture(fixed={"B": 0}), seed=seed).posterior.weights.values[
        ..., 0
    ]
    mean, far = mass @ weight, weight > 0.75
    truth.assert_near(drawn, mean, np.sqrt(mass @ (weight - mean) ** 2))
    assert mass[far].sum() > 0.002
    truth.assert_near(drawn > 0.75, mass[far].sum())


@pytest.mark.parametrize("seed", SEEDS)
def test_crossbills(seed):
    rounds = bc.read_rounds(shared("faults/crossbill.csv"), weight_covariates="elevation,forest")
    drawn = bc.sample(rounds, bc.Mixture(fixed={"B": 0}), seed=seed).posterior.weights.values[
        ..., 0
    ]
    truth.assert_near(drawn > 0.65, 0.015)
    truth.assert_near(drawn, drawn.mean(), 0.086)
