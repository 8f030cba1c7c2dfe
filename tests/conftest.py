import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import bayes_coins as bc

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
