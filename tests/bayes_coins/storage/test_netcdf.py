"""Files that are damaged, foreign, newer, or open elsewhere."""

import pytest
import xarray as xr

import bayes_coins as bc
from tests.conftest import RELEASED, ROOT, TWO_COINS_CSV, run_command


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


@pytest.mark.parametrize("length", [100, 5000, -200])
def test_a_result_that_was_cut_short(table, length):
    whole = (ROOT / "tests/released/format-1-comparison.nc").read_bytes()
    assert "damaged" in run_command("report", table(whole[:length], "r.nc"), status=2).stderr
