"""From a command's options to its result, by fitting a file or by opening a saved fit."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from bayes_coins import cores
from bayes_coins.cli.declaring import parsed
from bayes_coins.cli.delivering import check_out, deliver
from bayes_coins.cli.interrupts import allow_time_to_write
from bayes_coins.cli.options import (
    FitOptions,
    FlagOptions,
    MixtureOptions,
    OutputOptions,
    SamplingOptions,
)
from bayes_coins.cli.terminal import show_progress, tell
from bayes_coins.reports.output import check_spares_the_input
from bayes_coins.results.base import Result
from bayes_coins.settings import USUAL_FDR, Sampling
from bayes_coins.tables.reading import read_table
from bayes_coins.workflows.comparing import run_job
from bayes_coins.workflows.job import Job
from em_baseline.checks import InputError
from em_baseline.model.mixture import Mixture
from em_baseline.simulation import chosen_seed


def fit_file(
    method: str,
    options: FitOptions,
    *,
    max_coins: int | None = None,
    bootstrap: int | None = None,
    show_steps: bool = False,
) -> None:
    """Check the options before any slow work, and then fit the file and deliver the result."""
    check_out(options.output, [options.file])
    job = Job(
        method=method,
        **parsed(options.em),
        mixture=_mixture_of(options.mixture),
        sampling=sampling_of(options.sampling),
        level=options.sampling.level,
        flag=options.flags.flag,
        fdr=_fdr_of(options.flags),
        **options.flags.wishes,
        bootstrap=bootstrap,
    )
    if method == "choose":
        job.check_open_to_choice(max_coins)
    if show_steps and options.columns.by:
        raise InputError("--show-steps is for one fit, and cannot go with --by.")
    with cores.at_most(options.workers.jobs), _arrow_on_usable_cores():
        with show_progress():
            result = _read_and_fit(options, job, max_coins)
        deliver(result, options.output, show_steps=show_steps)


def reopened(path: Path, flags: FlagOptions, output: OutputOptions) -> Result:
    """Load a result, with the names, flags and the like that are asked for."""
    from bayes_coins.storage.netcdf import load

    result: Result = load(path)
    fdr = _fdr_of(flags)
    check_spares_the_input(result, output.paths)
    if flags.wishes:
        from bayes_coins.workflows.presenting import presented

        result = presented(result, flags.wishes)
    if flags.flag is None:
        return result
    from bayes_coins.workflows.reflagging import with_flags

    with show_progress():
        return with_flags(result, flags.flag, fdr)


def sampling_of(options: SamplingOptions) -> Sampling:
    """Check the options for sampling, and draw a seed if none is given."""
    return Sampling(
        engine=options.engine,
        draws=options.draws,
        chains=options.chains,
        seed=chosen_seed(options.seed),
    )


def _mixture_of(options: MixtureOptions) -> Mixture:
    settings = parsed(options)
    fixed = settings["fixed"]
    # A list of one theta would mean a mixture of one coin, which is seldom what was meant.
    if isinstance(fixed, list) and len(fixed) == 1 and options.coins != 1:
        raise InputError(f"--fix needs the coin's name, as in B={fixed[0]:g}.")
    return Mixture(**settings)


def _fdr_of(flags: FlagOptions) -> float:
    if flags.fdr is None:
        return USUAL_FDR
    if flags.flag is None:
        raise InputError("--fdr is the rate for --flag; name the coin to flag too.")
    return flags.fdr


@contextmanager
def _arrow_on_usable_cores() -> Iterator[None]:
    before = pa.cpu_count()
    pa.set_cpu_count(min(before, cores.usable()))
    try:
        yield
    finally:
        pa.set_cpu_count(before)


def _read_and_fit(options: FitOptions, job: Job, max_coins: int | None) -> Result:
    table = read_table(options.file, options.columns)
    if table.groups is None and job.method != "choose":
        if options.workers.scheduler:
            raise InputError("--scheduler spreads many fits, and there is only one; add --by.")
        pa.default_memory_pool().release_unused()  # room for the samplers' libraries
        return run_job(table.rounds(), job)

    from bayes_coins.workflows.parallel import Workers

    workers = Workers(**parsed(options.workers))
    if table.groups is not None:
        from bayes_coins.workflows.grouping import run_groups

        return run_groups(table, job, max_coins, workers)

    from bayes_coins.workflows.choosing import ChoiceInterrupted, run_choice

    try:
        return run_choice(table.rounds(), job, max_coins, workers)
    except ChoiceInterrupted as interruption:
        allow_time_to_write()
        tell("Interrupted; writing the models so far. Press Ctrl-C again to stop at once.")
        return interruption.choice_so_far()
