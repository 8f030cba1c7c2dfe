"""Finding columns in a header by a name, by a list of names or by a pattern with a star."""

import re
from collections.abc import Iterable, Sequence

from bayes_coins.tables.options import flag
from em_baseline.checks import InputError, listing
from em_baseline.data.covariates import split_category

_LONGEST_NAME_SHOWN = 40  # a row of data may have been taken for the header


def columns_called(header: Sequence[str], name: str) -> list[int]:
    """Return the columns that have this name, whatever its case and spacing."""
    folded_name = _folded(name)
    return [column for column, cell in enumerate(header) if _folded(cell) == folded_name]


def the_column_called(header: Sequence[str], name: str, role: str) -> int:
    """Return the one column that has this name, or say which option should name another."""
    columns = columns_called(header, name)
    if not columns:
        raise not_found(header, f"No column {name!r}", flag(role))
    if len(columns) > 1:
        raise InputError(
            f"{len(columns)} columns are called {name!r}; rename or remove all but one."
        )
    return columns[0]


def is_pattern(header: Sequence[str], name: str) -> bool:
    """Say whether a name has a star that stands for any text. A column with that very name wins."""
    return "*" in name and not columns_called(header, name)


def columns_like(header: Sequence[str], name: str) -> dict[int, str]:
    """Return the columns that a name or a pattern stands for, each with its item's name.

    The item's name is what the star stands for or, without one, the name of the column.
    """
    if not is_pattern(header, name):
        return {column: header[column] for column in columns_called(header, name)}
    before, _, after = name.partition("*")
    pattern = re.compile(f"{re.escape(before)}(.+){re.escape(after)}", re.IGNORECASE | re.DOTALL)
    item_of_column = {}
    for column, cell in enumerate(header):
        if match := pattern.fullmatch(cell):
            item_of_column[column] = match[1].strip()
    return item_of_column


def listed_names(header: Sequence[str], text: str) -> list[str]:
    """Split a list of names at its commas, except those inside the name of a column."""
    names_with_commas = {_folded(cell) for cell in header if "," in cell}
    parts = text.split(",")
    names = []
    while parts:
        n_parts = _parts_in_first_name(parts, names_with_commas)
        if name := ",".join(parts[:n_parts]).strip():
            names.append(name)
        del parts[:n_parts]
    return names


def names_in_option(header: Sequence[str], text: str, role: str) -> list[str]:
    """Split an option's list of names, and refuse one that has only commas and spaces."""
    names = listed_names(header, text)
    if not names:
        raise InputError(f"{flag(role)} is {text!r}; expected the names of one or more columns.")
    return names


def _parts_in_first_name(parts: list[str], names_with_commas: set[str]) -> int:
    """Return the most parts from the start that together name a column, or else 1."""
    if not names_with_commas:
        return 1
    for n_parts in range(len(parts), 1, -1):
        name, _ = split_category(",".join(parts[:n_parts]))
        if _folded(name) in names_with_commas:
            return n_parts
    return 1


def not_found(header: Iterable[str], what: str, options: str) -> InputError:
    """Return the error for a missing column, which lists those that there are."""
    present = listing(repr(name[:_LONGEST_NAME_SHOWN]) for name in header if name)
    return InputError(f"{what} was found among {present}; name it with {options}.")


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())
