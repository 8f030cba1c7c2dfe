"""Findings are raised where they should be, and well-behaved data raises none."""

import pytest

import bayes_coins as bc
from tests.conftest import HEADS
from tests.raised_findings import kinds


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


@pytest.mark.slow
def test_well_behaved_data_is_quiet():
    data = [bc.simulate([0.8, 0.3], rounds=100, tosses=20, seed=seed).rounds for seed in range(200)]
    raised = [kinds(rounds) for rounds in data]
    # At a true rate of 0.2%, more than 2 in 200 has a chance under 1%.
    assert sum(bool(found - {"spread_added"}) for found in raised) <= 2
    # A spread is no alarm. A gain of 0.3 comes by chance in half of P(chi-square > 0.6), or 22%.
    assert sum("spread_added" in found for found in raised) <= 0.22 * 200 + 3 * 6
    assert kinds(data[0], method="compare") <= {"spread_added"}


def test_rounds_of_no_tosses_change_nothing():
    with_empty = bc.Rounds([*HEADS, 0, 0], [10] * 5 + [0, 0])
    plain, padded = (
        bc.compare(r, method="em").to_dict() for r in (bc.Rounds(HEADS, 10), with_empty)
    )
    assert padded["em"]["bic"] == pytest.approx(plain["em"]["bic"])
    assert padded["findings"] == plain["findings"]
    assert padded["em"]["label_probabilities"][-1] == pytest.approx(padded["em"]["weights"])
