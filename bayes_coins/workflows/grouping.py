"""A separate fit for each value of a column."""

import importlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from bayes_coins.results.base import plain
from bayes_coins.results.groups import Failure, GroupResult, Groups, rows_by_group
from bayes_coins.settings import USUAL_FDR, Sampling
from bayes_coins.tables.options import ReadOptions
from bayes_coins.tables.reading import RoundsTable, TableSource, read_table
from bayes_coins.workflows.comparing import run_job
from bayes_coins.workflows.job import METHODS, Job
from bayes_coins.workflows.parallel import Workers, derived_seed, fastest
from em_baseline.arrays import Ints
from em_baseline.checks import InputError, one_of
from em_baseline.data.covariates import Column, values_of
from em_baseline.data.names import Coded, as_name
from em_baseline.data.rounds import Rounds
from em_baseline.model.mixture import Mixture, PerCoin
from em_baseline.simulation import chosen_seed

MAX_GROUPS = 20_000
_MAX_DRAWS_KEPT = 200_000_000  # over all groups: about 6 GB with two coins


def compare_by(
    source: TableSource,
    by: str,
    mixture: Mixture | None = None,
    *,
    method: str = "compare",
    max_coins: int | None = None,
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

    `method` is "compare", "em", "sample" or "choose", and `columns` are `read_rounds`'s options.
    The work is spread over `jobs` cores (all by default), or a Dask `scheduler`'s workers.
    """
    one_of("method", method, (*METHODS, "choose"))
    sampling = Sampling(engine, draws, chains, chosen_seed(seed))
    job = Job(method, mixture or Mixture(), sampling, level, start, steps, estimate, flag, fdr)
    table = read_table(source, ReadOptions(by=by, **columns))
    return run_groups(table, job, max_coins, Workers(jobs, scheduler))


def run_groups(table: RoundsTable, job: Job, max_coins: int | None, workers: Workers) -> Groups:
    if table.groups is None:
        raise InputError("by must name a column.")
    if job.method == "choose":
        job.check_open_to_choice(max_coins)
    elif max_coins is not None:
        raise InputError(
            'max_coins is for method="choose"; give the number of coins in the mixture.'
        )
    if job.method != "em":
        for module in (
            "posterior.adopting",
            "posterior.summary",
        ):  # before the threads all want them
            importlib.import_module(f"bayes_coins.{module}")
    draws = 0 if job.method == "em" else job.sampling.draws * job.sampling.chains
    most = min(MAX_GROUPS, _MAX_DRAWS_KEPT // max(1, draws))
    if (n_groups := len(table.groups.names)) > most:
        raise InputError(
            f"There are {n_groups:,} groups; with these settings the limit is {most:,}."
        )
    tasks: list[tuple[str, Rounds | Failure]] = []
    for value, rows in rows_by_group(table.groups).items():
        try:
            tasks.append((value, table.rounds(rows)))
        except InputError as error:
            tasks.append((value, Failure(str(error))))
    all_rounds = sum(rounds.n_rounds for _, rounds in tasks if isinstance(rounds, Rounds))
    references = _common_references([r for _, r in tasks if isinstance(r, Rounds)])
    references |= job.mixture.reference or {}
    referred = replace(job, mixture=replace(job.mixture, reference=references or None))
    work = partial(_fit_group, referred, max_coins, all_rounds)
    found = workers.run_in_order(work, tasks, "Fitting the groups")
    if isinstance(first := found[0], Failure) and all(result == first for result in found):
        raise InputError(first.error)  # the same fault in every group is a fault of the options
    settings = asdict(job.mixture) | job.settings()
    settings |= {"method": job.method, "level": job.level, "max_coins": max_coins}
    results = {value: result for (value, _), result in zip(tasks, found, strict=True)}
    return Groups(results, table.groups, table.origin, job.sampling.seed, plain(settings))


def _common_references(groups: Sequence[Rounds]) -> dict[str, str | float]:
    """Choose one reference for each covariate, so that the groups' rates can be compared."""
    columns: dict[str, list[tuple[Column, Ints]]] = {}
    for rounds in groups:
        for given in (rounds.covariates, rounds.weight_covariates):
            for name, column in given.by_row().items() if given else ():
                columns.setdefault(name, []).append((column, rounds.counts))
    references: dict[str, str | float] = {}
    for name, parts in columns.items():
        if levels := [column.names for column, _ in parts if isinstance(column, Coded)]:
            # The first of the levels that the most groups have.
            references[name] = Counter(chain(*levels)).most_common(1)[0][0]
            continue
        values = np.concatenate([values_of(column) for column, _ in parts])
        mean = np.average(values, weights=np.concatenate([counts for _, counts in parts]))
        references[name] = 0.0 if np.isin(values, [0, 1]).all() else float(mean)
    return references


def _within(rounds: Rounds, mixture: Mixture) -> Mixture:
    """A group that lacks the reference level has no rate there, and takes its own first level."""
    references = dict(mixture.reference or {})
    for given in (rounds.covariates, rounds.weight_covariates):
        for name, column in given.distinct.items() if given else ():
            if isinstance(column, Coded) and as_name(references.get(name)) not in column.names:
                references.pop(name, None)
    return replace(mixture, reference=references or None)


def _fit_group(
    job: Job, max_coins: int | None, all_rounds: int, task: tuple[str, Rounds | Failure]
) -> GroupResult:
    value, rounds = task
    if isinstance(rounds, Failure):
        return rounds
    sampling = replace(fastest(job.sampling), seed=derived_seed(job.sampling.seed, value))
    job = replace(job, sampling=sampling, mixture=_within(rounds, job.mixture))
    try:
        if job.method == "choose":
            from bayes_coins.workflows.choosing import run_choice

            return run_choice(rounds, job, max_coins, Workers(jobs=1), all_rounds)
        comparison = run_job(rounds, job, all_rounds=all_rounds)
        if comparison.em:
            comparison.em.intervals(job.level)  # while the cores are all at work
    except InputError as error:
        return Failure(str(error))
    except Exception as error:  # one group's fault must not cost the others
        return Failure(f"{type(error).__name__}: {error}")
    return comparison
