"""Long and wide tables of items."""

import numpy as np
import pandas as pd
import pytest

import bayes_coins as bc
import em_baseline as em

HEADS = np.array([[3, 0], [9, np.nan], [1, 7], [8, 1]])
TOSSES = np.array([[10, 12], [11, np.nan], [9, 9], [10, 14]])
WIDE = "gene,t_alt,t_depth,r_alt,r_depth\na,3,10,0,12\nb,9,11,,\nc,1,9,7,9\nd,8,10,1,14\n"
FORMS = {
    "patterns": (WIDE, {"heads": "*_alt", "tosses": "*_depth"}),
    "lists": (WIDE, {"heads": ["t_alt", "r_alt"], "tosses": "t_depth,r_depth"}),
    "tails": (
        "alt.t,alt.r,ref.r,ref.t\n3,0,12,7\n9,NA,NA,2\n1,7,2,8\n8,1,13,2\n",
        {"heads": "alt.*", "tails": "ref.*"},
    ),
    "every other column": (
        "gene,t,t_n,r,r_n\na,3,10,0,12\nb,9,11,,0\nc,1,9,7,9\nd,8,10,1,14\n",
        {"heads": "*", "tosses": "*_n", "id": "gene"},
    ),
    "long": (
        "gene,s,heads,tosses\na,t,3,10\nc,r,7,9\nb,t,9,11\na,r,0,12\nc,t,1,9\n"
        "d,t,5,6\nd,r,1,14\nd,t,3,4\n",
        {"same_coin": "gene", "item": "s"},
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_the_same_data(table, form):
    text, options = FORMS[form]
    expected = em.fit(bc.Rounds(HEADS, TOSSES))
    fit = em.fit(bc.read_rounds(table(text), **options))
    assert fit.theta == pytest.approx(expected.theta, abs=1e-5)
    assert fit.weights == pytest.approx(expected.weights, abs=1e-5)


def test_items_are_named_by_the_star_and_a_column_with_that_name_wins(table):
    assert bc.read_rounds(table(WIDE), heads="*_alt", tosses="*_depth").item_names == ("t", "r")
    starred = bc.read_rounds(table('x*,x1,"a,b",n\n1,2,3,5\n'), heads="x*", tosses="n")
    assert (starred.heads.tolist(), starred.item_names) == ([1], ())
    assert bc.read_rounds(table('a,b,"a,b"\n1,2,3\n'), heads="a,b", tosses=5).heads.tolist() == [3]


def test_a_repeated_heads_option_adds_an_item(cli, table):
    words = ["--heads", "t_alt", "--heads", "r_alt", "--tosses", "t_depth", "--tosses", "r_depth"]
    assert '"r_alt"' in cli("em", table(WIDE), *words, "--json").out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"heads": "*_var", "tosses": 5}, "No column like"),
        ({"heads": "*_alt", "tosses": "*_n"}, "No column 't_n'"),
        ({"heads": "*_alt", "tosses": 5}, "line 3, column 't_alt' is 9 but"),
        ({"heads": "*", "tosses": 20}, "column 'gene' is 'a'"),
        ({"heads": "*_alt", "tosses": "*_depth", "item": "gene"}, "long table"),
        ({"heads": "t_alt", "tosses": "t_depth", "item": "gene"}, "same.coin"),
    ],
)
def test_wide_tables_that_get_a_message(table, options, message):
    with pytest.raises(bc.InputError, match=message):
        bc.read_rounds(table(WIDE), **options)


def test_new_units_are_read_as_the_fitted_ones_were(cli, table):
    cli("em", table(WIDE), "--heads", "*_alt", "--tosses", "*_depth", "--out", "r.nc")
    new = table("r_depth,r_alt,t_alt,t_depth\n9,7,1,9\n", "new.csv")
    cli("classify", "r.nc", new, "--out", "new-labels.csv")
    cli("report", "r.nc", "--out", "labels.csv")
    columns = ["em_A", "em_rate_t", "em_rate_r"]
    fitted, classified = (pd.read_csv(f)[columns] for f in ("labels.csv", "new-labels.csv"))
    assert classified.iloc[0].tolist() == pytest.approx(fitted.iloc[2].tolist())
    cli("classify", "r.nc", table("r_depth,r_alt\n9,7\n", "one-item.csv"))
