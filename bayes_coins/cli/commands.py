"""The commands that fit a table or open a result. A command's docstring is its help."""

from dataclasses import replace
from typing import Annotated

from bayes_coins.cli.declaring import option, with_option_groups
from bayes_coins.cli.options import (
    FileArgument,
    FitOptions,
    FlagOptions,
    LevelOption,
    OutputOptions,
    ResultArgument,
    SamplingOptions,
    ShowStepsOption,
)
from bayes_coins.tables.options import ReadOptions

_ENDINGS_FOR_LABELS = (".csv", ".json", ".md", ".html")  # labels are not a whole result, for .nc


@with_option_groups()
def demo(sampling: SamplingOptions, output: OutputOptions) -> None:
    """The two-coin example: labels known, EM step by step, then the posterior."""
    from bayes_coins.cli.delivering import check_out, deliver
    from bayes_coins.cli.running import sampling_of
    from bayes_coins.cli.terminal import show_progress
    from bayes_coins.example import two_coins_path
    from bayes_coins.reports.pages.demo import demo_page
    from bayes_coins.workflows.demo import run_demo

    check_out(output, [two_coins_path()])
    with show_progress():
        with_labels, comparison, exact_means = run_demo(sampling_of(sampling), sampling.level)
    deliver(comparison, output, document=demo_page(with_labels, comparison, exact_means))


@with_option_groups()
def compare(options: FitOptions, show_steps: ShowStepsOption = False) -> None:
    """EM beside the posterior."""
    from bayes_coins.cli.running import fit_file

    fit_file("compare", options, show_steps=show_steps)


@with_option_groups(without=[SamplingOptions])
def em(
    options: FitOptions,
    show_steps: ShowStepsOption = False,
    level: LevelOption = 0.95,
    seed: Annotated[int | None, option("Only flags need one.", "EM", "N")] = None,
) -> None:
    """EM alone: the maximum-likelihood coins, with profile intervals."""
    from bayes_coins.cli.running import fit_file

    options = replace(options, sampling=SamplingOptions(seed=seed, level=level))
    fit_file("em", options, show_steps=show_steps)


@with_option_groups()
def sample(options: FitOptions, show_steps: ShowStepsOption = False) -> None:
    """The posterior alone."""
    from bayes_coins.cli.running import fit_file

    fit_file("sample", options, show_steps=show_steps)


@with_option_groups()
def choose(
    options: FitOptions,
    max_coins: Annotated[
        int | None,
        option(
            "Score every model up to this; by default, until more stop helping.", "Mixture", "K"
        ),
    ] = None,
    bootstrap: Annotated[
        int | None,
        option("Test each number of coins against one fewer, by N replicates.", "EM", "N"),
    ] = None,
) -> None:
    """How many coins? Compares each number, with and without a spread."""
    from bayes_coins.cli.running import fit_file

    fit_file("choose", options, max_coins=max_coins, bootstrap=bootstrap)


@with_option_groups()
def report(
    result: ResultArgument,
    flags: FlagOptions,
    output: OutputOptions,
    show_steps: ShowStepsOption = False,
) -> None:
    """Any report again, from a saved result."""
    from bayes_coins.cli.delivering import check_out, deliver
    from bayes_coins.cli.running import reopened

    check_out(output, [result])
    deliver(reopened(result, flags, output), output, show_steps=show_steps)


@with_option_groups()
def classify(
    result: ResultArgument,
    file: FileArgument,
    columns: ReadOptions,
    flags: FlagOptions,
    output: OutputOptions,
) -> None:
    """Label probabilities for new rounds, from a saved fit."""
    from bayes_coins.cli.delivering import check_out, deliver
    from bayes_coins.cli.running import reopened
    from bayes_coins.cli.terminal import show_progress
    from bayes_coins.workflows.classifying import classify_table

    check_out(output, [result, file], _ENDINGS_FOR_LABELS)
    fitted = reopened(result, flags, output)
    with show_progress():
        labels = classify_table(fitted, file, columns)
    deliver(labels, output)
