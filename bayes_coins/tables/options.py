"""What a user can say about a table."""

from dataclasses import dataclass, fields
from typing import Literal

from em_baseline.checks import InputError

OFF = "none"


@dataclass(frozen=True)
class ReadOptions:
    """Column names, where they are not the usual ones, and how to treat the file."""

    heads: str | None = None
    tosses: str | int | None = None
    tails: str | None = None
    sequence: str | None = None
    count: str | None = None
    label: str | None = None
    same_coin: str | None = None
    by: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    skip_missing: bool = False
    totals: Literal["skip", "keep"] | None = None

    def __post_init__(self) -> None:
        if self.totals not in (None, "skip", "keep"):
            raise InputError(f"totals is {self.totals!r}; expected skip or keep.")

    def given(self) -> dict[str, str | bool]:
        """Return the options that were set."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {
            name: value if value is True else str(value)
            for name, value in values.items()
            if value is not None and value is not False
        }


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")
