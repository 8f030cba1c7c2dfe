"""Leave-one-out cross-validation, and its warning of units that it cannot judge."""

import numpy as np
from pytest import approx  # noqa: PT013

import bayes_coins as bc
from tests import truth
from tests.truth import beta_binomial_evidence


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


def test_an_outlier_is_flagged_by_pareto_k():
    choice = bc.choose(
        bc.Rounds([50, 52, 48, 990], [100] * 3 + [1000]),
        bc.Mixture(spread="none"),
        max_coins=1,
        seed=1,
    )
    assert choice.models[0].unreliable_units > 0
    assert "LOO is unreliable" in str(choice)
