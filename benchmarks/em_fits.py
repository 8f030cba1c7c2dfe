"""EM's default search against flexmix, poLCA and StepMix; and its intervals against the fit."""

import subprocess
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import em_baseline as em
from benchmarks.timing import median_seconds, print_table, ratio, timed
from benchmarks.workloads import Workload, workloads

PLAIN = ["two coins", "rat_tumours", "rat_tumours, 3 coins", "saxony12", "surgical"]
PLAIN += ["tumour_vaf, 3 coins", "lahman", "lahman, 4 coins"]
WIDER = ["dentistry", "alzheimer, 3 coins", "hui_walter", "betablocker", "betablocker, 4 coins"]
WIDER += ["leukaemia", "100,000 units", "nine raters", "dose", "twelve questions", "three samples"]
WITHOUT_A_PEER = ["two_spread_groups", "least_reads", "leukaemia, spread", "lahman, spread"]
_STARTS, _FLEXMIX_DEFAULT_STARTS = 20, 3


def _in_r(peer: str, table: pd.DataFrame, workload: Workload) -> tuple[float, float]:
    starts = _FLEXMIX_DEFAULT_STARTS if workload.name in PLAIN else _STARTS
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        table.to_csv(file.name, index=False)
        words = [Path(__file__).with_name("em_peers.R"), peer, file.name, workload.mixture.coins]
        printed = subprocess.check_output(["Rscript", *map(str, words), str(starts)], text=True)
    seconds, best = map(float, printed.split()[-2:])
    return seconds, best


def _flexmix(workload: Workload) -> tuple[float, float]:
    patterns = workload.problem.patterns
    cells, unit = patterns.cells, patterns.owner
    table = pd.DataFrame(cells._asdict()).assign(unit=unit, count=patterns.counts[unit])
    x = pd.DataFrame(patterns.covariates[cells.setting]).add_prefix("x")
    z = pd.DataFrame(patterns.weight_covariates[patterns.stratum[unit]]).add_prefix("z")
    return _in_r("flexmix", pd.concat([table, x, z], axis=1), workload)


def _answers(workload: Workload) -> tuple[np.ndarray, np.ndarray]:
    patterns = workload.problem.patterns
    answers = patterns.cells.heads.reshape(len(patterns), -1)
    return answers, patterns.weight_covariates[patterns.stratum]


def _polca(workload: Workload) -> tuple[float, float]:
    """It takes no counts, so the rows are written out."""
    answers, z = _answers(workload)
    table = pd.DataFrame(answers + 1).add_prefix("item").join(pd.DataFrame(z).add_prefix("z"))
    return _in_r("poLCA", table.loc[table.index.repeat(workload.problem.patterns.counts)], workload)


def _stepmix(workload: Workload) -> tuple[float, float]:
    from stepmix import StepMix

    answers, counts = _answers(workload)[0], workload.problem.patterns.counts
    settings = {"measurement": "binary", "n_init": _STARTS, "verbose": 0, "progress_bar": 0}
    model = StepMix(workload.mixture.coins, random_state=1, **settings)
    with warnings.catch_warnings(action="ignore"):
        seconds = median_seconds(lambda: model.fit(answers, sample_weight=counts), 3)
    return seconds, model.score(answers, sample_weight=counts) * counts.sum()


def _peers(workload: Workload) -> dict:
    """Leave out a peer that lacks the model, or that would take most of an hour."""
    problem = workload.problem
    yes_or_no, huge = problem.patterns.kinds.tosses.max() == 1, len(problem.patterns) > 50_000
    return {
        "flexmix": workload.name not in WITHOUT_A_PEER and not huge and _flexmix,
        "poLCA": yes_or_no and not huge and _polca,
        "StepMix": yes_or_no and not problem.space.weight_terms and _stepmix,
    }


def _row(workload: Workload) -> list[str]:
    seconds, fit = timed(lambda: em.fit(workload.fresh(), workload.mixture))
    if seconds < 1:
        seconds = median_seconds(lambda: em.fit(workload.fresh(), workload.mixture), 9)
    intervals = median_seconds(lambda: replace(fit, known_intervals={}).intervals(), 3)
    peers = {name: run and run(workload) for name, run in _peers(workload).items()}
    cells = [workload.name, f"{seconds * 1000:,.0f}"]
    cells += [f"{found[0] * 1000:,.0f}" if found else "" for found in peers.values()]
    cells += ["", "", f"{intervals / seconds:.1f}" + " (missed)" * (intervals > 5 * seconds)]
    if any(peers.values()):
        times, reached = zip(*filter(None, peers.values()), strict=True)
        if (lead := fit.log_likelihood - max(reached)) < -1e-5:
            raise SystemExit(f"On {workload.name}, a peer reached a higher likelihood.")
        target = 5 if workload.name == "100,000 units" else 2
        cells[-3:-1] = f"{ratio(min(times) / seconds, target)} ({target})", f"{lead:z,.3f}"
    return cells


def run(data: Path, only: str) -> None:
    header = ["", "em.fit", "flexmix", "poLCA", "StepMix", "fastest ÷ ours", "our lead"]
    rows = map(_row, workloads(data, PLAIN + WIDER + WITHOUT_A_PEER, only))
    print_table("EM, in milliseconds", [*header, "intervals ÷ fit (5)"], rows)
