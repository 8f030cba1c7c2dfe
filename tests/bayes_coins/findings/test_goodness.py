"""The finding that a model fits poorly."""

import numpy as np

import bayes_coins as bc
from tests.conftest import shared
from tests.raised_findings import kinds


def test_spread_within_known_coins_is_a_poor_fit():
    rng = np.random.default_rng(0)
    heads = rng.binomial(50, np.append(rng.beta(8, 2, 30), rng.beta(2, 8, 30)))
    rounds = bc.Rounds(heads, 50, labels=["A"] * 30 + ["B"] * 30)
    assert kinds(rounds, bc.Mixture(spread="none")) == {"poor_fit"}
    assert kinds(rounds) == {"spread_added"}


def test_batting_careers_fit_poorly():
    assert "poor_fit" in kinds(
        bc.read_rounds(shared("data/lahman_career.csv")), bc.Mixture(4, spread="none")
    )
