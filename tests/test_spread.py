"""Coins whose rate varies from round to round."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import betabinom, chi2

import bayes_coins as bc
import em_baseline as em
from tests import truth
from tests.conftest import shared

HEADS, TOSSES = np.array([1, 9, 4, 14, 6, 2, 11, 7]), 20


def on_a_grid(theta, spread):
    size = 1 / spread - 1
    return sum(betabinom.logpmf(h, TOSSES, theta * size, (1 - theta) * size) for h in HEADS)


def test_estimate_and_intervals_against_a_direct_profile():
    fit = em.fit(bc.Rounds(HEADS, TOSSES), em.Mixture(1, spread="shared"))
    assert fit.log_likelihood == pytest.approx(on_a_grid(fit.theta[0], fit.spread[0]))
    ends = fit.intervals()
    for held, own in ((on_a_grid, ends.theta), (lambda s, t: on_a_grid(t, s), ends.spread)):
        for end in own[0]:
            best = minimize_scalar(lambda v, e=end, f=held: -f(e, v), bounds=(1e-6, 0.99))
            assert 2 * (fit.log_likelihood + best.fun) == pytest.approx(chi2.ppf(0.95, 1), abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["gibbs", "nuts"])
def test_the_posterior_against_a_grid(engine):
    grid = (np.arange(400) + 0.5) / 400
    mass = np.exp(on_a_grid(grid[:, None], grid))
    tree = bc.sample(
        bc.Rounds(HEADS, TOSSES), bc.Mixture(1, spread="shared"), engine=engine, seed=1
    )
    for name, marginal in (("theta", mass.sum(axis=1)), ("spread", mass.sum(axis=0))):
        mean = np.average(grid, weights=marginal)
        sd = np.sqrt(np.average((grid - mean) ** 2, weights=marginal))
        truth.assert_near(tree["posterior"][name][..., 0], mean, sd)


def test_a_spread_of_exactly_zero():
    rounds = bc.Rounds([9, 10, 11, 10, 10, 9, 11], 20)
    fit = em.fit(rounds, em.Mixture(1, spread="shared"))
    assert (fit.spread[0], fit.intervals().spread[0, 0]) == (0, 0)
    assert fit.log_likelihood == pytest.approx(em.fit(rounds, em.Mixture(1)).log_likelihood)
    assert 0 < fit.intervals().spread[0, 1] < 0.1


def test_separate_modes_get_their_mass():
    """Coin A is the high or the low one, in the ratio of the chances of its one weak label."""
    made = bc.simulate([0.8, 0.2], rounds=300, tosses=40, spread=0.02, seed=1)
    rounds = bc.Rounds([*made.heads, 1], [40] * 300 + [1], labels=[None] * 300 + ["A"])
    theta = bc.sample(rounds, bc.Mixture(spread="shared"), seed=1)["posterior/theta"].values
    high, low = theta.max(axis=-1).mean(), theta.min(axis=-1).mean()
    truth.assert_near(theta[..., 0] > 0.5, high / (high + low))


def test_auto_adds_a_spread_and_says_so_first():
    rounds = bc.simulate([0.6, 0.2], rounds=400, tosses=200, spread=0.03, seed=1).rounds
    result = bc.compare(rounds, seed=1)
    assert (result.mixture.spread, [f.kind for f in result.findings]) == (
        "shared",
        ["spread_added"],
    )
    opening = " ".join(str(result).split("\n\n")[1].split())
    assert "vary more than plain coins allow" in opening
    assert "--spread none" in opening
    for plain in ({"start": [0.6, 0.2]}, {"mixture": bc.Mixture(spread="none")}):
        assert bc.compare(rounds, method="em", **plain).mixture.spread == "none"
    assert em.fit(rounds).spread is None


@pytest.mark.parametrize(
    "heads", [[10, 11, 9, 50, 49, 52, 90, 89, 91], [20, 22, 19, 21, 60, 58, 61, 99]]
)
def test_auto_never_blurs_clusters_or_an_outlier(heads):
    result = bc.compare(
        bc.Rounds(heads, 100, counts=np.where(np.array(heads) < 99, 5, 1)), method="em"
    )
    assert result.mixture.spread == "none"
    assert "--coins 3" in result.defaults.get("more_coins", "") or result.finding("poor_fit")


def test_the_default_on_batting_careers():
    result = bc.compare(bc.read_rounds(shared("data/lahman_career.csv")), method="em")
    assert result.em.theta == pytest.approx([0.247, 0.137], abs=0.001)


@pytest.mark.parametrize("engine", ["exact", "textbook"])
def test_engines_for_plain_coins_refuse_in_a_sentence(two_coins, engine):
    with pytest.raises(bc.InputError, match=f"{engine} engine.*spread"):
        bc.sample(two_coins, bc.Mixture(spread="shared"), engine=engine)
