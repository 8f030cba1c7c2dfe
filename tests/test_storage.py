import errno
import json
import os

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayes_coins as bc
from tests.conftest import ROOT, TWO_COINS_CSV

RELEASED = ROOT / "tests" / "released"
RICH = """id,heads,tosses,count,coin,unit
=a,5,10,2,東京,1
b,9,10,1,,2
c,,,,,
d,8,10,1,,2
e,0,0,1,,
"""


@pytest.fixture
def result(table):
    rounds = bc.read_rounds(table(RICH), same_coin="unit", skip_missing=True, keep_columns=True)
    mixture = bc.Mixture(3, fixed={"B": 0.5}, prior={"A": (2, 0.5)})
    return bc.compare(rounds, mixture, start=np.array([0.7, 0.5, 0.2]), level=0.9, seed=np.int64(1))


def assert_same(loaded, original):
    assert loaded.to_json() == original.to_json()
    assert str(loaded) == str(original)


def test_a_result_comes_back_whole(result, tmp_path):
    result.save(tmp_path / "r.nc")
    loaded = bc.load(tmp_path / "r.nc")
    assert_same(loaded, result)
    assert loaded.tree.equals(result.tree)
    pd.testing.assert_frame_equal(loaded.labels(), result.labels())
    loaded.save(tmp_path / "r.nc")
    assert_same(bc.load(tmp_path / "r.nc"), result)
    table = az.summary(az.from_netcdf(tmp_path / "r.nc"), ["theta"], kind="stats", round_to="none")
    assert table["mean"].to_numpy() == pytest.approx(
        [theta.mean for theta in result.posterior.theta]
    )


@pytest.mark.parametrize("method", ["em", "sample"])
def test_half_a_comparison_comes_back(two_coins, tmp_path, method):
    result = bc.compare(two_coins, method=method, engine="gibbs", seed=1)
    result.save(tmp_path / "r.nc")
    assert_same(bc.load(tmp_path / "r.nc"), result)


def assert_holds(found, released):
    """Everything that a release wrote is still there; later releases may add to it."""
    if isinstance(released, dict):
        for key, value in released.items():
            assert_holds(found[key], value)
    elif isinstance(released, list):
        for mine, theirs in zip(found, released, strict=True):
            assert_holds(mine, theirs)
    else:
        assert found == (pytest.approx(released) if isinstance(released, float) else released)


@pytest.mark.parametrize("kind", ["comparison", "groups", "study"])
@pytest.mark.parametrize("version", [1, 2])
def test_released_files_open_whole(version, kind, tmp_path):
    """These files were written by releases 0.1.0 and 0.2.0. Never write them again."""
    stem = RELEASED / f"format-{version}-{kind}"
    loaded = bc.load(stem.with_suffix(".nc"))
    assert_holds(loaded.to_dict(), json.loads(stem.with_suffix(".json").read_text()))
    loaded.save(tmp_path / "table.csv")
    released = pd.read_csv(stem.with_suffix(".csv"))
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "table.csv")[released.columns], released)
    if kind == "comparison":
        assert loaded.draws()[0].mean(axis=(0, 1)).ravel() == pytest.approx(
            [t.mean for t in np.ravel(loaded.posterior.theta)]
        )


def test_a_released_floor_stays_on_the_sum_of_a_units_rounds():
    loaded = bc.load(RELEASED / "format-2-floor.nc")
    assert_holds(loaded.to_dict(), json.loads((RELEASED / "format-2-floor.json").read_text()))
    released = pd.read_csv(RELEASED / "format-2-floor.csv")
    pd.testing.assert_frame_equal(loaded.labels(), released, check_dtype=False)
    assert "--floor-on sum" in str(loaded)


def test_damaged_foreign_and_newer_files(table, tmp_path, monkeypatch, two_coins):
    from bayes_coins.storage import netcdf

    whole = (RELEASED / "format-1-comparison.nc").read_bytes()
    flipped = bytearray(whole)
    flipped[len(whole) // 2] ^= 1
    foreign = bytes(xr.Dataset({"x": ("i", [1])}).to_netcdf(engine="h5netcdf"))
    for contents, message in (
        (whole[: len(whole) // 2], "damaged"),
        (bytes(flipped), "damaged"),
        (TWO_COINS_CSV, "not a saved result"),
        ("", "not a saved result"),
        (foreign, "not a result saved by bayes-coins"),
    ):
        with pytest.raises(ValueError, match=message):
            bc.load(table(contents, "r.nc"))
    with monkeypatch.context() as later:
        later.setattr(netcdf, "FORMAT", 99)
        bc.compare(two_coins, method="em").save(tmp_path / "r.nc")
    with pytest.raises(ValueError, match="format 99, from a newer"):
        bc.load(tmp_path / "r.nc")


def test_a_file_that_is_open_elsewhere_and_then_replaced_is_read_afresh(two_coins, tmp_path):
    path = tmp_path / "r.nc"
    bc.compare(two_coins, method="em", seed=1).save(path)
    with xr.open_datatree(path, phony_dims="sort", driver_kwds={"locking": False}):
        bc.compare(two_coins, method="em", seed=2).save(path)
        assert bc.load(path).seed == 2


@pytest.mark.parametrize("mishap", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file_and_nothing_else(result, tmp_path, monkeypatch, mishap):
    def fail(_):
        raise mishap

    (folder := tmp_path / "out").mkdir()
    (folder / "r.nc").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(mishap)):
        result.save(folder / "r.nc")
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"r.nc": "old"}


def test_saving_never_replaces_the_input(result, tmp_path):
    with pytest.raises(ValueError, match="it is an input"):
        result.save(tmp_path / "table.csv")


def test_a_saved_result_does_not_hold_the_inputs_folder(result, tmp_path):
    for ending in ("nc", "html", "md", "json"):
        result.save(path := tmp_path / f"r.{ending}")
        assert tmp_path.name.encode() not in path.read_bytes()


def test_classify_repeats_the_fit_on_its_own_rounds(result):
    fitted = result.labels().dropna(subset="em_A").reset_index(drop=True)
    again = result.classify(fitted[["heads", "tosses", "count", "coin", "unit"]])
    pd.testing.assert_frame_equal(again.iloc[:, -12:], fitted.iloc[:, -12:])


def test_a_round_that_em_finds_impossible_still_gets_a_posterior_answer():
    result = bc.compare(bc.Rounds([0, 0, 10, 10], 10), engine="exact", seed=1)
    new = result.classify(bc.Rounds([5, 10], 10))
    assert new["em_coin"].tolist() == ["impossible", "A"]
    assert new["em_A"].isna().tolist() == [True, False]
    assert new["posterior_A"][0] == pytest.approx(0.5, abs=4 * 0.5 / np.sqrt(4000))  # by symmetry
    with pytest.raises(ValueError, match="coins are A, B"):
        result.classify(bc.Rounds([5], 10, labels=["Z"]))
