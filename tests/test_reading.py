import csv
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

import bayes_coins as bc
from bayes_coins.tables import splitting
from tests.conftest import HEADS
from tests.conftest import TWO_COINS_CSV as CLEAN

SEQUENCES = ["HTTTHHTHTH", "HHHHTHHHHH", "HTHHHHHTHH", "HTHTTTHHTT", "THHHTHHHTH"]


def rows(header, template):
    return (
        header
        + "\n"
        + "".join(template.format(h=h, t=10 - h, i=i) + "\n" for i, h in enumerate(HEADS))
    )


SAME_AS_CLEAN = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "marked and quoted": "\ufeff" + rows('"heads","tosses"', '"{h}","10"'),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "empty rows": "\n" + CLEAN.replace("9,10\n", "\n9,10\n,\n  \n") + "\n\n",
    "header case and spaces": rows(" Heads , TOSSES\xa0", " {h} , 10 "),
    "title": "Batch 7, January\n\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "decimals": rows("heads,tosses", "{h}.0,1e1"),
    "decimal commas": rows("heads;tosses", "{h},0;10,00"),
    "other names": rows("successes,failures", "{h},{t}"),
    "redundant": rows("heads,tails,trials", "{h},{t},10"),
    "extra columns": rows(",note,heads,tosses,", '{i},"a, ""b""\nc",{h},10,'),
    "space before a quote": rows("note, heads, tosses", 'x, "{h}", 10'),
    "inch marks": rows("note,heads,tosses", '5" pipe,{h},10'),
    "short rows": rows("heads,tosses,note", "{h},10"),
    "trailing commas": rows("heads,tosses", "{h},10,,"),
    "sequences": "\n".join(SEQUENCES),
    "spaced lower case": "\n\n".join(" ".join(s.lower()) for s in SEQUENCES),
    "ones and zeros": "\n".join(SEQUENCES).replace("H", "1").replace("T", "0"),
    "sequence column": "id,Sequence\n" + "".join(f"{i},{s}\n" for i, s in enumerate(SEQUENCES)),
}


def assert_is_clean(rounds):
    assert (rounds.heads.tolist(), rounds.tosses.tolist()) == (HEADS, [10] * 5)


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_files_as_people_save_them(table, form):
    assert_is_clean(bc.read_rounds(table(SAME_AS_CLEAN[form])))


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "table is empty"),
        ("heads,tosses\n", "no rounds"),
        ("k,n\n5,10\n", "among 'k', 'n'; name it with --heads"),
        ("heads,n\n5,10\n", "among 'heads', 'n'; name it with --tosses"),
        ("1,1\n0,1\n", "no header.*--no-header"),
        ("heads,Heads,tosses\n1,2,3\n", "2 columns are called"),
        ("4,10\nheads,tosses\n5,10\n", "above the header"),
        ("title\n\nheads,tosses\n\n5,10\nx,10\n-1,2.5\n", r"line 6, column 'heads' is 'x'.*2 more"),
        ('heads,tosses,note\n5,10,"a\nb"\n11,10,\n', "line 4, column 'heads' is '11' but"),
        ("heads,tosses\n5,\n", "line 2, column 'tosses' is empty.*--skip-missing"),
        ("heads,tosses\n0x5,10\n", "'0x5'"),
        ("heads,tosses\n5,99999999999999999999999\n", "limit is 1,000,000,000"),
        ("heads;tosses\n1;2.000\n", "'2.000'; the mark could be"),
        ("heads\ttosses\n1\t2,000\n", "'2,000'; the mark could be"),
        ("heads,tosses\n5,1,000\n", "line 2, there are 3 cells"),
        ("heads,tails,tosses\n5,5,10\n5,4,10\n", "line 3.*do not agree"),
        ("heads,sequence\n2,HTT\n", "do not agree"),
        ('heads,tosses,note\n5,10,"open\n6,10,x\n', "line 2, a quotation mark"),
        ("HTH\nHXT\nHHT\n", "line 2, column 'sequence' is 'HXT'"),
        ("id,heads,tosses\na,1,5\nb,2,5\nTotal,3,10\n", "line 4.*totals row"),
        ("id,heads,tosses\na,1,5\nb,2,5\n,3,10\n", "line 4.*totals row"),
        ("id,heads,tosses,count\na,1,5,2\nb,2,5,3\nSum,8,25,5\n", "totals row"),
        ("heads,tosses,coin\n1,5,a\n2,5,A\n", "differ only by case"),
        ("heads,tosses,coin\n1,5,é\n".encode("cp1252"), "not UTF-8.*--encoding"),
        (CLEAN.encode("utf-16"), "not UTF-8.*--encoding"),
        (CLEAN.encode("utf-16-le"), "not UTF-8.*--encoding"),
    ],
)
def test_doubtful_files_get_a_message(table, contents, message):
    with pytest.raises(ValueError, match=message):
        bc.read_rounds(table(contents))


