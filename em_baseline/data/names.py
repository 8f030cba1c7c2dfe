"""Columns of names, held as small integer codes."""

import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from em_baseline.arrays import Codes
from em_baseline.checks import MAX_COINS, InputError, listing

UNKNOWN = -1


@dataclass(frozen=True, eq=False)
class Coded:
    """For each row an index into `names`, or UNKNOWN."""

    codes: Codes
    names: tuple[str, ...] = ()

    def __len__(self) -> int:
        return self.codes.size

    def __getitem__(self, rows: slice | np.ndarray) -> "Coded":
        return Coded(self.codes[rows], self.names)

    def tidied(self, key: Callable[[str], Any] | None = str) -> "Coded":
        """Return the same column with only the names in use: sorted by `key`, or as they stand."""
        order = np.flatnonzero(np.bincount(self.codes + 1)[1:]).tolist()
        if key:
            order.sort(key=lambda code: key(self.names[code]))
        recode = np.full(len(self.names) + 1, UNKNOWN, dtype=np.int32)
        recode[order] = np.arange(len(order))
        return Coded(recode[self.codes], tuple(self.names[index] for index in order))


def encode(name: str, values: Iterable[object] | Coded) -> Coded:
    """Code a column of names. None, NaN, a missing date and blank text are unknown."""
    if isinstance(values, Coded):
        return values
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"{name} is {values!r}; expected one value for each round.")
    seen = {"": UNKNOWN}
    codes = [seen.setdefault(as_name(value), len(seen) - 1) for value in values]
    return Coded(np.array(codes, dtype=np.int32), tuple(seen)[1:])


def as_name(value: object) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))  # a column of integers turns to floats when it has gaps
    return "" if str(value) in ("None", "nan", "NaN", "<NA>", "NaT", "--") else str(value)


def lookalikes(names: Iterable[str]) -> tuple[str, str] | None:
    """Return two names that differ only by case, spaces or what cannot be seen."""
    seen: dict[str, str] = {}
    for name in names:
        letters = unicodedata.normalize("NFKC", name).casefold()
        seen_letters = (c for c in letters if not c.isspace() and unicodedata.category(c) != "Cf")
        first = seen.setdefault("".join(seen_letters), name)
        if first != name:
            return first, name
    return None


def check_coin_names(names: tuple[str, ...]) -> None:
    if len(names) > MAX_COINS:
        raise InputError(
            f"The labels name {len(names):,} coins ({listing(names, 5)}); the limit is "
            f"{MAX_COINS}. If they only say which rounds share a coin, use --same-coin."
        )
    if pair := lookalikes(names):
        raise InputError(
            f"The labels {pair[0]!r} and {pair[1]!r} differ only by case or spaces; "
            "spell them alike if they are one coin, or rename one."
        )
