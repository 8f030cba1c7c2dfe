"""The settings that follow the data: the prior, the rule for labels, and the spread."""

import numpy as np
import pytest

import bayes_coins as bc
import em_baseline as em
from tests.conftest import DATA, as_json, read_data, shared


def test_rare_heads_give_the_same_answer_at_any_scale():
    rare = read_data("rare")
    for tosses in (10**4, 10**6, 10**8):
        rounds = bc.Rounds(rare.heads, tosses, counts=rare.counts)
        result = bc.compare(rounds, engine="gibbs", seed=1)
        theta = result.summary().filter(like="theta", axis=0)
        assert (theta["median"] * tosses).tolist() == pytest.approx([15.2, 5.1], rel=0.03)
        assert "Beta(1, " in result.defaults["prior"]
        assert bc.choose(rounds, seed=1).best == "2"
    tails = bc.compare(bc.Rounds(rare.tosses - rare.heads, rare.tosses), engine="gibbs", seed=1)
    assert 1 - tails.summary()["median"].iloc[1] == pytest.approx(1.52e-5, rel=0.03)


def test_chosen_controls_say_nothing_about_the_weights(cli):
    found = as_json(cli, "compare", DATA / "controls.csv", "--engine", "gibbs", "--seed", 1)
    assert found["settings"]["labelled"] == "chosen"
    assert found["posterior"]["weights"][0]["median"] == pytest.approx(0.105, abs=0.01)
    assert "--labelled random" in found["defaults"]["labelled"]


def test_rows_labelled_because_they_looked_worst_need_the_other_rule():
    made = bc.simulate([0.12, 0.02], [0.1, 0.9], rounds=300, tosses=100, seed=1)
    worst = np.argsort(-made.heads)[:15]
    labels = np.full(300, None)
    labels[worst] = np.array(["A", "B"])[made.true_labels[worst]]
    rounds, share = bc.Rounds(made.heads, 100, labels=labels), (made.true_labels == 0).mean()
    right = em.fit(rounds, em.Mixture(labelled="random"))
    assert right.weights[0] == pytest.approx(share, abs=0.015)
    said = bc.compare(rounds, method="em").defaults["labelled"]
    assert "even if picked by their counts, use --labelled random" in said
    assert f"weights are then {right.weights[0]:.3g}"[:-1] in said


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
    assert "--coins 3" in (result.finding("more_coins") or "") or result.finding("poor_fit")


def test_the_default_on_batting_careers():
    result = bc.compare(bc.read_rounds(shared("data/lahman_career.csv")), method="em")
    assert result.em.theta == pytest.approx([0.247, 0.137], abs=0.001)
