"""The exact engine against the sum over every labelling, and its limits."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import bayes_coins as bc
from bayes_coins.engines.exact import enumerate_posterior
from em_baseline.model.problem import prepare
from tests import truth


@pytest.mark.parametrize(
    ("mixture", "same"),
    [
        (bc.Mixture(3, labelled="random"), {}),
        (
            bc.Mixture(weights=[0.2, 0.3, 0.5], fixed={"C": 0.4}, labelled="random"),
            {"weights": [0.2, 0.3, 0.5], "fixed": {2: 0.4}},
        ),
        (
            bc.Mixture(prior=[(0.5, 2), (3, 1), (1, 1)], weight_prior=0.4, labelled="random"),
            {"prior": [(0.5, 2), (3, 1), (1, 1)], "concentration": 0.4},
        ),
    ],
)
def test_exact_engine_equals_the_sum_over_labellings(mixture, same):
    heads, tosses = [1, 4, 4, 9, 0, 2], [3, 10, 10, 10, 0, 7]
    rounds = bc.Rounds(heads, tosses, labels=["A", None, None, None, "B", None])
    evidence, means, labels = truth.by_labelling(
        heads, tosses, 3, labels=[0, None, None, None, 1, None], **same
    )
    tree = bc.sample(rounds, mixture, engine="exact", seed=1)
    assert tree["posterior"].attrs["log_evidence"] == approx(evidence, abs=1e-10)
    for coin in range(3):
        truth.assert_near(tree["posterior/theta"][..., coin], means[coin], slack=1e-12)
    # A probability's sd is at most a half, and the draws are independent.
    found = tree["labels/probability"].values[rounds.pattern_of_row]
    assert found == approx(labels, abs=4 * 0.5 / np.sqrt(4000))


def test_exact_engine_with_totals_too_large_for_one_integer():
    heads, tosses = [10**8, 3 * 10**8, 5], [10**9, 10**9, 10]
    found = enumerate_posterior(prepare(bc.Rounds(heads, tosses), bc.Mixture(3))).log_evidence
    assert found == approx(truth.by_labelling(heads, tosses, 3)[0], abs=1e-4)


@pytest.mark.parametrize("counts", [1, 10**7])
def test_exact_engine_refuses_a_large_table(counts):
    rounds = bc.Rounds(np.arange(200), np.arange(200) * 3 + 1, counts=counts)
    with pytest.raises(ValueError, match="exact engine's limit"):
        bc.sample(rounds, engine="exact")
