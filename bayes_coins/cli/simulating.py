"""The commands that make their own data, and the options that only they take."""

import sys
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from bayes_coins.cli import parsing
from bayes_coins.cli.declaring import ParsedBy, option, parsed, with_option_groups
from bayes_coins.cli.options import (
    OutputOptions,
    PriorOption,
    SamplingOptions,
    SeedOption,
    SpreadPriorOption,
    WeightPriorOption,
    WorkerOptions,
)

_USUAL_THETAS = "0.8,0.5"  # about those of the two-coin example


@dataclass(frozen=True, kw_only=True)
class TruthOptions:
    """One truth. Each field becomes the argument of `em_baseline.simulate` that has its name."""

    theta: Annotated[
        list[str] | None,
        option("0.8,0.5 by default; 0.9/0.8,0.1/0.3 has two items.", "Truth", "THETAS"),
        ParsedBy(lambda texts: parsing.per_coin("--theta", texts or [_USUAL_THETAS])),
    ] = None
    weights: Annotated[
        list[str] | None,
        option("equal (default), or 0.6,0.4.", "Truth", "RULE"),
        ParsedBy(lambda texts: parsing.weights(texts, default="equal")),
    ] = None
    rounds: Annotated[
        int,
        option("How many, before any floor.", "Truth", "N"),
    ] = 100
    tosses: Annotated[
        str,
        option("In a round: 10, or a range such as 20-200.", "Truth", "N"),
        ParsedBy(parsing.tosses),
    ] = "10"
    spread: Annotated[
        str,
        option("One for all coins, or one for each.", "Truth", "SPREADS"),
        ParsedBy(lambda text: parsing.one_or_each("--spread", text)),
    ] = "0"
    unit_sd: Annotated[
        str,
        option("Of a unit's log odds: one for all coins, or one for each.", "Truth", "SDS"),
        ParsedBy(lambda text: parsing.one_or_each("--unit-sd", text)),
    ] = "0"
    slopes: Annotated[
        list[str] | None,
        option(
            "On theta, as dose=0.5 or 'C(arm)=1,0' (repeatable).", "Truth", "NAME=B", name="--slope"
        ),
        ParsedBy(lambda texts: parsing.slopes("--slope", texts)),
    ] = None
    weight_slopes: Annotated[
        list[str] | None,
        option(
            "On the first coin's weight, as age=0.5 (repeatable).",
            "Truth",
            "NAME=B",
            name="--weight-slope",
        ),
        ParsedBy(lambda texts: parsing.slopes("--weight-slope", texts)),
    ] = None
    missing: Annotated[
        float,
        option("The chance that an item is not measured.", "Truth", "P"),
    ] = 0
    min_heads: Annotated[
        int,
        option("Drop the rounds with fewer heads.", "Truth", "M"),
    ] = 0
    min_share: Annotated[
        float,
        option("Drop the rounds with a lower share.", "Truth", "F"),
    ] = 0


@with_option_groups()
def simulate(
    truth: TruthOptions,
    chances: Annotated[
        list[str] | None,
        option(
            "An item's answers in place of theta: .7/.2/.1,.1/.3/.6 (repeatable).", "Truth", "LIST"
        ),
    ] = None,
    seed: SeedOption = None,
    out: Annotated[
        list[Path] | None,
        option("A .csv, in place of standard output.", "Output", "PATH"),
    ] = None,
) -> None:
    """Simulated rounds with their true coins, as CSV."""
    from bayes_coins.cli.terminal import tell
    from bayes_coins.files import check_outputs, written_whole
    from bayes_coins.tables.writing import write_answers, write_simulation
    from em_baseline import simulation

    paths = out or []
    check_outputs(paths, [".csv"])
    used_seed = simulation.chosen_seed(seed)
    if chances:
        write = partial(write_answers, drawn=_simulated_answers(chances, truth, used_seed))
    else:
        write = partial(
            write_simulation, drawn=simulation.simulate(**parsed(truth), seed=used_seed)
        )
    if seed is None:
        tell(f"Seed: {used_seed}")
    for path in paths:
        with written_whole(path) as file:
            write(file)
    if not paths:
        write(sys.stdout.buffer)


def _simulated_answers(texts: list[str], truth: TruthOptions, seed: int) -> Any:
    from em_baseline.answer_simulation import simulate_answers

    settings = {name: parsed(truth)[name] for name in ("weights", "rounds", "missing")}
    if replace(truth, weights=None, rounds=100, missing=0) != TruthOptions():
        raise parsing.refusal("--chances goes only with --weights, --rounds and --missing.")
    chances = {}
    for item, text in enumerate(texts, start=1):
        by_coin = parsing.numbers("--chances", text)
        if not all(isinstance(one, list) and len(one) == len(by_coin[0]) for one in by_coin):
            raise parsing.refusal(f"--chances is {text!r}; each coin needs one for each answer.")
        by_answer = enumerate(zip(*by_coin, strict=True), start=1)
        chances[f"item{item}"] = {str(answer): values for answer, values in by_answer}
    return simulate_answers(chances, **settings, seed=seed)


# A study tries several values of each truth. Where commas part the coins, each value needs the
# option once more; elsewhere commas may part the values too.


def _thetas_to_try(texts: list[str] | None) -> list[Any]:
    return [parsing.numbers("--theta", text) for text in texts or [_USUAL_THETAS]]


