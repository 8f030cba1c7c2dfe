"""Whether data of a given shape can tell the parameters apart."""

import numpy as np
import pytest

import bayes_coins as bc
from tests.raised_findings import findings, kinds


@pytest.mark.parametrize(
    ("tosses", "more", "mixture", "identified"),
    [
        (2, {}, bc.Mixture(2), False),
        (3, {}, bc.Mixture(2), True),
        (4, {}, bc.Mixture(3), False),
        (2, {}, bc.Mixture(weights="equal"), True),
        (1, {}, bc.Mixture(weights="equal"), False),
        (1, {}, bc.Mixture(fixed=[0.2, 0.8]), True),
        (9, {}, bc.Mixture(fixed=[0.5, 0.5]), False),
        (1, {"same_coin": [1, 1, 1, 2]}, bc.Mixture(2), True),
        (1, {"labels": ["A", "B", None, None]}, bc.Mixture(2, labelled="random"), True),
        (9, {"labels": ["A"] * 4}, bc.Mixture(2), False),
    ],
)
def test_identifiability(tosses, more, mixture, identified):
    found = kinds(bc.Rounds([0, 1, 1, 0], tosses, **more), mixture)
    assert ("not_identified" not in found) == identified


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n_coins", "n_items", "populations", "settled"),
    [
        (2, 2, 1, "3 of the 5"),
        (2, 2, 2, None),
        (2, 3, 1, None),
        (3, 4, 1, "13 of the 14"),
        (3, 5, 1, None),
        (4, 5, 1, None),
        (6, 5, 1, "31 of the 35"),
        (2, 60, 1, None),
    ],
)
def test_what_yes_or_no_items_can_identify(n_coins, n_items, populations, settled):
    rng = np.random.default_rng(0)
    where = {"site": rng.integers(0, 2, 100)} if populations > 1 else None
    rounds = bc.Rounds(rng.integers(0, 2, (100, n_items)), 1, weight_covariates=where)
    message = findings(rounds, bc.Mixture(n_coins)).get("not_identified")
    assert settled in message if settled else message is None


def test_an_item_that_was_never_measured_is_named():
    heads = bc.simulate([[0.8] * 4, [0.2] * 4], tosses=5, seed=1).heads.astype(float)
    heads[:, 3] = np.nan
    message = findings(bc.Rounds(heads, 5, items=list("wxyz")))["not_identified"]
    assert "concern theta A, z, theta B, z." in message
