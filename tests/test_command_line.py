import json
import re
import resource
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest

from tests.conftest import TWO_COINS_CSV, run_command

GIBBS = ("--engine", "gibbs", "--seed", 1)


def test_demo_tells_the_whole_story_and_its_command_repeats_it(cli):
    text = " ".join((printed := cli("demo", *GIBBS).out).split())
    for fact in (
        "24 / 30 = 0.80",
        "9 / 20 = 0.45",
        "0.0007962624 0.0009765625 0.449 0.551",
        "total 21.3 8.6 11.7 8.4",
        "EM converged at 0.80 and 0.52",
        "means at 0.77 and 0.50",
        "fixes equal weights",
    ):
        assert fact in text
    words = shlex.split(printed.splitlines()[-1])
    again = run_command(
        *words[words.index("bayes-coins") + 1 :], input=words[1].replace(r"\n", "\n")
    )
    assert re.search(r"theta A .*%", printed)[0] in again.stdout
    assert "0.0007962624" in again.stdout


def test_json_follows_the_contract(cli):
    found = json.loads(
        cli("compare", "two.csv", "--weights", "equal", "--start", "0.6,0.5", "--json", *GIBBS).out
    )
    assert (found["schema"], found["seed"], found["coins"]) == (1, 1, ["A", "B"])
    assert found["data"] == {"rounds": 5, "heads": 33, "tosses": 50}
    assert found["columns"] == {"heads": "heads", "tosses": "tosses"}
    assert found["em"]["trace"][0]["log_likelihood"] == pytest.approx(-11.3206, abs=1e-4)
    assert found["em"]["weights_interval"] == [[0.5, 0.5]] * 2
    weight = found["posterior"]["weights"][0]
    assert (weight["mean"], weight["sd"], weight["ess_bulk"], weight["r_hat"]) == (
        0.5,
        0,
        None,
        None,
    )
    assert "posterior" not in json.loads(cli("em", "two.csv", "--json").out)
    assert "em" not in json.loads(cli("sample", "two.csv", "--json", *GIBBS).out)


