"""The commands that make their own data."""

import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from bayes_coins.cli.options import (
    MixtureOptions,
    OutputOptions,
    Prior,
    SamplingOptions,
    Seed,
    SpreadPrior,
    WeightPrior,
    WorkerOptions,
    option,
    with_option_groups,
)


def _truth(about: str, metavar: str) -> Any:
    return option(about, "Truth", metavar)


def _fit(about: str, metavar: str) -> Any:
    return option(about, "Mixture", metavar)


def simulate(
    theta: Annotated[
        list[str] | None, _truth("0.8,0.5 by default; 0.9/0.8,0.1/0.3 has two items.", "THETAS")
    ] = None,
    weights: Annotated[list[str] | None, _truth("equal (default), or 0.6,0.4.", "RULE")] = None,
    rounds: Annotated[int, _truth("How many, before any floor.", "N")] = 100,
    tosses: Annotated[str, _truth("In a round: 10, or a range such as 20-200.", "N")] = "10",
    spread: Annotated[str, _truth("One for all coins, or one for each.", "SPREADS")] = "0",
    slope: Annotated[
        list[str] | None, _truth("On theta, as dose=0.5 or 'C(arm)=1,0' (repeatable).", "NAME=B")
    ] = None,
    weight_slope: Annotated[
        list[str] | None, _truth("On the first coin's weight, as age=0.5 (repeatable).", "NAME=B")
    ] = None,
    missing: Annotated[float, _truth("The chance that an item is not measured.", "P")] = 0,
    min_heads: Annotated[int, _truth("Drop the rounds with fewer heads.", "M")] = 0,
    min_share: Annotated[float, _truth("Drop the rounds with a lower share.", "F")] = 0,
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
        spread=parsing.one_or_each("--spread", spread),
        slopes=parsing.slopes_of("--slope", slope),
        weight_slopes=parsing.slopes_of("--weight-slope", weight_slope),
        missing=missing,
        min_heads=min_heads,
        min_share=min_share,
    )
    if seed is None:
        tell(f"Seed: {drawn.seed}")
    for path in out or []:
        with written_whole(path) as file:
            write_simulation(file, drawn)
    if not out:
        write_simulation(sys.stdout.buffer, drawn)


@dataclass(frozen=True)
class Truths:
    theta: Annotated[list[str] | None, _truth("0.8,0.5 by default (repeatable).", "THETAS")] = None
    weights: Annotated[list[str] | None, _truth("equal by default (repeatable).", "RULE")] = None
    rounds: Annotated[list[str] | None, _truth("10,30,100 by default.", "LIST")] = None
    tosses: Annotated[list[str] | None, _truth("As 10,20-200; 10 by default.", "LIST")] = None
    spread: Annotated[
        list[str] | None, _truth("For all coins, or one for each (repeatable).", "SPREADS")
    ] = None
    missing: Annotated[list[str] | None, _truth("Chances that an item is lacking.", "LIST")] = None
    min_heads: Annotated[list[str] | None, _truth("Floors in heads.", "LIST")] = None
    min_share: Annotated[list[str] | None, _truth("Floors in the share of heads.", "LIST")] = None
    replicates: Annotated[int, _truth("Data sets for each combination.", "N")] = 200


@dataclass(frozen=True)
class Fitted:
    fit_weights: Annotated[str, _fit("How the methods treat weights.", "estimate|equal")] = (
        "estimate"
    )
    fit_spread: Annotated[str, _fit("The methods' spread; none by default.", "shared|by-coin")] = (
        "auto"
    )
    fit_min_heads: Annotated[int, _fit("The floor that they allow for.", "M")] = 0
    fit_min_share: Annotated[float, _fit("The floor that they allow for.", "F")] = 0
    prior: Prior = None
    weight_prior: WeightPrior = None
    spread_prior: SpreadPrior = "auto"


@with_option_groups
def study(
    truths: Truths,
    fitted: Fitted,
    sampling: SamplingOptions,
    workers: WorkerOptions,
    output: OutputOptions,
    estimate: Annotated[str, _fit("map adds the posterior's peak as a method.", "ml|map")] = "ml",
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
    from bayes_coins.files import check_outputs
    from bayes_coins.tables.writing import write_frame
    from bayes_coins.workflows import studying
    from em_baseline.checks import InputError

    running.check_out(output)
    check_outputs([rows] if rows else [], [".csv"])
    if any(text[:1].isalpha() for text in truths.spread or ()):
        raise InputError("In a study --spread is the truth, as 0.02; the methods' is --fit-spread.")
    options = {name.removeprefix("fit_"): value for name, value in asdict(fitted).items()}
    options["weights"] = [fitted.fit_weights]
    mixture = parsing.mixture_of(MixtureOptions(**options))
    with show_progress():
        result = studying.study(
            [parsing.numbers("--theta", text) for text in truths.theta or ["0.8,0.5"]],
            [parsing.weights_of([text], "equal") for text in truths.weights or ["equal"]],
            rounds=parsing.whole_numbers("--rounds", ",".join(truths.rounds or ["10,30,100"])),
            tosses=[parsing.tosses_of(t) for t in ",".join(truths.tosses or ["10"]).split(",")],
            spread=[parsing.one_or_each("--spread", text) for text in truths.spread or ["0"]],
            missing=parsing.numbers("--missing", ",".join(truths.missing or ["0"])),
            min_heads=parsing.whole_numbers("--min-heads", ",".join(truths.min_heads or ["0"])),
            min_share=parsing.numbers("--min-share", ",".join(truths.min_share or ["0"])),
            replicates=truths.replicates,
            mixture=mixture,
            estimate=estimate,
            checkpoint=checkpoint or (output.out[0].parent if output.out else Path()),
            keep_checkpoint=True,
            **asdict(sampling),
            **asdict(workers),
        )
    running.deliver(
        result,
        output,
        also={rows: lambda file: write_frame(file, result.replicates)} if rows else {},
        once_safe=result.remove_checkpoint,
    )
