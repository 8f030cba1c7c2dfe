"""Workbooks: their sheets, merged cells, errors and formulas."""

import zipfile

import openpyxl
import pytest

import bayes_coins as bc
from tests.bayes_coins.tables.clean import assert_is_clean
from tests.conftest import HEADS


def workbook(path, *rows):
    """Save the two-coin rounds, followed by any more rows."""
    book = openpyxl.Workbook()
    for row in [("heads", "tosses"), *((h, 10) for h in HEADS), *rows]:
        book.active.append(row)
    book.save(path)
    return path


def test_workbooks(tmp_path):
    book = openpyxl.Workbook()
    path = tmp_path / "t.xlsx"
    book.active["A1"] = "Notes on the experiment"
    page = book.create_sheet("Data")
    page.append(["A title"])
    page.append([])
    page.append([None, "heads", "tosses", "coin"])
    for heads in HEADS:
        page.append([None, heads, 10.0])
    page["D5"] = 1
    page.merge_cells("D5:D6")
    book.save(path)
    rounds = bc.read_rounds(path)
    assert_is_clean(rounds)
    assert (rounds.labels.codes.tolist(), rounds.place(0)) == ([-1, 0, 0, -1, -1], "row 4")
    book.copy_worksheet(page)
    book.save(path)
    with pytest.raises(ValueError, match="pick one with sheet="):
        bc.read_rounds(path)
    assert_is_clean(bc.read_rounds(path, sheet="data"))


@pytest.mark.parametrize(
    ("row", "message"), [(("#REF!", "#REF!"), "row 7.*#REF!"), (("=1+1", "=2+2"), "row 7.*formula")]
)
def test_rows_of_errors_and_formulas_do_not_vanish(tmp_path, row, message):
    with pytest.raises(bc.InputError, match=message):
        bc.read_rounds(workbook(tmp_path / "t.xlsx", row, (3, 10)), skip_missing=True)


def test_a_calculated_formula_is_its_value(tmp_path):
    written = workbook(tmp_path / "written.xlsx", ("=1+1", 10))
    with zipfile.ZipFile(written) as old, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"</f><v />", b"</f><v>2</v>"))
    assert bc.read_rounds(tmp_path / "t.xlsx").heads.tolist() == [*HEADS, 2]


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    book = openpyxl.load_workbook(workbook(tmp_path / "t.xlsx"))
    hidden = book.create_sheet("old", 0)
    hidden.append(["heads", "tosses"])
    hidden.append([1, 2])
    hidden.sheet_state = "hidden"
    book.save(tmp_path / "t.xlsx")
    assert_is_clean(bc.read_rounds(tmp_path / "t.xlsx"))
    assert bc.read_rounds(tmp_path / "t.xlsx", sheet="old").heads.tolist() == [1]


def test_a_workbook_with_no_visible_sheet_names_its_hidden_ones(tmp_path):
    written = workbook(tmp_path / "written.xlsx")
    with zipfile.ZipFile(written) as old, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'state="visible"', b'state="hidden"'))
    with pytest.raises(bc.InputError, match=r"no visible sheet.*'Sheet' with sheet="):
        bc.read_rounds(tmp_path / "t.xlsx")
    assert_is_clean(bc.read_rounds(tmp_path / "t.xlsx", sheet="Sheet"))


def test_merged_cells_in_an_open_document(tmp_path):
    def row(first, *cells):
        text = "".join(
            f'<table:table-cell office:value-type="string"><text:p>{c}</text:p></table:table-cell>'
            for c in cells
        )
        return f"<table:table-row>{first}{text}</table:table-row>"

    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    merged = '<table:table-cell office:value-type="string" table:number-rows-spanned="2">'
    rows = row("", "coin", "heads", "tosses")
    rows += row(merged + "<text:p>A</text:p></table:table-cell>", 5, 10)
    rows += row("<table:covered-table-cell/>", 9, 10) + row("<table:table-cell/>", 8, 10)
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="s">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert bc.read_rounds(tmp_path / "t.ods").labels.codes.tolist() == [0, 0, -1]
