from collections import Counter

import numpy as np
import pandas as pd
import pytest

import em_baseline as em
from em_baseline.model.problem import prepare
from tests import truth
from tests.conftest import HEADS


@pytest.mark.parametrize(
    ("heads", "tosses", "more", "message"),
    [
        ([5, 11], 10, {}, "round 2, heads is 11 but tosses is only 10"),
        ([5, -1], 10, {}, "round 2, heads is -1"),
        ([5, 2.5], 10, {}, "heads is 2.5"),
        ([5, np.nan], 10, {}, "heads is nan"),
        ([5, None], 10, {}, "heads is None"),
        ([5, "6"], 10, {}, "round 2, heads is '6'"),
        (np.ma.masked_equal([5, 6], 6), 10, {}, "round 2"),
        ([5, 6], [10], {}, "lengths differ"),
        ([5, 6], 10, {"labels": ["A"]}, "lengths differ"),
        ([[[5, 6]]], 10, {}, "shape"),
        ([[5, 6]], [[10], [10]], {}, "must match"),
        ([[5, 6]], [[10, np.nan]], {}, "row 1, an item has heads but no tosses"),
        ([[5, 6]], 5, {"items": ["a", "b"]}, "heads is 6 for 'b'"),
        ([[5, 6]], 10, {"items": ["a", "a"]}, "a name of its own"),
        ([[5, 6], [1, "x"]], 10, {}, "2, heads is 'x'"),
        ([5, 6], 10, {"items": ["a", "b"]}, "need --same-coin"),
        ([5, 6], 10, {"items": ["a", ""], "same_coin": [1, 1]}, "round 2, the item is missing"),
        (np.zeros((1, 1001)), 1, {}, "1,001 items"),
        ([5, 6], 10, {"covariates": {"x": [1, None]}}, "round 2, the covariate 'x' is missing"),
        ([5, 6], 10, {"covariates": {"x": [1, "one"]}}, r"round 2.*write C\(x\)"),
        ([5, 6], 10, {"covariates": {"x": [1]}}, "lengths differ"),
        ([5, 6], 10, {"covariates": [1, 2]}, "map names to columns"),
        ([5, 6], 10, {"weight_covariates": {"z": [1, 2]}, "same_coin": [1, 1]}, "differ in 'z'"),
        ([], 10, {}, "no rounds"),
        ([5], 10, {"counts": [0]}, "no rounds"),
        ([5], 10**9 + 1, {}, "limit"),
        ([5], [10**30], {}, "limit"),
        ([5] * 20, 10**9, {"counts": 10**10}, "tosses in all"),
        ([5, 6], 10, {"labels": ["a b", "AB"]}, "differ only by case or spaces"),
        ([5, 6], 10, {"labels": ["A", "A\u200b"]}, "differ only by case or spaces"),
        ([5, 6], 10, {"labels": ["A", "B"], "same_coin": [1, 1]}, "same coin made"),
    ],
)
def test_bad_rounds_are_named(heads, tosses, more, message):
    with pytest.raises(ValueError, match=message):
        em.Rounds(heads, tosses, **more)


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


def test_equal_rounds_become_one_pattern():
    rounds = em.Rounds([1, 2, 1, 1], 3, counts=[2, 1, 4, 1], labels=[None, "", np.nan, "A"])
    assert rounds.patterns.counts[rounds.pattern_of_row].tolist() == [6, 1, 6, 1]
    assert (rounds.n_rounds, rounds.total_heads, rounds.total_tosses) == (8, 9, 24)


@pytest.mark.parametrize("dtype", ["int64", "int32", "float64"])
def test_changing_the_input_afterwards_changes_nothing(dtype):
    frame = pd.DataFrame({"heads": HEADS, "tosses": 10, "n": 2, "x": range(5)}).astype(dtype)
    rounds = em.Rounds(frame.heads, frame.tosses, counts=frame.n, covariates=frame[["x"]])
    frame.iloc[0] = 7
    assert (rounds.heads[0], rounds.tosses[0], rounds.counts[0]) == (5, 10, 2)
    assert rounds.covariates.by_row()["x"][0] == 0


