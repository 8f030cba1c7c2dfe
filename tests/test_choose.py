import json

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy.special import logsumexp
from scipy.stats import betabinom

import bayes_coins as bc
from tests import truth
from tests.conftest import HEADS


def beta_binomial_evidence(heads, tosses):
    mean, correlation = np.meshgrid(*[(np.arange(400) + 0.5) / 400] * 2)
    size = 1 / correlation - 1
    height = sum(betabinom.logpmf(h, tosses, mean * size, (1 - mean) * size) for h in heads)
    return logsumexp(height) - np.log(height.size)


@pytest.mark.parametrize(("heads", "tosses"), [(HEADS, 10), ([5, 7, 6, 24, 25, 22, 14, 15], 30)])
def test_evidence_against_brute_force(heads, tosses):
    choice = bc.choose(bc.Rounds(heads, tosses), max_coins=4, seed=1)
    exact = [truth.by_labelling(heads, tosses, coins)[0] for coins in (1, 2, 3, 4)]
    exact.append(beta_binomial_evidence(heads, tosses))
    exact += [truth.spread_evidence(heads, tosses, coins) for coins in (2, 3, 4)]
    for model, value in zip(choice.models, exact, strict=True):
        assert model.log_evidence_error < 0.03
        assert model.log_evidence == approx(value, abs=4 * model.log_evidence_error + 1e-3)
    scores = exact - np.log([1, 2, 6, 24] * 2)
    assert choice.summary()["probability"].to_numpy() == approx(
        np.exp(scores - logsumexp(scores)), abs=0.02
    )


def test_one_coins_published_evidence(two_coins):
    assert bc.choose(two_coins, max_coins=1, engine="exact").models[0].log_evidence == approx(
        -12.0768, abs=5e-5
    )


def test_evidence_with_labels_priors_and_equal_weights():
    labels = [0, None, None, 1, None]
    rounds = bc.Rounds(HEADS, 10, labels=["A", None, None, "B", None])
    choice = bc.choose(
        rounds,
        bc.Mixture(weights="equal", prior=(2, 0.5), labelled="random", spread="none"),
        max_coins=4,
        seed=1,
    )
    assert [model.name for model in choice.models] == ["2", "3", "4"]
    assert "cannot explain labels" in " ".join(str(choice).split())
    for coins, model in enumerate(choice.models, 2):
        exact = truth.by_labelling(
            HEADS, 10, coins, labels=labels, prior=(2, 0.5), weights=[1 / coins] * coins
        )
        assert model.log_evidence == approx(exact[0], abs=4 * model.log_evidence_error)


@pytest.mark.slow
def test_spare_coins_on_large_data_get_an_honest_error():
    rounds = bc.simulate([0.7, 0.3], rounds=10**6, tosses=20, seed=1).rounds
    first, second = (bc.choose(rounds, seed=seed) for seed in (1, 2))
    assert first.best == "2"
    assert first.ranked[0].log_evidence_error < 0.03
    assert not first.models[0].sampled
    for one, other in zip(first.models[1:3], second.models[1:3], strict=True):
        error = np.hypot(one.log_evidence_error, other.log_evidence_error)
        assert one.log_evidence == approx(other.log_evidence, abs=4 * error)


def test_loo_of_counted_patterns_equals_really_leaving_one_out():
    patterns, counts = [2, 3, 7, 8], [3, 3, 2, 4]
    heads = np.repeat(patterns, counts).tolist()
    rounds = bc.Rounds([*patterns, 0], [10] * 4 + [0], counts=[*counts, 50])
    choice = bc.choose(rounds, max_coins=2, seed=1)
    evidences = [lambda h, k=k: truth.by_labelling(h, 10, k)[0] for k in (1, 2)]
    for model, evidence in zip(
        choice.models[:3], [*evidences, lambda h: beta_binomial_evidence(h, 10)], strict=True
    ):
        left_out = [heads[: heads.index(h)] + heads[heads.index(h) + 1 :] for h in patterns]
        each = np.repeat([evidence(heads) - evidence(rest) for rest in left_out], counts)
        # Each of 12 terms has a Monte Carlo error of up to 0.015, and they move together at worst.
        assert model.elpd_loo == approx(each.sum(), abs=12 * 0.015)
        assert model.elpd_loo_error == approx(np.sqrt(12 * each.var()), abs=0.1)
        assert model.bic == approx(
            -2 * model.log_likelihood + {"1": 1, "2": 3}.get(model.name, 2) * np.log(12)
        )


def test_units_that_share_a_coin_differ_from_their_sums_by_a_constant():
    shared = bc.choose(
        bc.Rounds([1, 2, 4, 5, 0, 1], 5, same_coin=[1, 1, 2, 2, 3, 3]), max_coins=2, seed=1
    )
    summed = bc.choose(bc.Rounds([3, 9, 1], 10), max_coins=2, seed=1)
    constant = np.log(5 * 10 * 5 * 5) - np.log(120 * 10 * 10)
    difference = (
        shared.summary()[["log_likelihood", "elpd_loo", "log_evidence"]]
        - summed.summary()[["log_likelihood", "elpd_loo", "log_evidence"]]
    )
    assert difference.to_numpy() == approx(constant, abs=0.02)


def test_an_outlier_is_flagged_by_pareto_k():
    choice = bc.choose(
        bc.Rounds([50, 52, 48, 990], [100] * 3 + [1000]),
        bc.Mixture(spread="none"),
        max_coins=1,
        seed=1,
    )
    assert choice.models[0].unreliable_units > 0
    assert "LOO is unreliable" in str(choice)


def test_the_command_and_its_saved_result(cli):
    printed = cli(
        "choose",
        "two.csv",
        "--max-coins",
        2,
        "--seed",
        1,
        "--json",
        "--out",
        "r.nc",
        "--out",
        "r.html",
    )
    found = json.loads(printed.out)
    assert [model["name"] for model in found["models"]] == ["1", "2", "beta_binomial", "2+spread"]
    assert found["best"] == "1"
    assert cli("report", "r.nc", "--json").out == printed.out
    assert "at least 1 coin; more" in " ".join(cli("report", "r.nc").out.split())
