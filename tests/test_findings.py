import numpy as np
import pytest

import bayes_coins as bc
from tests.conftest import HEADS, shared


def kinds(rounds, mixture=None, method="em", **options):
    result = bc.compare(rounds, mixture, method=method, engine="gibbs", seed=1, **options)
    return {finding.kind for finding in result.findings}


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


def test_each_finding_is_raised_where_it_should_be():
    three_clusters = bc.Rounds([10, 11, 50, 49, 90, 89], 100)
    assert "one_coin_suffices" in kinds(bc.Rounds([5] * 8, 10))
    assert "one_coin_suffices" in kinds(bc.Rounds([5, 6, 5, 6], 10, labels=list("AABB")))
    assert "boundary" in kinds(bc.Rounds([0] * 6 + [5, 6, 4, 7], 10))
    assert {"several_modes", "poor_fit"} <= kinds(three_clusters)
    assert "several_modes" in kinds(three_clusters, method="sample")
    assert "methods_disagree" in kinds(bc.Rounds([5] * 8, 10), method="compare")
    assert {"equal_starts", "better_optimum"} <= kinds(bc.Rounds(HEADS, 10), start=[0.5, 0.5])
    assert "better_optimum" in kinds(bc.Rounds([10, 11, 9, 50, 51, 90, 89], 100), start=[0.9, 0.3])


def test_spread_within_known_coins_is_a_poor_fit():
    rng = np.random.default_rng(0)
    heads = rng.binomial(50, np.append(rng.beta(8, 2, 30), rng.beta(2, 8, 30)))
    rounds = bc.Rounds(heads, 50, labels=["A"] * 30 + ["B"] * 30)
    assert kinds(rounds, bc.Mixture(spread="none")) == {"poor_fit"}
    assert kinds(rounds) == {"spread_added"}


def test_batting_careers_fit_poorly():
    assert "poor_fit" in kinds(
        bc.read_rounds(shared("data/lahman_career.csv")), bc.Mixture(4, spread="none")
    )


@pytest.mark.slow
def test_well_behaved_data_is_quiet():
    data = [bc.simulate([0.8, 0.3], rounds=100, tosses=20, seed=seed).rounds for seed in range(200)]
    # At a true rate of 0.2%, more than 2 in 200 has a chance under 1%.
    assert sum(bool(kinds(rounds)) for rounds in data) <= 2
    assert not kinds(data[0], method="compare")


def test_rounds_of_no_tosses_change_nothing():
    with_empty = bc.Rounds([*HEADS, 0, 0], [10] * 5 + [0, 0])
    plain, padded = (
        bc.compare(r, method="em").to_dict() for r in (bc.Rounds(HEADS, 10), with_empty)
    )
    assert padded["em"]["bic"] == pytest.approx(plain["em"]["bic"])
    assert padded["findings"] == plain["findings"]
    assert padded["em"]["label_probabilities"][-1] == pytest.approx(padded["em"]["weights"])
