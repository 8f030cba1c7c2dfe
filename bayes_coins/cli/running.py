"""What the commands do once their options are known."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
from rich.console import Console

from bayes_coins import cores, progress
from bayes_coins.cli import parsing
from bayes_coins.cli.options import (
    FlagOptions,
    MixtureOptions,
    OutputOptions,
    SamplingOptions,
    WorkerOptions,
)
from bayes_coins.cli.terminal import show_progress, tell
from bayes_coins.files import check_outputs, written_whole
from bayes_coins.reports.document import Document
from bayes_coins.reports.formats import terminal
from bayes_coins.reports.output import ENDINGS, check_spares_the_input, document_of, save
from bayes_coins.results.base import Result
from bayes_coins.settings import USUAL_FDR, Sampling
from bayes_coins.tables.options import ReadOptions
from bayes_coins.tables.reading import read_table
from bayes_coins.workflows.comparing import run_job
from bayes_coins.workflows.job import Job
from em_baseline.checks import InputError
from em_baseline.simulation import chosen_seed

NOT_CONVERGED = 3


def check_out(
    output: OutputOptions, inputs: Iterable[str | Path] = (), endings: Sequence[str] = ENDINGS
) -> None:
    # Descriptor 0 catches an output that is also what standard input is redirected from.
    check_outputs(output.out or [], endings, [0 if path == "-" else Path(path) for path in inputs])


def sampling_of(options: SamplingOptions) -> Sampling:
    return Sampling(options.engine, options.draws, options.chains, chosen_seed(options.seed))


def _fdr(flags: FlagOptions) -> float:
    if flags.fdr is not None and flags.flag is None:
        raise InputError("--fdr is the rate for --flag; name the coin to flag too.")
    return USUAL_FDR if flags.fdr is None else flags.fdr


def reopened(path: Path, flags: FlagOptions, output: OutputOptions) -> Result:
    """Load a result, and flag anew if that is asked for."""
    from bayes_coins.storage.netcdf import load

    result, fdr = load(path), _fdr(flags)
    check_spares_the_input(result, output.out or [])
    if flags.flag is None:
        return result
    if not hasattr(result, "flagging"):
        raise InputError("This result is a study, and has no rows to flag.")
    return result.flagging(flags.flag, fdr)


def fit_file(
    method: str,
    file: str,
    columns: ReadOptions,
    mixture: MixtureOptions,
    sampling: SamplingOptions,
    workers: WorkerOptions,
    flags: FlagOptions,
    output: OutputOptions,
    *,
    max_coins: int | None = None,
    show_steps: bool = False,
) -> None:
    check_out(output, [file])
    start = parsing.per_coin("--start", mixture.start)
    job = Job(
        method,
        parsing.mixture_of(mixture),
        sampling_of(sampling),
        sampling.level,
        start,
        mixture.steps,
        mixture.estimate,
        flags.flag,
        _fdr(flags),
    )
    if method == "choose":
        job.check_open_to_choice(max_coins)
    if show_steps and columns.by:
        raise InputError("--show-steps is for one fit, and cannot go with --by.")
    with cores.at_most(workers.jobs), _arrow_threads():
        with show_progress():
            result = _fitted(file, columns, job, workers, max_coins)
        deliver(result, output, show_steps=show_steps)


@contextmanager
def _arrow_threads() -> Iterator[None]:
    before = pa.cpu_count()
    pa.set_cpu_count(min(before, cores.usable()))
    try:
        yield
    finally:
        pa.set_cpu_count(before)


def _fitted(
    file: str, options: ReadOptions, job: Job, workers: WorkerOptions, max_coins: int | None
) -> Result:
    table = read_table(file, options)
    if table.groups is None and job.method != "choose":
        if workers.scheduler:
            raise InputError("--scheduler spreads many fits, and there is only one; add --by.")
        pa.default_memory_pool().release_unused()  # room for the samplers' libraries
        return run_job(table.rounds(), job)
    from bayes_coins.workflows.parallel import Workers

    if table.groups is not None:
        from bayes_coins.workflows.grouping import run_groups

        return run_groups(table, job, max_coins, Workers(**asdict(workers)))
    from bayes_coins.workflows.choosing import run_choice

    return run_choice(table.rounds(), job, max_coins, Workers(**asdict(workers)))


def deliver(
    result: Result,
    output: OutputOptions,
    document: Document | None = None,
    *,
    show_steps: bool = False,
    also: Mapping[Path, Callable[[BinaryIO], None]] | None = None,
    once_safe: Callable[[], None] | None = None,
) -> None:
    """Write the files, print the result, and exit with the status that it deserves."""
    report = cache(lambda: document or document_of(result, show_steps=show_steps))
    # The whole result goes first, since all the others can be made again from it.
    paths = sorted([*(output.out or []), *(also or {})], key=lambda p: p.suffix.lower() != ".nc")
    unwritten = {}
    with show_progress():
        progress.say("Preparing the report")
        for path in paths:
            try:
                if also and path in also:
                    with written_whole(path) as file:
                        also[path](file)
                else:
                    save(result, path, report)
            except Exception as error:  # whatever stops one output must not cost the others
                cause = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
                unwritten[path] = f"Cannot write {path}: {cause.rstrip('.')}."
        shown = None if output.json else report()
    if shown:
        terminal.show(shown, Console())
    else:
        print(result.to_json())  # noqa: T201
    sys.stdout.flush()
    for path in paths:
        if path not in unwritten:
            tell(f"Wrote {path}")
    if unwritten:
        raise InputError(" ".join(unwritten.values()))
    if once_safe:
        once_safe()
    if result.trouble:
        tell(result.trouble)
        sys.exit(NOT_CONVERGED)
