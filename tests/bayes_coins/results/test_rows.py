"""Answers about each row: rates, predictions and flags."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from scipy.stats import beta, betabinom, binom, norm

import bayes_coins as bc
from bayes_coins.results.flags import flagged


def test_rates_and_predictions_against_a_grid():
    heads, tosses = np.array([3, 20, 45, 31, 9, 60]), np.array([4, 100, 150, 140, 60, 170])
    rounds, mixture = bc.Rounds(heads, tosses), bc.Mixture(1, spread="shared")
    result = bc.compare(rounds, mixture, draws=5000, seed=1)
    theta, spread = np.meshgrid((np.arange(150) + 0.5) / 150, (np.arange(400) + 0.5) / 400)
    a, b = theta * (1 / spread - 1), (1 - theta) * (1 / spread - 1)
    mass = np.exp(sum(betabinom.logpmf(h, n, a, b) for h, n in zip(heads, tosses, strict=True)))
    mass /= mass.sum()
    labels, predicted = result.labels(), result.predict(30)
    for row, (h, n) in enumerate(zip(heads, tosses, strict=True)):
        own, found = (a + h, b + n - h), labels.iloc[row]
        assert found["posterior_rate"] == pytest.approx((mass * beta.mean(*own)).sum(), abs=0.01)
        low, high = (
            (mass * beta.cdf(found[end], *own)).sum() for end in ("rate_lower", "rate_upper")
        )
        assert high - low == pytest.approx(0.95, abs=0.01)
        chances = (mass * betabinom.pmf(np.arange(31)[:, None, None], 30, *own)).sum(axis=(1, 2))
        ends = np.searchsorted(chances.cumsum(), [0.025, 0.975])
        assert predicted.loc[row, ["lower", "upper"]].tolist() == pytest.approx(ends, abs=1)
    assert labels["em_rate"][0] < 0.4  # three hits in four make nobody the best in history


def test_a_plain_rows_rate_is_averaged_over_its_labels(two_coins):
    result = bc.compare(two_coins, method="em")
    expected = result.em.label_probabilities @ result.em.theta
    assert result.labels()["em_rate"].to_numpy() == pytest.approx(expected)
    assert result.predict(10)["mean"].to_numpy() == pytest.approx(10 * expected)


def test_flags_are_the_longest_list_within_the_rate():
    made = bc.simulate([0.12, 0.03], [0.15, 0.85], rounds=300, tosses=(40, 60), seed=1)
    names = [*np.array(["bad", "good"])[made.true_labels[:30]], *[None] * 270]
    result = bc.compare(bc.Rounds(made.heads, made.tosses, labels=names), flag="bad", seed=1)
    assert (result.mixture.spread, result.mixture.unit_effect) == ("none", "shared")
    rows = result.labels()
    assert not rows["flagged"][:30].any()
    doubt, marked = 1 - rows["posterior_bad"][30:], rows["flagged"][30:]
    assert doubt[marked].max() < doubt[~marked].min()
    assert doubt[marked].mean() <= 0.1
    one_more = doubt[doubt <= doubt[~marked].min()]
    assert one_more.mean() > 0.1 or one_more.max() >= 0.5
    assert rows["q_value"][30:][marked].max() == pytest.approx(doubt[marked].mean())


def test_rows_keep_their_names_through_saving_and_classifying(cli, table):
    rows = "".join(f"lot-{i},{h},100\n" for i, h in enumerate([2, 3, 1, 25, 2, 4, 28, 3, 2, 1] * 3))
    words = ["--heads", "defects", "--tosses", "made", "--id", "lot", "--flag", "A", "--seed", 1]
    name = table("lot,defects,made\n" + rows).name  # a saved result keeps no folder
    printed = cli("compare", name, *words, "--out", "r.nc").out
    assert "lot-3" in printed
    assert "lands heads" not in printed
    assert cli("report", "r.nc").out == printed
    cli(
        "classify",
        "r.nc",
        table("lot,defects,made\nx,30,100\ny,1,100\n", "new.csv"),
        "--out",
        "n.csv",
    )
    assert pd.read_csv("n.csv").set_index("lot")["flagged"].to_dict() == {"x": True, "y": False}


def test_a_row_that_is_probably_a_mistake_is_never_flagged():
    patterns = bc.Rounds([0, 1, 2], 10, counts=[1, 1, 50]).patterns
    flags = flagged(patterns, np.array([0.01, 0.6, 1.0]), "A", 0.1)
    assert flags.by_pattern.tolist() == [False, True, True]
    assert flags.q_value == pytest.approx([1.39 / 52, 0.4 / 51, 0])


def test_a_rows_rate_under_a_unit_effect_against_a_grid():
    rounds = bc.Rounds([3, 20, 45, 31, 9, 60], [4, 100, 150, 140, 60, 170])
    result = bc.compare(rounds, bc.Mixture(1, unit_effect="shared"), method="em")
    u = np.linspace(-8, 8, 2001)[:, None]
    rates = expit(logit(result.em.theta[0]) + result.em.unit_sd[0] * u)
    mass = norm.pdf(u) * binom.pmf(rounds.heads, rounds.tosses, rates)
    expected = (mass * rates).sum(axis=0) / mass.sum(axis=0)
    assert result.labels()["em_rate"].to_numpy() == pytest.approx(expected, rel=1e-3)
    mean = np.average(rates, weights=norm.pdf(u))
    assert result.to_dict()["em"]["mean_theta"] == pytest.approx([mean], rel=1e-6)
