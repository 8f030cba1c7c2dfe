"""Dice, raters, and settings for one item, against likelihoods that are written out here."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax
from scipy.stats import chi2

import em_baseline as em

CHANCES = {
    "a": {"low": [0.7, 0.1], "mid": [0.2, 0.3], "top": [0.1, 0.6]},
    "b": {"no": [0.8, 0.3], "yes": [0.2, 0.7]},
    "c": {"p": [0.5, 0.1], "q": [0.3, 0.1], "r": [0.1, 0.3], "s": [0.1, 0.5]},
}


@pytest.fixture(scope="module")
def answers():
    return em.simulate_answers(CHANCES, [0.65, 0.35], rounds=400, missing=0.1, seed=3).answers


def log_likelihood(answers, chances, weights):
    """`chances` go by (item, answer), and each has a value for each coin."""
    joint = np.array(weights) * np.ones((len(answers["a"]), 1))
    for item, column in answers.items():
        joint *= [np.ones(2) if answer is None else chances[item, answer] for answer in column]
    return np.log(joint.sum(axis=1)).sum()


def by_pair(fit, values):
    pairs = [(item, answer) for item, of_item in fit.answers.items() for answer in of_item]
    return dict(zip(pairs, np.swapaxes(values, 0, 1), strict=True))


def test_simulated_answers_have_their_chances():
    drawn = em.simulate_answers(CHANCES, [0.65, 0.35], rounds=40_000, missing=0.1, seed=1)
    assert np.mean(drawn.true_labels == 0) == pytest.approx(0.65, abs=0.01)
    of_second = drawn.answers["c"][drawn.true_labels == 1]
    shares = [np.mean(of_second == answer) for answer in (*"pqrs", None)]
    assert shares == pytest.approx([0.09, 0.09, 0.27, 0.45, 0.1], abs=0.017)


def test_chances_that_do_not_sum_to_one_are_refused():
    with pytest.raises(em.InputError, match=r"sum to 0\.9"):
        em.simulate_answers({"a": {"x": [0.5, 0.5], "y": [0.4, 0.5]}})


def test_the_likelihood_is_that_of_latent_classes(answers):
    fit = em.fit(em.Rounds.from_answers(answers))
    expected = log_likelihood(answers, by_pair(fit, fit.chances), fit.weights)
    assert fit.log_likelihood == pytest.approx(expected, abs=1e-8)
    assert fit.problem.space.n_free == 13


def test_the_ends_of_a_middle_answer_are_on_its_profile(answers):
    fit = em.fit(em.Rounds.from_answers(answers))
    estimate = by_pair(fit, fit.chances)
    pairs = list(estimate)

    def loss(free, end):
        logs = dict(zip(pairs, free[1:].reshape(-1, 2), strict=True))
        chances = {}
        for item, of_item in fit.answers.items():
            table = softmax([logs[item, answer] for answer in of_item], axis=0)
            if item == "a":
                table[:, 0] *= (1 - end) / (1 - table[1, 0])
                table[1, 0] = end
            chances |= {(item, answer): row for answer, row in zip(of_item, table, strict=True)}
        return -log_likelihood(answers, chances, softmax([free[0], 0]))

    start = np.append(np.log(fit.weights[0] / fit.weights[1]), np.log(list(estimate.values())))
    for end in by_pair(fit, fit.intervals().chances)["a", "mid"][0]:
        drop = fit.log_likelihood + minimize(loss, start, args=(end,), tol=1e-3).fun
        assert 2 * drop == pytest.approx(chi2.ppf(0.95, 1), abs=0.05)


def test_nothing_depends_on_the_answers_spelling(answers):
    spelling = {"low": "z", "mid": "a", "top": "m", None: None}
    respelled = answers | {"a": [spelling[answer] for answer in answers["a"]]}
    first, second = (em.fit(em.Rounds.from_answers(table)) for table in (answers, respelled))
    assert second.log_likelihood == pytest.approx(first.log_likelihood, abs=1e-6)
    assert second.weights == pytest.approx(first.weights, abs=1e-4)
    ends = by_pair(second, second.intervals().chances)
    for (item, answer), expected in by_pair(first, first.intervals().chances).items():
        assert ends[item, spelling.get(answer, answer)] == pytest.approx(expected, abs=2e-3)


def test_a_new_answer_is_named(answers):
    fit = em.fit(em.Rounds.from_answers(answers))
    with pytest.raises(em.InputError, match="'maybe', an answer that the fit never saw"):
        fit.classify(em.Rounds.from_answers({"b": ["yes", "maybe"]}))


@pytest.mark.parametrize("setting", [{"spread": "shared"}, {"unit_effect": "shared"}])
def test_answers_refuse_what_needs_heads(answers, setting):
    with pytest.raises(em.InputError, match="yes"):
        em.fit(em.Rounds.from_answers(answers), em.Mixture(**setting))


def test_raters_coins_are_the_answers_that_they_agree_on():
    right = 0.1 + 0.7 * np.eye(3)
    chances = {rater: dict(zip(("cat", "dog", "fox"), right, strict=True)) for rater in "abcd"}
    drawn = em.simulate_answers(chances, [0.1, 0.6, 0.3], rounds=1500, seed=1)
    fit = em.fit(drawn.rounds, em.Mixture(raters=True))
    assert fit.coins == ("cat", "dog", "fox")
    assert fit.weights == pytest.approx([0.1, 0.6, 0.3], abs=0.05)


def test_a_theta_fixed_in_one_item_stays_there():
    thetas = [[0.9, 0.6, 0.8], [0.1, 0.0, 0.2]]
    rounds = em.simulate(thetas, rounds=300, tosses=1, seed=1).rounds
    fit = em.fit(rounds, em.Mixture(fixed={"B": {"item2": 0}}))
    assert fit.theta[1, 1] == 0
    assert fit.problem.space.n_free == 6
    by_coin = np.where(rounds.heads[:, None], fit.theta, 1 - fit.theta).prod(axis=2)
    assert fit.log_likelihood == pytest.approx(np.log(by_coin @ fit.weights).sum())
