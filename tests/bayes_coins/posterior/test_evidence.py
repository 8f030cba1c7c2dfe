"""Each model's evidence and its error, against sums, grids and published values."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013
from scipy.special import logsumexp

import bayes_coins as bc
from tests import truth
from tests.conftest import DATA, HEADS, as_json
from tests.truth import beta_binomial_evidence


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


def test_the_beta_binomials_evidence_for_rare_heads(cli):
    words = ["choose", DATA / "rare_evidence.csv", "--prior", "1,1", "--max-coins", 1, "--seed", 1]
    model = next(m for m in as_json(cli, *words)["models"] if m["name"] == "beta_binomial")
    assert model["log_evidence"] == pytest.approx(
        -42.906, abs=4 * model["log_evidence_error"] + 1e-3
    )
