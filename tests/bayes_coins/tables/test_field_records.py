"""Codes for no value, capture histories, and other ways in which records are kept."""

import re
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import bayes_coins as bc
import em_baseline as em
from tests.bayes_coins.tables.clean import assert_is_clean
from tests.conftest import HEADS, as_json

ITEMS = {"heads": "q*", "tosses": 1}


def with_covariate(values, delimiter=","):
    rows = [("heads", "tosses", "x"), *(("1", "4", value) for value in values.split())]
    return "".join(delimiter.join(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("q1,q2\n1,2\n2,1\n", ITEMS, r"column 'q2' is 2.*--answers 'q\*'.*--yes 2"),
        ("q1,q2\n1,2\n2,99\n", ITEMS, "--missing 99.*--yes 2"),
        ("q1,q2\nneg,pos\npos,neg\n", ITEMS, "--yes pos"),
        ("q1,q2\n+,-\n-,+\n", ITEMS, r"--yes \+"),
        ("q1,q2\n1,-\n0,-9\n", ITEMS, "--missing=-,-9"),
        ("q1,q2\nx,\n,x\n", ITEMS, "--blank-is-no"),
        ("q1,q2\nlow,mid\nhigh,low\n", ITEMS, "look like answers.*--answers"),
        ("q1,q2\nFirst?,Second?\n{a},{b}\n1,0\n0,1\n", ITEMS, "--skip-rows 2"),
        ("heads,tosses\n3,10\n-9,10\n", {}, "--missing heads=-9"),
        ("heads,tosses\n3,10\n999,10\n", {}, "--missing heads=999"),
        ("heads,tosses\n3,10\n", {"missing": 99}, "--missing COLUMN=99"),
        ("heads,tosses\n3,10\n", {"missing": "depth=99"}, "No column 'depth'"),
        ("heads,tosses\n0.25,4\n0.5,4\n", {}, "proportion.*100"),
        ("heads;tosses\n1|2;4|5\n", {}, "each sample"),
        ("heads,tosses,count\n1,4,0.6\n", {}, "survey weights are not taken; [^%]*none"),
        ("01.1\n1-00\n0000\n", {}, "--missing=-,\\."),
        ("0101 3 0;\n1100 0 2;\n", {}, "MARK.*line 1.*groups"),
        ("0101 3;\n1100 -1;\n", {}, "MARK.*line 2.*loss on capture"),
        ("0101 1\n1100 1\n0001 1\n", {}, "MARK.*no semicolon"),
        (with_covariate("62,5 1.000", ";"), {"covariates": "x"}, "'1.000'; the mark"),
        (with_covariate("500 1.500", "\t"), {"covariates": "x"}, "'1.500'; the mark"),
        (with_covariate("5 - 7"), {"covariates": "x"}, "--missing=-"),
        (
            with_covariate(" ".join(f"2024-05-{day}" for day in range(10, 30))),
            {"covariates": "x"},
            "20 different dates",
        ),
        ("q1,q2,w1\n1,0,3\n", ITEMS | {"covariates": "w*"}, "0 of 'w1' go with 'q2'"),
        ("q1,q2,w1,w2\n1,0,3,\n", ITEMS | {"covariates": "w*"}, r"line 2.*'w\*' is missing"),
        ("q1,q2,w1,w2\n1,0,3,4\n", ITEMS | {"weight_covariates": "w*"}, "covariates w1,w2"),
        (
            ",".join(f"q{item}" for item in range(1001)) + "\n" + ",".join("1" * 1001),
            ITEMS,
            "^--heads names 1,001 items; the limit is 1,000.$",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_the_error_names_the_way_out(table, text, options, message):
    with pytest.raises(bc.InputError) as error:
        bc.read_rounds(table(text), **options)
    assert re.search(message, error.value.message)


@pytest.mark.parametrize(
    ("text", "options", "heads", "tosses"),
    [
        ("/* two\nlines */\n/* a */ 0101 3;\n1100 1; /* b */\n", {}, 8, 16),
        ("01.1 2;\n.... 1;\n", {"missing": "."}, 4, 6),
        ("1001 1101\n1111 1000\n1000 1000\n", {}, 12, 24),
        ("01.1\n1-00\n", {"missing": ".,-"}, 3, 6),
        ("q1,q2\n1,99\n-9,0\n", ITEMS | {"missing": "99,-9"}, 1, 2),
        ("heads,tosses\n99,99\n1,-9\n", {"missing": "tosses=-9", "skip_missing": True}, 99, 99),
        ("q1 q2\n1.000 1.000\n0.000 1.000\n", ITEMS, 3, 4),
        ("heads;tosses\n0,000;10\n2,000;10\n", {}, 2, 20),
    ],
)
def test_records_that_are_read(table, text, options, heads, tosses):
    rounds = bc.read_rounds(table(text), **options)
    assert (rounds.total_heads, rounds.total_tosses) == (heads, tosses)


@pytest.mark.parametrize(
    ("text", "options", "note"),
    [
        (with_covariate("20 9999 45 9999"), {"covariates": "x"}, "9999 in 2 cells"),
        (with_covariate("20.5 -9999 450"), {"covariates": "x"}, "--missing=-9999"),
        (with_covariate("1 10 100 1000"), {"covariates": "x"}, None),
        (with_covariate("20 65 99 99"), {"covariates": "x"}, None),
        ("q1,q2,n\n0,0,9\n0,1,4\n1,0,5\n1,1,20\n", ITEMS, "--count n;"),
        ("q1,q2,n\n0,0,1\n0,1,2\n1,0,3\n1,1,4\n", ITEMS, None),
        ("q1,q2,age\n0,0,9\n0,1,4\n0,1,5\n1,1,20\n", ITEMS, None),
        ("heads,tosses,Freq\n1,4,30\n", {}, "--count Freq"),
        ("heads,tosses,Freq\n1,4,30\n", {"count": "none"}, None),
        ("heads,tosses,major_cn,tumour_content\n1,4,2,0.6\n", {}, "'major_cn', 'tumour_content'"),
        ("q1,q2\n" + "1,2\n" * 10, {"heads": "q*", "tosses": 2}, "--yes 2"),
    ],
)
def test_what_is_noted(table, text, options, note):
    notes = bc.read_rounds(table(text), **options).source.notes
    assert note in notes[0] if note else not notes


def test_a_country_called_no_is_a_level(table):
    rounds = bc.read_rounds(table(with_covariate("SE NO DK")), covariates="x")
    assert rounds.covariates.distinct["x"].names == ("DK", "NO", "SE")


def test_a_factor_of_numbers_stays_a_category_in_new_rows(tmp_path, table):
    sites = pa.array(["1", "2", "3", "1", "2"]).dictionary_encode()
    columns = pa.table({"heads": HEADS, "tosses": [10] * 5, "x": sites})
    pyarrow.parquet.write_table(columns, tmp_path / "t.parquet")
    rounds = bc.read_rounds(tmp_path / "t.parquet", covariates="x")
    result = bc.compare(rounds, bc.Mixture(1, spread="none"), method="em")
    assert result.em.terms == ("x=2", "x=3")
    assert len(result.classify(table(with_covariate("2")))) == 1


def test_an_odd_space_does_not_split_a_unit(table):
    path = table("id,heads,tosses\nGene A,1,4\nGene\N{NO-BREAK SPACE}A,2,4\nGene B,0,4\n")
    assert bc.read_rounds(path, same_coin="id").n_units == 2


@pytest.mark.parametrize("respell", [str.title, lambda name: name.replace("/", "\\")])
def test_a_workbooks_parts_in_any_spelling(tmp_path, respell):
    pd.DataFrame({"heads": HEADS, "tosses": 10}).to_excel(tmp_path / "a.xlsx", index=False)
    with (
        zipfile.ZipFile(tmp_path / "a.xlsx") as old,
        zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(respell(name) if "sheet1" in name else name, old.read(name))
    assert_is_clean(bc.read_rounds(tmp_path / "b.xlsx"))


@pytest.fixture
def visits():
    """Sites with three visits, of which some were missed, as a wide table."""
    rng = np.random.default_rng(0)
    wind = rng.uniform(1, 9, (60, 3)).round(1)
    seen = (rng.random((60, 3)) < 2 / (1 + wind)).astype(float)
    seen[::7, 1] = wind[::7, 1] = np.nan
    columns = {"site": range(60), "height": rng.normal(size=60).round(2)}
    columns |= {f"seen{visit + 1}": seen[:, visit] for visit in range(3)}
    return pd.DataFrame(columns | {f"wind{visit + 1}": wind[:, visit] for visit in (2, 0, 1)})


def test_a_covariate_for_each_visit_equals_the_long_table(visits):
    visits.loc[1, "wind3"] = np.nan
    long = pd.wide_to_long(visits, ["seen", "wind"], "site", "visit").dropna().reset_index()
    mixture = em.Mixture(1, spread="none")
    by_row = bc.read_rounds(
        long, heads="seen", tosses=1, same_coin="site", item="visit", covariates="log(wind),height"
    )
    by_cell = bc.read_rounds(
        visits, heads="seen*", tosses=1, covariates="log(wind*),height", skip_missing=True
    )
    assert by_cell.total_tosses == by_row.total_tosses
    assert em.fit(by_cell, mixture).slopes == pytest.approx(em.fit(by_row, mixture).slopes)
    assert by_cell[:10].covariates.of_row.shape == (10, 3)


def test_a_covariate_for_each_visit_is_saved_and_grouped(cli, visits):
    visits.assign(half=visits.site % 2).to_csv("v.csv", index=False)
    words = ["em", "v.csv", "--heads", "seen*", "--tosses", 1, "--covariates", "wind*"]
    fitted = as_json(cli, *words, "--coins", 1, "--out", "r.nc", "--out", "r.csv")
    assert as_json(cli, "report", "r.nc") == fitted
    assert len(bc.load("r.nc").classify("v.csv")) == 60
    cli(*words, "--coins", 1, "--by", "half")
