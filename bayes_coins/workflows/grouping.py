"""A separate fit for each value of a column."""

import importlib
from dataclasses import asdict, replace
from functools import partial
from typing import Any, NamedTuple

from bayes_coins.results.base import plain
from bayes_coins.results.groups import Failure, GroupResult, Groups, rows_by_group
from bayes_coins.settings import USUAL_FDR, Sampling
from bayes_coins.tables.options import ReadOptions
from bayes_coins.tables.reading import RoundsTable, TableSource, read_table
from bayes_coins.workflows.comparing import run_job
from bayes_coins.workflows.job import METHODS, Job
from bayes_coins.workflows.parallel import Workers, derived_seed, fastest
from bayes_coins.workflows.references import with_common_references, without_absent_levels
from em_baseline.arrays import Ints
from em_baseline.checks import InputError, one_of
from em_baseline.data.rounds import Rounds
from em_baseline.model.mixture import Mixture, PerCoin
from em_baseline.simulation import chosen_seed

MAX_GROUPS = 20_000  # more suggests that the column names rows, and not groups
_MAX_DRAWS_KEPT = 200_000_000  # over all groups: about 6 GB with two coins


class _GroupTask(NamedTuple):
    value: str  # that the group's rows have in the column
    rounds: Rounds | Failure  # or why those rows make no rounds


def compare_by(
    source: TableSource,
    by: str,
    mixture: Mixture | None = None,
    *,
    method: str = "compare",
    max_coins: int | None = None,
    bootstrap: int | None = None,
    engine: str = "auto",
    draws: int = 1000,
    chains: int = 4,
    seed: int | None = None,
    level: float = 0.95,
    start: PerCoin[float] | None = None,
    steps: int | None = None,
    estimate: str = "ml",
    flag: str | None = None,
    fdr: float = USUAL_FDR,
    jobs: int | None = None,
    scheduler: str | None = None,
    **columns: Any,
) -> Groups:
    """Fit each group of a table separately. A group that fails is kept, with its reason.

    Parameters
    ----------
    source : path or DataFrame
        The table, as for `read_rounds`.
    by : str
        The column whose values divide the rows into groups.
    mixture : Mixture, optional
        What is assumed about each group's coins. The groups share each covariate's reference.
    method : {"compare", "em", "sample", "choose"}
        What is done with each group: as `compare` does, one half of that, or as `choose` does.
    max_coins : int, optional
        With "choose", sample every model with up to this many coins.
    bootstrap : int, optional
        With "choose", test each number of coins against one fewer, by so many replicates.
    engine : {"auto", "nuts", "gibbs", "exact", "textbook"}
        What draws from each posterior. Here "auto" means "gibbs".
    draws : int
        In each chain.
    chains : int
        How many chains are run for each group.
    seed : int, optional
        Drawn and recorded if it is not given. A group's own seed follows from this and its value,
        whatever other groups there are.
    level : float
        Of both kinds of interval.
    start : list or dict, optional
        A theta for each coin, from which plain EM then runs. Without it, many starts are searched.
    steps : int, optional
        Stop plain EM after this many steps from the start.
    estimate : {"ml", "map"}
        "map" makes EM climb the posterior's density, in place of the likelihood.
    flag : str, optional
        The name of a coin, as many of whose units are marked as `fdr` allows.
    fdr : float
        The false discovery rate: the highest expected share of mistakes among those marks.
    jobs : int, optional
        How many cores to use; all by default.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then fit the groups.
    **columns
        The options of `read_rounds`, such as ``heads="deaths"``.

    Returns
    -------
    Groups
        A mapping from each value of the column to its `Comparison`, `Choice` or `Failure`.

    Raises
    ------
    InputError
        If the table cannot be read, or every group fails for the same reason.

    Examples
    --------
    >>> import bayes_coins as bc
    >>> import pandas as pd
    >>> sites = ["north", "north", "south", "south"]
    >>> table = pd.DataFrame({"site": sites, "heads": [5, 9, 2, 4], "tosses": 10})
    >>> groups = bc.compare_by(table, "site", bc.Mixture(coins=1), method="em", jobs=1)
    >>> {site: fit.em.theta.round(2).tolist() for site, fit in groups.items()}
    {'north': [0.7], 'south': [0.3]}
    """
    one_of("method", method, (*METHODS, "choose"))
    sampling = Sampling(
        engine=engine,
        draws=draws,
        chains=chains,
        seed=chosen_seed(seed),
    )
    job = Job(
        method=method,
        mixture=mixture or Mixture(),
        sampling=sampling,
        level=level,
        start=start,
        steps=steps,
        estimate=estimate,
        flag=flag,
        fdr=fdr,
        bootstrap=bootstrap,
    )
    table = read_table(source, ReadOptions(by=by, **columns))
    return run_groups(table, job, max_coins, Workers(jobs, scheduler))


