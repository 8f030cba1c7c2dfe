"""Coins that no single theta can tell apart."""

import numpy as np
import pytest

import bayes_coins as bc

MIRRORED = [[0.36, 0.04], [0.06, 0.36]]


@pytest.mark.parametrize("seed", range(2))
def test_curves_that_cross_at_the_reference_keep_their_names(seed):
    made = bc.simulate([0.5, 0.5], slopes={"dose": [1.0, -1.0]}, rounds=75, tosses=30, seed=seed)
    mirrored = {"dose": np.concatenate([made.columns["dose"], -made.columns["dose"]])}
    rounds = bc.Rounds(np.tile(made.heads, 2), 30, covariates=mirrored)
    result = bc.compare(rounds, bc.Mixture(slopes="by-coin", spread="none"), seed=1)
    theta, slopes = (result.parameter_draws()[name] for name in ("theta", "slopes"))
    assert 0.4 < (theta[..., 0] > theta[..., 1]).mean() < 0.6  # sorting would mix them
    assert (np.sign(slopes) == np.sign(result.em.slopes)).all()
    assert np.ptp(result.em.intervals().slopes, axis=-1).max() < 0.5


@pytest.mark.parametrize("engine", ["gibbs", "nuts"])
def test_coins_that_share_a_mean_are_never_mixed(engine):
    made = bc.simulate(MIRRORED, rounds=60, tosses=30, seed=1)
    result = bc.compare(made.rounds, engine=engine, seed=1)
    theta = result.draws()[0]
    assert theta.std(axis=(0, 1)).max() < 0.025
    assert theta.mean(axis=(0, 1)) == pytest.approx(result.em.theta, abs=0.005)
