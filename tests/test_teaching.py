"""MAP, the textbook Gibbs sampler, and label switching."""

import numpy as np
import pytest
from scipy.stats import beta, chi2

import bayes_coins as bc
import em_baseline as em
from tests import truth
from tests.conftest import HEADS, SEEDS, shared


def test_map_and_its_intervals_against_a_grid(two_coins):
    grid = (np.arange(160) + 0.5) / 160
    a, b, w = np.meshgrid(grid, grid, grid[2::4], indexing="ij")
    height = truth.log_likelihood(HEADS, 10, np.stack([a, b], -1), np.stack([w, 1 - w], -1))
    height += beta.logpdf(a, 8, 2) + beta.logpdf(b, 3, 5) + beta.logpdf(w, 3, 3)
    mixture = em.Mixture(prior=[(8, 2), (3, 5)], weight_prior=3)
    fit, peak = em.fit(two_coins, mixture, estimate="map"), height.argmax()
    assert fit.theta == pytest.approx([a.flat[peak], b.flat[peak]], abs=0.007)
    assert fit.weights[0] == pytest.approx(w.flat[peak], abs=0.025)
    inside = height > height.max() - chi2.ppf(0.95, 1) / 2
    expected = [[values[inside].min(), values[inside].max()] for values in (a, b)]
    assert fit.intervals().theta == pytest.approx(np.array(expected), abs=0.007)
    heights = em.fit(two_coins, mixture, estimate="map", start=[0.6, 0.5]).path
    assert np.diff([heights[step].height for step in range(len(heights))]).min() > -1e-9


def test_map_under_flat_priors_is_maximum_likelihood(two_coins):
    peak, best = em.fit(two_coins, estimate="map"), em.fit(two_coins)
    assert peak.theta == pytest.approx(best.theta, abs=1e-6)
    assert peak.intervals().theta == pytest.approx(best.intervals().theta, abs=1e-4)


def test_priors_that_em_cannot_or_does_not_use(cli):
    assert (
        "no peak" in cli("em", "two.csv", "--estimate", "map", "--prior", "0.5,0.5", status=2).err
    )
    assert "--estimate map" in " ".join(cli("em", "two.csv", "--prior", "2,2").out.split())
    assert "--estimate map" not in " ".join(cli("em", "two.csv").out.split())


def test_the_textbook_engine_against_the_exact_posterior(two_coins):
    exact_moments = [(0.7553, 0.0997), (0.49, 0.1556)]
    result = bc.compare(two_coins, engine="textbook", draws=5000, seed=1)
    assert result.posterior.converged
    for coin, (mean, sd) in enumerate(exact_moments):
        truth.assert_near(result.draws()[0][..., coin], mean, sd)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("chains", [2, 4])
def test_the_textbook_engine_never_passes_with_a_mode_missed(seed, chains):
    rounds = bc.Rounds([10, 11, 50, 49, 90, 89], 100)
    with pytest.raises(bc.NotConverged):
        bc.sample(rounds, engine="textbook", chains=chains, seed=seed)


@pytest.mark.parametrize("name", ["data/saxony12.csv", "cases/weak_label.csv"])
def test_where_the_textbook_engine_mixes_badly_it_says_so(cli, name):
    printed = cli("compare", shared(name), "--engine", "textbook", "--seed", 1, status=3)
    assert "has not converged" in printed.err


def test_the_first_sweep_stands_beside_the_first_step(cli):
    words = ["--engine", "textbook", "--start", "0.6,0.5", "--weights", "equal", "--seed", 1]
    printed = cli("compare", "two.csv", *words, "--draws", 3000, "--show-steps").out
    assert "sweep" in printed
    assert "21.3" in printed  # the published expected heads of coin A


@pytest.mark.parametrize("engine", ["gibbs", "textbook", "exact", "nuts"])
def test_draws_before_naming_are_the_same_draws_in_another_order(two_coins, engine):
    settings = {"engine": engine, "draws": 3000, "seed": 1}
    named, raw = (bc.sample(two_coins, named=named, **settings) for named in (True, False))
    theta = raw["posterior/theta"].values
    in_order = (theta[..., 0] > theta[..., 1]).mean()
    assert in_order == 1 if engine == "gibbs" else 0.2 < in_order < 0.8  # gibbs sorts as it goes
    assert -np.sort(-theta) == pytest.approx(named["posterior/theta"].values)
    for tree in (named, raw):
        assert "R-hat" in " ".join(
            text.get_text()
            for text in bc.plot_label_switching(tree).findobj(lambda a: hasattr(a, "get_text"))
        )


@pytest.mark.parametrize("figure", ["plot_posterior", "plot_chains", "plot_joint"])
def test_figures_of_a_posterior_accept_a_plain_tree(two_coins, figure):
    drawn = getattr(bc, figure)(bc.sample(two_coins, engine="gibbs", seed=1))
    assert any(ax.has_data() for ax in drawn.get_figure().axes)
