"""Timing, and tables of results."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("bayes-coins"))
SLOW = 8.0  # seconds; anything slower is run once


def timed[Value](work: Callable[[], Value]) -> tuple[float, Value]:
    began = time.perf_counter()
    value = work()
    return time.perf_counter() - began, value


def median_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    seconds = [timed(work)[0]]
    while len(seconds) < repeats and seconds[-1] < SLOW:
        seconds.append(timed(work)[0])
    return statistics.median(seconds)


def process(*words: object, env: dict[str, str] | None = None) -> Callable[[], object]:
    return lambda: subprocess.run(list(map(str, words)), check=True, capture_output=True, env=env)


def ratio(value: float, target: float) -> str:
    return f"{value:,.1f}" + (" (missed)" if value < target else "")


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print Markdown, each row as soon as it is known."""
    print(f"\n{title}\n")
    print(f"| {' | '.join(header)} |\n|---{'|---:' * (len(header) - 1)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
