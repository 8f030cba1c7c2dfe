"""EM against the posterior, over many simulated data sets."""

import itertools
from collections.abc import Callable, Mapping, Sequence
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
from bayes_coins.workflows.estimators import Estimator, by_em, by_posterior
from bayes_coins.workflows.parallel import Workers, derived_seed, fastest
from bayes_coins.workflows.scenarios import Scenario, grid
from bayes_coins.workflows.trials import TrialRow, trial
from em_baseline.checks import InputError, interval_level, listing, one_of, whole_number
from em_baseline.fitting import ESTIMATES
from em_baseline.model.coins import name_mixture
from em_baseline.model.mixture import Mixture
from em_baseline.simulation import Tosses

MAX_DATA_SETS = 1_000_000  # over all scenarios; the rows of every one are held in memory

type RowsByMethod = dict[str, list[TrialRow]]


class _DataSet(NamedTuple):
    """One replicate of one scenario. It is simulated only where it is fitted."""

    scenario: Scenario
    replicate: int
    methods_left: list[str]  # those that are still to be run on it

    def seed(self, of_study: int) -> int:
        """Return its seed, which is the same whatever other scenarios the study has."""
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

    Each truth, from `theta` to `min_share`, is one value or a list of values to try. The methods
    are told none of them but the number of coins.

    Parameters
    ----------
    theta : list, or list of lists
        Each coin's chance of heads. Thetas by item go one level deeper.
    weights : "equal", list, or list of these
        Each coin's share of the rounds.
    rounds : int or list
        How many rounds a data set has, before any floor.
    tosses : int or list
        In each round. In the list, a pair is a range: ``[10, (20, 200)]``.
    spread : float or list
        The correlation of two tosses in a round. In the list, a list has a value for each coin.
    missing : float or list
        The chance that an item is not measured.
    min_heads : int or list
        Rounds with fewer heads are dropped.
    min_share : float or list
        Rounds with a lower share of heads are dropped.
    replicates : int
        How many data sets are simulated for each combination.
    mixture : Mixture, optional
        What the methods fit with: priors, the weights' rule, a spread, a floor. It must treat the
        coins alike, and leave their number open.
    estimate : {"ml", "map"}
        "map" adds EM at the posterior's peak as a third method.
    estimators : dict, optional
        Your own methods by name. Each is called with the rounds, the mixture and a seed, and
        returns an `Estimate`, or just the thetas.
    estimator_versions : dict, optional
        A version for each of your estimators, which you change when it changes. One that has none
        is never resumed from a checkpoint, but run again.
    engine : {"auto", "nuts", "gibbs", "exact", "textbook"}
        What draws from each posterior. Here "auto" means "gibbs".
    draws : int
        In each chain.
    chains : int
        How many chains are run for each data set.
    seed : int, optional
        Drawn and recorded if it is not given.
    level : float
        Of the intervals whose coverage is measured.
    jobs : int, optional
        How many cores to use; all by default.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then fit the data sets.
    checkpoint : path, optional
        A folder for finished replicates. An interrupted study resumes from it if it is run again
        with the same settings.
    keep_checkpoint : bool
        Leave the replicates there at the end, until you call the result's `remove_checkpoint`.

    Returns
    -------
    Study
        A fit that fails is counted in it, with its reason.

    Examples
    --------
    >>> import bayes_coins as bc
    >>> study = bc.study([0.8, 0.5], rounds=[4, 8], replicates=2, engine="exact", seed=1, jobs=1)
    >>> study.replicates.groupby(["rounds", "method"])["replicate"].nunique().to_dict()
    {(4, 'em'): 2, (4, 'posterior'): 2, (8, 'em'): 2, (8, 'posterior'): 2}
    >>> study.replicates["parameter"].unique().tolist()
    ['theta[A]', 'theta[B]', 'weights[A]', 'weights[B]']
    """
    scenarios = grid(
        theta=theta,
        weights=weights,
        rounds=rounds,
        tosses=tosses,
        spread=spread,
        missing=missing,
        min_heads=min_heads,
        min_share=min_share,
    )
    replicates = whole_number("replicates", replicates, 1, MAX_DATA_SETS // len(scenarios))
    mixture = mixture or Mixture()
    _check_mixture(mixture)
    level = interval_level(level)
    sampling = Sampling(
        engine=engine,
        draws=draws,
        chains=chains,
        seed=0,  # each data set puts its own in place of this
    )
    for scenario in scenarios:
        n_columns = np.size(scenario.theta[0]) + 1  # a coin's thetas, and its weight
        sampling.check_size((len(scenario.theta), n_columns))
    workers = Workers(jobs, scheduler)
    users_methods = dict(estimators or {})
    methods = _all_methods(level, fastest(sampling), estimate, users_methods)
    users_versions = _checked_versions(estimator_versions or {}, users_methods)

    columns, cells = _scenario_table(scenarios)
    settings = plain(
        {
            "scenarios": list(cells.values()),
            "replicates": replicates,
            "mixture": asdict(mixture),
            "methods": list(methods),
            "level": level,
            "engine": engine,
            "draws": draws,
            "chains": chains,
            "estimate": estimate,
        }
    )
    libraries = versions("numba", "arviz")
    all_that_rows_depend_on = settings | libraries | {"columns": columns, "own": users_versions}
    folder = None if checkpoint is None else Path(checkpoint)
    kept = Checkpoint(folder, all_that_rows_depend_on, seed)

    unversioned = [name for name in users_methods if name not in users_versions]
    data_sets = []
    for index, (scenario, replicate) in enumerate(itertools.product(scenarios, range(replicates))):
        methods_left = unversioned if index in kept.done else list(methods)
        data_sets.append(_DataSet(scenario, replicate, methods_left))
    work = partial(_simulate_and_fit, methods=methods, mixture=mixture, study_seed=kept.seed)
    _fit_what_is_left(data_sets, work, workers, kept)

    progress.say("Adding up")
    result = Study.of_rows(
        rows=_all_rows(data_sets, list(methods), cells, kept),
        columns=[*columns, *AFTER_THE_SCENARIO],
        seed=kept.seed,
        settings=settings,
        versions=libraries,
    )
    result = replace(result, checkpoint=kept.path)
    if not keep_checkpoint:
        result.remove_checkpoint()
    return result


def _check_mixture(mixture: Mixture) -> None:
    if fixing := mixture.fixing_the_number():
        raise InputError(
            "A study matches coins to the truth by falling theta, so its mixture must treat them "
            f"alike and leave their number open; it sets {listing(fixing)}."
        )
    name_mixture(mixture)  # refuses a bad prior now, and not in every replicate


def _all_methods(
    level: float, sampling: Sampling, estimate: str, users_methods: dict[str, Estimator]
) -> dict[str, Estimator]:
    one_of("estimate", estimate, ESTIMATES)
    methods: dict[str, Estimator] = {"em": partial(by_em, level=level, estimate="ml")}
    if estimate == "map":
        methods["map"] = partial(by_em, level=level, estimate="map")
    methods["posterior"] = partial(by_posterior, level=level, sampling=sampling)
    for name, estimator in users_methods.items():
        if name in methods or not callable(estimator):
            raise InputError(f"An estimator is a function with a name of its own; {name!r} is not.")
    return methods | users_methods


def _checked_versions(
    estimator_versions: Mapping[str, str], users_methods: dict[str, Estimator]
) -> dict[str, str]:
    for name in estimator_versions:
        if name not in users_methods:
            raise InputError(f"estimator_versions names {name!r}, which is not an estimator.")
    return {name: str(version) for name, version in estimator_versions.items()}


def _scenario_table(scenarios: list[Scenario]) -> tuple[list[str], dict[Scenario, list[Any]]]:
    """Return the columns that any scenario uses, and each scenario's cells in them."""
    spelled = {scenario: scenario.cells() for scenario in scenarios}
    columns = list(dict.fromkeys(name for used in spelled.values() for name in used))
    cells = {
        scenario: [used.get(name, "0") for name in columns] for scenario, used in spelled.items()
    }
    return columns, cells


