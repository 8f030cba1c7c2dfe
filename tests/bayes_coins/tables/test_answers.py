"""Columns of answers, tick boxes and faces."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayes_coins as bc
from bayes_coins.tables.options import ReadOptions
from bayes_coins.tables.origin import Coding
from bayes_coins.tables.reading import read_table
from tests.conftest import as_json

TEA = ["often", "never", "None", "often", "", "never", "often", "None", "often", "never"]
CAKE = ["1", "1.0", "2", "NA", "10", ".", "2", "1", "10", "2"]
ROWS = "".join(
    f"p{row},{tea},{cake}\n" for row, (tea, cake) in enumerate(zip(TEA, CAKE, strict=True))
)
HEADER = "id,tea,cake\n"
SURVEY = HEADER + ROWS
QUESTIONS = "Who?,How often?,How much?\n"
BOXES = "bus,tram,mood\nBus,,good\n,Tram,\nBus,Tram,bad\n,,good\n"


def spelled_out(rounds):
    """Return each item's answers, with None where there is none."""
    return {
        item: [
            rounds.answers.names[item][code] if is_given else None
            for code, is_given in zip(codes, measured, strict=True)
        ]
        for item, codes, measured in zip(
            rounds.item_names, rounds.answers.codes.T, rounds.measured.T, strict=True
        )
    }


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (SURVEY, {}),
        (SURVEY.replace(",", ";").replace("1.0", "1,0"), {}),
        (SURVEY.replace(",,", ",NA,").replace(",", " "), {}),
        ("Tea survey,,\n" + SURVEY + "```\n", {}),
        (SURVEY.replace("NA", "-9.0"), {"missing": [-9, 99]}),
        (HEADER + QUESTIONS + ROWS, {"skip_rows": 1}),
        (SURVEY + "Total,9,8\n", {"totals": "skip"}),
    ],
)
def test_every_spelling_gives_the_same_answers(table, text, options):
    assert spelled_out(bc.read_rounds(table(text), answers="*", id="id", **options)) == {
        "tea": [tea or None for tea in TEA],
        "cake": ["1", "1", "2", None, "10", None, "2", "1", "10", "2"],
    }


def test_a_long_table_has_no_tosses_where_it_has_no_answer(table):
    path = table("unit,item,said\na,x,up\na,y,left\nb,x,\nb,y,right\nc,x,down\n")
    rounds = bc.read_rounds(path, answers="said", same_coin="unit", item="item")
    assert rounds.tosses.tolist() == [1, 1, 0, 1, 1]
    assert rounds.answers.names == {"x": ("down", "up"), "y": ("left", "right")}


def test_yes_gives_plain_items_whatever_the_case(table):
    rounds = bc.read_rounds(table("a,b\nPOS,neg\npos,\nneg,2.0\n"), answers="*", yes=["Pos", 2])
    assert rounds.answers is None
    assert rounds.heads.tolist() == [[1, 0], [1, 0], [0, 1]]
    assert rounds.tosses.tolist() == [[1, 1], [1, 0], [1, 1]]


def test_tick_boxes(table):
    boxes = bc.read_rounds(table(BOXES), answers="bus,tram", blank_is_no=True)
    assert boxes.heads.tolist() == [[1, 0], [0, 1], [1, 1], [0, 0]]
    assert boxes.measured.all()
    mixed = spelled_out(bc.read_rounds(table(BOXES), answers="*", blank_is_no=True))
    assert mixed["bus"] == ["Bus", "no", "Bus", "no"]
    assert mixed["mood"] == ["good", None, "bad", "good"]


def test_a_missing_code_is_no_unticked_box(table):
    path = table("a,b\nx,-9\n,x\n")
    rounds = bc.read_rounds(path, answers="*", yes="x", blank_is_no=True, missing=-9)
    assert rounds.tosses.tolist() == [[1, 0], [1, 1]]


def test_faces_are_throws_of_one_die(table):
    rounds = bc.read_rounds(table("n_low,n_high\n3,1\n0,2\n"), faces="n_*")
    assert rounds.answers.names == {"die": ("low", "high")}
    assert rounds.heads.tolist() == rounds.tosses.tolist() == [[3, 1], [0, 2]]


