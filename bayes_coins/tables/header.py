"""Finding the header among a table's top rows, or saying why there is none.

A text file's delimiter is not known until its header is. So the top rows come in several splits,
one for each delimiter that is tried, and the header is sought in all of them.
"""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from bayes_coins.tables.layout import USUAL_NAMES, TableLayout
from bayes_coins.tables.matching import columns_called
from bayes_coins.tables.roles import TableRequest
from em_baseline.checks import InputError, listing

ROWS_SEARCHED = 50  # titles and notes above a header are seldom longer
_NUMBER = re.compile(r"[+-]?\d+([.,]\d*)?([eE][+-]?\d+)?%?")
_YEARS = range(1900, 2100)  # numbers that may well be the names of columns
_CELLS_SHOWN = 6  # enough for a user to know the row again

type TopRows = Sequence[Sequence[str]]  # split into cells in one way, as by commas or by tabs


class Header(NamedTuple):
    """Where the header was found, and what its columns are for."""

    split: int  # in which of the splits
    first_row: int  # of the rounds
    layout: TableLayout


def is_number(cell: str) -> bool:
    """Say whether a cell looks like a number of any kind, and so not like a name."""
    return bool(_NUMBER.fullmatch(cell.strip()))


def find_header(splits: Sequence[TopRows], request: TableRequest) -> Header:
    """Take the first row that has the wanted columns, in the split that gives it the most cells."""
    if request.options.no_header:
        return _numbered_header(splits, request)
    for row in range(max(map(len, splits))):
        candidates = [
            header
            for header in _headers_in_row(splits, row, request)
            if not _is_a_title(header.layout, splits)
        ]
        if not candidates:
            continue
        header = max(candidates, key=lambda candidate: len(candidate.layout.header))
        rows = splits[header.split]
        if _has_numbers_for_a_round(header.layout.header, header.layout):
            _check_is_no_round(rows, row)
        _check_only_titles(rows[:row], header.layout)
        return header
    raise _explained_failure(splits, request)


def _numbered_header(splits: Sequence[TopRows], request: TableRequest) -> Header:
    """Call the columns of a table that has no header c1, c2 and so on."""
    split, first_row = _start_of_table(splits)
    rows = splits[split]
    layout = request.layout([f"c{column + 1}" for column in range(len(rows[first_row]))])
    _check_only_titles(rows[:first_row], layout)
    return Header(split, first_row, layout)


def _headers_in_row(splits: Sequence[TopRows], row: int, request: TableRequest) -> list[Header]:
    """Return a header for each split in which this row has the wanted columns."""
    headers = []
    for split, rows in enumerate(splits):
        cells = rows[row] if row < len(rows) else []
        with suppress(InputError):
            headers.append(Header(split, row + 1, request.layout(cells)))
    return headers


def _is_a_title(layout: TableLayout, splits: Sequence[TopRows]) -> bool:
    """Say whether a star has matched a title, or a whole line, and not the names of columns."""
    if not layout.has_pattern:
        return False
    split, first_row = _start_of_table(splits)
    most_cells = max(_n_filled(cells) for cells in splits[split][first_row:])
    n_names = _n_filled(layout.header)
    if layout.heads_option == "*" and n_names < most_cells - 1:  # row names may have no name
        return True
    n_nameless = len(layout.header) - n_names
    has_row_names = n_nameless == 1 and not layout.header[0]
    return n_names == 1 and most_cells > 1 and not has_row_names


def _n_filled(cells: Sequence[str]) -> int:
    return len([cell for cell in cells if cell.strip()])


def _explained_failure(splits: Sequence[TopRows], request: TableRequest) -> InputError:
    """Explain from the row that has the most known names, or else from the first of the table."""
    names = [str(value) for value in request.options.given().values()]
    names.extend(chain.from_iterable(USUAL_NAMES.values()))
    known_names = [name for name in names if not is_number(name)]

    def n_known_names(cells: Sequence[str]) -> int:
        return len([name for name in known_names if columns_called(cells, name)])

    split, first_row = _start_of_table(splits)
    # Of rows that tie, `max` takes the earliest.
    candidates = [splits[split][first_row], *chain.from_iterable(splits)]
    likeliest = max(candidates, key=n_known_names)
    try:
        if not n_known_names(likeliest):
            _check_is_no_round(splits[split], first_row)
        request.layout(likeliest)
    except InputError as error:
        return error
    return InputError(
        f"The header {listing(likeliest, _CELLS_SHOWN)} names too few of the columns; "
        "give each of them a name."
    )


def _start_of_table(splits: Sequence[TopRows]) -> tuple[int, int]:
    """Return the split in which most rows have one width, and the first such row."""
    start = None
    best_score = -1
    for split, rows in enumerate(splits):
        width_of_row = _widths_of_filled_rows(rows)
        if not width_of_row:
            continue
        usual_width, n_rows = Counter(width_of_row.values()).most_common(1)[0]
        score = n_rows if usual_width > 1 else 0  # a delimiter that splits nothing proves nothing
        if score <= best_score:
            continue
        best_score = score
        least_width = usual_width
        top_row = rows[min(width_of_row)]
        if usual_width > 2 and not any(map(is_number, top_row)):
            least_width -= 1  # a header of R's has no name for the row names
        first_row = next(row for row, width in width_of_row.items() if width >= least_width)
        start = (split, first_row)
    if start is None:
        raise InputError("There are no rounds: the table is empty.")
    return start


def _widths_of_filled_rows(rows: TopRows) -> dict[int, int]:
    """Return how many cells each row has that is neither blank nor, unless all are, a comment."""
    filled = {row: len(cells) for row, cells in enumerate(rows) if any(map(str.strip, cells))}
    uncommented = {row: width for row, width in filled.items() if not rows[row][0].startswith("#")}
    if uncommented:
        return uncommented
    return filled


def _check_is_no_round(rows: TopRows, row: int) -> None:
    if not _could_be_a_header(rows, row):
        raise InputError(
            f"The table has no header: {listing(rows[row], _CELLS_SHOWN)} looks like a round. "
            "Add --no-header, and name the columns as c1, c2 and so on: --heads c1 --tosses c2."
        )


def _could_be_a_header(rows: TopRows, row: int) -> bool:
    """A header has no numbers, or a word above a number, or numbers that are years or count up."""
    cells = rows[row]
    # Any number but a plain whole one stands as -1, which is no year.
    numbers = [int(cell) if cell.strip().isdecimal() else -1 for cell in cells if is_number(cell)]
    if not numbers:
        return True
    next_row = next((later for later in rows[row + 1 :] if any(later)), cells)
    for cell, below in zip(cells, next_row, strict=False):
        if is_number(below) and not is_number(cell):
            return True
    count_up = len(numbers) > 2 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    are_years = all(number in _YEARS for number in numbers) and len(set(numbers)) == len(numbers)
    return count_up or are_years


def _check_only_titles(rows_above: TopRows, layout: TableLayout) -> None:
    """Refuse to pass over rows above the header that could be rounds."""
    for cells in rows_above:
        if _has_numbers_for_a_round(cells, layout):
            raise InputError(
                f"The row {listing(cells, _CELLS_SHOWN)} looks like a round "
                "but stands above the header; move it below, or remove it."
            )


def _has_numbers_for_a_round(cells: Sequence[str], layout: TableLayout) -> bool:
    return all(column < len(cells) and is_number(cells[column]) for column in layout.round_columns)
