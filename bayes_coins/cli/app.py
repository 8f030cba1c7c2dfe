"""The commands."""

import atexit
import gc
import io
import os
import signal
import sys
import threading
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from bayes_coins.cli.options import (
    File,
    FlagOptions,
    InputOptions,
    Level,
    MixtureOptions,
    OutputOptions,
    Prior,
    ResultFile,
    SamplingOptions,
    Seed,
    ShowSteps,
    WeightPrior,
    WorkerOptions,
    option,
    with_option_groups,
)

BAD_INPUT, INTERRUPTED = 2, 130
_SECONDS_TO_UNWIND = 3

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
    columns: InputOptions,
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
    columns: InputOptions,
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
    columns: InputOptions,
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
    columns: InputOptions,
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
    running.deliver(running.reopened(result, flags), output, show_steps=show_steps)


@app.command()
@with_option_groups
def classify(
    result: ResultFile, file: File, columns: InputOptions, flags: FlagOptions, output: OutputOptions
) -> None:
    """Label probabilities for new rounds, from a saved fit."""
    from bayes_coins.cli import running
    from bayes_coins.cli.terminal import show_progress
    from bayes_coins.tables.options import ReadOptions
    from bayes_coins.workflows.classifying import classify_table

    running.check_out(output, [result, file], (".csv", ".json", ".md", ".html"))
    with show_progress():
        labels = classify_table(
            running.reopened(result, flags), file, ReadOptions(**asdict(columns))
        )
    running.deliver(labels, output)


@app.command()
def simulate(
    theta: Annotated[
        list[str] | None,
        option("Each coin's chance of heads; 0.8,0.5 by default.", "Truth", "THETAS"),
    ] = None,
    weights: Annotated[
        list[str] | None, option("equal (default), or 0.6,0.4.", "Truth", "RULE")
    ] = None,
    rounds: Annotated[int, option("How many.", "Truth", "N")] = 100,
    tosses: Annotated[
        str, option("In a round: 10, or a range such as 20-200.", "Truth", "N")
    ] = "10",
    seed: Seed = None,
    out: Annotated[
        list[Path] | None, option("A .csv, in place of standard output.", "Output", "PATH")
    ] = None,
) -> None:
    """Simulated rounds with their true coins, as CSV."""
    from bayes_coins.cli import parsing
    from bayes_coins.cli.terminal import tell
    from bayes_coins.files import check_outputs, written_whole
    from bayes_coins.tables.writing import write_simulation
    from em_baseline import simulation

    check_outputs(out or [], [".csv"])
    drawn = simulation.simulate(
        parsing.per_coin("--theta", theta or ["0.8,0.5"]),
        parsing.weights_of(weights, "equal"),
        rounds=rounds,
        tosses=parsing.tosses_of(tosses),
        seed=seed,
    )
    if seed is None:
        tell(f"Seed: {drawn.seed}")
    for path in out or []:
        with written_whole(path) as file:
            write_simulation(file, drawn)
    if not out:
        write_simulation(sys.stdout.buffer, drawn)


@app.command()
@with_option_groups
def study(
    sampling: SamplingOptions,
    workers: WorkerOptions,
    output: OutputOptions,
    theta: Annotated[
        list[str] | None,
        option("True thetas; 0.8,0.5 by default (repeatable).", "Truths", "THETAS"),
    ] = None,
    weights: Annotated[
        list[str] | None, option("True weights; equal by default (repeatable).", "Truths", "RULE")
    ] = None,
    rounds: Annotated[
        list[str] | None, option("Numbers of rounds; 10,30,100 by default.", "Truths", "LIST")
    ] = None,
    tosses: Annotated[
        list[str] | None,
        option("Tosses in a round, as 10,20-200; 10 by default.", "Truths", "LIST"),
    ] = None,
    replicates: Annotated[int, option("Data sets for each combination.", "Truths", "N")] = 200,
    fit_weights: Annotated[
        str, option("How the methods treat weights.", "Mixture", "estimate|equal")
    ] = "estimate",
    prior: Prior = None,
    weight_prior: WeightPrior = None,
    rows: Annotated[
        Path | None, option("A .csv with each replicate's rows.", "Output", "PATH")
    ] = None,
    checkpoint: Annotated[
        Path | None,
        option("Keeps progress; the output's folder by default.", "Many fits", "FOLDER"),
    ] = None,
) -> None:
    """EM against the posterior, over many simulated data sets."""
    from bayes_coins.cli import parsing, running
    from bayes_coins.cli.terminal import show_progress
    from bayes_coins.files import check_outputs, written_whole
    from bayes_coins.tables.writing import write_frame
    from bayes_coins.workflows import studying

    running.check_out(output)
    check_outputs([rows] if rows else [], [".csv"])
    fitted = MixtureOptions(weights=[fit_weights], prior=prior, weight_prior=weight_prior)
    with show_progress():
        result = studying.study(
            [parsing.numbers("--theta", text) for text in theta or ["0.8,0.5"]],
            [parsing.weights_of([text], "equal") for text in weights or ["equal"]],
            rounds=parsing.whole_numbers("--rounds", ",".join(rounds or ["10,30,100"])),
            tosses=[parsing.tosses_of(text) for text in ",".join(tosses or ["10"]).split(",")],
            replicates=replicates,
            mixture=parsing.mixture_of(fitted),
            checkpoint=checkpoint or (output.out[0].parent if output.out else Path()),
            **asdict(sampling),
            **asdict(workers),
        )
    if rows:
        with written_whole(rows) as file:
            write_frame(file, result.replicates)
    running.deliver(result, output)


def _interrupt(*_: object) -> None:
    """Unwind as Ctrl-C does, and end soon even if a library swallows that or a thread is busy."""
    deadline = threading.Timer(_SECONDS_TO_UNWIND, os._exit, [INTERRUPTED])
    deadline.daemon = True
    deadline.start()
    raise KeyboardInterrupt


def main() -> None:
    # Importing and compiling make millions of lasting objects, which are not worth sweeping often.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names that the terminal cannot encode
    for request in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(request) != signal.SIG_IGN:  # as it is for a job in the background
            signal.signal(request, _interrupt)
    run()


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
