"""EM against the posterior, over many simulated data sets."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bayes_coins import progress
from bayes_coins.files import FilePath
from bayes_coins.results.base import plain, versions
from bayes_coins.results.study import AFTER_THE_SCENARIO, Study
from bayes_coins.settings import Sampling
from bayes_coins.workflows.checkpoint import Checkpoint
from bayes_coins.workflows.cluster import WorkersError
from bayes_coins.workflows.estimators import Estimator, by_em, by_posterior, trial
from bayes_coins.workflows.parallel import Workers, derived_seed, fastest
from bayes_coins.workflows.scenarios import Scenario, grid
from em_baseline.checks import InputError, interval_level, listing, one_of, whole_number
from em_baseline.fitting import ESTIMATES
from em_baseline.model.coins import name_mixture
from em_baseline.model.mixture import Mixture
from em_baseline.simulation import Tosses

MAX_DATA_SETS = 1_000_000

type Rows = dict[str, list[list[Any]]]  # by method


class _Task(NamedTuple):
    scenario: Scenario
    replicate: int
    methods: list[str]  # those that are still to be run on it

    def seed(self, of_study: int) -> int:
        return derived_seed(of_study, list(self.scenario.cells().values()), self.replicate)


def study(
    theta: Sequence[float] | Sequence[Sequence[float]] = (0.8, 0.5),
    weights: str | Sequence[float] | Sequence[str | Sequence[float]] = "equal",
    *,
    rounds: int | Sequence[int] = (10, 30, 100),
    tosses: int | Sequence[Tosses] = 10,
    spread: float | Sequence[float | Sequence[float]] = 0,
    missing: float | Sequence[float] = 0,
    min_heads: int | Sequence[int] = 0,
    min_share: float | Sequence[float] = 0,
    replicates: int = 200,
    mixture: Mixture | None = None,
    estimate: str = "ml",
    estimators: Mapping[str, Estimator] | None = None,
    estimator_versions: Mapping[str, str] | None = None,
    engine: str = "auto",
    draws: int = 1000,
    chains: int = 4,
    seed: int | None = None,
    level: float = 0.95,
    jobs: int | None = None,
    scheduler: str | None = None,
    checkpoint: FilePath | None = None,
    keep_checkpoint: bool = False,
) -> Study:
    """Fit simulated data sets by EM and by the posterior, for every combination of the truths.

    Parameters
    ----------
    theta, weights, rounds, tosses : each one value, or a list of values to try. In the list of
        tosses, a pair is a range: ``[10, (20, 200)]``. Thetas by item go one level deeper.
    spread, missing, min_heads, min_share : more truths, as in `simulate`. The methods are not told.
    mixture : what the methods fit with: priors, the weights' rule, a spread, a floor.
    estimate : "map" adds EM at the posterior's peak as a third method.
    estimators : your own methods by name. Each is called with the rounds, the mixture and a seed,
        and returns an `Estimate`, or just the thetas.
    checkpoint : a folder for finished replicates. An interrupted study resumes from it if it is
        run again with the same settings.
    keep_checkpoint : leave it there at the end, until you call the result's `remove_checkpoint`.
    estimator_versions : a version for each of your estimators, which you change when it changes.
        One that has none is never resumed, but run again.
    """
    scenarios = grid(theta, weights, rounds, tosses, spread, missing, min_heads, min_share)
    replicates = whole_number("replicates", replicates, 1, MAX_DATA_SETS // len(scenarios))
    mixture = mixture or Mixture()
    if fixing := mixture.fixing_the_number():
        raise InputError(
            "A study matches coins to the truth by falling theta, so its mixture must treat them "
            f"alike and leave their number open; it sets {listing(fixing)}."
        )
    name_mixture(mixture)
    level, sampling = interval_level(level), Sampling(engine, draws, chains, 0)
    for scenario in scenarios:
        sampling.check_size((len(scenario.theta), np.size(scenario.theta[0]) + 1))
    workers, own = Workers(jobs, scheduler), dict(estimators or {})
    methods = _methods(level, fastest(sampling), estimate, own)
    if unknown := [name for name in estimator_versions or {} if name not in own]:
        raise InputError(f"estimator_versions names {unknown[0]!r}, which is not an estimator.")
    own_versions = {name: str(version) for name, version in (estimator_versions or {}).items()}
    columns = list(dict.fromkeys(name for scenario in scenarios for name in scenario.cells()))
    cells = {s: [s.cells().get(name, "0") for name in columns] for s in scenarios}
    settings = plain(
        {"scenarios": list(cells.values()), "replicates": replicates}
        | {"mixture": asdict(mixture), "methods": list(methods), "level": level}
        | {"engine": engine, "draws": draws, "chains": chains, "estimate": estimate}
    )
    libraries = versions("numba", "arviz")
    kept = Checkpoint(
        None if checkpoint is None else Path(checkpoint),
        settings | libraries | {"columns": columns, "own": own_versions},
        seed,
    )
    unversioned = [name for name in own if name not in own_versions]
    tasks = [
        _Task(*data_set, unversioned if index in kept.done else list(methods))
        for index, data_set in enumerate(itertools.product(scenarios, range(replicates)))
    ]
    _run(tasks, partial(_replicate, methods, mixture, kept.seed), workers, kept)
    progress.say("Adding up")
    rows = [
        [*cells[task.scenario], task.replicate, task.seed(kept.seed), name, *row]
        for index, task in enumerate(tasks)
        for name in methods
        for row in kept.done[index][name]
    ]
    result = Study.of_rows(rows, [*columns, *AFTER_THE_SCENARIO], kept.seed, settings, libraries)
    result = replace(result, checkpoint=kept.path)
    if not keep_checkpoint:
        result.remove_checkpoint()
    return result


def _methods(
    level: float, sampling: Sampling, estimate: str, own: Mapping[str, Estimator]
) -> dict[str, Estimator]:
    one_of("estimate", estimate, ESTIMATES)
    methods: dict[str, Estimator] = {"em": partial(by_em, level, "ml")}
    if estimate == "map":
        methods["map"] = partial(by_em, level, "map")
    methods["posterior"] = partial(by_posterior, level, sampling)
    if taken := [name for name, own_one in own.items() if name in methods or not callable(own_one)]:
        raise InputError(f"An estimator is a function with a name of its own; {taken[0]!r} is not.")
    return methods | dict(own)


def _run(tasks: list[_Task], work: partial[Rows], workers: Workers, kept: Checkpoint) -> None:
    left = [index for index, task in enumerate(tasks) if task.methods]
    doing = "Fitting the data sets" + (f" (resumed after {len(kept.done):,})" if kept.done else "")
    try:
        for place, rows in workers.run(work, [tasks[index] for index in left], doing):
            kept.add(left[place], kept.done.get(left[place], {}) | rows)
    except WorkersError as failure:
        if not (kept.path and kept.done):
            raise
        raise WorkersError(
            f"{failure} The {len(kept.done):,} finished data sets are kept in {kept.path.parent}; "
            "run the same study again to resume."
        ) from None


def _replicate(methods: Mapping[str, Estimator], mixture: Mixture, seed: int, task: _Task) -> Rows:
    truth = task.scenario.simulate(seed := task.seed(seed))
    mixture = replace(mixture, coins=len(truth.coins))
    return {
        name: list(trial(methods[name], truth, mixture, derived_seed(seed)))
        for name in task.methods
    }
