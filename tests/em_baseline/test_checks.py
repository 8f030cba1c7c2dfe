"""Errors name Python's arguments in Python, and options on the command line."""

import pytest

import bayes_coins as bc


@pytest.mark.parametrize(
    ("message", "in_python"),
    [
        ("Use --spread none; or --floor-on sum.", 'Use spread="none"; or floor_on="sum".'),
        ("Items need --same-coin too.", "Items need same_coin= too."),
        ("Give --no-header --heads c1 --tosses 10.", 'Give no_header=True heads="c1" tosses=10.'),
        ("The unit's '--heads' is bad; use --sheet.", "The unit's '--heads' is bad; use sheet=."),
    ],
)
def test_options_become_arguments(message, in_python):
    error = bc.InputError(message)
    assert (str(error), error.message) == (in_python, message)


def test_each_side_gets_its_own_words(cli, table):
    path = table("heads,tosses,sample\n1,2,a\n")
    with pytest.raises(bc.InputError, match="same_coin="):
        bc.read_rounds(path, item="sample")
    assert "--same-coin" in cli("em", path, "--item", "sample", status=2).err
