"""Clear clusters are reported as more coins, and not blurred by a spread."""

import pandas as pd
import pytest

import bayes_coins as bc
from bayes_coins.storage.migration import migrated

THREE_CLUSTERS = [10, 11, 9, 50, 49, 52, 90, 89, 91]  # heads in 100 tosses


@pytest.fixture(scope="module")
def groups():
    table = pd.DataFrame({"site": "north", "heads": THREE_CLUSTERS, "tosses": 100, "count": 5})
    return bc.compare_by(table, "site", method="em", seed=1, jobs=1)


@pytest.fixture
def comparison(groups):
    return groups["north"]


def test_more_coins_is_a_leading_finding(comparison):
    first = comparison.findings[0]
    assert first.kind == "more_coins"
    assert "thetas 0.9, 0.503 and 0.1" in first.message  # the clusters' shares of heads
    assert first.message.endswith("Use --coins 3.")
    assert comparison.to_dict()["findings"][0]["kind"] == "more_coins"
    assert "more_coins" not in comparison.defaults


def test_the_report_opens_with_it_and_does_not_repeat_that_the_fit_is_poor(comparison):
    report = str(comparison)
    assert report.count("More coins") == 1
    assert report.index("More coins") < report.index("The data is")
    assert comparison.finding("poor_fit")
    assert "Poor fit" not in report


def test_enough_coins_raise_no_such_finding(comparison):
    assert not bc.compare(comparison.rounds, bc.Mixture(3), method="em").finding("more_coins")


def test_format_2_had_it_among_the_defaults():
    poor_fit = {"kind": "poor_fit", "message": "Poor."}
    old = {"defaults": {"more_coins": "More.", "prior": "Flat."}, "findings": [poor_fit]}
    record, _ = migrated(2, {"groups": [old]}, {})
    (new,) = record["groups"]
    assert new["defaults"] == {"prior": "Flat."}
    assert new["findings"] == [{"kind": "more_coins", "message": "More."}, poor_fit]
