"""The options, in groups that commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer


def option(about: str, panel: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=about, rich_help_panel=panel, metavar=metavar)


def _column(about: str, metavar: str = "COLUMN") -> Any:
    return option(about, "Input", metavar)


File = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="CSV, TSV, workbook, Parquet, or a sequence a line; - for standard input.",
    ),
]
ResultFile = Annotated[Path, typer.Argument(metavar="RESULT.nc", help="A result saved by --out.")]
Seed = Annotated[int | None, option("Drawn and recorded if not given.", "Sampling", "N")]
Level = Annotated[float, option("Of the intervals.", "Output", "P")]
Prior = Annotated[
    list[str] | None,
    option("Beta prior: auto, 2,2 for all, or A=2,8 (repeatable).", "Mixture", "A,B"),
]
WeightPrior = Annotated[
    list[str] | None, option("Dirichlet concentration; 1 by default.", "Mixture", "C")
]
SpreadPrior = Annotated[str, option("Beta prior on the spread.", "Mixture", "auto|A,B")]
ShowSteps = Annotated[
    bool, option("Print the E-step and M-step tables.", "EM", None, "--show-steps")
]


@dataclass(frozen=True)
class InputOptions:
    heads: Annotated[
        list[str] | None,
        _column("By default heads or successes. A,B or '*_alt' are items.", "COLUMNS"),
    ] = None
    tosses: Annotated[
        list[str] | None, _column("By default tosses or trials; or a number.", "COLUMNS|N")
    ] = None
    tails: Annotated[list[str] | None, _column("By default tails or failures.", "COLUMNS")] = None
    percent: Annotated[
        list[str] | None, _column("Heads as a percentage of the tosses.", "COLUMNS")
    ] = None
    sequence: Annotated[str | None, _column("Tosses written out, as HTTH or 1001.")] = None
    count: Annotated[str | None, _column("Rounds that a row stands for; or none.")] = None
    label: Annotated[str | None, _column("Known coins, by default coin; or none.")] = None
    same_coin: Annotated[str | None, _column("Rounds with equal values share a coin.")] = None
    item: Annotated[str | None, _column("Each round's sample, test or rater.")] = None
    covariates: Annotated[
        list[str] | None, _column("What theta depends on: a,C(b).", "COLUMNS")
    ] = None
    weight_covariates: Annotated[
        list[str] | None, _column("What the weights depend on.", "COLUMNS")
    ] = None
    id: Annotated[str | None, _column("Names the rows in reports.")] = None
    by: Annotated[str | None, _column("A separate fit for each value.")] = None
    sheet: Annotated[str | None, _column("A workbook's sheet.", "NAME")] = None
    encoding: Annotated[str | None, _column("If not UTF-8, as cp1252 or utf-16.", "NAME")] = None
    no_header: Annotated[
        bool,
        option(
            "The columns have no names; call them c1, c2 and so on.", "Input", None, "--no-header"
        ),
    ] = False
    skip_missing: Annotated[
        bool,
        option("Leave out rows with empty counts or covariates.", "Input", None, "--skip-missing"),
    ] = False
    totals: Annotated[str | None, _column("What to do with rows of totals.", "skip|keep")] = None
    keep_columns: Annotated[
        bool, option("Save unused columns in a .nc too.", "Output", None, "--keep-columns")
    ] = False


@dataclass(frozen=True)
class MixtureOptions:
    coins: Annotated[int | None, option("How many; 2 by default.", "Mixture", "K")] = None
    weights: Annotated[
        list[str] | None, option("estimate (default), equal, or 0.6,0.4.", "Mixture", "RULE")
    ] = None
    fix: Annotated[
        list[str] | None, option("A known theta, as B=0.5 (repeatable).", "Mixture", "NAME=P")
    ] = None
    prior: Prior = None
    weight_prior: WeightPrior = None
    spread: Annotated[
        str,
        option(
            "Whether a coin's rate varies from round to round.",
            "Mixture",
            "auto|none|shared|by-coin",
        ),
    ] = "auto"
    spread_prior: SpreadPrior = "auto"
    slopes: Annotated[
        str, option("Whether covariates act on all coins alike.", "Mixture", "shared|by-coin")
    ] = "shared"
    min_heads: Annotated[
        int, option("Rounds with fewer heads were not recorded.", "Mixture", "M")
    ] = 0
    min_share: Annotated[
        float, option("Rounds with a lower share were not recorded.", "Mixture", "F")
    ] = 0
    floor_on: Annotated[
        str,
        option("What had to reach the floor, with --same-coin.", "Mixture", "round|sum"),
    ] = "round"
    reference: Annotated[
        list[str] | None,
        option("A covariate's base level or value (repeatable).", "Mixture", "COLUMN=VALUE"),
    ] = None
    labelled: Annotated[
        str,
        option(
            "Labelled rows are added controls, or part of the sample.",
            "Mixture",
            "auto|chosen|random",
        ),
    ] = "auto"
    estimate: Annotated[str, option("Climb the likelihood, or the posterior.", "EM", "ml|map")] = (
        "ml"
    )
    start: Annotated[
        list[str] | None, option("Plain EM from here alone, as 0.6,0.5.", "EM", "THETAS")
    ] = None
    steps: Annotated[int | None, option("Stop plain EM after this many.", "EM", "N")] = None


@dataclass(frozen=True)
class SamplingOptions:
    engine: Annotated[str, option("auto, nuts, gibbs, exact or textbook.", "Sampling", "NAME")] = (
        "auto"
    )
    draws: Annotated[int, option("In each chain.", "Sampling", "N")] = 1000
    chains: Annotated[int, option("How many.", "Sampling", "N")] = 4
    seed: Seed = None
    level: Level = 0.95


@dataclass(frozen=True)
class FlagOptions:
    flag: Annotated[str | None, option("Flag the rows that this coin made.", "Output", "COIN")] = (
        None
    )
    fdr: Annotated[
        float | None, option("The flags' false discovery rate; 0.1 by default.", "Output", "P")
    ] = None


@dataclass(frozen=True)
class WorkerOptions:
    jobs: Annotated[int | None, option("Cores to use; all by default.", "Many fits", "N")] = None
    scheduler: Annotated[
        str | None, option("Run on this Dask cluster.", "Many fits", "ADDRESS")
    ] = None


@dataclass(frozen=True)
class OutputOptions:
    json: Annotated[bool, option("Print the result as JSON.", "Output", None, "--json")] = False
    out: Annotated[
        list[Path] | None,
        option(".html .md .json report, .nc result, .csv table (repeatable).", "Output", "PATH"),
    ] = None


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each field of a command's dataclass parameters as an option of its own."""
    declared = inspect.signature(command).parameters
    groups = {name: p.annotation for name, p in declared.items() if is_dataclass(p.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}  # type: ignore[arg-type]

    @wraps(command)
    def regrouped(**given: Any) -> None:
        built = {name: groups[name](**{f: given.pop(f) for f in fields[name]}) for name in groups}  # type: ignore[operator]
        command(**given, **built)

    flat = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, own in declared.items()
        for parameter in (fields[name].values() if name in groups else [own])
    ]
    regrouped.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    regrouped.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return regrouped
