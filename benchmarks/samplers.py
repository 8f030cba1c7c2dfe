"""Effective draws a second: our engines against Stan, NumPyro and hand-written PyMC."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from arviz_stats.base import array_stats

import bayes_coins as bc
from bayes_coins.engines import gibbs
from bayes_coins.engines.base import Request, Target
from bayes_coins.posterior.tree_groups import parameter_draws
from benchmarks import peers
from benchmarks.peers import Sampler
from benchmarks.timing import SLOW, print_table, ratio, timed
from benchmarks.workloads import Workload, workloads
from em_baseline.model.naming import draw_order
from em_baseline.model.problem import prepare
from em_baseline.model.space import permute

PLAIN = ["two coins", "44 rows", "rat_tumours", "saxony12", "tumour_vaf", "million"]
PLAIN += ["tumour_vaf, 3 coins", "reads, 3 coins", "defects"]
WIDER = ["two_spread_groups", "dentistry", "hui_walter", "betablocker", "least_reads"]
WIDER += ["leukaemia", "leukaemia, spread", "lahman, spread", "nine raters", "dose"]
WIDER += ["twelve questions", "three samples"]
# Cells in the merged rows, past which a peer's run takes many minutes.
_MOST_FOR_STAN, _MOST_FOR_A_LONG_RUN = 1200, 1000


@dataclass(frozen=True)
class Speed:
    rate: float
    mean: np.ndarray
    variance_of_mean: np.ndarray

    def agrees_with(self, other: Speed) -> bool:
        error = np.sqrt(self.variance_of_mean + other.variance_of_mean)
        return bool((np.abs(self.mean - other.mean) < 5 * error).all())


def _namer(workload: Workload) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function from points to named values (parameter, chain, draw)."""
    problem, space = workload.problem, workload.problem.space
    reference = Target(problem).modes.points[0]

    def named(points: np.ndarray) -> np.ndarray:
        order = draw_order(problem, points, reference, space.coins.exchangeable)
        parameters = space.constrain(permute(points, order))
        return np.array([entry.of(parameters) for entry in space.distinct_entries])

    return named


def measure(workload: Workload, sampler: Sampler, seeds: int) -> Speed:
    """Take the median rate over seeds. The first run only warms caches, unless it is slow."""
    rates, named = [], _namer(workload)
    for seed in range(seeds + 1):
        seconds, draws = timed(lambda seed=seed: sampler(seed + 1))
        values = named(draws() if callable(draws) else draws)
        rates.append(array_stats.ess(values, method="bulk").min() / seconds)
        if seconds > SLOW:
            break
    variance = values.var(axis=(1, 2)) / array_stats.ess(values, method="mean")
    return Speed(statistics.median(rates[1:] or rates), values.mean(axis=(1, 2)), variance)


def _with_diagnostics(workload: Workload, sampler: Sampler) -> Sampler:
    named = _namer(workload)

    def sample(seed: int) -> np.ndarray:
        values = named(draws := sampler(seed))
        array_stats.ess(values, method="bulk")
        array_stats.ess(values, method="tail", prob=(0.05, 0.95))
        array_stats.rhat(values)
        return draws

    return sample


def bare_gibbs(workload: Workload) -> Sampler:
    def sample(seed: int) -> np.ndarray:
        target = Target(prepare(workload.fresh(), workload.mixture))
        return gibbs.draw(target, Request(1000, peers.CHAINS, seed)).points

    return sample


def through_sample(workload: Workload, engine: str, draws: int) -> Sampler:
    space = workload.problem.space

    def sample(seed: int) -> Callable[[], np.ndarray]:
        tree = bc.sample(workload.fresh(), workload.mixture, engine=engine, draws=draws, seed=seed)
        return lambda: space.unconstrain_draws(parameter_draws(tree, space))  # off the clock

    return sample


def _row(workload: Workload, samplers: dict[str, Sampler], seeds: int, target: float) -> list[str]:
    """Stop if a sampler reached another answer than ours."""
    speeds = {name: measure(workload, run, seeds) for name, run in samplers.items() if run}
    ours = speeds["gibbs"]
    if differing := [name for name, speed in speeds.items() if not speed.agrees_with(ours)]:
        raise SystemExit(f"On {workload.name}, {differing} did not reach the same posterior means.")
    fastest = max(speed.rate for name, speed in speeds.items() if name not in ("gibbs", "nuts"))
    rates = (f"{speeds[name].rate:,.0f}" if name in speeds else "not run" for name in samplers)
    return [workload.name, *rates, f"{ratio(ours.rate / fastest, target)} ({target})"]


def _short_run(workload: Workload, seeds: int) -> list[str]:
    plain, problem = workload.name in PLAIN, workload.problem
    samplers = {
        "gibbs": bare_gibbs(workload),
        "nuts": plain and through_sample(workload, "nuts", 1000),
        "NumPyro": peers.numpyro_sampler(workload, 1000),
        "Stan": problem.patterns.members.size < 5 * _MOST_FOR_STAN
        and peers.stan_sampler(workload, 1000),
        "PyMC": plain and problem.patterns.n_units < 10_000 and peers.pymc_sampler(workload),
    }
    return _row(
        workload, samplers, seeds, 5 if plain else 30 if "leukaemia" in workload.name else 3
    )


def _long_run(workload: Workload, seeds: int) -> list[str]:
    samplers = {
        "gibbs": through_sample(workload, "gibbs", 10_000),
        "NumPyro": _with_diagnostics(workload, peers.numpyro_sampler(workload, 10_000)),
        "Stan": workload.problem.patterns.members.size < _MOST_FOR_STAN / 4
        and _with_diagnostics(workload, peers.stan_sampler(workload, 10_000)),
    }
    return _row(workload, samplers, seeds, 3 if workload.name in PLAIN else 2)


def run_short(data: Path, seeds: int, only: str) -> None:
    header = ["", "gibbs", "nuts", "NumPyro", "Stan", "PyMC", "gibbs ÷ fastest"]
    rows = (_short_run(workload, seeds) for workload in workloads(data, PLAIN + WIDER, only))
    print_table("4 chains of 1,000 draws", header, rows)


def run_long(data: Path, seeds: int, only: str) -> None:
    rows = (
        _long_run(workload, seeds)
        for workload in workloads(data, PLAIN + WIDER, only)
        if workload.problem.patterns.members.size < _MOST_FOR_A_LONG_RUN
    )
    header = ["", "gibbs", "NumPyro", "Stan", "gibbs ÷ fastest"]
    print_table("4 chains of 10,000, named and checked", header, rows)
