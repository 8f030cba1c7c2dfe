"""Names, predictions, and a folder of tables and figures."""

from pathlib import Path

import pandas as pd
import pytest

import bayes_coins as bc
from tests.conftest import GIBBS_OPTIONS, TWO_COINS_CSV, as_json, flowing


def test_a_folder_has_every_table_and_figure(cli):
    cli("em", "two.csv", "--out", "paper/", "--out", "r.nc")
    tables = bc.load("r.nc").tables()
    assert {path.stem for path in Path("paper").glob("*.csv")} == set(tables)
    written = pd.read_csv("paper/parameters.csv")
    pd.testing.assert_frame_equal(written, tables["parameters"], check_dtype=False)
    assert Path("paper/posterior.pdf").read_bytes().startswith(b"%PDF")
    assert Path("paper/posterior.png").read_bytes().startswith(b"\x89PNG")


def test_a_folder_never_replaces_the_input(cli):
    Path("labels.csv").write_text(TWO_COINS_CSV)
    assert "it is an input" in cli("em", "labels.csv", "--out", "./", status=2).err
    assert Path("labels.csv").read_text() == TWO_COINS_CSV


def test_names_reach_every_output_and_a_saved_result(cli):
    words = ("--names", "A=zealous,B=calm", "--flag", "zealous", "--out", "r.nc", "--out", "l.csv")
    found = as_json(cli, "compare", "two.csv", *GIBBS_OPTIONS, *words)
    assert (found["coins"], found["flags"]["coin"]) == (["zealous", "calm"], "zealous")
    assert as_json(cli, "report", "r.nc") == found
    assert list(pd.read_csv("l.csv").columns[2:4]) == ["em_zealous", "em_calm"]
    assert bc.load("r.nc").tree["posterior/coin"].values.tolist() == ["zealous", "calm"]
    again = flowing(cli("report", "r.nc", "--names", "calm=fair").out)
    assert "Coin fair lands heads" in again
    assert "--names A=zealous --names B=fair" in again


def test_a_name_for_no_coin_is_refused(cli):
    assert "'C'" in cli("em", "two.csv", "--names", "C=x", status=2).err


def test_predictions_are_in_the_labels(cli):
    cli("em", "two.csv", "--predict", 100, "--out", "l.csv", "--out", "r.nc")
    columns = pd.read_csv("l.csv")[["predicted", "predicted_lower", "predicted_upper"]]
    assert columns.to_numpy() == pytest.approx(bc.load("r.nc").predict(100).to_numpy())


def test_answers_go_through_every_command(cli):
    chances = ("--chances", ".8/.1/.1,.1/.2/.7")
    cli("simulate", *chances * 3, "--rounds", 200, "--missing", 0.1, "--seed", 1, "--out", "s.csv")
    words = ("s.csv", "--answers", "item1,item2,item3")
    found = as_json(cli, "compare", *words, *GIBBS_OPTIONS, "--out", "r.nc", "--out", "r.html")
    assert sorted(found["em"]["chances"]["item1"]["1"]) == pytest.approx([0.1, 0.8], abs=0.15)
    assert as_json(cli, "report", "r.nc") == found
    assert as_json(cli, "classify", "r.nc", "s.csv")["em"]["coin"].count("A") > 50
    by_group = cli("em", *words, "--by", "true_coin", "--coins", 1, "--jobs", 1, "--out", "by/")
    assert "chance A, item1=1" in by_group.out
