"""A saved result comes back whole, and holds no more than it should."""

from pathlib import Path

import arviz as az
import pandas as pd
import pytest

import bayes_coins as bc


def assert_same(loaded, original):
    assert loaded.to_json() == original.to_json()
    typed_path = original.origin.typed_path if original.origin else None
    folder = f"{Path(typed_path).parent}/" if typed_path else ""  # which is never saved
    assert str(loaded) == str(original).replace(folder, "")


def test_a_result_comes_back_whole(rich_result, tmp_path):
    rich_result.save(tmp_path / "r.nc")
    loaded = bc.load(tmp_path / "r.nc")
    assert_same(loaded, rich_result)
    assert loaded.tree.equals(rich_result.tree)
    pd.testing.assert_frame_equal(loaded.labels(), rich_result.labels())
    loaded.save(tmp_path / "r.nc")
    assert_same(bc.load(tmp_path / "r.nc"), rich_result)
    table = az.summary(az.from_netcdf(tmp_path / "r.nc"), ["theta"], kind="stats", round_to="none")
    assert table["mean"].to_numpy() == pytest.approx(
        [theta.mean for theta in rich_result.posterior.theta]
    )


@pytest.mark.parametrize("method", ["em", "sample"])
def test_half_a_comparison_comes_back(two_coins, tmp_path, method):
    result = bc.compare(two_coins, method=method, engine="gibbs", seed=1)
    result.save(tmp_path / "r.nc")
    assert_same(bc.load(tmp_path / "r.nc"), result)


def test_a_saved_result_does_not_hold_the_inputs_folder(rich_result, tmp_path):
    for ending in ("nc", "html", "md", "json"):
        rich_result.save(path := tmp_path / f"r.{ending}")
        assert tmp_path.name.encode() not in path.read_bytes()