def test_every_group_has_the_whole_tables_answers(table):
    whole = read_table(table("g,a\nx,1\nx,2\ny,3\ny,2\n"), ReadOptions(answers="a", by="g"))
    assert whole.rounds(np.array([0, 1])).answers.names == {"a": ("1", "2", "3")}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (SURVEY, {"yes": "offen"}, "No answer is 'offen'.*'often'"),
        (SURVEY, {"yes": "1,2"}, "once for each"),
        (SURVEY, {"tosses": 2}, "--answers takes the place of --tosses"),
        (SURVEY, {"blank_is_no": True}, "--yes"),
        (SURVEY, {"skip_rows": -1}, "--skip-rows is -1"),
        (HEADER + QUESTIONS + ROWS, {"yes": "often"}, "--skip-rows 1"),
        (SURVEY + SURVEY, {}, "line 12.*the header again"),
        (SURVEY + "Total,9,8\n", {}, "line 12.*--totals skip"),
        (SURVEY.replace("never", "#REF!"), {}, "line 3.*#REF!"),
        (BOXES, {"answers": "*"}, "only 'Bus'.*--blank-is-no"),
        (BOXES, {"answers": "bus,", "yes": "bus"}, "--blank-is-no"),
        ("heads,tosses\n1,2\n", {"answers": None, "yes": 1}, "--yes is for answers"),
    ],
)
def test_answers_that_get_a_message(table, text, options, message):
    with pytest.raises(bc.InputError) as error:
        bc.read_rounds(table(text), **{"answers": "tea,cake"} | options)
    assert re.search(message, error.value.message)


def test_an_answer_in_another_column_makes_no_total(table):
    path = table(SURVEY.replace("p3", "Average"))
    assert len(bc.read_rounds(path, answers="tea,cake")) == 10


@pytest.mark.parametrize(
    ("values", "advice"),
    [
        ("1 2 3 99", "--missing 99"),
        ("1 2 -9 98 99", "--missing=-9,98,99"),
        ("0 1 -", "--missing=-"),
        ("1 2 3 4 5 6 7 8 9", None),
        ("-2 -1 0 1 2", None),
    ],
)
def test_codes_among_numbered_answers_are_noted(values, advice):
    notes = bc.read_rounds(pd.DataFrame({"a": values.split()}), answers="a").source.notes
    assert [note.rpartition("give ")[2] for note in notes] == ([f"{advice}."] if advice else [])


@pytest.mark.parametrize(
    ("options", "new_row"),
    [
        ("--answers tea,cake --missing 99", "p,often,99"),
        ("--answers tea,cake --yes often --yes 1", "p,never,2"),
        ("--answers tea,cake --yes often --yes 1 --blank-is-no", "p,often,"),
    ],
)
@pytest.mark.parametrize("more_header", ["", QUESTIONS])
def test_one_new_row_is_read_as_the_fit_was(cli, table, options, new_row, more_header):
    path = table(HEADER + QUESTIONS + ROWS)
    as_json(cli, "em", path, *options.split(), "--skip-rows", 1, "--out", "r.nc")
    new = table(HEADER + more_header + new_row, "new.csv")
    assert len(bc.load("r.nc").classify(new)) == 1


def test_new_tick_boxes_are_read_as_the_fits_were(table):
    fitted = bc.read_rounds(table(BOXES), answers="*", blank_is_no=True)
    new = read_table(table("bus,tram,mood\n,Tram,\n", "new.csv"), ReadOptions(), fitted.source)
    assert spelled_out(new.rounds()) == {"bus": ["no"], "tram": ["Tram"], "mood": [None]}


def test_the_printed_command_repeats_the_run(cli):
    Path("data").mkdir()
    Path("data/s.csv").write_text(SURVEY.replace("often", '"Yes, often"').replace("NA", "-9"))
    options = ["--answers", "tea,cake", "--yes", "Yes, often", "--yes", "1", "--missing=-9,99"]
    report = cli("em", "data/s.csv", *options, "--seed", 1).out
    [command] = [line for line in report.splitlines() if "bayes-coins em data/s.csv" in line]
    assert cli(*shlex.split(command)[1:]).out == report


def test_numbered_items_keep_their_columns_names_except_for_old_results(table):
    path = table("q1,q2,n1,n2\n1,0,3,4\n")
    rounds = bc.read_rounds(path, heads="q*", tosses="n*")
    assert rounds.item_names == ("q1", "q2")
    assert rounds.tosses.tolist() == [[3, 4]]
    old = replace(rounds.source, coding=Coding(bare_numbers=True))
    assert read_table(path, ReadOptions(), old).items == ("1", "2")


@pytest.mark.parametrize("twin", ["often.", "**often**", "<b>often</b>"])
def test_an_answer_with_trimmings_is_noted(table, twin):
    rounds = bc.read_rounds(table(SURVEY.replace("p3,often", f"p3,{twin}")), answers="tea")
    [note] = rounds.source.notes
    assert repr(twin) in note
