"""Columns of labels and of units."""

import pytest

import bayes_coins as bc
from tests.conftest import HEADS


def test_labels_stay_text(table):
    rounds = bc.read_rounds(table("heads,tosses,coin\n1,5,Na\n1,5,1\n1,5,01\n1,5, 1 \n1,5,\n"))
    assert rounds.label_names == ("01", "1", "Na")
    assert rounds.labels.codes.tolist() == [2, 1, 0, 1, -1]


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
