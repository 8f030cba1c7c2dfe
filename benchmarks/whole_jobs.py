"""Whole processes against PyMC's, and many fits against a loop."""

import json
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import bayes_coins as bc
from benchmarks import by_hand, peers
from benchmarks.timing import COMMAND, median_seconds, print_table, process, ratio, timed
from benchmarks.workloads import Workload

_LOOPED = 10  # hand-written fits that are timed; the loop's time is their mean times the number
_FITS = 200


def _process_rows(folder: Path) -> Iterator[list[str]]:
    example = bc.two_coins_path()
    cold, warm = {}, {}
    for name, words in (
        ("ours", [COMMAND, "compare", example]),
        ("theirs", [sys.executable, by_hand.__file__]),
    ):
        caches = {
            "PYTENSOR_FLAGS": f"base_compiledir={folder / name}",
            "NUMBA_CACHE_DIR": str(folder / name),
        }
        run = process(*words, env=os.environ | caches)
        cold[name], warm[name] = timed(run)[0], median_seconds(run, 3)
    imports = median_seconds(process(sys.executable, "-c", "import pymc, arviz, nutpie"))
    for name, ours, theirs, target in (
        ("`compare`, cold cache", *cold.values(), 1),
        ("`compare`, warm cache", *warm.values(), 2),
        ("`em`", median_seconds(process(COMMAND, "em", example)), imports, 2),
        ("`--help`", median_seconds(process(COMMAND, "--help")), imports, 5),
    ):
        yield [
            f"{name} ({target})",
            f"{ours:.2f} s",
            f"{theirs:.2f} s",
            ratio(theirs / ours, target),
        ]


def run_processes() -> None:
    with tempfile.TemporaryDirectory() as folder:
        header = ["", "ours", "PyMC's script, or its imports", "ratio"]
        print_table("Whole processes on the two coins", header, _process_rows(Path(folder)))


def _many_rows(folder: Path) -> Iterator[list[str]]:
    groups = [bc.simulate([0.8, 0.5], rounds=50, tosses=20, seed=seed) for seed in range(_FITS)]
    samplers = [peers.pymc_sampler(Workload("", group, bc.Mixture(2))) for group in groups]
    samplers[-1](0)
    looped, draws = timed(lambda: [sampler(1) for sampler in samplers[:_LOOPED]])
    loop = looped / _LOOPED * _FITS
    table, out = folder / "groups.csv", folder / "groups.json"
    frames = [
        pd.DataFrame({"heads": g.heads, "tosses": g.tosses, "group": i})
        for i, g in enumerate(groups)
    ]
    pd.concat(frames).to_csv(table, index=False)
    by = process(COMMAND, "compare", table, "--by", "group", "--seed", 1, "--out", out)
    study = process(
        *(COMMAND, "study", "--rounds", 50, "--tosses", 20, "--replicates", _FITS, "--seed", 1),
        *("--checkpoint", folder),
    )
    for name, run, target in (("`study`", study, 50), ("`compare --by`", by, 20)):
        ours = median_seconds(run, 3)
        yield [f"{name} ({target})", f"{ours:.1f} s", f"{loop:,.0f} s", ratio(loop / ours, target)]
    fitted = json.loads(out.read_text())["groups"]
    for group, points in enumerate(draws):
        theta = expit(points[..., 0])
        ours = fitted[str(group)]["posterior"]["theta"][0]
        if abs(np.max(theta, axis=-1).mean() - ours["mean"]) > 0.25 * ours["sd"]:
            raise SystemExit(f"In group {group}, PyMC did not reach the same posterior mean.")


def run_many() -> None:
    with tempfile.TemporaryDirectory() as folder:
        title = f"{_FITS} fits of 50 rounds of 20 tosses, whole process"
        print_table(title, ["", "ours", "a loop of PyMC fits", "ratio"], _many_rows(Path(folder)))
