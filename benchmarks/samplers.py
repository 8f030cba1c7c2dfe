"""Effective draws a second: our engines against Stan, NumPyro and hand-written PyMC."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from arviz_stats.base import array_stats

import bayes_coins as bc
from bayes_coins.engines import gibbs
from bayes_coins.engines.base import Request, Target
from benchmarks import peers
from benchmarks.peers import Sampler
from benchmarks.timing import SLOW, print_table, ratio, timed
from benchmarks.workloads import Workload, for_samplers
from em_baseline.model.problem import prepare

_MANY_ROUNDS = 100_000  # past this, the slowest peers' runs take many minutes


@dataclass(frozen=True)
class Speed:
    rate: float
    mean: np.ndarray
    variance_of_mean: np.ndarray

    def agrees_with(self, other: "Speed") -> bool:
        error = np.sqrt(self.variance_of_mean + other.variance_of_mean)
        return bool((np.abs(self.mean - other.mean) < 5 * error).all())


def _sorted(theta: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return (parameter, chain, draw). The last weight only follows from the others."""
    order = np.argsort(-theta, axis=-1)
    both = [np.take_along_axis(values, order, -1) for values in (theta, weights)]
    return np.ascontiguousarray(np.concatenate(both, axis=-1).transpose(2, 0, 1))


def measure(sampler: Sampler, seeds: int) -> Speed:
    """Take the median rate over seeds. The first run only warms caches, unless it is slow."""
    rates = []
    for seed in range(seeds + 1):
        seconds, draws = timed(lambda seed=seed: sampler(seed + 1))
        values = _sorted(*draws)
        ess = array_stats.ess(values, method="bulk")
        rates.append(ess.min() / seconds)
        if seconds > SLOW and (seed or seconds > 4 * SLOW):
            break
    variance = values.var(axis=(1, 2)) / array_stats.ess(values, method="mean")
    return Speed(statistics.median(rates[1:] or rates), values.mean(axis=(1, 2)), variance)


def _with_diagnostics(sampler: Sampler) -> Sampler:
    def sample(seed: int) -> tuple[np.ndarray, ...]:
        draws = sampler(seed)
        values = _sorted(*draws)
        array_stats.ess(values, method="bulk")
        array_stats.ess(values, method="tail", prob=(0.05, 0.95))
        array_stats.rhat(values)
        return draws

    return sample


def _bare_gibbs(workload: Workload) -> Sampler:
    def sample(seed: int) -> tuple[np.ndarray, ...]:
        target = Target(prepare(workload.fresh(), workload.mixture))
        draws = gibbs.draw(target, Request(1000, peers.CHAINS, seed))
        return draws.theta, draws.weights

    return sample


def _through_sample(workload: Workload, engine: str, draws: int) -> Sampler:
    def sample(seed: int) -> tuple[np.ndarray, ...]:
        tree = bc.sample(workload.fresh(), workload.mixture, engine=engine, draws=draws, seed=seed)
        return tree["posterior/theta"].values, tree["posterior/weights"].values

    return sample


def _compare(workload: Workload, samplers: dict[str, Sampler], seeds: int) -> dict[str, float]:
    """Return the rates. A sampler that reached another answer than the first gets none."""
    speeds = {name: measure(sampler, seeds) for name, sampler in samplers.items()}
    ours = next(iter(speeds.values()))
    if differing := [name for name, speed in speeds.items() if not speed.agrees_with(ours)]:
        raise SystemExit(f"On {workload.name}, {differing} did not reach the same posterior means.")
    return {name: speed.rate for name, speed in speeds.items()}


def _short_runs(workloads: list[Workload], seeds: int) -> Iterator[list[str]]:
    for workload in workloads:
        samplers = {
            "gibbs": _bare_gibbs(workload),
            "nuts": _through_sample(workload, "nuts", 1000),
            "NumPyro": peers.numpyro_sampler(workload, 1000),
            "Stan": peers.stan_sampler(workload, 1000),
        }
        if workload.rounds.n_rounds < _MANY_ROUNDS:
            samplers["PyMC"] = peers.pymc_sampler(workload)
        rates = _compare(workload, samplers, seeds)
        fastest = max(rate for name, rate in rates.items() if name not in ("gibbs", "nuts"))
        yield [
            workload.name,
            *(f"{rate:,.0f}" for rate in rates.values()),
            *["not run"] * ("PyMC" not in rates),
            ratio(rates["gibbs"] / fastest, 3),
            ratio(rates["nuts"] / rates["PyMC"], 15) if "PyMC" in rates else "",
            ratio(rates["nuts"] / rates["Stan"], 1),
        ]


def _long_runs(workloads: list[Workload], seeds: int) -> Iterator[list[str]]:
    for workload in workloads:
        samplers = {
            "gibbs": _through_sample(workload, "gibbs", 10_000),
            "NumPyro": _with_diagnostics(peers.numpyro_sampler(workload, 10_000)),
        }
        if workload.rounds.n_rounds < _MANY_ROUNDS:
            samplers["Stan"] = _with_diagnostics(peers.stan_sampler(workload, 10_000))
        ours, *others = _compare(workload, samplers, seeds).values()
        rates = [f"{rate:,.0f}" for rate in (ours, *others)] + ["not run"] * (len(others) < 2)
        yield [workload.name, *rates, ratio(ours / max(others), 2)]


def run(data: Path, seeds: int, only: str = "") -> None:
    workloads = [workload for workload in for_samplers(data) if only in workload.name]
    header = ["", "gibbs", "nuts", "NumPyro", "Stan", "PyMC"]
    header += ["gibbs ÷ fastest (3)", "nuts ÷ PyMC (15)", "nuts ÷ Stan (1)"]
    print_table("4 chains of 1,000 draws", header, _short_runs(workloads, seeds))
    header = ["", "gibbs", "NumPyro", "Stan", "gibbs ÷ fastest (2)"]
    print_table("4 chains of 10,000, named and checked", header, _long_runs(workloads, seeds))
