"""The data sets that are timed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

import bayes_coins as bc
from bayes_coins.tables.options import ReadOptions
from bayes_coins.tables.reading import read_table
from em_baseline.model.problem import Problem, prepare

LEUKAEMIA = {"same_coin": "mutation", "item": "sample"}
COUNTED_ANSWERS = {"tosses": 1, "count": "count"}
# For each public data set: its file, how to read it, and its mixture.
PUBLIC = {
    "rat_tumours": ("data/rat_tumours", {}, {}),
    "rat_tumours, 3 coins": ("data/rat_tumours", {}, {"coins": 3}),
    "saxony12": ("data/saxony12", {}, {}),
    "surgical": ("data/surgical", {}, {}),
    "tumour_vaf": ("data/tumour_vaf", {}, {}),
    "tumour_vaf, 3 coins": ("data/tumour_vaf", {}, {"coins": 3}),
    "lahman": ("data/lahman_career", {}, {}),
    "lahman, 4 coins": ("data/lahman_career", {}, {"coins": 4}),
    "lahman, spread": ("data/lahman_career", {}, {"spread": "shared"}),
    "two_spread_groups": ("wider/two_spread_groups", {}, {"spread": "shared"}),
    "dentistry": ("wider/dentistry", {"heads": "dentist*", **COUNTED_ANSWERS}, {}),
    "alzheimer, 3 coins": ("wider/alzheimer", {"heads": "*", "tosses": 1}, {"coins": 3}),
    "hui_walter": (
        "wider/hui_walter",
        {"heads": "mantoux,tine", "weight_covariates": "C(population)", **COUNTED_ANSWERS},
        {},
    ),
    "betablocker": ("wider/betablocker", {"same_coin": "center", "covariates": "treated"}, {}),
    "betablocker, 4 coins": (
        "wider/betablocker",
        {"same_coin": "center", "covariates": "treated"},
        {"coins": 4},
    ),
    "least_reads": ("wider/least_reads", {"heads": "alt", "tosses": "depth"}, {"min_heads": 4}),
    "leukaemia": ("wider/leukaemia", LEUKAEMIA, {"coins": 5}),
    "leukaemia, spread": ("wider/leukaemia", LEUKAEMIA, {"coins": 5, "spread": "shared"}),
}
# For each simulated one: its thetas, the rest of its truth, and what its mixture adds.
SIMULATED = {
    "million": ([0.55, 0.4], {"weights": [0.4, 0.6], "rounds": 10**6, "tosses": (20, 200)}, {}),
    "reads, 3 coins": (
        [0.5, 0.25, 0.05],
        {"weights": [0.5, 0.3, 0.2], "rounds": 2000, "tosses": (30, 80), "seed": 4},
        {},
    ),
    "defects": (
        [0.06, 0.01],
        {"weights": [0.15, 0.85], "rounds": 400, "tosses": (50, 150), "seed": 2},
        {},
    ),
    "44 rows": ([0.35, 0.12], {"weights": [0.4, 0.6], "rounds": 44, "tosses": (10, 60)}, {}),
    "nine raters": (
        np.random.default_rng(7).beta(0.7, 0.7, (3, 9)).clip(0.05, 0.95).tolist(),
        {"weights": [0.5, 0.3, 0.2], "rounds": 700, "tosses": 1, "seed": 7},
        {},
    ),
    "dose": (
        [0.6, 0.3, 0.08],
        {"rounds": 250, "tosses": (20, 120), "slopes": {"dose": 0.4}, "seed": 7},
        {},
    ),
    # These two were picked after all tuning.
    "twelve questions": (
        np.random.default_rng(11).uniform(0.1, 0.9, (3, 12)).tolist(),
        {"weights": [0.45, 0.35, 0.2], "rounds": 1500, "tosses": 1, "seed": 11},
        {},
    ),
    "three samples": (
        [[0.48, 0.45, 0.5], [0.3, 0.04, 0.22], [0.03, 0.25, 0.1]],
        {"weights": [0.6, 0.25, 0.15], "rounds": 300, "tosses": (40, 150), "seed": 11},
        {},
    ),
    "100,000 units": (
        np.random.default_rng(1).uniform(0.1, 0.9, (5, 30)).tolist(),
        {"weights": [0.3, 0.25, 0.2, 0.15, 0.1], "rounds": 100_000, "tosses": 1},
        {},
    ),
}


@dataclass(frozen=True)
class Workload:
    name: str
    source: object  # a table or a simulation
    mixture: bc.Mixture

    def fresh(self) -> bc.Rounds:
        """Return the rounds built anew, so that merging them is part of our time."""
        rounds = self.source.rounds
        return rounds() if callable(rounds) else rounds

    @cached_property
    def problem(self) -> Problem:
        return prepare(self.fresh(), self.mixture)


def workloads(folder: Path, names: list[str], only: str = "") -> Iterator[Workload]:
    for name in (name for name in names if only in name):
        if name in SIMULATED:
            theta, truth, settings = SIMULATED[name]
            made = bc.simulate(theta, **{"seed": 1} | truth)
            yield Workload(name, made, bc.Mixture(len(theta), prior=(1, 1), **settings))
            continue
        file, columns, settings = PUBLIC.get(name, (None, {}, {}))
        path = bc.two_coins_path() if name == "two coins" else folder / f"{file}.csv"
        if path.exists():
            table = read_table(path, ReadOptions(**columns))
            yield Workload(name, table, bc.Mixture(**{"coins": 2, "prior": (1, 1)} | settings))
        else:
            print(f"Skipping {name}: there is no {path}.")