def run_groups(table: RoundsTable, job: Job, max_coins: int | None, workers: Workers) -> Groups:
    """Do a job for each group of a table that has been read."""
    if table.groups is None:
        raise InputError("by must name a column.")
    _check_job(job, max_coins, n_groups=len(table.groups.names))
    if job.samples:  # load these before the threads all want them at once
        importlib.import_module("bayes_coins.posterior.adopting")
        importlib.import_module("bayes_coins.posterior.summary")

    tasks = [
        _GroupTask(value, _rounds_or_failure(table, rows))
        for value, rows in rows_by_group(table.groups).items()
    ]
    readable = [task.rounds for task in tasks if isinstance(task.rounds, Rounds)]
    work = partial(
        _fit_group,
        job=replace(job, mixture=with_common_references(job.mixture, readable)),
        max_coins=max_coins,
        all_rounds=sum(rounds.n_rounds for rounds in readable),
    )
    results = workers.run_in_order(work, tasks, "Fitting the groups")
    first = results[0]
    if isinstance(first, Failure) and all(result == first for result in results):
        raise InputError(first.error)  # the same fault in every group is a fault of the options

    settings = asdict(job.mixture) | job.settings()
    settings |= {"method": job.method, "level": job.level, "max_coins": max_coins}
    return Groups(
        results={task.value: result for task, result in zip(tasks, results, strict=True)},
        group_of_row=table.groups,
        origin=table.origin,
        seed=job.sampling.seed,
        settings=plain(settings),
    )


def _check_job(job: Job, max_coins: int | None, n_groups: int) -> None:
    if job.method == "choose":
        job.check_open_to_choice(max_coins)
    elif max_coins is not None:
        raise InputError(
            'max_coins is for method="choose"; give the number of coins in the mixture.'
        )
    most_groups = MAX_GROUPS
    if job.samples:
        draws_per_group = job.sampling.draws * job.sampling.chains
        most_groups = min(MAX_GROUPS, _MAX_DRAWS_KEPT // draws_per_group)
    if n_groups > most_groups:
        raise InputError(
            f"There are {n_groups:,} groups; with these settings the limit is {most_groups:,}."
        )


def _rounds_or_failure(table: RoundsTable, rows: Ints) -> Rounds | Failure:
    try:
        return table.rounds(rows)
    except InputError as error:
        return Failure(error.message)


def _fit_group(
    task: _GroupTask, *, job: Job, max_coins: int | None, all_rounds: int
) -> GroupResult:
    rounds = task.rounds
    if isinstance(rounds, Failure):
        return rounds
    sampling = replace(fastest(job.sampling), seed=derived_seed(job.sampling.seed, task.value))
    job = replace(job, sampling=sampling, mixture=without_absent_levels(job.mixture, rounds))
    try:
        if job.method == "choose":
            from bayes_coins.workflows.choosing import run_choice

            return run_choice(rounds, job, max_coins, Workers(jobs=1), all_rounds)
        comparison = run_job(rounds, job, all_rounds=all_rounds)
        if comparison.em:
            comparison.em.intervals(job.level)  # the fit keeps them; all cores are at work now
    except InputError as error:
        return Failure(error.message)
    except Exception as error:  # one group's fault must not cost the others
        return Failure(f"{type(error).__name__}: {error}")
    return comparison
