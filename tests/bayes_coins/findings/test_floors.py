"""The finding that the data stops at a floor."""

import numpy as np
import pytest

import bayes_coins as bc
import em_baseline as em
from tests.conftest import shared
from tests.raised_findings import findings


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("floor", "option"),
    [
        ({"min_heads": 3}, "use --min-heads 3."),
        ({"min_share": 0.05}, "use --min-share 0.05."),
        ({"min_heads": 4, "min_share": 0.05}, "use --min-heads 4 --min-share 0.05."),
    ],
)
def test_a_floor_is_named_with_the_estimates_that_it_gives(floor, option, seed):
    design = {"rounds": 3000, "tosses": (30, 150), "seed": seed}
    rounds = bc.simulate([0.4, 0.05], **design, **floor).rounds
    found = findings(rounds)
    assert next(iter(found)) == "missing_low_rounds"
    assert option in found["missing_low_rounds"]
    allowed_for = em.fit(rounds, em.Mixture(**floor))
    assert f"{allowed_for.theta[1]:.4f}".rstrip("0") in found["missing_low_rounds"]
    assert not findings(rounds, bc.Mixture(**floor))


def test_a_floor_on_any_of_a_units_items():
    rounds = bc.simulate([[0.4, 0.3], [0.04, 0.02]], rounds=600, tosses=50, min_heads=3, seed=1)
    assert "--min-heads 3" in findings(rounds.rounds)["missing_low_rounds"]


@pytest.mark.parametrize("narrowing", [0, 0.3, 0.6])
@pytest.mark.parametrize("tosses", [(20, 20), (30, 200)])
@pytest.mark.parametrize("theta", [[0.3], [0.7, 0.2]])
def test_rounds_that_are_merely_too_alike_show_no_floor(theta, tosses, narrowing):
    for seed in range(3):
        made = bc.simulate(theta, rounds=300, tosses=tosses, seed=seed)
        expected = made.tosses * made.theta[made.true_labels]
        heads = np.round(expected + narrowing * (made.heads - expected))
        assert "missing_low_rounds" not in findings(bc.Rounds(heads, made.tosses))


@pytest.mark.parametrize(
    ("name", "columns", "option"),
    [
        ("wider/least_reads.csv", {"heads": "alt", "tosses": "depth"}, "--min-heads 4."),
        ("data/tumour_vaf.csv", {}, "--min-share 0.06."),
    ],
)
def test_known_floors(name, columns, option):
    assert option in findings(bc.read_rounds(shared(name), **columns))["missing_low_rounds"]
