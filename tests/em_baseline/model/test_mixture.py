"""A mixture's settings: how they name the coins, and which are refused."""

import pandas as pd
import pytest

import em_baseline as em
from em_baseline.model.problem import prepare
from tests.conftest import HEADS


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"coins": 0}, "limits"),
        ({"coins": 21}, "limits"),
        ({"coins": 2.5}, "whole number"),
        ({"weights": "even"}, "estimate, equal"),
        ({"weights": [0.6, 0.6]}, "sum to 1.2"),
        ({"weights": [1, 0]}, "weight is 0"),
        ({"coins": 3, "weights": [0.6, 0.4]}, "coins are A, B, C"),
        ({"fixed": {"C": 0.5}}, "coins are A, B"),
        ({"fixed": {"A": 1.5}}, "0 to 1"),
        ({"prior": (0, 1)}, "prior"),
        ({"prior": 2}, "two positive numbers"),
        ({"weight_prior": -1}, "weight_prior"),
        ({"fixed": {"A": 0, "B": 1}}, "round 1, 5 heads in 10 tosses is impossible"),
    ],
)
def test_bad_mixtures_are_named(two_coins, settings, message):
    with pytest.raises(ValueError, match=message):
        em.fit(two_coins, em.Mixture(**settings))


@pytest.mark.parametrize(
    ("labels", "settings", "names"),
    [
        ([], {}, "AB"),
        (["B"], {}, "AB"),
        (["x", "C", "9"], {}, "9Cx"),
        (["x"], {"coins": 3}, "ABx"),
        ([], {"weights": [0.2, 0.3, 0.5]}, "ABC"),
    ],
)
def test_names(labels, settings, names):
    rounds = em.Rounds(HEADS, 10, labels=labels + [None] * (5 - len(labels)))
    assert prepare(rounds, em.Mixture(**settings)).coins.names == tuple(names)


def test_a_series_of_weights_goes_by_name(two_coins):
    fit = em.fit(two_coins, em.Mixture(weights=pd.Series({"B": 0.7, "A": 0.3})))
    assert fit.weights.tolist() == [0.3, 0.7]
