import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013

import bayes_coins as bc
from bayes_coins import progress

SMALL = {"theta": [0.2, 0.9], "rounds": 20, "tosses": 30, "replicates": 6, "seed": 1}


def sites(*names):
    drawn = {name: bc.simulate([0.8, 0.3], rounds=25, tosses=20, seed=len(name)) for name in names}
    frames = [
        pd.DataFrame({"site": n, "heads": d.heads, "tosses": d.tosses, "coin": ""})
        for n, d in drawn.items()
    ]
    return pd.concat(frames).sort_index(kind="stable").reset_index(drop=True)


def timeless(study):
    return study.replicates.drop(columns="seconds")


def test_a_groups_result_depends_on_nothing_else():
    few = bc.compare_by(sites("bb"), "site", seed=1, jobs=1)
    more = bc.compare_by(sites("a", "bb", "ccc"), "site", seed=1, jobs=2)
    assert list(more) == ["a", "bb", "ccc"]
    assert few["bb"].to_dict() == more["bb"].to_dict()
    alone = bc.compare(bc.read_rounds(sites("bb")), engine="gibbs", seed=few["bb"].seed)
    assert alone.posterior == few["bb"].posterior
    assert more.summary().loc[("bb", "theta[A]"), "em"] == alone.em.theta[0]


@pytest.mark.parametrize("command", ["em", "sample", "compare", "choose"])
def test_a_failed_group_is_reported_and_the_others_are_kept(cli, command):
    frame = sites("a/b", "bad!", "")
    frame.loc[frame.index[frame["site"] == "bad!"][:3], "coin"] = list("xyz")
    frame.to_csv("t.csv", index=False)
    outputs = [word for ending in ("nc", "csv", "html", "md") for word in ("--out", f"r.{ending}")]
    size = "--max-coins" if command == "choose" else "--coins"
    printed = cli(
        command, "t.csv", "--by", "site", size, 2, "--seed", 1, "--json", *outputs, status=3
    )
    groups = json.loads(printed.out)["groups"]
    assert "x, y, z" in groups["bad!"]["error"]
    assert groups["a/b"]["data"]["rounds"] == groups[""]["data"]["rounds"] == 25
    labels = pd.read_csv("r.csv")
    assert labels["heads"].tolist() == frame["heads"].tolist()
    assert labels.iloc[:, -1].isna().tolist() == (frame["site"] == "bad!").tolist()
    assert cli("report", "r.nc", "--json", status=3).out == printed.out
    cli("classify", "r.nc", "t.csv", "--out", "again.csv")
    assert Path("again.csv").read_text() == Path("r.csv").read_text()
    assert "name that column with --by" in cli("classify", "r.nc", "two.csv", status=2).err


@pytest.mark.slow
def test_study_figures_against_a_closed_form():
    """With one coin, EM is the pooled rate and the posterior's mean is Laplace's rule."""
    found = bc.study(
        [0.2], rounds=2, tosses=5, replicates=300, seed=1, engine="exact", jobs=1
    ).summary()
    found = found.set_index(["method", "metric"])
    for key, expected in {
        ("em", "bias"): 0,
        ("em", "rmse"): np.sqrt(0.016),
        ("posterior", "bias"): 3 / 12 - 0.2,
        ("posterior", "rmse"): np.sqrt(1.6 / 144 + 0.05**2),
        ("posterior", "coverage"): 0.9672,  # the interval holds 0.2 for up to 4 heads
    }.items():
        assert found.loc[key, "value"] == approx(expected, abs=4 * found.loc[key, "mc_error"])
    assert found.loc[("em", "bias"), "mc_error"] == approx(np.sqrt(0.016 / 300), rel=0.2)


def test_own_estimators_are_matched_to_the_truth_and_failures_are_counted():
    def oracle(rounds, mixture, seed):
        low = rounds.heads < 17
        return bc.Estimate([0.2, 0.95], label_probabilities=np.column_stack([low, ~low]))

    def fickle(rounds, mixture, seed):
        if rounds.total_heads % 2:
            raise ArithmeticError("odd")
        return [0.5, 0.5]

    study = bc.study(**SMALL, estimators={"oracle": oracle, "fickle": fickle})
    found = study.summary().set_index(["method", "parameter", "metric"])
    assert found.loc[("oracle", "theta[A]", "bias"), "value"] == approx(0.05)
    assert found.loc[("oracle", "all", "brier"), "value"] == 0
    assert 0 < found.loc[("fickle", "theta[A]", "bias"), "failed"] == len(study.failures) < 6
    assert len(study.replicates) == 6 * 4 * 4
    assert "ArithmeticError: odd" in " ".join(str(study).split())


def interrupt_after(share):
    def listen(doing, done):
        if doing.startswith("Fitting the data sets") and done > share:
            raise KeyboardInterrupt

    return progress.listening(listen)


def test_an_interrupted_study_resumes_unless_its_settings_changed(tmp_path):
    unseeded = SMALL | {"seed": None, "checkpoint": tmp_path, "jobs": 1}
    with interrupt_after(0.6), pytest.raises(KeyboardInterrupt):
        bc.study(**unseeded)
    (kept,) = tmp_path.iterdir()
    kept.write_text(kept.read_text() + '\n[1, 4, [["cut sh')
    said = []
    with progress.listening(lambda doing, _: said.append(doing)):
        bc.study(**unseeded | {"level": 0.9})
        assert not any("resumed" in doing for doing in said)
        resumed = bc.study(**unseeded)
    assert "Fitting the data sets (resumed after 3)" in said
    pd.testing.assert_frame_equal(
        timeless(resumed), timeless(bc.study(**SMALL | {"seed": resumed.seed}))
    )
    assert not list(tmp_path.iterdir())


def test_the_study_command(cli):
    options = ("--rounds", "5,20", "--replicates", 3, "--seed", 1, "--rows", "rows.csv")
    first = cli("study", *options, "--out", "s.nc", "--out", "s.csv", "--out", "s.html").out
    assert cli("report", "s.nc").out == first
    assert len(pd.read_csv("rows.csv")) == 2 * 3 * 2 * 4
    assert set(pd.read_csv("s.csv")["metric"]) == {
        "bias",
        "rmse",
        "coverage",
        "width",
        "gap",
        "brier",
        "seconds",
    }


@pytest.mark.slow
def test_results_are_the_same_on_any_workers_even_if_one_stops():
    distributed = pytest.importorskip("distributed")
    settings = SMALL | {"replicates": 60}
    expected = timeless(bc.study(**settings, jobs=1))
    pd.testing.assert_frame_equal(timeless(bc.study(**settings, jobs=2)), expected)
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        address = cluster.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--no-nanny"]
        command += ["--nthreads", "1", "--host", "127.0.0.1", "--no-dashboard"]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            cluster.wait_for_workers(2, timeout=60)

            def stop_one(doing, done):
                if doing.startswith("Fitting the data sets") and done > 0.3:
                    workers[0].kill()

            with progress.listening(stop_one):
                found = bc.study(**settings, scheduler=address)
            assert workers[0].wait(10) < 0
            pd.testing.assert_frame_equal(timeless(found), expected)
            here, there = (
                bc.compare_by(sites("a", "bb"), "site", seed=1, scheduler=s)
                for s in (None, address)
            )
            assert here.to_dict() == there.to_dict()
            here, there = (
                bc.choose(here["a"].rounds, seed=1, scheduler=s) for s in (None, address)
            )
            assert here.to_dict() == there.to_dict()
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
