"""Files as programs and people save them: totals, missing marks, workbooks, typed columns."""

import gzip
import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import bayes_coins as bc
from tests.conftest import HEADS, TWO_COINS_CSV

NORTH, SOUTH = "n,a,5,10\nn,b,9,10\nn,c,8,10\n", "s,d,4,10\ns,e,7,10\n"
WITH_TOTALS = {
    "at the top": "Total,,33,50\n" + NORTH + SOUTH,
    "unnamed, at the top": ",,33,50\n" + NORTH + SOUTH,
    "unnamed, at the bottom": NORTH + SOUTH + ",,33,50\n",
    "called all": NORTH + SOUTH + "All regions,all,33,50\n",
    "subtotals": NORTH + "n,Subtotal,22,30\n" + SOUTH + "s,Subtotal,11,20\nGrand total,,33,50\n",
    "a spreadsheet's subtotals": NORTH + "n Total,,22,30\n" + SOUTH + "s Total,,11,20\n",
    "unnamed, after each group": NORTH + "n,,22,30\n" + SOUTH + "s,,11,20\n",
    "unnamed, before each group": "n,,22,30\n" + NORTH + "s,,11,20\n" + SOUTH,
    "followed by a mean": NORTH + SOUTH + "Sum,,33,50\nAverage,,6.6,10\n",
    "stale": NORTH + SOUTH + "TOTAL:,,26,40\n",
    "in German": NORTH + SOUTH + "Gesamtergebnis,,33,50\n",
}


def assert_is_clean(rounds):
    assert (rounds.heads.tolist(), rounds.tosses.tolist()) == (HEADS, [10] * 5)


@pytest.mark.parametrize("form", WITH_TOTALS)
def test_totals_anywhere_need_a_decision(table, form):
    path = table("region,shop,heads,tosses\n" + WITH_TOTALS[form])
    with pytest.raises(bc.InputError, match="--totals"):
        bc.read_rounds(path)
    assert_is_clean(bc.read_rounds(path, totals="skip"))


def test_a_total_beside_a_skipped_row(table):
    path = table("region,shop,heads,tosses\n" + NORTH + SOUTH + "s,f,,10\nTotal,,33,60\n")
    assert_is_clean(bc.read_rounds(path, totals="skip", skip_missing=True))


def test_a_sum_by_chance_is_a_round():
    rng = np.random.default_rng(0)
    for _ in range(100):
        tosses = rng.integers(1, 6, 40)
        notes = np.where(rng.random(40) < 0.5, "", "checked")
        frame = pd.DataFrame({"heads": rng.binomial(tosses, 0.3), "tosses": tosses, "note": notes})
        assert bc.read_rounds(frame).n_rounds == 40


@pytest.mark.parametrize("name", ["Totally Fresh", "Meanwhile", "Total Recall", "Summer"])
def test_a_name_that_only_resembles_a_total(table, name):
    text = "region,shop,heads,tosses\n" + NORTH + SOUTH.replace("s,e", f"s,{name}")
    assert_is_clean(bc.read_rounds(table(text)))


@pytest.mark.parametrize("missing", ["NA", "N/A", "#N/A", "NaN", "NULL", "<NA>", "None", "."])
def test_missing_marks_are_unknown(table, missing):
    names = ["A", missing, missing, "B", "B"]
    text = "coin,heads,tosses\n" + "".join(
        f"{n},{h},10\n" for n, h in zip(names, HEADS, strict=True)
    )
    labelled = bc.read_rounds(table(text))
    assert labelled.label_names == ("A", "B")
    assert missing in labelled.source.notes[0]
    assert bc.read_rounds(table(text), same_coin="coin", label="none").patterns.counts.sum() == 4


def test_a_file_without_a_header_keeps_its_first_row(table):
    path = table("".join(f"chr1\t{h}\t10\n" for h in HEADS))
    for options in ({}, {"heads": "5", "tosses": "10"}):
        with pytest.raises(bc.InputError, match="--no-header"):
            bc.read_rounds(path, **options)
    assert_is_clean(bc.read_rounds(path, no_header=True, heads="c2", tosses="c3"))


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("1 10\n0 10\n1 11\n", "--no-header"),
        ("id,heads,tosses\na,1,4\n#b,2,4\nc,3,4\nd,3,4\n", "line 3.*commented out"),
        ("##fileformat=VCFv4.2\n#CHROM\tPOS\n1\t5\n", "VCF.*bcftools query"),
        ("gene\talt\tnotes\nx\t3\t" + "a," * 40 + "\n", "'gene', 'alt', 'notes'"),
        ("heads,tosses\n33.3,12\n", "--percent"),
    ],
)
def test_files_that_get_advice(table, contents, message):
    with pytest.raises(bc.InputError, match=message):
        bc.read_rounds(table(contents))


