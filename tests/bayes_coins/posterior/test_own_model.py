"""A report on a researcher's own model, against calculations by hand."""

import arviz as az
import numpy as np
import pymc as pm
import pytest
import xarray as xr
from pytest import approx  # noqa: PT013
from scipy.special import expit
from scipy.stats import betabinom, binom, norm

import bayes_coins as bc
from tests.conftest import flowing

SITE = np.arange(24) % 3
SHIFTS = np.array([-1.5, 0.0, 1.5])
N_DRAWS = 300


@pytest.fixture(scope="module")
def rounds():
    rng = np.random.default_rng(1)
    log_odds = rng.choice([1.0, -1.0], SITE.size) + SHIFTS[SITE]
    return bc.Rounds(rng.binomial(30, expit(log_odds)), 30)


def with_site_effects():
    pm.modelcontext(None).add_coord("site", ["north", "middle", "south"])
    baseline = pm.Normal("baseline", 0, 2, dims="coin")
    effect = pm.Normal("effect", 0, 1, dims="site")
    return pm.math.sigmoid(baseline + effect[SITE, None])


def draws_near(**centres):
    """Return independent draws round these values, as `pm.sample` would lay them out."""
    rng = np.random.default_rng(2)
    variables = {}
    for name, (dim, centre) in centres.items():
        values = np.array(centre) + 0.1 * rng.standard_normal((4, N_DRAWS, len(centre)))
        variables[name] = ("chain", "draw", dim), values
    coords = {"chain": range(4), "draw": range(N_DRAWS), "coin": ["A", "B"]}
    coords["site"] = ["north", "middle", "south"]
    return xr.DataTree.from_dict({"posterior": xr.Dataset(variables, coords)})


@pytest.fixture(scope="module")
def sites(rounds):
    """The sampler has the low coin first, so naming must carry everything across."""
    mixture = bc.Mixture(weights="equal")
    model = bc.build_model(rounds, mixture, theta=with_site_effects)
    tree = draws_near(baseline=("coin", [-1, 1]), effect=("site", SHIFTS))
    drawn = tree["posterior"]
    theta = expit(
        drawn["baseline"].values[..., None, ::-1] + drawn["effect"].values[..., SITE, None]
    )
    joint = binom.pmf(rounds.heads[:, None], 30, theta) / 2
    return bc.compare(rounds, mixture, tree=tree, model=model, seed=1), theta, joint, tree, model


def test_labels_rates_and_loo_are_the_models(rounds, sites):
    result, theta, joint, *_ = sites
    responsibilities = joint / joint.sum(axis=-1, keepdims=True)
    table = result.labels()
    assert table["posterior_A"].values == approx(responsibilities[..., 0].mean(axis=(0, 1)))
    assert table["posterior_rate"].values == approx((responsibilities * theta).sum(-1).mean((0, 1)))
    assert table["em_A"].values == approx(result.em.label_probabilities[:, 0])
    assert np.abs(table["posterior_A"] - table["em_A"]).max() > 0.9

    log_likelihood = np.log(joint.sum(axis=-1))
    tree = result.to_arviz()
    assert tree["log_likelihood/heads"].values == approx(log_likelihood)
    harmonic_means = -np.log(np.exp(-log_likelihood).mean(axis=(0, 1)))
    assert az.loo(tree).elpd == approx(harmonic_means.sum(), abs=0.1)
    assert result.loo().elpd == approx(harmonic_means.sum(), abs=0.1)


def test_every_variable_is_named_summarised_saved_and_given_to_arviz(sites, tmp_path):
    result, theta, *_ = sites
    summary = result.summary()
    assert summary.loc[["baseline[A]", "effect[south]"], "mean"].values == approx(
        [1, 1.5], abs=0.012
    )
    assert summary.loc["theta[A]", "mean"] == approx(theta[..., 0].mean())
    report = flowing(result)
    assert "EM's column is the nearest built-in model" in report
    assert "effect[south] 1.50 0.10" in report
    assert "agrees" not in report
    assert not result.finding("poor_fit")

    for name in ("result.nc", "result.html", "result.json", "result.csv"):
        result.save(tmp_path / name)
    again = bc.load(tmp_path / "result.nc")
    assert again.labels().equals(result.labels())
    assert again.summary().equals(summary)
    tree = again.to_arviz()
    assert {"baseline", "effect", "theta"} <= set(tree["posterior"]) & set(tree["prior"])
    effect = tree["posterior/effect"].values
    assert tree["log_prior/effect"].values == approx(norm.logpdf(effect).sum(axis=-1))


