"""Spreadsheet workbooks."""

from collections.abc import Iterator
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum

from bayes_coins.tables.header import ROWS_SEARCHED, Wanted
from bayes_coins.tables.sheet import Batch, Sheet
from em_baseline.checks import InputError, listing

_ROWS_IN_A_BATCH = 100_000


def workbook_sheet(path: Path, wanted: Wanted) -> Sheet:
    """Return the sheet that was asked for, or else the only one that holds rounds."""
    merged = path.suffix.lower() in (".xlsx", ".xlsm", ".xls")  # the library has no others
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        pages = {
            name: book.get_sheet_by_name(name, load_merged_cells=merged)
            for name in _chosen(names, wanted)
        }
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook: {error}.") from None
    sheets, errors = {}, {}
    for name, page in pages.items():
        try:
            sheets[name] = _sheet(page, wanted)
        except InputError as error:
            errors[name] = error
    if len(sheets) > 1:
        raise InputError(
            f"The sheets {listing(map(repr, sheets))} all hold rounds; pick one with --sheet."
        )
    if not sheets:
        fullest = max(pages, key=lambda name: pages[name].height)
        others = f" The sheets are {listing(map(repr, names))}." if len(pages) > 1 else ""
        raise InputError(f"In sheet {fullest!r}: {errors[fullest]}{others}")
    return next(iter(sheets.values()))


def _chosen(names: list[str], wanted: Wanted) -> list[str]:
    if wanted.options.sheet is None and names:
        return names
    asked = str(wanted.options.sheet).strip()
    found = [name for name in names if name.strip().casefold() == asked.casefold()]
    if not found and asked.isdecimal() and 1 <= int(asked) <= len(names):
        found = [names[int(asked) - 1]]
    if not found:
        raise InputError(
            f"There is no sheet {asked!r}; the sheets are {listing(map(repr, names))}."
        )
    return found


def _sheet(page: CalamineSheet, wanted: Wanted) -> Sheet:
    rows = page.to_python(skip_empty_area=False)
    top = [list(map(_text, cells)) for cells in rows[:ROWS_SEARCHED]]
    _, header, layout = wanted.find_header([top])
    # A cell merged down the rows is seen in each of them, but stored only in the first.
    for (first, column), (last, _) in page.merged_cell_ranges or ():
        if header < first < len(rows) and column < len(layout.header):
            for cells in rows[first + 1 : last + 1]:
                cells[column] = rows[first][column]
    numeric = {
        column
        for column in layout.roles.get("sequence", ())
        if any(isinstance(cells[column], int | float) for cells in rows[header + 1 :])
    }

    def batches() -> Iterator[Batch]:
        for first in range(header + 1, len(rows), _ROWS_IN_A_BATCH):
            part = [list(map(_text, cells)) for cells in rows[first : first + _ROWS_IN_A_BATCH]]
            yield Batch.of_rows(part, range(first + 1, first + 1 + len(part)))

    return Sheet(layout, batches(), numeric=numeric)


def _text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)
