"""The engines against known posteriors, and against one another."""

import itertools

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy.special import betaln, logsumexp

import bayes_coins as bc
from tests import truth


@pytest.mark.parametrize("engine", ["nuts", "gibbs", "exact"])
def test_the_two_coin_posterior(two_coins, engine):
    from arviz_stats.base import array_stats

    published = {
        "equal": ([0.77, 0.5045], [0.09, 0.1228], [0.2219, 0.8870, 0.7876, 0.1247, 0.6077]),
        "estimate": ([0.7553, 0.49], [0.0997, 0.1556], [0.3577, 0.8248, 0.7321, 0.2578, 0.6127]),
    }
    for weights, (means, sds, of_a) in published.items():
        tree = bc.sample(two_coins, bc.Mixture(weights=weights), engine=engine, seed=1)
        theta, label = tree["posterior/theta"].values, tree["posterior/label"].values
        assert (theta[..., 0] >= theta[..., 1]).all()
        for coin in range(2):
            truth.assert_near(theta[..., coin], means[coin], sds[coin])
        averaged = tree["labels/probability"].values[two_coins.pattern_of_row, 0]
        for row, chance in enumerate(of_a):
            truth.assert_near(label[..., row] == 0, chance)
            assert averaged[row] == approx(
                chance, abs=4 * array_stats.mcse((label[..., row] == 0) * 1.0)
            )
        if weights == "equal":
            for coin, ends in enumerate([(0.590, 0.936), (0.238, 0.710)]):
                truth.assert_near(theta[..., coin] < ends[0], 0.025)
                truth.assert_near(theta[..., coin] < ends[1], 0.975)
    again = bc.sample(two_coins, engine=engine, seed=1)
    assert again.identical(tree)


@pytest.mark.parametrize("engine", ["nuts", "gibbs"])
def test_a_long_run_shows_no_bias(two_coins, engine):
    tree = bc.sample(two_coins, bc.Mixture(weights="equal"), engine=engine, draws=25_000, seed=1)
    truth.assert_near(tree["posterior/theta"][..., 0], 0.77, 0.09)
    truth.assert_near(tree["posterior/theta"][..., 1], 0.5045, 0.1228)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["exact", "gibbs", "nuts", "textbook"])
def test_every_engine_against_the_sum_over_labellings(engine):
    heads = np.array([[3, 0], [2, np.nan], [0, 2], [1, 3], [3, 1], [np.nan, 2], [0, 3]])
    tossed = 3 * ~np.isnan(heads)
    made_by = np.array([(0, *rest) for rest in itertools.product(range(2), repeat=6)])
    own = (made_by[:, None, :] == np.arange(2)[:, None]) * 1.0
    h, n, units = own @ np.nan_to_num(heads), own @ tossed, own.sum(axis=2)
    log_mass = betaln(1 + h, 1 + n - h).sum(axis=(1, 2)) + betaln(*(1 + units).T)
    mean = np.tensordot(np.exp(log_mass - logsumexp(log_mass)), (1 + h) / (2 + n), 1)
    rounds = bc.Rounds(heads, 3, labels=["A"] + [None] * 6)
    tree = bc.sample(rounds, bc.Mixture(labelled="random"), engine=engine, draws=4000, seed=1)
    assert tree["posterior/theta"].dims == ("chain", "draw", "coin", "item")
    for coin, item in np.ndindex(2, 2):
        truth.assert_near(tree["posterior/theta"][..., coin, item], mean[coin, item])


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
