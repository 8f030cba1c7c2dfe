"""Findings about floors, units and items."""

import numpy as np
import pytest

import bayes_coins as bc
import em_baseline as em
from em_baseline.model.density import unit_log_likelihoods, unit_scores
from em_baseline.model.problem import prepare
from tests.cases import random_case
from tests.conftest import shared


def findings(rounds, mixture=None):
    result = bc.compare(rounds, mixture, method="em")
    return {finding.kind: finding.message for finding in result.findings}


@pytest.mark.parametrize("seed", range(12))
def test_unit_scores_are_the_gradient(seed):
    case = random_case(seed)
    problem = prepare(case.rounds, case.mixture)
    space = problem.space
    point = space.unpack(np.random.default_rng(seed).normal(size=space.n_free))
    steps = 1e-5 * np.eye(space.n_free)
    above, below = (
        unit_log_likelihoods(problem, space.unpack(space.pack(point) + side * steps))
        for side in (1, -1)
    )
    scores = np.hstack([part for _, part in unit_scores(problem, point)])
    assert scores == pytest.approx((above - below) / 2e-5, abs=1e-4, rel=1e-4)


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


def summed(theta, tosses, seed, **more):
    made = bc.simulate(theta, rounds=60, tosses=tosses, seed=seed)
    unit = np.repeat(np.arange(60), made.heads.shape[1])
    return bc.Rounds(made.heads.ravel(), made.tosses.ravel(), same_coin=unit, **more)


@pytest.mark.parametrize("tosses", [(5, 30), 10**9])
def test_rounds_that_cannot_share_a_rate(tosses):
    found = findings(summed([[0.4, 0.1], [0.1, 0.4]], tosses, 1))
    assert next(iter(found)) == "unit_disagrees"
    assert "--item" in found["unit_disagrees"]
    for seed in range(10):
        assert "unit_disagrees" not in findings(summed([[0.4] * 3, [0.1] * 3], tosses, seed))


def test_a_covariate_explains_why_a_units_rounds_differ():
    rounds = summed([[0.6, 0.3], [0.3, 0.11]], 50, 1, covariates={"arm": [0, 1] * 60})
    assert "unit_disagrees" not in findings(rounds)


def test_items_that_copy_each_other():
    made = bc.simulate([[0.8] * 6, [0.2] * 6], rounds=800, tosses=1, seed=1)
    assert not findings(made.rounds)
    heads = made.heads.copy()
    heads[:300, 4] = heads[:300, 1]
    message = findings(bc.Rounds(heads, 1, items=list("abcdef")))["items_dependent"]
    assert message.split(": ")[1].startswith("items b and e agree more")


def test_dentists_agree_more_than_two_coins_explain():
    path = shared("wider/dentistry.csv")
    rounds = bc.read_rounds(path, heads="dentist*", tosses=1, count="count")
    assert "items_dependent" in findings(rounds)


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
