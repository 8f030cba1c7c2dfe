"""EM against the posterior, over many simulated data sets."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bayes_coins import progress
from bayes_coins.files import FilePath
from bayes_coins.results.base import plain, versions
from bayes_coins.results.study import COLUMNS, Study
from bayes_coins.settings import Sampling
from bayes_coins.workflows.checkpoint import Checkpoint, fingerprint
from bayes_coins.workflows.estimators import Estimator, by_em, by_posterior, trial
from bayes_coins.workflows.parallel import Workers, derived_seed, fastest
from em_baseline.checks import InputError, interval_level, listing, whole_number
from em_baseline.model.coins import name_mixture
from em_baseline.model.mixture import Mixture
from em_baseline.simulation import MAX_SIMULATED_ROUNDS, Tosses, simulate, tosses_range

MAX_DATA_SETS = 1_000_000


@dataclass(frozen=True)
class Scenario:
    theta: tuple[float, ...]
    weights: tuple[float, ...]
    rounds: int
    tosses: tuple[int, int]

    def cells(self) -> list[Any]:
        """Return the scenario as the command line would spell it."""
        theta, weights = (",".join(f"{v:.10g}" for v in row) for row in (self.theta, self.weights))
        weights = "equal" if len(set(self.weights)) == 1 else weights
        return [theta, weights, self.rounds, "-".join(map(str, dict.fromkeys(self.tosses)))]


def study(
    theta: Sequence[float] | Sequence[Sequence[float]] = (0.8, 0.5),
    weights: str | Sequence[float] | Sequence[str | Sequence[float]] = "equal",
    *,
    rounds: int | Sequence[int] = (10, 30, 100),
    tosses: int | Sequence[Tosses] = 10,
    replicates: int = 200,
    mixture: Mixture | None = None,
    estimators: Mapping[str, Estimator] | None = None,
    engine: str = "auto",
    draws: int = 1000,
    chains: int = 4,
    seed: int | None = None,
    level: float = 0.95,
    jobs: int | None = None,
    scheduler: str | None = None,
    checkpoint: FilePath | None = None,
) -> Study:
    """Fit simulated data sets by EM and by the posterior, for every combination of the truths.

    Parameters
    ----------
    theta, weights, rounds, tosses : each one value, or a list of values to try. In the list of
        tosses, a pair is a range: ``[10, (20, 200)]``.
    mixture : the priors and the weights' rule that the methods fit with.
    estimators : your own methods by name. Each is called with the rounds, the mixture and a seed,
        and returns an `Estimate`, or just the thetas.
    checkpoint : a folder for finished replicates. An interrupted study resumes from it if it is
        run again with the same settings.
    """
    scenarios = _grid(theta, weights, rounds, tosses)
    replicates = whole_number("replicates", replicates, 1, MAX_DATA_SETS // len(scenarios))
    mixture = mixture or Mixture()
    if fixing := mixture.fixing_the_number():
        raise InputError(
            "A study matches coins to the truth by falling theta, so its mixture must treat them "
            f"alike and leave their number open; it sets {listing(fixing)}."
        )
    name_mixture(mixture)
    level, sampling = interval_level(level), Sampling(engine, draws, chains, 0)
    sampling.check_size((max(len(scenario.theta) for scenario in scenarios), 2))
    workers, own = Workers(jobs, scheduler), dict(estimators or {})
    methods: dict[str, Estimator] = {
        "em": partial(by_em, level),
        "posterior": partial(by_posterior, level, fastest(sampling)),
    }
    if taken := [name for name, own_one in own.items() if name in methods or not callable(own_one)]:
        raise InputError(f"An estimator is a function with a name of its own; {taken[0]!r} is not.")
    settings = plain(
        {"scenarios": [scenario.cells() for scenario in scenarios], "replicates": replicates}
        | {"mixture": asdict(mixture), "methods": [*methods, *own], "level": level}
        | {"engine": engine, "draws": draws, "chains": chains}
    )
    libraries = versions("numba", "arviz")
    kept = Checkpoint(
        None if checkpoint is None else Path(checkpoint),
        settings | libraries | {"own": checkpoint and list(map(fingerprint, own.values()))},
        seed,
    )
    tasks = list(itertools.product(scenarios, range(replicates)))
    left = [index for index in range(len(tasks)) if index not in kept.done]
    work = partial(_replicate, methods | own, mixture, kept.seed)
    doing = "Fitting the data sets" + (f" (resumed after {len(kept.done):,})" if kept.done else "")
    for place, rows in workers.run(work, [tasks[index] for index in left], doing):
        kept.add(left[place], rows)
    progress.say("Adding up")
    rows = [row for index in range(len(tasks)) for row in kept.done[index]]
    result = Study.of_rows(rows, COLUMNS, kept.seed, settings, libraries)
    kept.remove()
    return result


def _replicate(
    methods: Mapping[str, Estimator], mixture: Mixture, seed: int, task: tuple[Scenario, int]
) -> list[list[Any]]:
    scenario, replicate = task
    seed = derived_seed(seed, scenario.cells(), replicate)
    truth = simulate(
        scenario.theta, scenario.weights, rounds=scenario.rounds, tosses=scenario.tosses, seed=seed
    )
    mixture = replace(mixture, coins=len(scenario.theta))
    return [
        [*scenario.cells(), replicate, seed, name, *row]
        for name, method in methods.items()
        for row in trial(method, truth, mixture, derived_seed(seed))
    ]


def _grid(theta: Any, weights: Any, rounds: Any, tosses: Any) -> list[Scenario]:
    def listed(value: Any, depth: int) -> list[Any]:
        """Wrap one value of this depth in a list; leave a list of such values as it is."""
        if isinstance(value, str) or not np.iterable(value):
            return [value]
        return list(value) if all(depth == 0 or np.iterable(item) for item in value) else [value]

    scenarios = []
    grid = listed(theta, 1), listed(weights, 1), listed(rounds, 0), listed(tosses, 0)
    for true_theta, true_weights, n_rounds, size in itertools.product(*grid):
        checked = simulate(true_theta, true_weights, rounds=1, tosses=size, seed=0)
        scenarios.append(
            Scenario(
                tuple(checked.theta.tolist()),
                tuple(checked.weights.tolist()),
                whole_number("rounds", n_rounds, 1, MAX_SIMULATED_ROUNDS),
                tosses_range(size),
            )
        )
    if not scenarios:
        raise InputError("The study has no scenarios: one of its lists is empty.")
    return list(dict.fromkeys(scenarios))
