"""What a user can say about a table.

Each option stands here once, as a field of `ReadOptions` with its help. The command line and the
keywords of `read_rounds` are both made from these fields. As `--help` loads this module, it must
import no slow library.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal, NamedTuple, get_args

OFF = "none"  # in place of a column's name, it says that no column has the role

type ColumnNames = str | Sequence[str]  # "a", "a,b", ["a", "b"] or a pattern such as "*_alt"
type CellValues = str | float | Sequence[str | float]  # what cells may hold: "pos", 99 or [99, -9]
# The options as they were given. Those that take cells' values are lists, since commas may be text.
type GivenOptions = dict[str, str | bool | list[str]]

VALUE_OPTIONS = ("yes", "missing")  # those of the type `CellValues`


@dataclass(frozen=True, kw_only=True)
class OptionHelp:
    """How an option is explained, in Python and on the command line."""

    meaning: str  # whole sentences, for the docstring of `read_rounds`
    brief: str  # a few words, for `--help`
    metavar: str = "COLUMN"  # what `--help` shows for the value, unless the option is a switch
    panel: str = "Input"  # the heading in `--help` under which it stands


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Column names, where they are not the usual ones, and how to treat the file."""

    heads: Annotated[
        ColumnNames | None,
        OptionHelp(
            meaning='The column of heads; by default "heads" or "successes". Several columns, '
            'as a list, "a,b" or "*_alt", are the items of a wide table.',
            brief="By default heads or successes. A,B or '*_alt' are items.",
            metavar="COLUMNS",
        ),
    ] = None
    tosses: Annotated[
        ColumnNames | int | None,
        OptionHelp(
            meaning='The column of tosses, by default "tosses" or "trials"; or one number for '
            "all rounds. A wide table may have a column for each item.",
            brief="By default tosses or trials; or a number.",
            metavar="COLUMNS|N",
        ),
    ] = None
    tails: Annotated[
        ColumnNames | None,
        OptionHelp(
            meaning='The column of tails, in place of the tosses; by default "tails" or '
            '"failures". A wide table may have a column for each item.',
            brief="By default tails or failures.",
            metavar="COLUMNS",
        ),
    ] = None
    percent: Annotated[
        ColumnNames | None,
        OptionHelp(
            meaning="In place of `heads`, the column or columns that give the heads as a "
            "percentage of the tosses. Its digits must fit just one number of heads.",
            brief="Heads as a percentage of the tosses.",
            metavar="COLUMNS",
        ),
    ] = None
    sequence: Annotated[
        str | None,
        OptionHelp(
            meaning='The column of tosses written out, as HTTH or 1001; by default "sequence".',
            brief="Tosses written out, as HTTH or 1001.",
        ),
    ] = None
    answers: Annotated[
        ColumnNames | None,
        OptionHelp(
            meaning='In place of `heads`, the columns whose cells are answers, as a list, "a,b" or '
            '"q*"; or one column, with `same_coin` and `item`. An empty cell was not measured.',
            brief="Columns of answers, as text or numbers.",
            metavar="COLUMNS",
        ),
    ] = None
    yes: Annotated[
        CellValues | None,
        OptionHelp(
            meaning="The `answers` that count as heads, in any letter case. Any other is tails.",
            brief="An answer that is heads. Repeatable.",
            metavar="VALUE",
        ),
    ] = None
    blank_is_no: Annotated[
        bool,
        OptionHelp(
            meaning="Whether an empty cell among the `answers` is a box that was not ticked.",
            brief="An empty answer is an unticked box.",
        ),
    ] = False
    faces: Annotated[
        ColumnNames | None,
        OptionHelp(
            meaning="In place of `heads`, the columns that count each face of one die. A row is "
            "several throws of it.",
            brief="Counts of each face of one die.",
            metavar="COLUMNS",
        ),
    ] = None
    count: Annotated[
        str | None,
        OptionHelp(
            meaning='The column that says how many times each row occurred; by default "count".',
            brief="Rounds that a row stands for; or none.",
        ),
    ] = None
    label: Annotated[
        str | None,
        OptionHelp(
            meaning='The column that names the coin where it is known; by default "coin".',
            brief="Known coins, by default coin; or none.",
        ),
    ] = None
    same_coin: Annotated[
        str | None,
        OptionHelp(
            meaning="A column in which equal values mark the rounds that one coin made.",
            brief="Rounds with equal values share a coin.",
        ),
    ] = None
    item: Annotated[
        str | None,
        OptionHelp(
            meaning="In a long table, the column of each round's sample, test or rater. It "
            "needs `same_coin`.",
            brief="Each round's sample, test or rater.",
        ),
    ] = None
    covariates: Annotated[
        ColumnNames | None,
        OptionHelp(
            meaning="The columns on which theta depends. A column of text, or one that is "
            'written "C(name)", is a category. "log(name)" is its log, and so with log2, log10 '
            "and sqrt.",
            brief="What theta depends on: a,C(b),log(c).",
            metavar="COLUMNS",
        ),
    ] = None
    weight_covariates: Annotated[
        ColumnNames | None,
        OptionHelp(
            meaning="The columns on which the weights depend, written as `covariates` are.",
            brief="What the weights depend on.",
            metavar="COLUMNS",
        ),
    ] = None
    id: Annotated[
        str | None,
        OptionHelp(
            meaning="The column that names the rows in reports.",
            brief="Names the rows in reports.",
        ),
    ] = None
    by: Annotated[
        str | None,
        OptionHelp(
            meaning="The column whose values divide the rows into groups, each with its own fit.",
            brief="A separate fit for each value.",
        ),
    ] = None
    sheet: Annotated[
        str | None,
        OptionHelp(
            meaning="A workbook's sheet, by its name or its number from 1; by default the one "
            "visible sheet that holds rounds.",
            brief="A workbook's sheet.",
            metavar="NAME",
        ),
    ] = None
    encoding: Annotated[
        str | None,
        OptionHelp(
            meaning='The encoding of a text file, such as "cp1252" or "utf-16"; by default UTF-8.',
            brief="If not UTF-8, as cp1252 or utf-16.",
            metavar="NAME",
        ),
    ] = None
    no_header: Annotated[
        bool,
        OptionHelp(
            meaning='Whether the columns have no names. They are then called "c1", "c2" and so on.',
            brief="The columns have no names; call them c1, c2 and so on.",
        ),
    ] = False
    skip_rows: Annotated[
        int | None,
        OptionHelp(
            meaning="How many rows under the header are more header.",
            brief="Rows under the header to pass over.",
            metavar="N",
        ),
    ] = None
    missing: Annotated[
        CellValues | None,
        OptionHelp(
            meaning="Values that mean not measured, such as [99, -9], in answers, single tosses, "
            'sequences and covariates. For any other column, write "depth=99".',
            brief="Not measured, as 99,-9 or depth=99.",
            metavar="VALUES",
        ),
    ] = None
    skip_missing: Annotated[
        bool,
        OptionHelp(
            meaning="Whether to leave out rows with an empty count or covariate, which are "
            "otherwise an error.",
            brief="Leave out rows with empty counts or covariates.",
        ),
    ] = False
    totals: Annotated[
        Literal["skip", "keep"] | None,
        OptionHelp(
            meaning="Whether to skip rows that look like the totals of others, or to keep them "
            "as rounds. By default such a row is an error.",
            brief="What to do with rows of totals.",
            metavar="skip|keep",
        ),
    ] = None
    keep_columns: Annotated[
        bool,
        OptionHelp(
            meaning="Whether a result that is saved as .nc holds the unused columns too.",
            brief="Save unused columns in a .nc too.",
            panel="Output",
        ),
    ] = False

    def check(self) -> None:
        """Refuse options that would be wrong for any table."""
        from em_baseline.checks import InputError  # which loads NumPy

        if self.totals not in (None, "skip", "keep"):
            raise InputError(f"totals is {self.totals!r}; expected skip or keep.")
        if self.heads and self.percent:
            raise InputError("--percent takes the place of --heads; give only one of them.")
        for option in ("answers", "faces"):
            self._check_stands_alone(option)
        if self.skip_rows is not None and not str(self.skip_rows).isdecimal():
            raise InputError(f"--skip-rows is {self.skip_rows!r}; expected a number, 0 or more.")

    def _check_stands_alone(self, option: str) -> None:
        """Refuse other columns of counts beside those that say all about a round."""
        from em_baseline.checks import InputError

        given = self.given()
        if option not in given:
            return
        for other in ("heads", "percent", "sequence", "tosses", "tails", "faces"):
            is_implied = (option, other, given.get(other)) == ("answers", "tosses", "1")
            if other != option and given.get(other, OFF) != OFF and not is_implied:
                raise InputError(
                    f"{flag(option)} takes the place of {flag(other)}; give only one of them."
                )

    @property
    def n_skipped_rows(self) -> int | None:
        """`skip_rows` as a number, which the command line gives as text."""
        return None if self.skip_rows is None else int(self.skip_rows)

    def given(self) -> GivenOptions:
        """Return the options that were set, each as the command line would spell it."""
        given: GivenOptions = {}
        for field in fields(self):
            value = getattr(self, field.name)
            spelled = _listed(value) if field.name in VALUE_OPTIONS else _spelled(value)
            if spelled:
                given[field.name] = spelled
        return given


