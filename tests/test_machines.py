"""Machines as people have them: no home, closed streams, foreign settings, clusters that fail."""

import json
import os
import subprocess
import sys
import threading

import pytest

import bayes_coins as bc
from bayes_coins.workflows import cluster
from bayes_coins.workflows.parallel import Workers
from tests.conftest import ROOT, TWO_COINS_CSV, run_command

COMMAND = f'"{sys.executable}" -m bayes_coins'


@pytest.mark.parametrize("length", [100, 5000, -200])
def test_a_result_that_was_cut_short(table, length):
    whole = (ROOT / "tests/released/format-1-comparison.nc").read_bytes()
    assert "damaged" in run_command("report", table(whole[:length], "r.nc"), status=2).stderr


@pytest.mark.slow
def test_no_home_single_precision_and_a_notebooks_backend(table, tmp_path):
    settings = {"HOME": os.devnull + "/home", "TMPDIR": str(tmp_path), "MPLBACKEND": "foreign"}
    environment = os.environ | settings | {"PYTENSOR_FLAGS": "floatX=float32"}
    words = ["compare", table(TWO_COINS_CSV), "--seed", 1, "--json", "--out", tmp_path / "r.html"]
    posterior = json.loads(run_command(*words, env=environment).stdout)["posterior"]
    assert (posterior["engine"], posterior["converged"]) == ("nuts", True)
    assert "<img" in (tmp_path / "r.html").read_text()
    assert (tmp_path / f"bayes-coins-{os.getuid()}").stat().st_mode & 0o777 == 0o700


@pytest.mark.slow
def test_the_run_that_compiles_gives_the_same_digits_as_the_next(tmp_path):
    table = tmp_path / "rounds.csv"
    run_command("simulate", "--theta", "0.8,0.3", "--rounds", 25, "--seed", 1, "--out", table)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    words = ["choose", table, "--max-coins", 3, "--seed", 1, "--json"]
    compiling, cached = (run_command(*words, env=environment).stdout for _ in range(2))
    assert json.loads(compiling) == json.loads(cached)


@pytest.mark.parametrize(
    ("redirection", "status"),
    [(">&-", 0), ("<&- >&- 2>&-", 0), ("2>/dev/full", 0), ("| true", 0), (">/dev/full", 2)],
)
def test_streams_that_nobody_reads(table, tmp_path, redirection, status):
    line = f"set -o pipefail; {COMMAND} em {table(TWO_COINS_CSV)} --out r.json {redirection}"
    ended = subprocess.run(["bash", "-c", line], cwd=tmp_path, capture_output=True, check=False)
    assert (ended.returncode, b"Traceback" in ended.stderr) == (status, False)
    assert json.loads((tmp_path / "r.json").read_text())["data"]["heads"] == 33


def test_one_output_that_fails_does_not_cost_the_others(cli, monkeypatch, tmp_path):
    from bayes_coins.reports.figures import gallery

    monkeypatch.setattr(gallery, "plot_fit", lambda _: 1 / 0)
    printed = cli("em", "two.csv", *("--out=r.html", "--out=r.csv", "--out=r.nc"), status=2)
    assert "Cannot write r.html: ZeroDivisionError" in printed.err
    assert "theta A" in printed.out
    assert {path.name for path in tmp_path.iterdir()} == {"two.csv", "r.csv", "r.nc"}


@pytest.mark.slow
def test_a_process_that_dies_gets_a_sentence_and_the_study_resumes(tmp_path):
    marker = tmp_path / "calls"

    def dying(rounds, mixture, seed):
        with marker.open("a") as file:
            file.write(".")
        if marker.stat().st_size == 30:
            os._exit(1)
        return [0.8, 0.5]

    def run():
        own = {"estimators": {"own": dying}, "estimator_versions": {"own": "1"}}
        return bc.study(rounds=5, replicates=40, jobs=2, checkpoint=tmp_path, draws=400, **own)

    with pytest.raises(bc.InputError, match=r"process died.*finished data sets are kept"):
        run()
    assert run().replicates["replicate"].nunique() == 40
    assert marker.stat().st_size < 30 + 40


@pytest.fixture
def scheduler():
    distributed = pytest.importorskip("distributed")
    settings = {"processes": False, "protocol": "tcp", "host": "127.0.0.1"}
    with distributed.LocalCluster(n_workers=0, dashboard_address=None, **settings) as local:
        yield local


def on(local, work):
    return Workers(scheduler=local.scheduler_address).run_in_order(work, [1, 2], "Working")


def test_a_cluster_with_no_workers(scheduler, monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_WITHOUT_WORKERS", 0.5)
    with pytest.raises(bc.InputError, match="no workers"):
        on(scheduler, abs)


class NeedsAMissingPackage:
    def __reduce__(self):
        return __import__, ("a_package_that_workers_lack",)


def test_workers_that_lack_a_package(scheduler):
    scheduler.scale(1)
    with pytest.raises(bc.InputError, match="install the same version of bayes-coins"):
        on(scheduler, NeedsAMissingPackage())


def test_a_scheduler_that_stops(scheduler):
    threading.Timer(1.5, scheduler.close).start()
    with pytest.raises(bc.InputError, match="stopped answering"):
        on(scheduler, abs)
