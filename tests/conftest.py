"""The paths, constants, helpers and fixtures that tests in many folders use."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import bayes_coins as bc
import em_baseline as em

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
DATA = ROOT / "tests" / "data"
HEADS = [5, 9, 8, 4, 7]
TWO_COINS_CSV = "heads,tosses\n5,10\n9,10\n8,10\n4,10\n7,10\n"
DATA_SETS = [
    *("lahman_career", "methylation", "rat_tumours", "saxony12", "surgical", "thumbtacks"),
    *("toxoplasmosis", "tumour_vaf", "weldon_dice"),
]
# Set BAYES_COINS_SEEDS=20 for the thorough run.
SEEDS = range(int(os.environ.get("BAYES_COINS_SEEDS", "2")))
EQUAL_WEIGHTS = em.Mixture(weights="equal")
RICH_CSV = """id,heads,tosses,count,coin,unit
=a,5,10,2,東京,1
b,9,10,1,,2
c,,,,,
d,8,10,1,,2
e,0,0,1,,
"""
GIBBS_OPTIONS = ("--engine", "gibbs", "--seed", 1)
RELEASED = ROOT / "tests" / "released"


def shared(name):
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"needs ../shared/{name}, which is not part of the project")
    return json.loads(path.read_text()) if path.suffix == ".json" else path


def flowing(report):
    """Return a result's report, or any text, on one line."""
    return " ".join(str(report).split())


def run_command(*words, status=0, **options):
    """Run bayes-coins in a process of its own."""
    command = [sys.executable, "-m", "bayes_coins", *map(str, words)]
    ended = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert ended.returncode == status, ended.stderr
    assert "Traceback" not in ended.stderr
    return ended


def as_json(cli, *words):
    return json.loads(cli(*words, "--json").out)


def read_data(name):
    return bc.read_rounds(DATA / f"{name}.csv")


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """Run bayes-coins in this process and in an empty folder; return its output and messages."""
    from bayes_coins.cli.app import run

    monkeypatch.chdir(tmp_path)
    Path("two.csv").write_text(TWO_COINS_CSV)

    def call(*words, status=0):
        monkeypatch.setattr(sys, "argv", ["bayes-coins", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            run()
        printed = capsys.readouterr()
        assert ended.value.code in (status if isinstance(status, tuple) else [status]), printed.err
        return printed

    return call


@pytest.fixture
def two_coins():
    return bc.Rounds(HEADS, 10)


@pytest.fixture
def table(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def write(contents, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path

    return write


@pytest.fixture(scope="module")
def with_slopes():
    slopes = {"slopes": {"dose": 0.6}, "weight_slopes": {"height": 1}}
    return bc.simulate([0.7, 0.2], rounds=200, tosses=15, seed=1, **slopes)


@pytest.fixture
def rich_result(table):
    rounds = bc.read_rounds(table(RICH_CSV), same_coin="unit", skip_missing=True, keep_columns=True)
    mixture = bc.Mixture(3, fixed={"B": 0.5}, prior={"A": (2, 0.5)})
    return bc.compare(rounds, mixture, start=np.array([0.7, 0.5, 0.2]), level=0.9, seed=np.int64(1))
