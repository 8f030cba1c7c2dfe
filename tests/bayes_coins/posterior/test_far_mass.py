"""Means and sds where a distant region holds a little of the mass."""

import numpy as np
import pytest

import bayes_coins as bc
from tests.conftest import read_data


@pytest.mark.parametrize("seed", range(8, 14))
def test_means_do_not_depend_on_the_seed(seed):
    found = bc.compare(read_data("seed_lottery"), engine="gibbs", seed=seed).summary().iloc[0]
    assert found["lower"] < found["mean"] < found["upper"]
    assert found["mean"] == pytest.approx(0.00018, rel=0.05)


@pytest.mark.parametrize("seed", range(6))
def test_a_far_mode_under_a_flat_prior_is_in_the_mean_or_in_its_error(seed):
    rounds, mixture = read_data("seed_lottery"), bc.Mixture(prior=(1, 1), spread="none")
    exact, drawn = (
        bc.compare(rounds, mixture, engine=engine, seed=seed).summary().iloc[0]
        for engine in ("exact", "gibbs")
    )
    assert drawn["mean"] == pytest.approx(exact["mean"], abs=4 * drawn["mean_error"])
    assert drawn["sd"] == pytest.approx(exact["sd"], abs=4 * drawn["sd_error"])


def test_a_thin_shoulder_is_in_the_sd_or_in_its_error():
    rounds = bc.Rounds(
        [14, 4, 1, 8, 2, 23, 31, 3, 9],
        10_000 * np.array([33, 16, 3, 39, 11, 41, 59, 23, 14]),
        labels=["B", None, "B", None, None, "B", "B", None, "B"],
    )
    mixture = bc.Mixture(weights=[0.49, 0.51], spread="none")
    for seed in range(10):
        drawn = bc.compare(rounds, mixture, engine="gibbs", seed=seed).summary().iloc[0]
        # The truth is from the sum over all labellings.
        assert drawn["sd"] == pytest.approx(5.5242e-6, abs=5 * drawn["sd_error"])