def _fit_what_is_left(
    data_sets: list[_DataSet],
    work: Callable[[_DataSet], RowsByMethod],
    workers: Workers,
    kept: Checkpoint,
) -> None:
    """Add each data set's rows to the checkpoint as soon as they are ready."""
    indices = [index for index, data_set in enumerate(data_sets) if data_set.methods_left]
    tasks = [data_sets[index] for index in indices]
    doing = "Fitting the data sets"
    if kept.done:
        doing += f" (resumed after {len(kept.done):,})"
    try:
        for place, rows in workers.run(work, tasks, doing):
            index = indices[place]
            kept.add(index, kept.done.get(index, {}) | rows)
    except WorkersError as failure:
        if not (kept.path and kept.done):
            raise
        raise WorkersError(
            f"{failure} The {len(kept.done):,} finished data sets are kept in {kept.path.parent}; "
            "run the same study again to resume."
        ) from None


def _simulate_and_fit(
    data_set: _DataSet, *, methods: Mapping[str, Estimator], mixture: Mixture, study_seed: int
) -> RowsByMethod:
    data_seed = data_set.seed(study_seed)
    truth = data_set.scenario.simulate(data_seed)
    mixture = replace(mixture, coins=len(truth.coins))
    method_seed = derived_seed(data_seed)  # so that no method reuses the data's random numbers
    return {
        name: trial(methods[name], truth, mixture, method_seed) for name in data_set.methods_left
    }


def _all_rows(
    data_sets: list[_DataSet],
    methods: list[str],
    cells: dict[Scenario, list[Any]],
    kept: Checkpoint,
) -> list[list[Any]]:
    """Return the rows of `Study.replicates`, in an order that does not depend on the workers."""
    rows = []
    for index, data_set in enumerate(data_sets):
        which_data = [*cells[data_set.scenario], data_set.replicate, data_set.seed(kept.seed)]
        for method in methods:
            rows += [[*which_data, method, *row] for row in kept.done[index][method]]
    return rows
