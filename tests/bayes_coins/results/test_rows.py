"""Answers about each row: rates, predictions and flags."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta, betabinom

import bayes_coins as bc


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
    assert result.mixture.spread == "shared"
    rows = result.labels()
    assert not rows["flagged"][:30].any()
    doubt, flagged = 1 - rows["posterior_bad"][30:], rows["flagged"][30:]
    assert doubt[flagged].max() < doubt[~flagged].min()
    assert doubt[flagged].mean() <= 0.1 < doubt[doubt <= doubt[~flagged].min()].mean()


def test_rows_keep_their_names_through_saving_and_classifying(cli, table):
    rows = "".join(f"lot-{i},{h},100\n" for i, h in enumerate([2, 3, 1, 25, 2, 4, 28, 3, 2, 1] * 3))
    words = ["--heads", "defects", "--tosses", "made", "--id", "lot", "--flag", "A", "--seed", 1]
    printed = cli("compare", table("lot,defects,made\n" + rows), *words, "--out", "r.nc").out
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
