"""Running on a machine with no home folder and with foreign settings."""

import json
import os

import pytest

from tests.conftest import TWO_COINS_CSV, run_command


@pytest.mark.slow
def test_no_home_single_precision_and_a_notebooks_backend(table, tmp_path):
    settings = {"HOME": os.devnull, "TMPDIR": str(tmp_path), "MPLBACKEND": "foreign"}
    environment = os.environ | settings | {"PYTENSOR_FLAGS": "floatX=float32"}
    words = ["compare", table(TWO_COINS_CSV), "--seed", 1, "--json", "--out", tmp_path / "r.html"]
    posterior = json.loads(run_command(*words, env=environment).stdout)["posterior"]
    assert (posterior["engine"], posterior["converged"]) == ("nuts", True)
    assert "<img" in (tmp_path / "r.html").read_text()
    private = tmp_path / f"bayes-coins-{os.getuid()}"
    assert private.stat().st_mode & 0o777 == 0o700

    cached = list((private / "pytensor").rglob("*.nb[ic]"))
    assert cached
    for path in cached:
        path.write_bytes(path.read_bytes()[:20])
    assert json.loads(run_command(*words, env=environment).stdout)["posterior"]["converged"]
