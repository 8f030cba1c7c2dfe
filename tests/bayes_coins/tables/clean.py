"""The check that a table in any form was read as the clean two-coin file is."""

from tests.conftest import HEADS


def assert_is_clean(rounds):
    assert rounds.heads.tolist() == HEADS
    assert rounds.tosses.tolist() == [10] * 5
