"""Machines as people have them: no home, closed streams, foreign settings, clusters that fail."""

import ast
import errno
import json
import os
import pickle
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import bayes_coins as bc
from bayes_coins.workflows import cluster
from bayes_coins.workflows.parallel import Workers
from tests.cases import random_case
from tests.conftest import ROOT, TWO_COINS_CSV, run_command

COMMAND = f'"{sys.executable}" -m bayes_coins'


@pytest.mark.parametrize("length", [100, 5000, -200])
def test_a_result_that_was_cut_short(table, length):
    whole = (ROOT / "tests/released/format-1-comparison.nc").read_bytes()
    assert "damaged" in run_command("report", table(whole[:length], "r.nc"), status=2).stderr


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


def test_the_last_worker_goes_with_a_result_unfetched(scheduler, monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_WITHOUT_WORKERS", 0.5)
    scheduler.scale(1)
    fetched = cluster._fetched

    def once_the_worker_has_gone(future, client, address):
        scheduler.sync(scheduler.scheduler.remove_worker, *client.nthreads(), stimulus_id="gone")
        return fetched(future, client, address)

    monkeypatch.setattr(cluster, "_fetched", once_the_worker_has_gone)
    with pytest.raises(bc.InputError, match="no workers"):
        on(scheduler, abs)


def test_unused_columns_do_not_go_to_the_cluster(table, monkeypatch):
    from bayes_coins.workflows import parallel

    sent = []

    def here(_address, calls):
        sent.extend(map(pickle.dumps, calls))
        return (call() for call in calls)

    monkeypatch.setattr(parallel, "on_cluster", here)
    rounds = bc.read_rounds(table("name,heads,tosses\nAda,5,10\nBo,9,10\nCy,1,10\n"))
    choice = bc.choose(rounds, max_coins=2, scheduler="tcp://mock", seed=1)
    assert sent
    assert not any(part in call for part in rounds.source.cells.parts for call in sent)
    assert choice.labels()["name"].tolist() == ["Ada", "Bo", "Cy"]


DOUBLING = """
from bayes_coins.kernel.compiling import entry_point

@entry_point
def doubled(x):
    return 2 * x

print(doubled(21))
"""


@pytest.mark.parametrize("harm", ["index", "code", "folder"])
def test_a_damaged_or_unwritable_cache_stops_nothing(tmp_path, harm):
    (tmp_path / "doubling.py").write_text(DOUBLING)

    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, tmp_path / "doubling.py"]
        return subprocess.run(command, env=environment, capture_output=True, check=True).stdout

    assert run() == b"42\n"
    (path,) = (tmp_path / "cache").rglob("*.nbc" if harm == "code" else "*.nbi")
    path.write_bytes(path.read_bytes()[:30])
    if harm == "folder":  # even the superuser can neither read nor replace it
        path.unlink()
        path.mkdir()
    assert run() == b"42\n"


def test_the_cache_notices_every_constant_of_the_model(monkeypatch):
    from bayes_coins.kernel import compiling, constants

    for path in (ROOT / "bayes_coins/kernel").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and path.name != "constants.py":
                outside = not node.module.startswith("bayes_coins.kernel")
                assert not (outside and any(name.name.isupper() for name in node.names)), path
    monkeypatch.setattr(constants, "LOG_ZERO", -1e100)
    assert compiling.digest.__wrapped__() != compiling.digest()


@pytest.mark.slow
@pytest.mark.parametrize("seconds", [1, 4])
def test_a_stop_during_the_first_compile(table, tmp_path, seconds):
    words = ["compare", str(table(TWO_COINS_CSV)), "--engine", "gibbs"]
    with subprocess.Popen(
        [sys.executable, "-m", "bayes_coins", *words],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")},
    ) as process:
        process.stderr.readline()
        time.sleep(seconds)
        process.terminate()
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130


@pytest.mark.parametrize("words", [["loop.csv"], ["two.csv", "--out", "loop.csv"]])
def test_a_link_that_leads_to_itself(cli, tmp_path, words):
    (tmp_path / "loop.csv").symlink_to("loop.csv")
    assert "loop.csv" in cli("em", *words, status=2).err


@pytest.mark.parametrize("command", ["compare", "choose"])
def test_one_job_samples_on_one_thread(cli, monkeypatch, command):
    from bayes_coins.engines import chains

    threads, run_chain = set(), chains.run_chain

    def watched(*arguments):
        threads.add(threading.get_ident())
        run_chain(*arguments)

    monkeypatch.setattr(chains, "run_chain", watched)
    cli(command, "two.csv", "--engine", "gibbs", "--jobs", 1)
    assert len(threads) == 1


def test_a_markdown_report_and_its_figures_change_together(cli, monkeypatch, tmp_path):
    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    cli("em", "two.csv", "--out", "r.md")
    before, fsync = contents(), os.fsync

    def full_for_the_text(descriptor):
        if Path(f"/proc/self/fd/{descriptor}").resolve().parent == tmp_path.resolve():
            raise OSError(errno.ENOSPC, "No space left")
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", full_for_the_text)
    cli("em", "two.csv", "--coins", 3, "--out", "r.md", status=2)
    assert contents() == before


def test_a_study_keeps_its_progress_until_its_outputs_are_safe(cli, monkeypatch, tmp_path):
    words = ["study", "--rounds", 10, "--replicates", 2, "--seed", 1, "--out", "s.json"]
    with monkeypatch.context() as broken:
        broken.setattr(bc.Study, "to_json", lambda _: 1 / 0)
        cli(*words, status=2)
    assert len(list(tmp_path.glob("*.partial"))) == 1
    cli(*words)
    assert not list(tmp_path.glob("*.partial"))


@pytest.mark.parametrize("words", [["report", "fit.nc"], ["classify", "fit.nc", "two.csv"]])
def test_a_saved_fit_never_replaces_its_own_input(cli, table, words):
    text = "name,heads,tosses\nAda,5,10\nBo,9,10\n"
    data = table(text, "data.csv")
    cli("em", "data.csv", "--out", "fit.nc")
    assert "Will not write data.csv" in cli(*words, "--out", "data.csv", status=2).err
    with pytest.raises(bc.InputError, match="Will not write"):
        bc.load("fit.nc").save(data)
    assert data.read_text() == text


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("certain", [0, 1])
@pytest.mark.parametrize("seed", range(6))
def test_a_coin_fixed_at_certainty_raises_no_warning(seed, certain):
    case = random_case(seed, coins=3, fixed={"B": certain}, weights="estimate")
    assert str(bc.compare(case.rounds, case.mixture, draws=100, seed=1))
