"""Work on a Dask cluster gives the same results, and a cluster that fails is explained."""

import pickle
import subprocess
import sys
import threading

import pandas as pd
import pytest

import bayes_coins as bc
from bayes_coins import progress
from bayes_coins.workflows import cluster
from bayes_coins.workflows.parallel import Workers
from tests.many_fits import SMALL_STUDY, sites, timeless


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


@pytest.mark.slow
def test_results_are_the_same_on_any_workers_even_if_one_stops():
    distributed = pytest.importorskip("distributed")
    settings = SMALL_STUDY | {"replicates": 60}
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
