"""Two things that the library for workbooks does not tell, read from the files' own XML."""

import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

_FORMULA_CELL = re.compile(
    rb'<(?:\w+:)?c ([^>]*\br="([A-Z]+)(\d+)"[^>]*)>\s*'  # attributes, column and row
    rb"<(?:\w+:)?f\b(?:[^>]*/>|[^<]*</[^>]*>)\s*"
    rb"(?:<(?:\w+:)?v>([^<]*))?"  # the stored value
)

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

type Range = tuple[tuple[int, int], tuple[int, int]]  # the first and the last cell


def uncalculated_cells(path: Path, sheet: str) -> list[tuple[int, int]]:
    """Return the row and column, from 0, of each formula in an .xlsx file that has no value.

    A program wrote it and nothing calculated it, so it would pass for an empty cell or a 0.
    """
    with zipfile.ZipFile(path) as archive:
        book = archive.read("xl/workbook.xml")
        link = next(
            value
            for entry in ElementTree.fromstring(book).iterfind(".//{*}sheet")
            for key, value in entry.attrib.items()
            if entry.get("name") == sheet and key.endswith("}id")
        )
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(entry.attrib["Target"] for entry in links if entry.get("Id") == link)
        contents = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    # Some writers store a 0 for every formula, and ask for the book to be calculated when opened.
    stand_ins = (b"", b"0") if re.search(rb'fullCalcOnLoad="(1|true)"', book) else (b"",)
    return [
        (
            int(row) - 1,
            sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters))) - 1,
        )
        for attributes, letters, row, value in (
            _FORMULA_CELL.findall(contents) if re.search(rb"[<:]f[ >]", contents) else ()
        )
        if value in stand_ins and (value or b't="str"' not in attributes)
    ]


def merged_in_ods(path: Path, sheet: str) -> list[Range]:
    """Return the cells of an .ods file that are merged down the rows."""
    with zipfile.ZipFile(path) as archive:
        contents = archive.read("content.xml")
    if not re.search(rb'number-rows-spanned="(?!1")', contents):
        return []
    tables = ElementTree.fromstring(contents).iter(f"{_TABLE}table")
    table = next(table for table in tables if table.get(f"{_TABLE}name") == sheet)
    found, row = [], 0
    for cells in table.iter(f"{_TABLE}table-row"):
        column = 0
        for cell in cells:
            if (height := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                found.append(((row, column), (row + height - 1, column)))
            column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        row += int(cells.get(f"{_TABLE}number-rows-repeated", 1))
    return found
