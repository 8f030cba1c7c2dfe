"""The finding that items agree more than their coin explains."""

import bayes_coins as bc
from tests.conftest import shared
from tests.raised_findings import findings


def test_items_that_copy_each_other():
    made = bc.simulate([[0.8] * 6, [0.2] * 6], rounds=800, tosses=1, seed=1)
    assert not findings(made.rounds)
    heads = made.heads.copy()
    heads[:300, 4] = heads[:300, 1]
    message = findings(bc.Rounds(heads, 1, items=list("abcdef")))["items_dependent"]
    assert message.split(": ")[1].startswith("b and e go together more often")


def test_dentists_agree_more_than_two_coins_explain():
    path = shared("wider/dentistry.csv")
    rounds = bc.read_rounds(path, heads="dentist*", tosses=1, count="count")
    assert "items_dependent" in findings(rounds)
