"""Spreadsheet workbooks."""

from collections.abc import Iterator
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

from bayes_coins.tables.cells import UNCALCULATED
from bayes_coins.tables.header import ROWS_SEARCHED, find_header
from bayes_coins.tables.roles import TableRequest
from bayes_coins.tables.sheet import Batch, Sheet
from bayes_coins.tables.workbook_xml import merged_in_ods, uncalculated_cells
from em_baseline.checks import InputError, listing

_ROWS_IN_A_BATCH = 100_000


def workbook_sheet(path: Path, request: TableRequest) -> Sheet:
    """Return the sheet that was asked for, or else the only visible one that holds rounds."""
    is_ods = path.suffix.lower() == ".ods"
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        every = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in every]
        visible = [sheet.name for sheet in every if sheet.visible == SheetVisibleEnum.Visible]
        chosen = visible if request.options.sheet is None and visible else _chosen(names, request)
        pages = {
            name: book.get_sheet_by_name(name, load_merged_cells=not is_ods) for name in chosen
        }
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}.") from None
    sheets, errors = {}, {}
    for name, page in pages.items():
        try:
            merged = merged_in_ods(path, name) if is_ods else page.merged_cell_ranges
            sheets[name] = _sheet(_rows(path, page), merged or [], request)
        except InputError as error:
            errors[name] = error
    if len(sheets) > 1:
        raise InputError(
            f"The sheets {listing(map(repr, sheets))} all hold rounds; pick one with --sheet."
        )
    if not sheets:
        fullest = max(pages, key=lambda name: pages[name].height)
        others = f" The sheets are {listing(map(repr, names))}." if len(names) > 1 else ""
        raise InputError(f"In sheet {fullest!r}: {errors[fullest]}{others}")
    return next(iter(sheets.values()))


def _chosen(names: list[str], request: TableRequest) -> list[str]:
    asked = str(request.options.sheet).strip()
    found = [name for name in names if name.strip().casefold() == asked.casefold()]
    if not found and asked.isdecimal() and 1 <= int(asked) <= len(names):
        found = [names[int(asked) - 1]]
    if not found:
        raise InputError(
            f"There is no sheet {asked!r}; the sheets are {listing(map(repr, names))}."
        )
    return found


def _rows(path: Path, page: CalamineSheet) -> list[list[Any]]:
    rows: list[list[Any]] = page.to_python(skip_empty_area=False, preserve_errors=True)
    if path.suffix.lower() in (".xlsx", ".xlsm") and (cells := uncalculated_cells(path, page.name)):
        height, width = (max(places) + 1 for places in zip(*cells, strict=True))
        rows += [[] for _ in range(height - len(rows))]
        rows = [row + [""] * (max(width, len(rows[0])) - len(row)) for row in rows]
        for row, column in cells:
            rows[row][column] = UNCALCULATED
    return rows


def _sheet(rows: list[list[Any]], merged: list[Any], request: TableRequest) -> Sheet:
    top = [list(map(_text, cells)) for cells in rows[:ROWS_SEARCHED]]
    _, first_row, layout = find_header([top], request)
    # A cell merged down the rows is seen in each of them, but stored only in the first.
    for (first, column), (last, _) in merged:
        if first_row <= first < len(rows) and column < len(layout.header):
            for cells in rows[first + 1 : last + 1]:
                cells[column] = rows[first][column]
    numeric = {
        column
        for column in layout.slots[0].get("sequence", ())
        if any(isinstance(cells[column], int | float) for cells in rows[first_row:])
    }

    def batches() -> Iterator[Batch]:
        for first in range(first_row, len(rows), _ROWS_IN_A_BATCH):
            part = [list(map(_text, cells)) for cells in rows[first : first + _ROWS_IN_A_BATCH]]
            yield Batch.of_rows(part, range(first + 1, first + 1 + len(part)))

    return Sheet(layout, batches(), numeric=numeric)


def _text(cell: object) -> str:
    if isinstance(cell, CellError):
        return cell.value
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
