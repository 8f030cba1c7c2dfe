"""Rows that only sum or average other rows."""

import numpy as np
import pandas as pd
import pytest

import bayes_coins as bc
from tests.bayes_coins.tables.clean import assert_is_clean
from tests.conftest import HEADS

NORTH = "n,a,5,10\nn,b,9,10\nn,c,8,10\n"
SOUTH = "s,d,4,10\ns,e,7,10\n"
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


@pytest.mark.parametrize("form", WITH_TOTALS)
def test_totals_anywhere_need_a_decision(table, form):
    path = table("region,shop,heads,tosses\n" + WITH_TOTALS[form])
    with pytest.raises(bc.InputError, match="totals="):
        bc.read_rounds(path)
    assert_is_clean(bc.read_rounds(path, totals="skip"))


def test_totals_can_be_skipped_or_kept(table):
    path = table("id,heads\na,4\nb,9\nTOTAL:,13\n")
    assert bc.read_rounds(path, tosses=10, totals="skip").n_rounds == 2
    assert bc.read_rounds(path, tosses=20, totals="keep").n_rounds == 3
    assert bc.read_rounds(table("id,heads,tosses\na,1,5\nb,2,5\nc,3,10\n")).n_rounds == 3


def test_a_total_beside_a_skipped_row(table):
    path = table("region,shop,heads,tosses\n" + NORTH + SOUTH + "s,f,,10\nTotal,,33,60\n")
    assert_is_clean(bc.read_rounds(path, totals="skip", skip_missing=True))


def test_totals_marked_only_by_a_frames_index():
    frame = pd.DataFrame({"heads": HEADS, "tosses": 10})
    frame.loc["Total"] = frame.sum()
    assert_is_clean(bc.read_rounds(frame, totals="skip"))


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