class DeclaredOption(NamedTuple):
    """One field of `ReadOptions`, taken apart."""

    name: str
    annotation: Any  # the type alone, without its help
    default: object
    help: OptionHelp

    @property
    def is_switch(self) -> bool:
        """Whether the option is on or off, and takes no value on the command line."""
        return self.annotation is bool

    @property
    def takes_several(self) -> bool:
        """Whether the option can name several columns or values."""
        return not {ColumnNames, CellValues}.isdisjoint(get_args(self.annotation))


def declared_options() -> Iterator[DeclaredOption]:
    """Go through the reading options, in the order in which they are listed to users."""
    for field in fields(ReadOptions):
        annotation, option_help = get_args(field.type)
        yield DeclaredOption(
            name=field.name,
            annotation=annotation,
            default=field.default,
            help=option_help,
        )


def flag(option: str) -> str:
    """Return an option's name on the command line: "--same-coin" for "same_coin"."""
    return "--" + option.replace("_", "-")


def _spelled(value: object) -> str | bool:
    if value is None:
        return ""
    if isinstance(value, bool | str):
        return value
    if isinstance(value, Iterable):
        return ",".join(map(str, value))
    return str(value)


def _listed(values: object) -> list[str]:
    if values is None:
        return []
    if isinstance(values, str) or not isinstance(values, Iterable):
        return [str(values)]
    return [str(value) for value in values]
