"""A floor on single rounds, and the units that it kept from being recorded."""

import numpy as np
import pytest
from scipy.optimize import brentq, minimize
from scipy.special import expit
from scipy.stats import binom

import bayes_coins as bc
import em_baseline as em
from tests import truth

CAUGHT, TIMES = np.array([1, 2, 3, 4]), np.array([30, 18, 7, 2])


def test_one_coin_that_is_never_seen_at_zero():
    fit = em.fit(bc.Rounds(CAUGHT, 6, counts=TIMES), em.Mixture(1, min_heads=1))
    mean = np.average(CAUGHT, weights=TIMES)
    theta = brentq(lambda p: 6 * p / (1 - (1 - p) ** 6) - mean, 0.01, 0.9)
    assert fit.theta[0] == pytest.approx(theta, abs=1e-6)
    assert fit.all_units == pytest.approx(TIMES.sum() / (1 - (1 - theta) ** 6), rel=1e-5)


def test_all_units_against_a_grid():
    """Given theta, the unseen units are negative binomial."""
    from scipy.stats import nbinom

    theta, unseen = (np.arange(1000) + 0.5) / 1000, np.arange(200)
    seen = 1 - (1 - theta) ** 6
    mass = np.exp(TIMES @ (binom.logpmf(CAUGHT[:, None], 6, theta) - np.log(seen)))
    below = nbinom.cdf(unseen[:, None], TIMES.sum(), seen) @ mass / mass.sum()
    result = bc.compare(bc.Rounds(CAUGHT, 6, counts=TIMES), bc.Mixture(1, min_heads=1), seed=1)
    drawn = result.tree["posterior/all_units"].values - TIMES.sum()
    for count in (8, 15, 26):
        truth.assert_near(drawn <= count, below[count])
    summary = result.to_dict()["posterior"]["all_units"]
    assert (summary["mean"], summary["sd"]) == (None, None)


def test_a_coin_that_is_hardly_ever_seen_leaves_its_share_open():
    """As its theta falls and its weight rises, the likelihood levels off well within reach."""
    fit = em.fit(
        bc.Rounds([1, 2, 3, 4, 5, 6], 20, counts=[40, 15, 8, 6, 2, 2]), em.Mixture(min_heads=1)
    )
    heads, counts = np.arange(1, 7), fit.rounds.counts

    def in_the_limit(x):
        theta, singles = expit(x)
        chances = binom.pmf(heads, 20, theta) / binom.sf(0, 20, theta)
        return -counts @ np.log((1 - singles) * chances + singles * (heads == 1))

    assert fit.log_likelihood + minimize(in_the_limit, [-2, -1]).fun < 1.5
    ends = fit.intervals()
    assert (ends.theta[1, 0], ends.weights[0, 0], ends.all_units[1]) == (0, 0, np.inf)


def test_a_row_below_the_floor_is_an_error_with_its_line(cli, table):
    path = table("heads,tosses\n7,100\n3,50\n2,20\n")
    assert "line 4" in cli("em", path, "--min-heads", 3, status=2).err
    assert "line 3" in cli("em", path, "--min-share", 0.07, status=2).err
