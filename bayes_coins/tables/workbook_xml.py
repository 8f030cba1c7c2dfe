"""Two things that the library for workbooks does not tell, read from the files' own XML."""

import posixpath
import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree

from em_baseline.checks import InputError

type CellRange = tuple[tuple[int, int], tuple[int, int]]  # the first and last (row, column), from 0

# A sheet's XML can be very long, and a search is much quicker than parsing it.
_ANY_FORMULA = re.compile(rb"[<:]f[ >]")
_FORMULA_CELL = re.compile(
    rb'<(?:\w+:)?c ([^>]*\br="([A-Z]+)(\d+)"[^>]*)>\s*'  # the attributes, the column and the row
    rb"<(?:\w+:)?f\b(?:[^>]*/>|[^<]*</[^>]*>)\s*"  # the formula
    rb"(?:<(?:\w+:)?v>([^<]*))?"  # the stored value
)
_CALCULATE_WHEN_OPENED = re.compile(rb'fullCalcOnLoad="(1|true)"')

_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"  # the namespace
_ODS_ANY_MERGED_ROWS = re.compile(rb'number-rows-spanned="(?!1")')


def has_part(path: Path, part: str) -> bool:
    """Say whether a workbook is an archive with this part, which tells its real format."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return part in map(_plain_path, archive.namelist())


def uncalculated_cells(path: Path, sheet: str) -> list[tuple[int, int]]:
    """Return the row and column, from 0, of each formula in an .xlsx file that has no value.

    A program wrote it and nothing calculated it, so it would pass for an empty cell or a 0.
    """
    with zipfile.ZipFile(path) as archive:
        book_xml = _part(archive, "xl/workbook.xml")
        sheet_xml = _part(archive, _path_of_sheet(archive, book_xml, sheet))
    if not _ANY_FORMULA.search(sheet_xml):
        return []
    # Some writers store a 0 for every formula, and ask for the book to be calculated when opened.
    zeros_are_stand_ins = bool(_CALCULATE_WHEN_OPENED.search(book_xml))

    cells = []
    for attributes, letters, row, value in _FORMULA_CELL.findall(sheet_xml):
        gives_text = b't="str"' in attributes  # and text may rightly be empty
        has_no_value = not value and not gives_text
        if has_no_value or (zeros_are_stand_ins and value == b"0"):
            cells.append((int(row) - 1, _column_index(letters.decode())))
    return cells


def _path_of_sheet(archive: zipfile.ZipFile, book_xml: bytes, sheet: str) -> str:
    """Return where a sheet stands in the archive. The book gives it an id, and a list its path."""
    entries = ElementTree.fromstring(book_xml).iterfind(".//{*}sheet")
    entry = next(entry for entry in entries if entry.get("name") == sheet)
    link_id = next(value for key, value in entry.attrib.items() if key.endswith("}id"))
    links = ElementTree.fromstring(_part(archive, "xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == link_id)
    if _plain_path(target).startswith("xl/"):
        return target
    return target if target.startswith("/") else f"xl/{target}"


def _part(archive: zipfile.ZipFile, path: str) -> bytes:
    """Read a part of the archive. Writers differ in letter case and in their slashes."""
    wanted = _plain_path(path)
    for name in archive.namelist():
        if _plain_path(name) == wanted:
            return archive.read(name)
    raise InputError(f"the workbook lacks its part {path}; open it and save it again.")


def _plain_path(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/")).lstrip("/").casefold()


def _column_index(letters: str) -> int:
    """Return 0 for column A, 25 for Z and 26 for AA."""
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


def merged_in_ods(path: Path, sheet: str) -> list[CellRange]:
    """Return the cells of an .ods file that are merged down the rows."""
    with zipfile.ZipFile(path) as archive:
        contents = _part(archive, "content.xml")
    if not _ODS_ANY_MERGED_ROWS.search(contents):
        return []
    tables = ElementTree.fromstring(contents).iter(f"{_ODS_TABLE}table")
    table = next(table for table in tables if table.get(f"{_ODS_TABLE}name") == sheet)

    merged = []
    row = 0
    for cells in table.iter(f"{_ODS_TABLE}table-row"):
        column = 0
        for cell in cells:
            height = _how_many(cell, "rows-spanned")
            if height > 1:
                last_row = row + height - 1
                merged.append(((row, column), (last_row, column)))
            column += _how_many(cell, "columns-repeated")
        row += _how_many(cells, "rows-repeated")
    return merged


def _how_many(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_ODS_TABLE}number-{what}", 1))
