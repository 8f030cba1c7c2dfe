"""Spreadsheet workbooks: choosing the sheet, and reading its cells as they are seen."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from bayes_coins.tables.header import ROWS_SEARCHED, Header, find_header
from bayes_coins.tables.roles import TableRequest
from bayes_coins.tables.sheet import Batch, Sheet
from bayes_coins.tables.spellings import UNCALCULATED
from bayes_coins.tables.workbook_xml import CellRange, has_part, merged_in_ods, uncalculated_cells
from em_baseline.checks import InputError, listing

_ROWS_IN_A_BATCH = 100_000  # so that only some of the sheet is ever held as text

type CellValues = list[list[Any]]  # row by row: text, numbers, dates, truth values and errors


def workbook_sheet(path: Path, request: TableRequest) -> Sheet:
    """Return the sheet that was asked for, or else the only visible one that holds rounds."""
    try:
        all_names, worksheets = _load_worksheets(path, request.options.sheet)
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}.") from None

    sheets = {}
    errors = {}
    for name, worksheet in worksheets.items():
        try:
            sheets[name] = _sheet(path, worksheet, request)
        except InputError as error:
            errors[name] = error
    if len(sheets) > 1:
        raise InputError(f"The sheets {_quoted(sheets)} all hold rounds; pick one with --sheet.")
    if not sheets:
        longest = max(worksheets, key=lambda name: worksheets[name].height)
        message = f"In sheet {longest!r}: {errors[longest].message}"
        if len(all_names) > 1:
            message += f" The sheets are {_quoted(all_names)}."
        raise InputError(message)
    return next(iter(sheets.values()))


def _load_worksheets(path: Path, asked: str | None) -> tuple[list[str], dict[str, CalamineSheet]]:
    """Return the names of all worksheets, and the one asked for or else the visible ones."""
    with path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    listed = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    all_names = [sheet.name for sheet in listed]
    visible_names = [sheet.name for sheet in listed if sheet.visible == SheetVisibleEnum.Visible]
    if asked is not None:
        chosen = _sheets_called(str(asked).strip(), all_names)  # a caller may give a number
    elif visible_names:
        chosen = visible_names
    else:
        advice = f"; pick one of {_quoted(all_names)} with --sheet" if all_names else ""
        raise InputError(f"{path} has no visible sheet of cells{advice}.")
    worksheets = {
        name: book.get_sheet_by_name(name, load_merged_cells=not _is_ods(path)) for name in chosen
    }
    return all_names, worksheets


def _sheets_called(asked: str, names: list[str]) -> list[str]:
    """Return the sheets with this name in any case, or else the one with this number from 1."""
    matching = [name for name in names if name.strip().casefold() == asked.casefold()]
    if matching:
        return matching
    if asked.isdecimal() and 1 <= int(asked) <= len(names):
        return [names[int(asked) - 1]]
    raise InputError(f"There is no sheet {asked!r}; the sheets are {_quoted(names)}.")


def _sheet(path: Path, worksheet: CalamineSheet, request: TableRequest) -> Sheet:
    merged = merged_in_ods(path, worksheet.name) if _is_ods(path) else worksheet.merged_cell_ranges
    rows: CellValues = worksheet.to_python(skip_empty_area=False, preserve_errors=True)
    if has_part(path, "xl/workbook.xml"):
        _mark_uncalculated(rows, uncalculated_cells(path, worksheet.name))
    header = find_header([_as_text(rows[:ROWS_SEARCHED])], request)
    if merged:
        _fill_merged(rows, merged, header)
    numeric = {
        column
        for column in header.layout.sequence_columns
        if any(isinstance(cells[column], int | float) for cells in rows[header.first_row :])
    }
    return Sheet(header.layout, _batches(rows, header.first_row), numeric=numeric)


def _mark_uncalculated(rows: CellValues, formulas: Sequence[tuple[int, int]]) -> None:
    """Mark the formulas that have no value. They may lie past the last row or column with one."""
    if not formulas:
        return
    height = max(row for row, _ in formulas) + 1
    while len(rows) < height:
        rows.append([])
    width = max(column for _, column in formulas) + 1
    width = max(width, len(rows[0]))
    for cells in rows:
        cells.extend([""] * (width - len(cells)))
    for row, column in formulas:
        rows[row][column] = UNCALCULATED


def _fill_merged(rows: CellValues, merged: Sequence[CellRange], header: Header) -> None:
    """Copy a cell that is merged down the rows into each of them, as only the first stores it."""
    for (first_row, column), (last_row, _) in merged:
        if header.first_row <= first_row < len(rows) and column < len(header.layout.header):
            for cells in rows[first_row + 1 : last_row + 1]:
                cells[column] = rows[first_row][column]


def _batches(rows: CellValues, first_row: int) -> Iterator[Batch]:
    for first in range(first_row, len(rows), _ROWS_IN_A_BATCH):
        part = _as_text(rows[first : first + _ROWS_IN_A_BATCH])
        yield Batch.of_rows(part, lines=range(first + 1, first + 1 + len(part)))


def _as_text(rows: CellValues) -> list[list[str]]:
    return [[_cell_text(cell) for cell in cells] for cells in rows]


def _cell_text(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, float) and cell.is_integer():  # a workbook stores every number as a float
        return str(int(cell))
    return str(cell)


def _is_ods(path: Path) -> bool:
    return has_part(path, "content.xml")  # whatever its ending says


def _quoted(names: Iterable[str]) -> str:
    return listing(map(repr, names))