def test_missing_dates_do_not_share_a_coin():
    days = pd.Series(pd.to_datetime(["2020-01-01", None, None, "2020-01-01"]))
    for column in (days, days.to_numpy(), days - days[0], days.dt.to_period("D")):
        assert em.Rounds([1, 2, 3, 4], 5, same_coin=column).patterns.n_units == 3


@pytest.mark.parametrize("seed", range(5))
def test_wide_and_long_tables_merge_into_the_units_that_a_dictionary_finds(seed):
    rng = np.random.default_rng(seed)
    heads, dose = rng.integers(0, 2, (300, 3)).astype(float), rng.integers(0, 2, 300)
    heads[:, 1:][rng.random((300, 2)) < 0.3] = np.nan
    wide = em.Rounds(heads, 2, covariates={"dose": dose})
    unit, item = np.nonzero(~np.isnan(heads))
    order = np.lexsort((rng.random(unit.size), item))
    unit, item = unit[order], item[order]
    long = em.Rounds(
        heads[unit, item], 2, same_coin=unit, items=item, covariates={"dose": dose[unit]}
    )
    expected = Counter((str(row), x) for row, x in zip(heads, dose, strict=True))
    assert sorted(wide.patterns.counts) == sorted(expected.values())
    assert wide.patterns.counts.tolist() == long.patterns.counts.tolist()
    assert np.array_equal(wide.patterns.cells, long.patterns.cells)
    assert wide.pattern_of_row[unit].tolist() == long.pattern_of_row.tolist()
    assert wide.n_rounds == long.n_rounds == unit.size


def test_likelihood_with_labels_and_unequal_tosses():
    heads, tosses, theta, weights = [0, 3, 7, 2], [4, 9, 7, 5], [0.7, 0.2, 0.0], [0.5, 0.3, 0.2]
    rounds = em.Rounds(heads, tosses, labels=[None, "B", None, None])
    expected = truth.log_likelihood(heads, tosses, theta, weights, [None, 1, None, None])
    assert em.log_likelihood(rounds, theta, weights) == pytest.approx(expected, abs=1e-12)


def test_rounds_that_share_a_coin_are_one_unit():
    from scipy.stats import binom

    theta, weights = np.array([0.7, 0.2]), np.array([0.6, 0.4])
    rounds = em.Rounds([3, 1, 4], 5, counts=[1, 2, 3], same_coin=["u", "u", None])
    shared = weights @ (binom.pmf(3, 5, theta) * binom.pmf(1, 5, theta) ** 2)
    expected = np.log(shared) + 3 * np.log(weights @ binom.pmf(4, 5, theta))
    assert em.log_likelihood(rounds, theta, weights) == pytest.approx(expected, abs=1e-12)
    assert (rounds.n_rounds, rounds.patterns.n_units) == (6, 4)


def test_one_label_names_its_whole_unit():
    rounds = em.Rounds([3, 1, 4], 5, labels=["B", None, None], same_coin=[7, 7, 8])
    assert em.fit(rounds).label_probabilities[:2].tolist() == [[0, 1], [0, 1]]


def test_simulation_has_the_moments_that_were_asked_for():
    drawn = em.simulate([0.8, 0.3], [0.25, 0.75], rounds=40_000, tosses=(5, 15), seed=1)
    first = drawn.true_labels == 0
    assert first.mean() == pytest.approx(0.25, abs=4 * np.sqrt(0.25 * 0.75 / 40_000))
    assert drawn.heads[first].sum() / drawn.tosses[first].sum() == pytest.approx(
        0.8, abs=4 * np.sqrt(0.16 / 1e5)
    )
    assert (drawn.tosses.min(), drawn.tosses.max()) == (5, 15)
