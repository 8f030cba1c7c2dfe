"""The cache of compiled code changes no result, even when it is damaged or stale."""

import ast
import json
import os
import subprocess
import sys

import pytest

from tests.conftest import ROOT, run_command

DOUBLING = """
from bayes_coins.kernel.compiling import entry_point

@entry_point
def doubled(x):
    return 2 * x

print(doubled(21))
"""


@pytest.mark.slow
def test_the_run_that_compiles_gives_the_same_digits_as_the_next(tmp_path):
    table = tmp_path / "rounds.csv"
    run_command("simulate", "--theta", "0.8,0.3", "--rounds", 25, "--seed", 1, "--out", table)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    words = ["choose", table, "--max-coins", 3, "--seed", 1, "--json"]
    compiling, cached = (run_command(*words, env=environment).stdout for _ in range(2))
    assert json.loads(compiling) == json.loads(cached)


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
