"""The differences between the coins' thetas."""

import numpy as np
import pytest
from scipy.stats import beta

import bayes_coins as bc


def test_contrasts_of_labelled_and_of_sorted_coins(two_coins):
    labelled = bc.Rounds([24, 9], [30, 20], labels=["new", "old"])
    found = bc.compare(labelled, engine="exact", draws=10_000, seed=1).contrasts().iloc[0]
    grid = (np.arange(2000) + 0.5) / 2000
    chance = (beta.pdf(grid, 25, 7) * beta.cdf(grid, 10, 12)).mean()
    assert found["probability"] == pytest.approx(
        chance, abs=4 * np.sqrt(chance * (1 - chance) / 4e4)
    )
    assert found["em"] == pytest.approx(0.35)
    assert np.isnan(bc.compare(two_coins, engine="exact", seed=1).contrasts()["probability"][0])
