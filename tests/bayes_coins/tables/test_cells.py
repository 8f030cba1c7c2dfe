"""Counts as they are spelled: thousands, truth values and percentages."""

import pandas as pd
import pytest

import bayes_coins as bc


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


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_true_and_false_are_heads_and_tails(tmp_path, ending):
    frame = pd.DataFrame({"won": [True, False, True]})
    path = tmp_path / f"t.{ending}"
    writers = {"csv": frame.to_csv, "xlsx": frame.to_excel, "parquet": frame.to_parquet}
    writers[ending](path)
    for source in (frame, path):
        assert bc.read_rounds(source, heads="won", tosses=1).heads.tolist() == [1, 0, 1]


def test_a_percentage_must_pin_down_the_count(table):
    path = table("p,n\n33.3,12\n50%,8\n0,7\n100,3\n0.12,2500\n")
    assert bc.read_rounds(path, percent="p", tosses="n").heads.tolist() == [4, 4, 0, 3, 3]
    for row, message in [("33,1000", "several numbers of heads"), ("40.0,3", "no whole number")]:
        with pytest.raises(bc.InputError, match=f"line 2.*{message}"):
            bc.read_rounds(table(f"p,n\n{row}\n"), percent="p", tosses="n")
