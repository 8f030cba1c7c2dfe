"""Answers under default settings, on small inputs that once went wrong."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest

import bayes_coins as bc
import em_baseline as em
from tests import truth
from tests.conftest import HEADS, ROOT

DATA = ROOT / "tests/data"


def read(name):
    return bc.read_rounds(DATA / f"{name}.csv")


def as_json(cli, *words):
    return json.loads(cli(*words, "--json").out)


def kinds(record):
    return [finding["kind"] for finding in record["findings"]]


def test_rare_heads_give_the_same_answer_at_any_scale():
    rare = read("rare")
    for tosses in (10**4, 10**6, 10**8):
        rounds = bc.Rounds(rare.heads, tosses, counts=rare.counts)
        result = bc.compare(rounds, engine="gibbs", seed=1)
        theta = result.summary().filter(like="theta", axis=0)
        assert (theta["median"] * tosses).tolist() == pytest.approx([15.2, 5.1], rel=0.03)
        assert "Beta(1, " in result.defaults["prior"]
        assert bc.choose(rounds, seed=1).best == "2"
    tails = bc.compare(bc.Rounds(rare.tosses - rare.heads, rare.tosses), engine="gibbs", seed=1)
    assert 1 - tails.summary()["median"].iloc[1] == pytest.approx(1.52e-5, rel=0.03)


def test_a_prior_that_causes_disagreement_is_named():
    result = bc.compare(read("rare"), bc.Mixture(prior=(1, 1)), engine="gibbs", seed=1)
    assert result.mixture.prior == (1, 1)
    assert "The cause is the prior" in result.finding("methods_disagree")
    assert "prefer the posterior" not in " ".join(str(result).split()).lower()


@pytest.mark.parametrize("seed", range(8, 14))
def test_means_do_not_depend_on_the_seed(seed):
    found = bc.compare(read("seed_lottery"), engine="gibbs", seed=seed).summary().iloc[0]
    assert found["lower"] < found["mean"] < found["upper"]
    assert found["mean"] == pytest.approx(0.00018, rel=0.05)


@pytest.mark.parametrize("seed", range(6))
def test_a_far_mode_under_a_flat_prior_is_in_the_mean_or_in_its_error(seed):
    rounds, mixture = read("seed_lottery"), bc.Mixture(prior=(1, 1), spread="none")
    exact, drawn = (
        bc.compare(rounds, mixture, engine=engine, seed=seed).summary().iloc[0]
        for engine in ("exact", "gibbs")
    )
    assert drawn["mean"] == pytest.approx(exact["mean"], abs=4 * drawn["mean_error"])
    assert drawn["sd"] == pytest.approx(exact["sd"], abs=4 * drawn["sd_error"])


def test_a_thin_shoulder_is_in_the_sd_or_in_its_error():
    rounds = bc.Rounds(
        [14, 4, 1, 8, 2, 23, 31, 3, 9],
        10_000 * np.array([33, 16, 3, 39, 11, 41, 59, 23, 14]),
        labels=["B", None, "B", None, None, "B", "B", None, "B"],
    )
    mixture = bc.Mixture(weights=[0.49, 0.51], spread="none")
    for seed in range(10):
        drawn = bc.compare(rounds, mixture, engine="gibbs", seed=seed).summary().iloc[0]
        # The truth is from the sum over all labellings.
        assert drawn["sd"] == pytest.approx(5.5242e-6, abs=5 * drawn["sd_error"])


def test_the_beta_binomials_evidence_for_rare_heads(cli):
    words = ["choose", DATA / "rare_evidence.csv", "--prior", "1,1", "--max-coins", 1, "--seed", 1]
    model = next(m for m in as_json(cli, *words)["models"] if m["name"] == "beta_binomial")
    assert model["log_evidence"] == pytest.approx(
        -42.906, abs=4 * model["log_evidence_error"] + 1e-3
    )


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


def test_choose_does_not_favour_spare_coins(cli):
    words = ["choose", DATA / "dozen.csv", "--seed", 1]
    assert as_json(cli, *words)["best"] in ("2", "beta_binomial")
    models = as_json(cli, *words, "--max-coins", 4, "--spread", "none")["models"]
    evidence = {model["name"]: model["log_evidence"] for model in models}
    expected = [-68.88, -47.29, -46.59, -46.43]
    assert [evidence[name] for name in "1234"] == pytest.approx(expected, abs=0.06)


def test_spare_coins_open_the_report(cli):
    printed = cli("compare", DATA / "spare_coins.csv", "--coins", 4, "--seed", 1).out
    opening = " ".join(printed.split("\n\n")[1].split())
    assert "2 coins fit as well as 4: thetas 0.596 and 0.184" in opening
    assert "273.3 against 287.2" in opening


def test_intervals_cover_a_fit_with_the_coins_swapped(cli):
    found = as_json(cli, "em", DATA / "mirror_weights.csv", "--weights", "0.49,0.51")
    assert found["em"]["theta_interval"][0] == pytest.approx([0.0006, 0.0223], abs=1e-4)
    assert "several_modes" in kinds(found)
    fit = em.fit(read("mirror_label"), em.Mixture(weights="equal"))
    low, high = fit.intervals().theta[0]
    assert low < fit.theta.min() < fit.theta.max() < high


def test_a_start_never_stands_beside_an_interval_that_excludes_it(cli):
    fit = as_json(cli, "em", DATA / "stuck_start.csv", "--start", "0.15,0.15")["em"]
    for theta, (low, high) in zip(fit["theta"], fit["theta_interval"], strict=True):
        assert low <= theta <= high
    words = ["--start", "0.4,0.7", "--prior", "A=8,2", "--prior", "B=2,8"]
    assert as_json(cli, "em", "two.csv", *words)["em"]["trace"][0]["theta"] == [0.4, 0.7]


@pytest.mark.slow
def test_huge_counts_converge_with_spare_coins():
    assert bc.compare(read("huge_counts"), bc.Mixture(4), seed=1).posterior.converged


def test_a_series_of_weights_goes_by_name(two_coins):
    fit = em.fit(two_coins, em.Mixture(weights=pd.Series({"B": 0.7, "A": 0.3})))
    assert fit.weights.tolist() == [0.3, 0.7]


def test_a_tree_must_be_of_these_rounds(two_coins):
    ours = bc.sample(two_coins, engine="gibbs", seed=1)
    assert bc.compare(bc.Rounds(HEADS[::-1], 10), tree=ours).posterior.converged
    other = bc.Rounds([1, 2, 1, 0, 3], 10)
    with pytest.raises(bc.InputError, match="other"):
        bc.compare(other, tree=ours)
    with pytest.raises(bc.InputError, match="no use for a tree"):
        bc.compare(two_coins, tree=ours, method="em")


def test_sampling_inside_a_users_model_leaves_it_alone(two_coins):
    import pymc as pm

    with pm.Model() as model:
        tree = bc.sample(two_coins, bc.Mixture(prior=(1, 1)), engine="nuts", seed=1)
    assert not model.named_vars
    mean = truth.by_labelling(HEADS, 10, 2)[1].sum()
    truth.assert_near(tree["posterior/theta"].sum("coin"), mean)


def repeated(cli, printed):
    line = next(line for line in printed.splitlines() if line.startswith("  bayes-coins "))
    return shlex.split(line)[1:]


@pytest.mark.parametrize(
    "settings",
    [
        {"fixed": [None, 0.5]},
        {"weights": {"A": 0.3, "B": 0.7}, "prior": [(2, 1), (1, 3)], "weight_prior": [1, 2]},
        {"spread": "by-coin", "spread_prior": (1, 9), "min_heads": 2, "min_share": 0.1},
        {"coins": 3, "fixed": {"C": 0}, "labelled": "random"},
    ],
)
def test_the_command_repeats_a_run_from_python(cli, settings):
    result = bc.compare(bc.read_rounds("two.csv"), bc.Mixture(**settings), engine="gibbs")
    again = as_json(cli, *repeated(cli, str(result)))
    assert (again["em"], again["posterior"]) == (
        result.to_dict()["em"],
        result.to_dict()["posterior"],
    )


@pytest.mark.parametrize("command", [["em"], ["sample"], ["choose", "--max-coins", 2]])
def test_the_command_repeats_a_run_by_group(cli, table, command):
    table("site,heads,tosses\n" + "".join(f"{s},{h},10\n" for s in "xy" for h in HEADS))
    first = cli(*command, "table.csv", "--by", "site").out
    assert cli(*repeated(cli, first)).out == first
