"""Several measurements for each unit."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.special import betaln, logsumexp

import bayes_coins as bc
import em_baseline as em
from tests import truth
from tests.conftest import run_command, shared

MIRRORED = [[0.36, 0.04], [0.06, 0.36]]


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


@pytest.mark.parametrize("engine", ["gibbs", "nuts"])
def test_coins_that_share_a_mean_are_never_mixed(engine):
    made = bc.simulate(MIRRORED, rounds=60, tosses=30, seed=1)
    result = bc.compare(made.rounds, engine=engine, seed=1)
    theta = result.draws()[0]
    assert theta.std(axis=(0, 1)).max() < 0.025
    assert theta.mean(axis=(0, 1)) == pytest.approx(result.em.theta, abs=0.005)


def test_thetas_on_the_boundary_get_sound_intervals():
    made = bc.simulate([[1, 0.7, 0.8, 0.9], [0.2, 0, 0.1, 0.3]], rounds=300, tosses=3, seed=1)
    fit = em.fit(made.rounds)
    ends = fit.intervals().theta
    assert (fit.theta[0, 0], ends[0, 0, 1], fit.theta[1, 1], ends[1, 1, 0]) == (1, 1, 0, 0)
    # With no tails in n tosses, the profile falls by 1.92 at exp(-1.92 / n).
    n_tosses = 3 * (made.true_labels == 0).sum()
    assert ends[0, 0, 0] == pytest.approx(np.exp(-1.92 / n_tosses), abs=0.002)


def test_two_hundred_items_get_cheaper_intervals_that_cover():
    theta = np.random.default_rng(0).beta(0.6, 0.6, (3, 200))
    made = bc.simulate(theta.tolist(), rounds=1500, tosses=1, missing=0.3, seed=1)
    fit = em.fit(made.rounds, em.Mixture(3))
    intervals = fit.intervals()
    true = theta[np.abs(fit.theta[:, None] - theta).sum(axis=2).argmin(axis=1)]
    assert intervals.method == "wilson"
    covered = (intervals.theta[..., 0] <= true) & (true <= intervals.theta[..., 1])
    assert covered.mean() == pytest.approx(0.95, abs=4 * np.sqrt(0.95 * 0.05 / 600))


def test_too_many_items_are_refused():
    with pytest.raises(bc.InputError, match="limit is 1,000"):
        bc.Rounds(np.zeros((2, 1001)), 1)


@pytest.mark.slow
def test_a_million_units_of_thirty_items_fit_in_two_gigabytes(tmp_path):
    import resource

    theta = ",".join("/".join(map(str, own)) for own in np.tile([[0.8, 0.6], [0.3, 0.1]], 15))
    design = ["--theta", theta, "--rounds", 10**6, "--tosses", 1, "--seed", 1]
    run_command("simulate", *design, "--out", tmp_path / "s.csv")
    printed = run_command("em", tmp_path / "s.csv", "--heads", "heads_*", "--tosses", 1).stdout
    assert "0.80" in printed
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss < 2_000_000


def test_the_published_clones_of_a_leukaemia():
    path = shared("wider/leukaemia.csv")
    rounds = bc.read_rounds(path, same_coin="mutation", item="sample")
    labels = bc.compare(rounds, bc.Mixture(5), method="em").labels().drop_duplicates("mutation")
    table = pd.crosstab(labels.filter(like="cluster").iloc[:, 0], labels["em_coin"]).to_numpy()
    assert (table.sum(), np.count_nonzero(table)) == (804, 5)


@pytest.mark.slow
def test_two_samples_show_three_clones():
    columns = {"heads": "alt", "tails": "ref", "same_coin": "mutation"}
    path = shared("wider/two_samples.tsv")
    assert bc.choose(bc.read_rounds(path, item="sample", **columns), seed=1).best == "3"
    assert (
        bc.compare(bc.read_rounds(path, **columns), method="em").findings[0].kind
        == "unit_disagrees"
    )
