"""Rounds as they are checked, copied and merged into patterns."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

import bayes_coins as bc
import em_baseline as em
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
        ([5, 6], 10, {"items": ["a", "b"]}, "need same_coin="),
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


def test_too_many_items_are_refused():
    with pytest.raises(bc.InputError, match="limit is 1,000"):
        bc.Rounds(np.zeros((2, 1001)), 1)


def test_a_category_with_hundreds_of_levels_gets_a_sentence():
    levels = {"lot": [f"lot {i}" for i in range(300)] * 2}
    with pytest.raises(bc.InputError, match="300 levels"):
        em.fit(bc.Rounds([1, 2] * 300, 5, covariates=levels))
