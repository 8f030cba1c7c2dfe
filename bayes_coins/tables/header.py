"""Finding the header among a table's top rows, or saying why there is none."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from bayes_coins.tables.roles import USUAL, TableLayout, TableRequest, matches
from em_baseline.checks import InputError, listing

ROWS_SEARCHED = 50
_NUMBER = re.compile(r"[+-]?\d+([.,]\d*)?([eE][+-]?\d+)?%?")
_YEARS = range(1900, 2100)

type Reading = Sequence[Sequence[str]]  # the top rows split in one way, as by commas or by tabs


class Header(NamedTuple):
    reading: int
    first_row: int  # of the rounds
    layout: TableLayout


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def find_header(readings: Sequence[Reading], request: TableRequest) -> Header:
    """Take the first row that has the wanted columns, in the reading that gives it the most."""
    if request.options.no_header:
        reading, row = _first_table_row(readings)
        names = [f"c{column + 1}" for column in range(len(readings[reading][row]))]
        layout = request.layout(names)
        _check_only_titles(readings[reading][:row], layout)
        return Header(reading, row, layout)
    for row in range(max(map(len, readings))):
        found = []
        for reading, rows in enumerate(readings):
            try:
                found.append(
                    Header(reading, row + 1, request.layout(rows[row] if row < len(rows) else []))
                )
            except InputError:
                continue
        if found:
            best = max(found, key=lambda header: len(header.layout.header))
            rows, layout = readings[best.reading], best.layout
            if all(is_number(layout.header[column]) for column in layout.round_columns):
                _check_is_no_round(rows, row)
            _check_only_titles(rows[:row], layout)
            return best
    raise explained_failure(readings, request)


def explained_failure(readings: Sequence[Reading], request: TableRequest) -> InputError:
    """Explain from the row that has the most known names, or else from the first of the table."""
    known = [*map(str, request.options.given().values()), *sum(USUAL.values(), ())]
    reading, row = _first_table_row(readings)

    def likeness(cells: Sequence[str]) -> int:
        return sum(bool(matches(cells, name)) for name in known if not is_number(name))

    cells = max(
        [readings[reading][row], *(cells for rows in readings for cells in rows)], key=likeness
    )
    try:
        if not likeness(cells):
            _check_is_no_round(readings[reading], row)
        request.layout(cells)
    except InputError as error:
        return error
    raise AssertionError("a header that was refused has been accepted")


def _first_table_row(readings: Sequence[Reading]) -> tuple[int, int]:
    """Return the reading in which most rows have one width, and the first such row."""
    best = (-1, 0, 0)
    for reading, rows in enumerate(readings):
        filled = {
            row: len(cells)
            for row, cells in enumerate(rows)
            if any(map(str.strip, cells)) and not cells[0].startswith("#")
        } or {row: len(cells) for row, cells in enumerate(rows) if any(map(str.strip, cells))}
        for width, n_rows in Counter(filled.values()).most_common(1):
            # A header of R's has no name for the row names, so it is one short.
            shortest = width - (width > 2 and not any(map(is_number, rows[min(filled)])))
            first = next(row for row, own in filled.items() if own >= shortest)
            best = max(best, (n_rows * (width > 1), -reading, first))
    if best[0] < 0:
        raise InputError("There are no rounds: the table is empty.")
    return -best[1], best[2]


def _check_is_no_round(rows: Reading, row: int) -> None:
    """A header has a word above some numbers, or its own numbers are years or count up."""
    cells, below = rows[row], next((cells for cells in rows[row + 1 :] if any(cells)), rows[row])
    numbers = [int(cell) if cell.strip().isdecimal() else -1 for cell in cells if is_number(cell)]
    if not numbers or any(
        is_number(under) and not is_number(cell) for cell, under in zip(cells, below, strict=False)
    ):
        return
    counting = len(numbers) > 2 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    if not (
        counting
        or (all(number in _YEARS for number in numbers) and len(set(numbers)) == len(numbers))
    ):
        raise InputError(
            f"The table has no header: {listing(cells, 6)} looks like a round. Add --no-header, "
            "and name the columns as c1, c2 and so on: --heads c1 --tosses c2."
        )


def _check_only_titles(rows: Reading, layout: TableLayout) -> None:
    """Refuse to pass over rows above the header that could be rounds."""
    for cells in rows:
        if all(column < len(cells) and is_number(cells[column]) for column in layout.round_columns):
            raise InputError(
                f"The row {listing(cells, 6)} looks like a round but stands above the header; "
                "move it below, or remove it."
            )
