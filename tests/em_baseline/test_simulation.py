"""Simulated rounds have the moments that were asked for."""

import io

import numpy as np
import pandas as pd
import pytest

import em_baseline as em


def test_simulation_has_the_moments_that_were_asked_for():
    drawn = em.simulate([0.8, 0.3], [0.25, 0.75], rounds=40_000, tosses=(5, 15), seed=1)
    first = drawn.true_labels == 0
    assert first.mean() == pytest.approx(0.25, abs=4 * np.sqrt(0.25 * 0.75 / 40_000))
    assert drawn.heads[first].sum() / drawn.tosses[first].sum() == pytest.approx(
        0.8, abs=4 * np.sqrt(0.16 / 1e5)
    )
    assert (drawn.tosses.min(), drawn.tosses.max()) == (5, 15)


def test_a_spread_gives_the_variance_that_it_should(cli):
    words = ["--theta", 0.3, "--spread", 0.1, "--rounds", 40_000, "--tosses", 21, "--seed", 1]
    heads = pd.read_csv(io.StringIO(cli("simulate", *words).out))["heads"]
    error = ((heads - heads.mean()) ** 2).std() / 200
    assert heads.var() == pytest.approx(21 * 0.3 * 0.7 * (1 + 20 * 0.1), abs=4 * error)