def test_labels_are_drawn_from_it(rounds, sites):
    result, *_, model = sites
    labels = bc.draw_labels(result.tree, rounds, result.mixture, model=model, seed=1)
    share = (labels == 0).mean(["chain", "draw"]).values
    assert share == approx(result.labels()["posterior_A"].values, abs=4 * 0.5 / np.sqrt(1200))
    with pytest.raises(bc.InputError, match="model="):
        bc.draw_labels(result.tree, rounds)


def test_what_cannot_be_answered_is_refused(rounds, sites):
    result, _, _, tree, model = sites
    with pytest.raises(bc.InputError, match="model="):
        bc.compare(rounds, result.mixture, tree=result.tree)
    baseline = tree.copy()
    baseline["posterior/theta"] = expit(tree["posterior/baseline"])
    with pytest.raises(bc.InputError, match=r"effect.*model="):
        bc.compare(rounds, result.mixture, tree=baseline)
    with pytest.raises(bc.InputError, match="likelihood is not this mixture's"):
        bc.compare(rounds, result.mixture, tree=baseline, model=model)
    with pytest.raises(bc.InputError, match="new ones"):
        result.classify(rounds)


def test_a_model_that_does_not_fit_is_told_so(rounds, sites):
    tree = draws_near(baseline=("coin", [-1, 1]), effect=("site", [0, 0, 0]))
    result = bc.compare(rounds, sites[0].mixture, tree=tree, model=sites[-1])
    assert "your model" in result.finding("poor_fit")


def test_a_variable_that_has_not_converged_is_named(two_coins):
    tree = bc.sample(two_coins, engine="exact", seed=1)
    noise = np.random.default_rng(1).standard_normal((4, 1000))
    tree["posterior/sd"] = xr.DataArray(noise + 3 * np.arange(4)[:, None], dims=("chain", "draw"))
    with pytest.raises(bc.NotConverged, match=r"R-hat is 2\.\d+ for sd"):
        bc.compare(two_coins, tree=tree)


def test_weights_by_unit_with_items_a_spread_and_a_control():
    heads = np.array([[8, 2], [8, 2], [1, 7], [5, 5], [9, 0]])
    rounds = bc.Rounds(heads, 10, labels=[None, None, None, None, "A"])
    mixture = bc.Mixture(spread="shared", labelled="chosen")
    age = np.array([-1.0, 1, 0, 2, 0])

    def by_age():
        share = pm.math.sigmoid(pm.Normal("trend") * age)
        return pm.math.stack([share, 1 - share], axis=1)

    model = bc.build_model(rounds, mixture, weights=by_age)
    theta = np.array([[0.7, 0.3], [0.4, 0.5]])
    trend = np.random.default_rng(1).normal(1, 0.3, (1, 20))
    variables = {
        "theta": (("chain", "draw", "coin", "item"), np.tile(theta, (1, 20, 1, 1))),
        "spread": (("chain", "draw", "coin"), np.full((1, 20, 2), 0.1)),
        "trend": (("chain", "draw"), trend),
    }
    tree = xr.DataTree.from_dict(
        {"posterior": xr.Dataset(variables, {"chain": [0], "draw": range(20)})}
    )
    result = bc.compare(rounds, mixture, tree=tree, model=model)

    by_coin = betabinom.pmf(heads[:, None], 10, 9 * theta, 9 * (1 - theta)).prod(axis=-1)
    odds = np.exp(trend.T * age) * by_coin[:, 0] / by_coin[:, 1]
    expected = (odds / (1 + odds)).mean(axis=0)
    assert result.labels()["posterior_A"].values == approx([*expected[:4], 1])
