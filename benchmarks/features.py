"""Every other feature, from Python and from the command line, at three sizes."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import pandas as pd

import bayes_coins as bc
import em_baseline as em
from benchmarks.timing import COMMAND, median_seconds, print_table, process, timed

_SIZES = (1000, 10_000, 1_000_000)
_TEN_MILLION = 10_000_000


def _simulated(folder: Path, n_rounds: int) -> Path:
    path = folder / f"{n_rounds}.csv"
    truth = ["--theta", "0.6,0.35", "--weights", "0.3,0.7", "--tosses", "20-200", "--seed", 3]
    process(COMMAND, "simulate", *truth, "--rounds", n_rounds, "--out", path)()
    return path


def _features(table: Path) -> dict[str, Callable[[], object]]:
    rounds, saved = bc.read_rounds(table), table.with_suffix(".nc")
    result = bc.compare(rounds, engine="gibbs", seed=1)
    return {
        "`read_rounds`": lambda: bc.read_rounds(table),
        "`em.fit` and its intervals": lambda: em.fit(rounds).intervals(),
        "`compare`, gibbs": lambda: bc.compare(rounds, engine="gibbs", seed=1),
        "`choose`": lambda: bc.choose(rounds, seed=1),
        "`classify`": lambda: result.classify(rounds),
        "saving labels": lambda: result.save(table.with_suffix(".labels.csv")),
        "saving HTML": lambda: result.save(table.with_suffix(".html")),
        "saving netCDF": lambda: result.save(saved),
        "`load`": lambda: bc.load(saved),
        "command `em`": process(COMMAND, "em", table),
        "command `compare`": process(COMMAND, "compare", table, "--seed", 1),
        "command `compare --engine gibbs`": process(COMMAND, "compare", table, "--engine", "gibbs"),
        "command `choose`": process(COMMAND, "choose", table, "--seed", 1),
        "command `report`": process(COMMAND, "report", saved),
        "command `classify`": process(COMMAND, "classify", saved, table),
    }


def _seconds_and_megabytes(*words: object) -> tuple[float, float]:
    # GNU time is a small parent: a child of this process would start with this one's peak.
    seconds, ended = timed(process("/usr/bin/time", "-f", "%M", *words))
    return seconds, int(ended.stderr.split()[-1]) / 1000


def run() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        by_size = [_features(_simulated(folder, size)) for size in _SIZES]
        rows = (
            [feature, *(f"{median_seconds(features[feature], 3):.3f}" for features in by_size)]
            for feature in by_size[0]
        )
        print_table("Seconds, by the number of rounds", ["", *(f"{n:,}" for n in _SIZES)], rows)
        table = _simulated(folder, _TEN_MILLION)
        ours, plain = (
            median_seconds(lambda r=r: r(table), 3) for r in (bc.read_rounds, pd.read_csv)
        )
        outputs = [
            word for ending in ("csv", "nc", "html") for word in ("--out", folder / f"out.{ending}")
        ]
        rows = [["`read_rounds`", f"{ours:.1f} s", f"{ours / plain:.1f} times `pandas.read_csv`"]]
        for title, more in (
            ("`compare`", []),
            ("`compare`, writing labels, netCDF and HTML", outputs),
        ):
            seconds, megabytes = _seconds_and_megabytes(COMMAND, "compare", table, *more)
            rows.append([title, f"{seconds:.1f} s", f"{megabytes:,.0f} MB at the peak"])
        print_table("Ten million rounds", ["", "time", ""], rows)