@pytest.mark.parametrize("name", ["table.xlsx", "table.parquet"])
def test_a_damaged_binary_file_is_named(table, name):
    with pytest.raises(ValueError, match=f"{name} cannot be read"):
        bc.read_rounds(table(CLEAN, name))


@pytest.mark.parametrize(
    "written", ['"1,200"', "1 200", "1'200", "1200.000", "1.2E+03", '"1,200.00"']
)
def test_thousands_that_are_not_in_doubt(table, written):
    assert bc.read_rounds(table(f"heads,tosses\n5,{written}\n")).total_tosses == 1200


def test_sums_of_large_cells_do_not_wrap_round(table):
    path = table("heads,tosses,count,unit\n" + "999999999,1000000000,3,u\n" * 3)
    for options in ({}, {"same_coin": "unit"}):
        result = bc.compare(bc.read_rounds(path, **options), bc.Mixture(1), method="em")
        assert result.rounds.total_heads == result.em.expected_heads.sum() == 9 * 999_999_999


def test_totals_can_be_skipped_or_kept(table):
    path = table("id,heads\na,4\nb,9\nTOTAL:,13\n")
    assert bc.read_rounds(path, tosses=10, totals="skip").n_rounds == 2
    assert bc.read_rounds(path, tosses=20, totals="keep").n_rounds == 3
    assert bc.read_rounds(table("id,heads,tosses\na,1,5\nb,2,5\nc,3,10\n")).n_rounds == 3


def test_options(table):
    path = table("k,n,count,coin,failures\n1,5,3,x,4\n2,5,1,y,3\n".encode("utf-16"))
    rounds = bc.read_rounds(path, heads="K", tosses="n", encoding="utf-16")
    assert (rounds.n_rounds, rounds.label_names) == (2, ())
    rounds = bc.read_rounds(
        path, heads="failures", tosses=5, count="count", label="coin", encoding="utf-16"
    )
    assert (rounds.total_heads, rounds.label_names) == (15, ("x", "y"))
    path = table("heads,tosses,count,coin\n1,5,3,x\n")
    assert bc.read_rounds(path, count="none", label="none").source.columns == {
        "heads": "heads",
        "tosses": "tosses",
    }
    with pytest.raises(ValueError, match="do not agree"):
        bc.read_rounds(path, tosses=6)


def test_labels_stay_text(table):
    rounds = bc.read_rounds(table("heads,tosses,coin\n1,5,Na\n1,5,1\n1,5,01\n1,5, 1 \n1,5,\n"))
    assert (rounds.label_names, rounds.labels.codes.tolist()) == (
        ("01", "1", "Na"),
        [2, 1, 0, 1, -1],
    )


