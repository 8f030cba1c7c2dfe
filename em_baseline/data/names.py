"""Columns of names, held as small integer codes."""

import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from em_baseline.arrays import Codes
from em_baseline.checks import MAX_COINS, InputError, listing

UNKNOWN = -1  # the code of a row that has no name

# How Python, NumPy and pandas print a value that is missing or masked.
_PRINTED_GAPS = ("None", "nan", "NaN", "<NA>", "NaT", "--")
_INVISIBLE = "Cf"  # Unicode's category for zero-width spaces, soft hyphens and the like


@dataclass(frozen=True, eq=False)
class Coded:
    """A column of names, which holds for each row an index into `names`, or UNKNOWN."""

    codes: Codes
    names: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | np.ndarray) -> Coded:
        return Coded(self.codes[rows], self.names)

    def tidied(self, key: Callable[[str], Any] | None = str) -> Coded:
        """Return the same column with only the names in use: sorted by `key`, or as they stand."""
        rows_with_code = np.bincount(self.codes + 1)[1:]  # the first bin is UNKNOWN's
        in_use = np.flatnonzero(rows_with_code).tolist()
        if key:
            in_use.sort(key=lambda code: key(self.names[code]))
        # The one entry too many is where UNKNOWN, as an index, finds itself.
        new_code = np.full(len(self.names) + 1, UNKNOWN, dtype=np.int32)
        new_code[in_use] = np.arange(len(in_use))
        return Coded(new_code[self.codes], tuple(self.names[code] for code in in_use))


def encode(name: str, values: Iterable[object] | Coded) -> Coded:
    """Code a column of names. None, NaN, a missing date and blank text are unknown."""
    if isinstance(values, Coded):
        return values
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"{name} is {values!r}; expected one value for each round.")
    code_of = {"": UNKNOWN}
    codes = []
    for text in map(as_name, values):
        if text not in code_of:
            code_of[text] = len(code_of) - 1
        codes.append(code_of[text])
    del code_of[""]
    return Coded(np.array(codes, dtype=np.int32), tuple(code_of))


def as_name(value: object) -> str:
    """Return any value as a name, which is empty if the value is missing."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))  # a column of integers turns to floats when it has gaps
    printed = str(value)
    return "" if printed in _PRINTED_GAPS else printed


def lookalikes(names: Iterable[str]) -> tuple[str, str] | None:
    """Return two names that differ only by case, spaces or what cannot be seen."""
    first_with_letters: dict[str, str] = {}
    for name in names:
        first = first_with_letters.setdefault(_visible_letters(name), name)
        if first != name:
            return first, name
    return None


def _visible_letters(name: str) -> str:
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(
        letter
        for letter in folded
        if not letter.isspace() and unicodedata.category(letter) != _INVISIBLE
    )


def check_coin_names(names: tuple[str, ...]) -> None:
    """Refuse labels that name too many coins, or that seem to spell one coin in two ways."""
    if len(names) > MAX_COINS:
        raise InputError(
            f"The labels name {len(names):,} coins ({listing(names, 5)}); "
            f"the limit is {MAX_COINS}. "
            "If they only say which rounds share a coin, use --same-coin."
        )
    if pair := lookalikes(names):
        raise InputError(
            f"The labels {pair[0]!r} and {pair[1]!r} differ only by case or spaces; "
            "spell them alike if they are one coin, or rename one."
        )
