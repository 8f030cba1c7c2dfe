"""The options, in groups that commands share."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from bayes_coins.tables.options import DeclaredOption, ReadOptions, declared_options, flag


def option(about: str, panel: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=about, rich_help_panel=panel, metavar=metavar)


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


def _reading_parameter(declared: DeclaredOption) -> inspect.Parameter:
    """Show Typer one reading option. Its value stays text, which the reader itself checks."""
    about = declared.help
    value_type: Any
    if declared.is_switch:
        value_type = bool
        typer_option = option(about.brief, about.panel, None, flag(declared.name))
    else:
        value_type = list[str] | None if declared.takes_several else str | None
        typer_option = option(about.brief, about.panel, about.metavar)
    return inspect.Parameter(
        name=declared.name,
        kind=inspect.Parameter.KEYWORD_ONLY,
        default=declared.default,
        annotation=Annotated[value_type, typer_option],
    )


def _parameters_of(group: Any) -> Mapping[str, inspect.Parameter]:
    """Return a group's fields as parameters that Typer understands."""
    if group is ReadOptions:
        return {declared.name: _reading_parameter(declared) for declared in declared_options()}
    return inspect.signature(group).parameters


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each field of a command's dataclass parameters as an option of its own."""
    declared = inspect.signature(command).parameters
    groups = {name: p.annotation for name, p in declared.items() if is_dataclass(p.annotation)}
    fields = {name: _parameters_of(group) for name, group in groups.items()}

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