def test_lines_are_right_across_blocks(table, monkeypatch):
    monkeypatch.setattr(splitting, "_CHARACTERS_IN_A_BLOCK", 37)
    rng = np.random.default_rng(0)
    forms = ["1,5,x,a\n", '2,5,"two\nlines",b\n', "\n", "3,5\n", '4,5,"q",c\n', '5,5,y,"end\n"\n']
    chosen = [forms[i] for i in rng.choice(len(forms), 600, p=[0.7, 0.05, 0.05, 0.05, 0.1, 0.05])]
    rounds = bc.read_rounds(table("heads,tosses,note,more\n" + "".join(chosen)))
    starts = 2 + np.cumsum([0] + [form.count("\n") for form in chosen])
    expected = [
        (int(form[0]), line) for form, line in zip(chosen, starts, strict=False) if form != "\n"
    ]
    assert list(zip(rounds.heads, rounds.source.lines, strict=True)) == expected


def test_frames_and_parquet(tmp_path):
    frame = pd.DataFrame(
        {"Heads": np.array(HEADS, float), "tosses": 10, "coin": [1, None, 2, None, None]}
    )
    frame.to_parquet(tmp_path / "t.parquet")
    mixed = frame.assign(other=[1, "a", None, 2.5, (1,)], Heads=[5, "9", 8.0, 4, 7])
    for source in (
        frame,
        tmp_path / "t.parquet",
        mixed,
        frame.convert_dtypes(),
        frame.astype("category"),
    ):
        assert_is_clean(rounds := bc.read_rounds(source))
        assert rounds.label_names == ("1", "2")
    with pytest.raises(ValueError, match="row 2, column 'Heads' is empty"):
        bc.read_rounds(frame.assign(Heads=[5, None, 8, 4, 7]))
    with pytest.raises(ValueError, match="leading zeros"):
        bc.read_rounds(pd.DataFrame({"sequence": [101, 11]}))


def test_totals_marked_only_by_a_frames_index():
    frame = pd.DataFrame({"heads": HEADS, "tosses": 10})
    frame.loc["Total"] = frame.sum()
    assert_is_clean(bc.read_rounds(frame, totals="skip"))


def test_workbooks(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    book.active["A1"] = "Notes on the experiment"
    page = book.create_sheet("Data")
    for row in [
        ["A title"],
        [],
        [None, "heads", "tosses", "coin"],
        *([None, h, 10.0] for h in HEADS),
    ]:
        page.append(row)
    page["D5"] = 1
    page.merge_cells("D5:D6")
    book.save(path)
    assert_is_clean(rounds := bc.read_rounds(path))
    assert (rounds.labels.codes.tolist(), rounds.place(0)) == ([-1, 0, 0, -1, -1], "row 4")
    book.copy_worksheet(page)
    book.save(path)
    with pytest.raises(ValueError, match="pick one with --sheet"):
        bc.read_rounds(path)
    assert_is_clean(bc.read_rounds(path, sheet="data"))


def test_the_labels_file_has_every_row_and_keeps_text_as_text(table, tmp_path):
    cells = ["=1+1", "-2", '@a,"b"', "+x\ny", "007"]
    written = io.StringIO()
    csv.writer(written).writerows(
        [["=id", "heads", "em_A"], *zip(cells, [5, "", 8, 4, 7], "vwxyz", strict=True)]
    )
    result = bc.compare(
        bc.read_rounds(table(written.getvalue()), tosses=10, skip_missing=True),
        engine="exact",
        seed=1,
    )
    result.save(tmp_path / "labels.csv")
    with (tmp_path / "labels.csv").open(newline="") as file:
        header, *found = csv.reader(file)
    results = ["em_A", "em_B", "posterior_A", "posterior_B", "em_coin", "posterior_coin"]
    results += ["em_rate", "posterior_rate", "rate_lower", "rate_upper"]
    assert header == ["'=id", "heads", "input_em_A", *results]
    assert [row[0] for row in found] == ["'=1+1", "-2", '\'@a,"b"', "'+x\ny", "007"]
    assert found[1][3:] == [""] * 10
    assert [float(row[3]) for row in found if row[3]] == result.em.label_probabilities[
        :, 0
    ].tolist()
    assert result.labels()["=id"].tolist() == cells
    assert result.to_dict()["skipped_rows"] == 1
