"""The settings that follow the data: the prior, the rule for labels, and the spread."""

import numpy as np
import pytest
from scipy.stats import beta

import bayes_coins as bc
import em_baseline as em
from tests.conftest import DATA, as_json, flowing, read_data, shared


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


def test_auto_adds_a_spread_and_says_so():
    rounds = bc.simulate([0.6, 0.2], rounds=400, tosses=200, spread=0.03, seed=1).rounds
    result = bc.compare(rounds, seed=1)
    assert (result.mixture.spread, [f.kind for f in result.findings]) == (
        "shared",
        ["spread_added"],
    )
    assert "as it does in most real data" in flowing(result)
    assert "--spread none" in flowing(result)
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


def test_the_two_coins_stay_the_textbook_model(two_coins):
    result = bc.compare(two_coins, method="em")
    assert (result.mixture.spread, result.mixture.unit_effect) == ("none", "none")


def test_variation_between_clusters_is_not_taken_for_an_effect(cli):
    words = ["em", DATA / "no_effect.csv", "--covariates", "treated"]
    by_default = as_json(cli, *words)
    lower, upper = by_default["em"]["slopes_interval"]["treated"][0]
    assert lower < 0 < upper
    assert "--spread none" in by_default["defaults"]["spread"]
    assert as_json(cli, *words, "--spread", "none")["em"]["slopes_interval"]["treated"][0][0] > 0


def test_rounds_that_share_a_coin_get_a_unit_effect_with_covariates():
    centre = np.arange(8).repeat(2)
    heads = [3, 5, 20, 22, 9, 8, 14, 17, 2, 4, 25, 21, 11, 9, 6, 8]
    rounds = bc.Rounds(heads, 40, same_coin=centre, covariates={"treated": [0, 1] * 8})
    assert bc.compare(rounds, bc.Mixture(1), method="em").mixture.unit_effect == "shared"
    named = bc.Mixture(1, spread="none")
    assert bc.compare(rounds, named, method="em").mixture.unit_effect == "none"


def test_a_small_arm_does_not_borrow_the_precision_of_a_large_one():
    result = bc.compare(read_data("small_arm"), engine="exact", seed=1)
    # 0 of 200 under Beta(1, 100), which counts for half of the arm's own tosses.
    assert result.posterior.theta[0].upper == pytest.approx(beta.ppf(0.975, 1, 300), rel=0.12)
    assert "For new it is wider" in result.defaults["prior"]


def test_one_odd_row_does_not_switch_the_scaled_prior_off():
    rare = read_data("rare")
    heads, tosses = np.append(rare.heads, 1), np.append(rare.tosses, 2)
    with_it = em.fit(bc.Rounds(heads, tosses, counts=np.append(rare.counts, 1)))
    assert with_it.mixture.prior == em.fit(rare).mixture.prior != (1, 1)


def test_three_tests_cannot_check_independence_and_four_can():
    for n_items, is_said in ((3, True), (4, False)):
        made = bc.simulate([[0.9] * n_items, [0.1] * n_items], rounds=300, tosses=1, seed=1)
        assert ("cannot check" in flowing(bc.compare(made.rounds, method="em"))) == is_said


def test_a_rows_rate_allows_for_a_spread_that_plain_coins_lack():
    rounds = bc.Rounds([55, 54, 57, 20, 21, 19, 20, 56], 100)

    def width(mixture):
        result = bc.compare(rounds, mixture, engine="gibbs", seed=1)
        assert result.mixture.spread == "none"
        rows = result.labels()
        return (rows["rate_upper"] - rows["rate_lower"]).mean()

    with_a_spread = bc.compare(rounds, bc.Mixture(spread="shared"), engine="gibbs", seed=2).labels()
    expected = (with_a_spread["rate_upper"] - with_a_spread["rate_lower"]).mean()
    assert width(None) == pytest.approx(expected, rel=0.05)
    assert width(bc.Mixture(spread="none")) < 0.85 * expected
