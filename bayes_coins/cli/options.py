"""The options that commands share, in groups. `declaring` says how an option is written.

A new field of a group reaches every command that takes the group. The options for reading a table
are in `bayes_coins.tables.options`.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from bayes_coins.cli import parsing
from bayes_coins.cli.declaring import ParsedBy, option
from bayes_coins.tables.options import ReadOptions

# These stand in more than one group or command.

FileArgument = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="CSV, TSV, workbook, Parquet, or a sequence a line; - for standard input.",
    ),
]
ResultArgument = Annotated[
    Path,
    typer.Argument(metavar="RESULT.nc", help="A result saved by --out."),
]
SeedOption = Annotated[
    int | None,
    option("Drawn and recorded if not given.", "Sampling", "N"),
]
LevelOption = Annotated[
    float,
    option("Of the intervals.", "Output", "P"),
]
PriorOption = Annotated[
    list[str] | None,
    option("Beta prior: auto, 2,2 for all, or A=2,8 (repeatable).", "Mixture", "A,B"),
    ParsedBy(lambda texts: parsing.beta_priors("--prior", texts)),
]
WeightPriorOption = Annotated[
    list[str] | None,
    option("Dirichlet concentration; 1 by default.", "Mixture", "C"),
    ParsedBy(lambda texts: parsing.concentration("--weight-prior", texts)),
]
SpreadPriorOption = Annotated[
    str,
    option("Beta prior on the spread.", "Mixture", "auto|A,B"),
    ParsedBy(lambda text: parsing.beta_priors("--spread-prior", [text])),
]
ShowStepsOption = Annotated[
    bool,
    option("Print the E-step and M-step tables.", "EM", name="--show-steps"),
]


@dataclass(frozen=True, kw_only=True)
class MixtureOptions:
    """The model. Each field becomes the argument of `Mixture` that has its name."""

    coins: Annotated[
        int | None,
        option("How many; 2 by default.", "Mixture", "K"),
    ] = None
    weights: Annotated[
        list[str] | None,
        option("estimate (default), equal, or 0.6,0.4.", "Mixture", "RULE"),
        ParsedBy(lambda texts: parsing.weights(texts, default="estimate")),
    ] = None
    fixed: Annotated[
        list[str] | None,
        option("A known theta, as B=0.5 (repeatable).", "Mixture", "NAME=P", name="--fix"),
        ParsedBy(lambda texts: parsing.per_coin("--fix", texts)),
    ] = None
    prior: PriorOption = None
    weight_prior: WeightPriorOption = None
    spread: Annotated[
        str,
        option(
            "Whether a coin's rate varies from round to round.",
            "Mixture",
            "auto|none|shared|by-coin",
        ),
    ] = "auto"
    spread_prior: SpreadPriorOption = "auto"
    unit_effect: Annotated[
        str,
        option(
            "Whether a unit's rounds share a deviation in log odds.",
            "Mixture",
            "auto|none|shared|by-coin",
        ),
    ] = "auto"
    slopes: Annotated[
        str,
        option("Whether covariates act on all coins alike.", "Mixture", "shared|by-coin"),
    ] = "shared"
    raters: Annotated[
        bool,
        option("The items are raters, and each coin a true answer.", "Mixture", name="--raters"),
    ] = False
    min_heads: Annotated[
        int,
        option("Rounds with fewer heads were not recorded.", "Mixture", "M"),
    ] = 0
    min_share: Annotated[
        float,
        option("Rounds with a lower share were not recorded.", "Mixture", "F"),
    ] = 0
    floor_on: Annotated[
        str,
        option("What had to reach the floor, with --same-coin.", "Mixture", "round|sum"),
    ] = "round"
    reference: Annotated[
        list[str] | None,
        option("A covariate's base level or value (repeatable).", "Mixture", "COLUMN=VALUE"),
        ParsedBy(lambda texts: parsing.assignments("--reference", texts, example="arm=placebo")),
    ] = None
    labelled: Annotated[
        str,
        option(
            "Labelled rows are added controls, or part of the sample.",
            "Mixture",
            "auto|chosen|random",
        ),
    ] = "auto"


@dataclass(frozen=True, kw_only=True)
class EmOptions:
    """How EM runs. Each field becomes the field of `Job` that has its name."""

    estimate: Annotated[
        str,
        option("Climb the likelihood, or the posterior.", "EM", "ml|map"),
    ] = "ml"
    start: Annotated[
        list[str] | None,
        option("Plain EM from here alone, as 0.6,0.5.", "EM", "THETAS"),
        ParsedBy(lambda texts: parsing.per_coin("--start", texts)),
    ] = None
    steps: Annotated[
        int | None,
        option("Stop plain EM after this many.", "EM", "N"),
    ] = None


@dataclass(frozen=True, kw_only=True)
class SamplingOptions:
    """How the posterior is drawn and summarised."""

    engine: Annotated[
        str,
        option("auto, nuts, gibbs, exact or textbook.", "Sampling", "NAME"),
    ] = "auto"
    draws: Annotated[
        int,
        option("In each chain.", "Sampling", "N"),
    ] = 1000
    chains: Annotated[
        int,
        option("How many.", "Sampling", "N"),
    ] = 4
    seed: SeedOption = None
    level: LevelOption = 0.95


@dataclass(frozen=True, kw_only=True)
class WorkerOptions:
    """Where the work is done. Each field becomes the field of `Workers` that has its name."""

    jobs: Annotated[
        int | None,
        option("Cores to use; all by default.", "Many fits", "N"),
    ] = None
    scheduler: Annotated[
        str | None,
        option("Run on this Dask cluster.", "Many fits", "ADDRESS"),
    ] = None


@dataclass(frozen=True, kw_only=True)
class FlagOptions:
    """What is asked of a fit, besides its coins. A saved one can be asked too."""

    flag: Annotated[
        str | None,
        option("Flag the rows that this coin made.", "Output", "COIN"),
    ] = None
    fdr: Annotated[
        float | None,
        option("The flags' false discovery rate; 0.1 by default.", "Output", "P"),
    ] = None
    condition: Annotated[
        str | None,
        option("This coin has the condition: give the tests' accuracy.", "Output", "COIN"),
    ] = None
    names: Annotated[
        list[str] | None,
        option("The coins' meanings, as A=ill,B=well.", "Output", "OLD=NEW"),
    ] = None
    predict: Annotated[
        int | None,
        option("Add each row's heads in so many more tosses to the .csv.", "Output", "N"),
    ] = None

    @property
    def wishes(self) -> dict[str, Any]:
        """Those of the last three that were given, as `Job` takes them."""
        pairs = [pair for text in self.names or [] for pair in re.split(r",(?=[^,=]+=)", text)]
        given = {
            "condition": self.condition,
            "names": parsing.assignments("--names", pairs, example="A=ill"),
            "predict": self.predict,
        }
        return {name: value for name, value in given.items() if value is not None}


@dataclass(frozen=True, kw_only=True)
class OutputOptions:
    """What is printed and written. Every command with a report hands these to `deliver`."""

    json: Annotated[
        bool,
        option("Print the result as JSON.", "Output", name="--json"),
    ] = False
    out: Annotated[
        list[str] | None,
        option(
            ".html .md .json report, .nc result, .csv table, or FOLDER/ for all tables and figures "
            "(repeatable).",
            "Output",
            "PATH",
        ),
    ] = None

    @property
    def paths(self) -> list[Path]:
        """The files to write, which may be none."""
        return [Path(text) for text in self.out or [] if not text.endswith(("/", os.sep))]

    @property
    def folders(self) -> list[str]:
        """The folders to fill, each with the slash that marks it."""
        return [text for text in self.out or [] if text.endswith(("/", os.sep))]


@dataclass(frozen=True, kw_only=True)
class FitOptions:
    """All that is taken by a command that fits a file, in the order in which `--help` lists it."""

    file: FileArgument
    columns: ReadOptions
    mixture: MixtureOptions
    em: EmOptions
    sampling: SamplingOptions
    workers: WorkerOptions
    flags: FlagOptions
    output: OutputOptions
