"""Flags come from a posterior whose rates vary, in whichever command they are asked for."""

from pathlib import Path

import pandas as pd
import pytest
from scipy.stats import beta

from tests.conftest import DATA, flowing

pytestmark = pytest.mark.slow


def test_a_saved_plain_fit_is_refitted_for_flags_and_left_as_it_is(cli):
    cli("em", DATA / "lots.csv", "--seed", 1, "--out", "lots.nc")
    saved = Path("lots.nc").read_bytes()
    printed = cli("classify", "lots.nc", DATA / "next_week.csv", "--flag", "A", "--out", "new.csv")
    assert "fitted again" in flowing(printed.out)
    assert Path("lots.nc").read_bytes() == saved
    rows = pd.read_csv("new.csv")
    assert rows["flagged"].tolist() == [False] + [True] * 11
    assert rows["posterior_rate"].iloc[-1] == pytest.approx(beta.mean(121, 81), abs=0.002)


def test_em_flags_no_lot_where_none_is_bad(cli):
    cli("em", DATA / "no_bad_lots.csv", "--flag", "A", "--seed", 1, "--out", "rows.csv")
    assert not pd.read_csv("rows.csv")["flagged"].any()