@pytest.mark.parametrize(
    "contents",
    [
        TWO_COINS_CSV.replace(",", "|"),
        TWO_COINS_CSV.replace(",", "    "),
        '"heads" "tosses"\n' + "".join(f'"{i}" {h} 10\n' for i, h in enumerate(HEADS)),
        "heads\ttosses\n" + "".join(f"{i}\t{h}\t10\n" for i, h in enumerate(HEADS)),
    ],
)
def test_pipes_spaces_and_the_row_names_of_r(table, contents):
    assert_is_clean(bc.read_rounds(table(contents)))


def test_gzip(table):
    packed = gzip.compress(TWO_COINS_CSV.encode())
    assert_is_clean(bc.read_rounds(table(packed, "t.csv.gz")))
    with pytest.raises(bc.InputError, match="Cannot read"):
        bc.read_rounds(table(packed[:-12], "t.csv.gz"))


def test_a_table_through_a_named_pipe():
    command = f'"{sys.executable}" -m bayes_coins em <(printf "{TWO_COINS_CSV}") --json'
    printed = subprocess.run(["bash", "-c", command], capture_output=True, check=True).stdout
    assert b'"heads": 33' in printed


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_true_and_false_are_heads_and_tails(tmp_path, ending):
    frame, path = pd.DataFrame({"won": [True, False, True]}), tmp_path / f"t.{ending}"
    {"csv": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}[ending](path)
    for source in (frame, path):
        assert bc.read_rounds(source, heads="won", tosses=1).heads.tolist() == [1, 0, 1]


def test_a_percentage_must_pin_down_the_count(table):
    path = table("p,n\n33.3,12\n50%,8\n0,7\n100,3\n0.12,2500\n")
    assert bc.read_rounds(path, percent="p", tosses="n").heads.tolist() == [4, 4, 0, 3, 3]
    for row, message in [("33,1000", "several numbers of heads"), ("40.0,3", "no whole number")]:
        with pytest.raises(bc.InputError, match=f"line 2.*{message}"):
            bc.read_rounds(table(f"p,n\n{row}\n"), percent="p", tosses="n")


def workbook(path, *rows):
    book = openpyxl.Workbook()
    for row in [("heads", "tosses"), *((h, 10) for h in HEADS), *rows]:
        book.active.append(row)
    book.save(path)
    return path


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


@pytest.mark.parametrize(
    "column",
    [
        pd.period_range("2024-01", periods=5, freq="M"),
        pd.to_timedelta(range(5), unit="D"),
        pd.cut([1, 3, 5, 7, 9], range(0, 11, 2)),
    ],
)
def test_typed_columns_read_as_pandas_prints_them(tmp_path, column):
    frame = pd.DataFrame({"heads": HEADS, "tosses": 10, "when": column})
    printed, sources = [str(cell) for cell in column], [frame]
    if column.dtype != "category":  # Parquet cannot hold bins
        frame.to_parquet(tmp_path / "t.parquet")
        sources.append(tmp_path / "t.parquet")
    for source in sources:
        assert list(bc.read_rounds(source, label="when").label_names) == printed
        result = bc.compare(bc.read_rounds(source), method="em")
        assert result.labels()["when"].tolist() == printed


def test_a_named_range_index_survives_parquet(tmp_path):
    frame = pd.DataFrame({"heads": HEADS, "tosses": 10}, index=pd.RangeIndex(11, 16, name="lot"))
    frame.to_parquet(tmp_path / "t.parquet")
    result = bc.compare(bc.read_rounds(tmp_path / "t.parquet", id="lot"), method="em")
    assert [int(lot) for lot in result.labels()["lot"]] == [11, 12, 13, 14, 15]


def test_categorical_sequences_of_numbers_are_refused():
    with pytest.raises(bc.InputError, match="leading zeros"):
        bc.read_rounds(pd.DataFrame({"sequence": pd.Categorical([101, 11])}))


@pytest.mark.parametrize("command", [["em"], ["em", "--by", "ward"], ["choose", "--max-coins", 1]])
def test_a_saved_result_holds_only_the_columns_that_were_used(cli, table, command):
    rows = "".join(f"p{i},Secret Name,w{i % 2},{h},10\n" for i, h in enumerate(HEADS))
    path = table("patient,full_name,ward,heads,tosses\n" + rows)
    for options, kept in [((), False), (("--keep-columns",), True)]:
        cli(*command, path, "--id", "patient", *options, "--out", f"{kept}.nc")
        cli("report", f"{kept}.nc", "--out", f"{kept}.csv")
        labels = pd.read_csv(f"{kept}.csv")
        assert ("full_name" in labels) == kept
        assert "patient" in labels
    assert b"full_name" not in (path.parent / "False.nc").read_bytes()


def test_a_count_column_that_is_left_out_is_noted(cli, table):
    path = table("a,b,c,Count\n1,1,1,30\n0,0,0,60\n1,0,1,9\n")
    words = ("em", path, "--heads", "a,b,c", "--tosses", 1)
    assert "'Count' was not used" in cli(*words).out
    assert "was not used" not in cli(*words, "--count", "none").out
    assert "99 rows" in cli(*words, "--count", "Count").out
    cli(*words, "--count", "none", "--out", "fit.nc")
    assert "was not used" not in cli("classify", "fit.nc", path).out
