"""Covariates on theta and on the weights, and rounds that were never recorded."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq, minimize
from scipy.special import expit, logit
from scipy.stats import binom

import bayes_coins as bc
import em_baseline as em
from tests import truth


@pytest.fixture(scope="module")
def made():
    slopes = {"slopes": {"dose": 0.6}, "weight_slopes": {"height": 1}}
    return bc.simulate([0.7, 0.2], rounds=200, tosses=15, seed=1, **slopes)


def test_one_coin_is_logistic_regression(made):
    import statsmodels.api as sm

    dose, arm = made.columns["dose"], np.where(made.true_labels, "placebo", "treated")
    fit = em.fit(bc.Rounds(made.heads, 15, covariates={"dose": dose, "arm": arm}), em.Mixture(1))
    design = sm.add_constant(np.column_stack([dose - dose.mean(), arm == "treated"]))
    peer = sm.GLM(
        np.column_stack([made.heads, 15 - made.heads]), design, sm.families.Binomial()
    ).fit()
    assert fit.terms == ("dose", "arm=treated")
    assert [logit(fit.theta[0]), *fit.slopes[0]] == pytest.approx(peer.params, abs=1e-5)
    assert fit.log_likelihood == pytest.approx(peer.llf)
    assert fit.intervals().slopes[0] == pytest.approx(peer.conf_int()[1:], abs=0.005)


@pytest.mark.parametrize(("scale", "shift"), [(1000, 2500), (1e-6, 0), (-3, 1e9)])
def test_nothing_depends_on_a_columns_units_or_origin(made, scale, shift):
    def compared(scale, shift):
        dose, height = (made.columns[name] * scale + shift for name in ("dose", "height"))
        columns = {"covariates": {"dose": dose}, "weight_covariates": {"height": height}}
        return bc.compare(bc.Rounds(made.heads, 15, **columns), seed=1)

    plain, moved = compared(1, 0), compared(scale, shift)
    assert moved.em.log_likelihood == pytest.approx(plain.em.log_likelihood, abs=1e-4)
    assert moved.em.theta == pytest.approx(plain.em.theta, abs=1e-5)
    for block in ("slopes", "weight_slopes"):
        assert moved.em.parameters[block] * scale == pytest.approx(
            plain.em.parameters[block], abs=1e-4
        )
        first, second = plain.parameter_draws()[block], moved.parameter_draws()[block] * scale
        truth.assert_near(first[..., 0, 0] - second[:, ::-1, 0, 0], 0)


def test_separation_is_a_finding_with_a_one_sided_interval(cli, table):
    rows = "".join(f"control,{h},20\ntreated,0,20\n" for h in (3, 5, 4, 7))
    words = [table("arm,heads,tosses\n" + rows), "--coins", 1, "--covariates", "arm"]
    found = json.loads(cli("compare", *words, "--json", "--out", "r.html").out)
    assert "separation" in [finding["kind"] for finding in found["findings"]]
    low, high = found["em"]["slopes_interval"]["arm=treated"][0]
    assert low is None
    assert -4 < high < -1
    assert found["posterior"]["converged"]


def test_a_category_with_hundreds_of_levels_gets_a_sentence():
    levels = {"lot": [f"lot {i}" for i in range(300)] * 2}
    with pytest.raises(bc.InputError, match="300 levels"):
        em.fit(bc.Rounds([1, 2] * 300, 5, covariates=levels))


def test_a_columns_name_is_never_evaluated(tmp_path, made):
    name = f"open({str(tmp_path / 'ran')!r}, 'w')"
    frame = pd.DataFrame({"heads": made.heads, "tosses": 15, name: made.columns["dose"]})
    bc.compare(bc.read_rounds(frame, covariates=[name]), method="em").save(tmp_path / "r.nc")
    loaded = bc.load(tmp_path / "r.nc")
    assert loaded.em.terms == (name,)
    assert len(loaded.classify(frame)) == 200
    assert not (tmp_path / "ran").exists()


def test_a_models_functions_may_give_a_value_for_each_round(made):
    import pytensor.tensor as pt

    theta = expit(np.array([1, -1.5]) + 0.6 * made.columns["dose"][:, None])
    weights = expit(made.columns["height"][:, None] * [1, -1])
    own = {"theta": lambda: pt.constant(theta), "weights": lambda: pt.constant(weights)}
    model = bc.build_model(bc.Rounds(made.heads, 15), **own)
    expected = np.log((weights * binom.pmf(made.heads[:, None], 15, theta)).sum(axis=1)).sum()
    assert model.logp().eval() == pytest.approx(expected)


@pytest.mark.slow
def test_nuts_and_gibbs_agree_on_a_model_with_everything():
    more = {"slopes": {"dose": 0.5}, "weight_slopes": {"C(site)": 1}, "spread": 0.04}
    theta = [[0.7, 0.5], [0.15, 0.2]]
    rounds = bc.simulate(
        theta, rounds=120, tosses=12, missing=0.1, min_heads=2, seed=1, **more
    ).rounds
    mixture = bc.Mixture(spread="shared", min_heads=2)
    nuts, gibbs = (
        bc.sample(rounds, mixture, engine=e, seed=1)["posterior"] for e in ("nuts", "gibbs")
    )
    for name in ("theta", "weights", "spread", "slopes", "weight_slopes"):
        for gap in (nuts[name] - gibbs[name]).values.reshape(4, 1000, -1).transpose(2, 0, 1):
            truth.assert_near(gap, 0)


CAUGHT, TIMES = np.array([1, 2, 3, 4]), np.array([30, 18, 7, 2])


def test_one_coin_that_is_never_seen_at_zero():
    fit = em.fit(bc.Rounds(CAUGHT, 6, counts=TIMES), em.Mixture(1, min_heads=1))
    mean = np.average(CAUGHT, weights=TIMES)
    theta = brentq(lambda p: 6 * p / (1 - (1 - p) ** 6) - mean, 0.01, 0.9)
    assert fit.theta[0] == pytest.approx(theta, abs=1e-6)
    assert fit.all_units == pytest.approx(TIMES.sum() / (1 - (1 - theta) ** 6), rel=1e-5)


def test_all_units_against_a_grid():
    """Given theta, the unseen units are negative binomial."""
    from scipy.stats import nbinom

    theta, unseen = (np.arange(1000) + 0.5) / 1000, np.arange(200)
    seen = 1 - (1 - theta) ** 6
    mass = np.exp(TIMES @ (binom.logpmf(CAUGHT[:, None], 6, theta) - np.log(seen)))
    below = nbinom.cdf(unseen[:, None], TIMES.sum(), seen) @ mass / mass.sum()
    result = bc.compare(bc.Rounds(CAUGHT, 6, counts=TIMES), bc.Mixture(1, min_heads=1), seed=1)
    drawn = result.tree["posterior/all_units"].values - TIMES.sum()
    for count in (8, 15, 26):
        truth.assert_near(drawn <= count, below[count])
    summary = result.to_dict()["posterior"]["all_units"]
    assert (summary["mean"], summary["sd"]) == (None, None)


def test_a_coin_that_is_hardly_ever_seen_leaves_its_share_open():
    """As its theta falls and its weight rises, the likelihood levels off well within reach."""
    fit = em.fit(
        bc.Rounds([1, 2, 3, 4, 5, 6], 20, counts=[40, 15, 8, 6, 2, 2]), em.Mixture(min_heads=1)
    )
    heads, counts = np.arange(1, 7), fit.rounds.counts

    def in_the_limit(x):
        theta, singles = expit(x)
        chances = binom.pmf(heads, 20, theta) / binom.sf(0, 20, theta)
        return -counts @ np.log((1 - singles) * chances + singles * (heads == 1))

    assert fit.log_likelihood + minimize(in_the_limit, [-2, -1]).fun < 1.5
    ends = fit.intervals()
    assert (ends.theta[1, 0], ends.weights[0, 0], ends.all_units[1]) == (0, 0, np.inf)


def test_a_row_below_the_floor_is_an_error_with_its_line(cli, table):
    path = table("heads,tosses\n7,100\n3,50\n2,20\n")
    assert "line 4" in cli("em", path, "--min-heads", 3, status=2).err
    assert "line 3" in cli("em", path, "--min-share", 0.07, status=2).err
