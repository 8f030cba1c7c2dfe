"""Commands that are stopped by a signal, or whose streams nobody reads."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from tests.conftest import TWO_COINS_CSV

COMMAND = f'"{sys.executable}" -m bayes_coins'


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


@pytest.mark.parametrize(
    ("redirection", "status"),
    [(">&-", 0), ("<&- >&- 2>&-", 0), ("2>/dev/full", 0), ("| true", 0), (">/dev/full", 2)],
)
def test_streams_that_nobody_reads(table, tmp_path, redirection, status):
    line = f"set -o pipefail; {COMMAND} em {table(TWO_COINS_CSV)} --out r.json {redirection}"
    ended = subprocess.run(["bash", "-c", line], cwd=tmp_path, capture_output=True, check=False)
    assert (ended.returncode, b"Traceback" in ended.stderr) == (status, False)
    assert json.loads((tmp_path / "r.json").read_text())["data"]["heads"] == 33
