"""Accuracy, raters, arms, patterns and ranks, each against its own formula."""

import numpy as np
import pytest
from scipy.stats import beta

import bayes_coins as bc
from bayes_coins.results.betas import Betas
from bayes_coins.results.ranks import ranks
from tests.conftest import flowing
from tests.reading_reports import assert_shows, between, table_with

GIBBS = {"engine": "gibbs", "seed": 1}


@pytest.fixture(scope="module")
def tests():
    thetas = [[0.9, 0.8, 0.7], [0.1, 0.05, 0.2]]
    rounds = bc.simulate(thetas, [0.3, 0.7], rounds=5000, tosses=1, seed=1).rounds
    return bc.compare(rounds, condition="A", **GIBBS)


def test_accuracy_follows_bayes_rule(tests):
    (sensitivity, false_positives), (prevalence, _) = tests.em.theta[:, 2], tests.em.weights
    positive = prevalence * sensitivity + (1 - prevalence) * false_positives
    expected = {
        "sensitivity": sensitivity,
        "specificity": 1 - false_positives,
        "ppv": prevalence * sensitivity / positive,
        "npv": (1 - prevalence) * (1 - false_positives) / (1 - positive),
    }
    record = tests.to_dict()
    assert record["em"]["accuracy"]["item3"] == pytest.approx(expected)
    rows = table_with(tests, "", "posterior median")[-4:]
    for row, (measure, value) in zip(rows, expected.items(), strict=True):
        ends = record["em"]["accuracy_interval"]["item3"][measure]
        posterior = record["posterior"]["accuracy"]["item3"][measure]
        of_posterior = [posterior[name] for name in ("median", "lower", "upper")]
        assert_shows(row[2:], [value, *ends, *of_posterior])
        assert ends == pytest.approx(
            of_posterior[1:], abs=0.3 * posterior["sd"]
        )  # in such a sample


def test_each_population_has_its_prevalence():
    drawn = bc.simulate(
        [[0.9, 0.8], [0.1, 0.05]], rounds=900, tosses=1, seed=1, weight_slopes={"C(site)": 2}
    )
    result = bc.compare(drawn.rounds, condition="A", method="em")
    by_site = [drawn.columns["site"] == site for site in (0, 1)]
    expected = [result.em.label_probabilities[rows, 0].mean() for rows in by_site]
    found = result.to_dict()["em"]["prevalence_by_population"]
    assert [found["site = 0"], found["site = 1"]] == pytest.approx(expected, abs=1e-3)


def test_a_condition_needs_two_coins(two_coins):
    with pytest.raises(bc.InputError, match="two coins"):
        bc.compare(two_coins, bc.Mixture(3), condition="A")


def test_expected_patterns(tests):
    table = tests.tables()["patterns"]
    heads = table.iloc[:, :3].to_numpy(dtype=int)
    chances = np.where(heads[:, None], tests.em.theta, 1 - tests.em.theta).prod(axis=2)
    assert table["expected"].to_numpy() == pytest.approx(5000 * chances @ tests.em.weights)
    observed = [(tests.rounds.heads == row).all(axis=1).sum() for row in heads]
    assert table["observed"].tolist() == observed


def test_where_only_priors_give_an_answer_em_is_not_shown():
    heads = [[1, 1], [0, 1], [1, 0], [0, 0]]
    rounds = bc.Rounds(heads, 1, counts=[38, 87, 2, 35], items=["stool", "serology"])
    prior = {
        "A": {"stool": (4.44, 13.31), "serology": (21.96, 5.49)},
        "B": {"stool": (3.75, 71.25), "serology": (1.76, 4.1)},
    }
    result = bc.compare(rounds, bc.Mixture(prior=prior), condition="A", **GIBBS)
    assert flowing(result).count("EM") == 2  # in the title, and where it is said to have no answer
    assert "--prior B:stool=3.75,71.25" in flowing(result)
    # Joseph, Gyorkos and Coupal (1995), table 6
    assert result.accuracy.prevalence.value == pytest.approx(0.76, abs=0.03)
    row = table_with(result, "prior median")[0]
    assert_shows(row[1:3], beta.ppf([0.5, 0.025, 0.975], 4.44, 13.31))


def test_raters_accuracy_and_majority():
    def rater(right):
        return dict(zip("xyz", (1 - right) / 2 + (1.5 * right - 0.5) * np.eye(3), strict=True))

    chances = {"good": rater(0.95), "fair": rater(0.7), "also": rater(0.7), "poor": rater(0.4)}
    drawn = bc.simulate_answers(chances, rounds=600, seed=1)
    result = bc.compare(drawn.rounds, bc.Mixture(raters=True), **GIBBS)
    accuracy = result.tables()["raters"].set_index("rater")
    assert accuracy["median"].tolist() == pytest.approx([0.95, 0.7, 0.7, 0.4], abs=0.07)
    diagonal = result.em.chances[:, :3].diagonal()
    assert accuracy.loc["good", "em"] == pytest.approx(result.em.weights @ diagonal)
    assert "rater is good" in flowing(result)

    labels = result.labels()
    votes = np.array([(labels[list(chances)] == answer).sum(axis=1) for answer in "xyz"]).T
    expected = [" or ".join(np.array([*"xyz"])[row == row.max()]) for row in votes]
    assert labels["majority"].tolist() == expected
    n_overturned = sum(
        c not in vote for c, vote in zip(labels["posterior_coin"], expected, strict=True)
    )
    assert_shows(between(result, "majority vote in", "rows"), [n_overturned, 600])


def test_two_arms_of_one_coin_are_two_binomials():
    rounds = bc.Rounds([30, 45], 200, covariates={"arm": ["drug", "placebo"]})
    mixture = bc.Mixture(1, spread="none", reference={"arm": "placebo"})
    result = bc.compare(rounds, mixture, **GIBBS)
    placebo, drug = result.arms
    assert (placebo.rate.em, drug.rate.em) == pytest.approx((0.225, 0.15), abs=1e-5)
    error = np.sqrt((0.225 * 0.775 + 0.15 * 0.85) / 200)
    lower, upper = drug.difference.em_interval
    assert (lower + upper) / 2 == pytest.approx(-0.075, abs=1e-5)
    # The curvature is taken a fraction of a toss further from the boundary than the estimate.
    assert (upper - lower) / 2 == pytest.approx(1.96 * error, rel=1 / 200)
    below = (result.parameter_draws()["slopes"] < 0).mean()
    assert_shows(between(result, "the first is lower is", " To see"), below)


def test_an_odds_ratio_is_for_a_step_that_the_data_has():
    dose = np.array([0, 1, 2, 3, 4]) * 3e-9
    rounds = bc.Rounds([5, 9, 16, 25, 33], 50, covariates={"dose": dose})
    result = bc.compare(rounds, bc.Mixture(1, spread="none"), method="em")
    name, ratio, _ = table_with(result, "odds ratio")[0]
    step = float(name.removeprefix("dose (a step of ").removesuffix(")"))
    assert 1e-9 <= step <= 1e-8
    assert_shows(ratio, np.exp(result.em.slopes[0, 0] * step))


def test_ranks_of_rates_that_are_apart_and_of_those_that_are_alike():
    means = np.array([[0.5], [0.9], [0.1]])
    betas = Betas(np.ones((3, 1)), means, np.full((3, 1), 1e-4))
    median, lower, upper = ranks(betas, np.array([9, 1, 1]), 0.95)
    assert (lower.tolist(), upper.tolist()) == ([2, 1, 11], [10, 1, 11])
    assert median.tolist() == [6, 1, 11]
