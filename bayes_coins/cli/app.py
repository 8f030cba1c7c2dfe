"""The commands."""

import atexit
import gc
import os
import signal
import sys
import threading
from typing import Annotated

import typer

from bayes_coins.cli import simulating
from bayes_coins.cli.options import (
    File,
    FlagOptions,
    Level,
    MixtureOptions,
    OutputOptions,
    ResultFile,
    SamplingOptions,
    ShowSteps,
    WorkerOptions,
    option,
    with_option_groups,
)
from bayes_coins.cli.streams import prepare_streams
from bayes_coins.tables.options import ReadOptions

BAD_INPUT, INTERRUPTED = 2, 130
_SECONDS_TO_UNWIND = 3
_interrupted = threading.Event()

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"bayes-coins {version('bayes-coins')}")
        raise typer.Exit


@app.callback()
def about(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Each round of tosses came from one of several coins. What are they, and which was it?"""


@app.command()
@with_option_groups
def demo(sampling: SamplingOptions, output: OutputOptions) -> None:
    """The two-coin example: labels known, EM step by step, then the posterior."""
    from bayes_coins.cli import running
    from bayes_coins.cli.terminal import show_progress
    from bayes_coins.example import two_coins_path
    from bayes_coins.reports.pages.demo import demo_page
    from bayes_coins.workflows.demo import run_demo

    running.check_out(output, [two_coins_path()])
    with show_progress():
        known, comparison, exact_means = run_demo(running.sampling_of(sampling), sampling.level)
    running.deliver(comparison, output, demo_page(known, comparison, exact_means))


@app.command()
@with_option_groups
def compare(
    file: File,
    columns: ReadOptions,
    mixture: MixtureOptions,
    sampling: SamplingOptions,
    workers: WorkerOptions,
    flags: FlagOptions,
    output: OutputOptions,
    show_steps: ShowSteps = False,
) -> None:
    """EM beside the posterior."""
    from bayes_coins.cli.running import fit_file

    fit_file(
        "compare", file, columns, mixture, sampling, workers, flags, output, show_steps=show_steps
    )


@app.command()
@with_option_groups
def em(
    file: File,
    columns: ReadOptions,
    mixture: MixtureOptions,
    workers: WorkerOptions,
    flags: FlagOptions,
    output: OutputOptions,
    show_steps: ShowSteps = False,
    level: Level = 0.95,
    seed: Annotated[int | None, option("Recorded only: EM needs none.", "EM", "N")] = None,
) -> None:
    """EM alone: the maximum-likelihood coins, with profile intervals."""
    from bayes_coins.cli.running import fit_file

    sampling = SamplingOptions(seed=seed, level=level)
    fit_file("em", file, columns, mixture, sampling, workers, flags, output, show_steps=show_steps)


@app.command()
@with_option_groups
def sample(
    file: File,
    columns: ReadOptions,
    mixture: MixtureOptions,
    sampling: SamplingOptions,
    workers: WorkerOptions,
    flags: FlagOptions,
    output: OutputOptions,
    show_steps: ShowSteps = False,
) -> None:
    """The posterior alone."""
    from bayes_coins.cli.running import fit_file

    fit_file(
        "sample", file, columns, mixture, sampling, workers, flags, output, show_steps=show_steps
    )


@app.command()
@with_option_groups
def choose(
    file: File,
    columns: ReadOptions,
    mixture: MixtureOptions,
    sampling: SamplingOptions,
    workers: WorkerOptions,
    flags: FlagOptions,
    output: OutputOptions,
    max_coins: Annotated[
        int | None,
        option(
            "Score every model up to this; by default, until more stop helping.", "Mixture", "K"
        ),
    ] = None,
) -> None:
    """How many coins? Compares each number, with and without a spread."""
    from bayes_coins.cli.running import fit_file

    fit_file(
        "choose", file, columns, mixture, sampling, workers, flags, output, max_coins=max_coins
    )


@app.command()
@with_option_groups
def report(
    result: ResultFile, flags: FlagOptions, output: OutputOptions, show_steps: ShowSteps = False
) -> None:
    """Any report again, without refitting."""
    from bayes_coins.cli import running

    running.check_out(output, [result])
    running.deliver(running.reopened(result, flags, output), output, show_steps=show_steps)


@app.command()
@with_option_groups
def classify(
    result: ResultFile, file: File, columns: ReadOptions, flags: FlagOptions, output: OutputOptions
) -> None:
    """Label probabilities for new rounds, from a saved fit."""
    from bayes_coins.cli import running
    from bayes_coins.cli.terminal import show_progress
    from bayes_coins.workflows.classifying import classify_table

    running.check_out(output, [result, file], (".csv", ".json", ".md", ".html"))
    with show_progress():
        labels = classify_table(running.reopened(result, flags, output), file, columns)
    running.deliver(labels, output)


app.command()(simulating.simulate)
app.command()(simulating.study)


def _interrupt(*_: object) -> None:
    """Unwind as Ctrl-C does, and end soon even if a library swallows that or a thread is busy."""
    _interrupted.set()
    sys.unraisablehook = lambda _: None  # a compiler's callback would print it, and carry on
    deadline = threading.Timer(_SECONDS_TO_UNWIND, os._exit, [INTERRUPTED])
    deadline.daemon = True
    deadline.start()
    raise KeyboardInterrupt


def main() -> None:
    # Importing and compiling make millions of lasting objects, which are not worth sweeping often.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    prepare_streams()
    for request in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(request) != signal.SIG_IGN:  # as it is for a job in the background
            signal.signal(request, _interrupt)
    try:
        run()
    except BaseException:
        if _interrupted.is_set():  # a library that was stopped halfway may raise anything
            sys.exit(INTERRUPTED)
        raise


def run() -> None:
    """Run the command in sys.argv, and turn each expected failure into one line."""
    try:
        app()
    except (ValueError, OSError, MemoryError) as error:
        from bayes_coins.cli.terminal import tell
        from em_baseline.checks import InputError

        if isinstance(error, InputError):
            tell(f"Error: {error}")
        elif isinstance(error, MemoryError):
            tell("Error: There is not enough memory for this.")
        elif isinstance(error, OSError):
            tell(f"Error: Cannot write {error.filename or 'the output'}: {error.strerror}.")
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or flushing at exit fails once more
        else:
            raise
        sys.exit(BAD_INPUT)
