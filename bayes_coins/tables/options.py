"""What a user can say about a table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Literal

from em_baseline.checks import InputError

OFF = "none"

type ColumnNames = str | Sequence[str]


@dataclass(frozen=True)
class ReadOptions:
    """Column names, where they are not the usual ones, and how to treat the file."""

    heads: ColumnNames | None = None
    tosses: ColumnNames | int | None = None
    tails: ColumnNames | None = None
    percent: ColumnNames | None = None
    sequence: str | None = None
    count: str | None = None
    label: str | None = None
    same_coin: str | None = None
    item: str | None = None
    covariates: ColumnNames | None = None
    weight_covariates: ColumnNames | None = None
    id: str | None = None
    by: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    no_header: bool = False
    skip_missing: bool = False
    totals: Literal["skip", "keep"] | None = None
    keep_columns: bool = False

    def __post_init__(self) -> None:
        if self.totals not in (None, "skip", "keep"):
            raise InputError(f"totals is {self.totals!r}; expected skip or keep.")
        if self.heads and self.percent:
            raise InputError("--percent takes the place of --heads; give only one of them.")

    def given(self) -> dict[str, str | bool]:
        """Return the options that were set, each as the command line would spell it."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        spelled = {name: _spelled(value) for name, value in values.items() if value is not None}
        return {name: value for name, value in spelled.items() if value}


def _spelled(value: object) -> str | bool:
    if isinstance(value, bool | str):
        return value
    return ",".join(map(str, value)) if isinstance(value, Iterable) else str(value)


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")
