"""The commands within limits on memory, disk and cores."""

import json
import resource
import subprocess
import sys
import threading

import numpy as np
import pytest

from tests.conftest import GIBBS_OPTIONS, TWO_COINS_CSV, run_command

# A small parent that prints its child's peak, since a process starts with its parent's.
PEAK_MEMORY = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def limit(kind, size):
    return lambda: resource.setrlimit(kind, (size, size))


@pytest.mark.parametrize(
    "words",
    [
        "compare - --draws 1000000000",
        "compare - --draws 1000000 --chains 64",
        "compare - --coins 1000000",
        "simulate --rounds 100000000000",
    ],
)
def test_limits_are_refused_before_allocating(words):
    capped = limit(resource.RLIMIT_DATA, 1 << 30)
    assert (
        "limit"
        in run_command(*words.split(), input=TWO_COINS_CSV, preexec_fn=capped, status=2).stderr
    )


def test_vast_counts_cost_nothing_and_do_not_overflow():
    table = "heads,tosses,count\n1,10,400000000000\n9,10,600000000000\n"
    capped = limit(resource.RLIMIT_DATA, 2 << 30)
    found = json.loads(
        run_command("compare", "-", "--json", *GIBBS_OPTIONS, input=table, preexec_fn=capped).stdout
    )
    assert found["data"] == {"rounds": 10**12, "heads": 58 * 10**11, "tosses": 10**13}
    assert found["posterior"]["weights"][0]["mean"] == pytest.approx(0.6, abs=1e-5)


def test_a_disk_that_fills_up(table):
    path = table(TWO_COINS_CSV)
    full = limit(resource.RLIMIT_FSIZE, 2000)
    ended = run_command("em", path, "--out", path.with_name("r.nc"), preexec_fn=full, status=2)
    assert "Cannot write" in ended.stderr
    assert "theta A" in ended.stdout
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.slow
def test_ten_million_rounds_fit_in_a_gigabyte(tmp_path):
    path = tmp_path / "big.csv"
    run_command("simulate", "--rounds", 10**7, "--tosses", "20-200", "--seed", 1, "--out", path)
    small = tmp_path / "small.csv"
    run_command("simulate", "--seed", 1, "--out", small)
    run_command("compare", small, "--engine", "gibbs", "--spread", "shared")  # compiling is apart
    words = [
        "-m",
        "bayes_coins",
        "compare",
        path,
        "--out",
        tmp_path / "l.csv",
        "--out",
        tmp_path / "r.nc",
    ]
    printed = subprocess.check_output(
        [sys.executable, "-c", PEAK_MEMORY, sys.executable, *words], text=True
    )
    assert "10,000,000 rounds" in printed
    assert int(printed.split()[-1]) * (1 if sys.platform == "darwin" else 1024) < 10**9


@pytest.mark.slow
def test_a_million_units_of_thirty_items_fit_in_two_gigabytes(tmp_path):
    theta = ",".join("/".join(map(str, own)) for own in np.tile([[0.8, 0.6], [0.3, 0.1]], 15))
    design = ["--theta", theta, "--rounds", 10**6, "--tosses", 1, "--seed", 1]
    run_command("simulate", *design, "--out", tmp_path / "s.csv")
    words = ["-m", "bayes_coins", "em", tmp_path / "s.csv", "--heads", "heads_*", "--tosses", "1"]
    printed = subprocess.check_output(
        [sys.executable, "-c", PEAK_MEMORY, sys.executable, *words], text=True
    )
    assert "0.80" in printed
    assert int(printed.split()[-1]) < 2_000_000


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