def test_the_printed_command_repeats_a_run_without_a_seed(cli):
    Path("odd name.csv").write_text('k,coin\n5,"x,1"\n9,\n8,\n,\n')
    options = [
        "--heads",
        "k",
        "--tosses",
        10,
        "--label",
        "coin",
        "--engine",
        "gibbs",
        "--level",
        0.9,
    ]
    options += ["--prior", "x,1=2,8", "--fix", "B=0.5", "--weights", "A=0.2,B=0.3,x,1=0.5"]
    first = cli("compare", "odd name.csv", *options).out
    command = re.search(r"^  bayes-coins (.*)", first, re.MULTILINE)[1]
    assert cli(*shlex.split(command)).out == first


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("compare missing.csv", "Cannot read missing.csv"),
        ("compare .", "Cannot read"),
        ("compare two.csv --weights 0.5,x", "expected numbers"),
        ("compare two.csv --weights nan,nan", "expected a number"),
        ("compare two.csv --fix 0.5", "coin's name"),
        ("compare two.csv --fix B=x", "as in B=0.5"),
        ("compare two.csv --fix Z=0.5", "coins are A, B"),
        ("compare two.csv --fix A=0,B=1", "line 2, 5 heads in 10 tosses is impossible"),
        ("compare two.csv --prior A=2", "as in A=2,8"),
        ("compare two.csv --start 0.6,0.5 --coins 3", "coins are A, B, C"),
        ("compare two.csv --start 0,1", "impossible at this start"),
        ("compare two.csv --steps 3", "give a start"),
        ("compare two.csv --engine stan", "auto, nuts, gibbs, exact, textbook"),
        ("compare two.csv --level 95", "level is 95"),
        ("compare two.csv --seed -1", "seed is -1"),
        ("compare two.csv --encoding klingon", "no text encoding"),
        ("compare two.csv --out two.csv", "it is an input"),
        ("compare two.csv --out r.pdf", "must end in"),
        ("compare two.csv --out nowhere/r.nc", "no folder"),
        ("choose two.csv --coins 3", "fix the number: coins"),
        ("choose two.csv --weights 0.6,0.4", "fix the number: weights"),
        ("report two.csv", "not a saved result"),
        ("simulate --theta 0.5,2", "expected 0 to 1"),
        ("simulate --tosses 20-10", "most tosses"),
        ("study --replicates 0", "replicates"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(cli, words, message):
    printed = cli(*words.split(), status=2)
    assert message in printed.err
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert Path("two.csv").read_text() == TWO_COINS_CSV


def test_an_input_is_protected_under_its_other_names(cli):
    Path("link.csv").symlink_to("two.csv")
    assert "it is an input" in cli("em", "two.csv", "--out", "link.csv", status=2).err
    with Path("two.csv").open() as file:
        run_command("em", "-", "--out", "two.csv", stdin=file, status=2)


def test_not_converging_gives_status_3_and_a_marked_result(cli, monkeypatch):
    monkeypatch.setattr("bayes_coins.posterior.diagnostics.MIN_ESS", 10**6)
    printed = cli(
        "compare", "two.csv", "--engine", "exact", "--out", "r.json", "--out", "r.nc", status=3
    )
    assert "has not converged" in printed.out
    assert json.loads(Path("r.json").read_text())["posterior"]["converged"] is False
    cli("report", "r.nc", status=3)


def test_report_and_classify_use_the_saved_result(cli):
    Path("own.csv").write_text(TWO_COINS_CSV.replace("heads,tosses", "k,n"))
    outputs = ("--out", "r.nc", "--out", "fit.csv")
    first = cli("compare", "own.csv", "--heads", "k", "--tosses", "n", *outputs, *GIBBS).out
    assert cli("report", "r.nc", "--out", "again.csv").out == first
    cli("classify", "r.nc", "own.csv", "--out", "new.csv")
    assert (
        Path("fit.csv").read_text() == Path("again.csv").read_text() == Path("new.csv").read_text()
    )
    found = json.loads(cli("classify", "r.nc", "two.csv", "--json").out)
    assert found["em"]["coin"] == list("BAABA")


def test_simulated_labels_are_not_read_as_known(cli):
    options = ("--theta", "0.9,0.1", "--rounds", 50, "--tosses", "20-30", "--seed", 1)
    Path("s.csv").write_text(run_command("simulate", *options).stdout)
    assert "label" not in json.loads(cli("em", "s.csv", "--json", "--out", "l.csv").out)["columns"]
    labels = pd.read_csv("l.csv")
    assert labels["em_coin"].tolist() == labels["true_coin"].tolist()


@pytest.mark.parametrize(
    ("words", "unloaded"),
    [
        ("--help", {"numpy", "pymc"}),
        ("em two.csv", {"pymc", "numba", "arviz_stats", "xarray", "matplotlib"}),
        ("compare two.csv --coins 0", {"pymc", "numba", "arviz_stats"}),
        ("compare two.csv --engine gibbs", {"pymc", "pytensor", "nutpie"}),
    ],
)
def test_slow_libraries_load_only_when_needed(table, words, unloaded):
    command = [sys.executable, "-X", "importtime", "-m", "bayes_coins", *words.split()]
    ended = subprocess.run(
        command, cwd=table(TWO_COINS_CSV, "two.csv").parent, capture_output=True, text=True
    )
    loaded = {line.split("|")[-1].strip() for line in ended.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & unloaded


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
        run_command("compare", "-", "--json", *GIBBS, input=table, preexec_fn=capped).stdout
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


@pytest.mark.parametrize("engine", ["gibbs", pytest.param("nuts", marks=pytest.mark.slow)])
def test_ctrl_c_while_sampling(table, engine):
    path = table("heads,tosses\n" + "".join(f"{i % 97},{100 + i % 53}\n" for i in range(5000)))
    words = ["compare", path, "--engine", engine, "--draws", 10**6, "--out", path.with_name("r.nc")]
    command = [sys.executable, "-m", "bayes_coins", *map(str, words)]
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=restore
    ) as process:
        assert any("Sampling" in line for line in process.stderr)
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.slow
def test_ten_million_rounds_fit_in_a_gigabyte(tmp_path):
    path = tmp_path / "big.csv"
    run_command("simulate", "--rounds", 10**7, "--tosses", "20-200", "--seed", 1, "--out", path)
    # Through a small parent, since a process starts with its parent's peak.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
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
        [sys.executable, "-c", measure, sys.executable, *words], text=True
    )
    assert "10,000,000 rounds" in printed
    assert int(printed.split()[-1]) * (1 if sys.platform == "darwin" else 1024) < 10**9
