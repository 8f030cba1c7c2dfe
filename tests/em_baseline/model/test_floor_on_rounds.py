"""A floor where several rounds share a coin."""

import numpy as np
import pytest
from scipy.stats import binom

import bayes_coins as bc
import em_baseline as em
from tests.in_pymc import observed_log_likelihood


def recorded(rule, seed=1, n_units=3000, theta=(0.04,), n_items=1):
    """Draw units of three rounds in each item, and keep those that reach three heads."""
    rng = np.random.default_rng(seed)
    tosses = rng.integers(20, 40, (n_units, n_items, 3))
    heads = rng.binomial(tosses, rng.choice(theta, (n_units, 1, 1)))
    peak = heads.max(axis=(1, 2)) if rule == "round" else heads.sum(axis=2).max(axis=1)
    heads, tosses = heads[peak >= 3], tosses[peak >= 3]
    unit, item, _ = np.indices(heads.shape).reshape(3, -1)
    items = item if n_items > 1 else None
    return heads, tosses, em.Rounds(heads.ravel(), tosses.ravel(), same_coin=unit, items=items)


@pytest.mark.parametrize("n_items", [1, 2])
@pytest.mark.parametrize("rule", ["round", "sum"])
def test_the_likelihood_and_all_units_follow_the_rule(rule, n_items):
    heads, tosses, rounds = recorded(rule, n_units=300, theta=(0.03, 0.2), n_items=n_items)
    mixture = em.Mixture(min_heads=3, floor_on=rule)
    fit = em.fit(rounds, mixture)
    theta = fit.theta.reshape(2, 1, n_items, 1)
    sizes = tosses if rule == "round" else tosses.sum(axis=2, keepdims=True)
    seen = fit.weights @ (1 - binom.cdf(2, sizes, theta).prod(axis=(2, 3)))
    by_unit = np.log(fit.weights @ binom.pmf(heads, tosses, theta).prod(axis=(2, 3)) / seen)
    assert fit.log_likelihood == pytest.approx(by_unit.sum())
    assert fit.score(rounds) == pytest.approx(by_unit.sum())
    assert fit.all_units == pytest.approx((1 / seen).sum())

    model = bc.build_model(rounds, mixture)
    values = {"theta": fit.theta, "weights": fit.weights}
    assert observed_log_likelihood(model, values) == pytest.approx(by_unit)


@pytest.mark.parametrize(("rule", "advice"), [("round", "3."), ("sum", "3 --floor-on sum.")])
def test_the_floor_is_named_and_then_all_units_are_recovered(rule, advice, tmp_path):
    rounds = recorded(rule)[2]
    (finding,) = bc.compare(rounds, bc.Mixture(1), method="em").findings
    assert f"use --min-heads {advice}" in finding.message

    bc.compare(rounds, bc.Mixture(1, min_heads=3, floor_on=rule), seed=1).save(tmp_path / "r.nc")
    result = bc.load(tmp_path / "r.nc")
    assert not result.findings
    lower, upper = result.em.intervals(0.999).all_units
    assert lower < 3000 < upper < 1.4 * lower
    assert result.posterior.all_units.median == pytest.approx(result.em.all_units, rel=0.01)
    assert len(result.labels()) == len(rounds)


def test_a_unit_that_reaches_the_floor_only_in_its_sum_is_an_error():
    with pytest.raises(em.InputError, match=r"none of the unit's rounds reaches.*floor_on=.sum"):
        em.fit(recorded("sum")[2], em.Mixture(1, min_heads=3))


def test_a_spread_is_refused_unless_the_floor_is_one_head():
    rounds = recorded("round", n_units=100)[2]
    with pytest.raises(em.InputError, match=r"floor_on=.sum"):
        em.fit(rounds, em.Mixture(1, min_heads=3, spread="shared"))
    assert em.fit(rounds, em.Mixture(1, min_heads=1, spread="shared")).converged