def _weights_to_try(texts: list[str] | None) -> list[Any]:
    return [parsing.weights([text], default="equal") for text in texts or ["equal"]]


def _tosses_to_try(texts: list[str] | None) -> list[tuple[int, int]]:
    return [parsing.tosses(text) for text in _joined(texts, "10").split(",")]


def _spreads_to_try(texts: list[str] | None) -> list[Any]:
    texts = texts or ["0"]
    if any(text[:1].isalpha() for text in texts):
        raise parsing.refusal(
            "In a study --spread is the truth, as 0.02; the methods' is --fit-spread."
        )
    return [parsing.one_or_each("--spread", text) for text in texts]


def _joined(texts: list[str] | None, default: str) -> str:
    return ",".join(texts) if texts else default


@dataclass(frozen=True, kw_only=True)
class ScenarioOptions:
    """A study's truths. Each field becomes the argument of `bayes_coins.study` with its name."""

    theta: Annotated[
        list[str] | None,
        option("0.8,0.5 by default (repeatable).", "Truth", "THETAS"),
        ParsedBy(_thetas_to_try),
    ] = None
    weights: Annotated[
        list[str] | None,
        option("equal by default (repeatable).", "Truth", "RULE"),
        ParsedBy(_weights_to_try),
    ] = None
    rounds: Annotated[
        list[str] | None,
        option("10,30,100 by default.", "Truth", "LIST"),
        ParsedBy(lambda texts: parsing.whole_numbers("--rounds", _joined(texts, "10,30,100"))),
    ] = None
    tosses: Annotated[
        list[str] | None,
        option("As 10,20-200; 10 by default.", "Truth", "LIST"),
        ParsedBy(_tosses_to_try),
    ] = None
    spread: Annotated[
        list[str] | None,
        option("For all coins, or one for each (repeatable).", "Truth", "SPREADS"),
        ParsedBy(_spreads_to_try),
    ] = None
    missing: Annotated[
        list[str] | None,
        option("Chances that an item is lacking.", "Truth", "LIST"),
        ParsedBy(lambda texts: parsing.numbers("--missing", _joined(texts, "0"))),
    ] = None
    min_heads: Annotated[
        list[str] | None,
        option("Floors in heads.", "Truth", "LIST"),
        ParsedBy(lambda texts: parsing.whole_numbers("--min-heads", _joined(texts, "0"))),
    ] = None
    min_share: Annotated[
        list[str] | None,
        option("Floors in the share of heads.", "Truth", "LIST"),
        ParsedBy(lambda texts: parsing.numbers("--min-share", _joined(texts, "0"))),
    ] = None
    replicates: Annotated[
        int,
        option("Data sets for each combination.", "Truth", "N"),
    ] = 200


@dataclass(frozen=True, kw_only=True)
class MethodOptions:
    """The model that a study's methods fit.

    Each field becomes the argument of `Mixture` that has its name, less the "fit_" that tells it
    from a truth.
    """

    fit_weights: Annotated[
        str,
        option("How the methods treat weights.", "Mixture", "estimate|equal"),
        ParsedBy(lambda text: parsing.weights([text], default="estimate")),
    ] = "estimate"
    fit_spread: Annotated[
        str,
        option("The methods' spread; none by default.", "Mixture", "shared|by-coin"),
    ] = "auto"
    fit_min_heads: Annotated[
        int,
        option("The floor that they allow for.", "Mixture", "M"),
    ] = 0
    fit_min_share: Annotated[
        float,
        option("The floor that they allow for.", "Mixture", "F"),
    ] = 0
    prior: PriorOption = None
    weight_prior: WeightPriorOption = None
    spread_prior: SpreadPriorOption = "auto"


@with_option_groups()
def study(
    scenarios: ScenarioOptions,
    methods: MethodOptions,
    sampling: SamplingOptions,
    workers: WorkerOptions,
    output: OutputOptions,
    estimate: Annotated[
        str,
        option("map adds the posterior's peak as a method.", "Mixture", "ml|map"),
    ] = "ml",
    rows: Annotated[
        Path | None,
        option("A .csv with each replicate's rows.", "Output", "PATH"),
    ] = None,
    checkpoint: Annotated[
        Path | None,
        option("Keeps progress; the output's folder by default.", "Many fits", "FOLDER"),
    ] = None,
) -> None:
    """EM against the posterior, over many simulated data sets."""
    from bayes_coins.cli.delivering import FileWriters, check_out, deliver
    from bayes_coins.cli.terminal import show_progress
    from bayes_coins.files import check_outputs
    from bayes_coins.tables.writing import write_frame
    from bayes_coins.workflows import studying
    from em_baseline.model.mixture import Mixture

    check_out(output)
    if rows:
        check_outputs([rows], [".csv"])
    truths = parsed(scenarios)
    settings = {name.removeprefix("fit_"): value for name, value in parsed(methods).items()}
    if checkpoint is None:
        checkpoint = output.paths[0].parent if output.paths else Path()

    with show_progress():
        result = studying.study(
            **truths,
            mixture=Mixture(**settings),
            estimate=estimate,
            checkpoint=checkpoint,
            keep_checkpoint=True,  # until the outputs are safely written
            **parsed(sampling),
            **parsed(workers),
        )
    further_files: FileWriters = {}
    if rows:
        further_files = {rows: lambda file: write_frame(file, result.replicates)}
    deliver(result, output, further_files=further_files, once_safe=result.remove_checkpoint)
