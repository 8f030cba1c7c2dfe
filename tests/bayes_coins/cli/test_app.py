"""What the commands print and save, and the status with which they end."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import GIBBS_OPTIONS, TWO_COINS_CSV, run_command


def test_demo_tells_the_whole_story_and_its_command_repeats_it(cli):
    text = " ".join((printed := cli("demo", *GIBBS_OPTIONS).out).split())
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
        cli(
            "compare",
            "two.csv",
            "--weights",
            "equal",
            "--start",
            "0.6,0.5",
            "--json",
            *GIBBS_OPTIONS,
        ).out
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
    assert "em" not in json.loads(cli("sample", "two.csv", "--json", *GIBBS_OPTIONS).out)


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
    first = cli("compare", "own.csv", "--heads", "k", "--tosses", "n", *outputs, *GIBBS_OPTIONS).out
    assert cli("report", "r.nc", "--out", "again.csv").out == first
    cli("classify", "r.nc", "own.csv", "--out", "new.csv")
    assert (
        Path("fit.csv").read_text() == Path("again.csv").read_text() == Path("new.csv").read_text()
    )
    found = json.loads(cli("classify", "r.nc", "two.csv", "--json").out)
    assert found["em"]["coin"] == list("BAABA")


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


def test_the_command_and_its_saved_result(cli):
    printed = cli(
        "choose",
        "two.csv",
        "--max-coins",
        2,
        "--seed",
        1,
        "--json",
        "--out",
        "r.nc",
        "--out",
        "r.html",
    )
    found = json.loads(printed.out)
    assert [model["name"] for model in found["models"]] == ["1", "2", "beta_binomial", "2+spread"]
    assert found["best"] == "1"
    assert cli("report", "r.nc", "--json").out == printed.out
    assert "at least 1 coin, and may hold more" in " ".join(cli("report", "r.nc").out.split())


def test_one_output_that_fails_does_not_cost_the_others(cli, monkeypatch, tmp_path):
    from bayes_coins.reports.figures import gallery

    monkeypatch.setattr(gallery, "plot_fit", lambda _: 1 / 0)
    printed = cli("em", "two.csv", *("--out=r.html", "--out=r.csv", "--out=r.nc"), status=2)
    assert "Cannot write r.html: ZeroDivisionError" in printed.err
    assert "theta A" in printed.out
    assert {path.name for path in tmp_path.iterdir()} == {"two.csv", "r.csv", "r.nc"}
