"""The values in `to_arviz`, against the independent statement of the model."""

import numpy as np
import pytest
from scipy.stats import beta, kstest

import bayes_coins as bc
from tests import truth
from tests.cases import random_case


def compared(rounds, mixture):
    return bc.compare(rounds, mixture, method="sample", draws=99, seed=1)  # too few for a verdict


@pytest.mark.parametrize("seed", range(8))
def test_the_log_likelihood_and_predictions(seed):
    case = random_case(seed)
    result = compared(case.rounds, case.mixture)
    tree, draws = result.to_arviz(), result.parameter_draws()
    by_draw = [
        {name: values[0, draw] for name, values in draws.items()} for draw in range(0, 99, 3)
    ]
    totals = [truth.general_log_likelihood(case, values) for values in by_draw]
    assert tree["log_likelihood/heads"][0, ::3].sum(axis=-1).values == pytest.approx(totals)

    predicted = tree["posterior_predictive/heads"][0, ::3].sum(axis=-1).values
    means, variances = np.array([truth.general_moments(case, values) for values in by_draw]).T
    assert predicted.sum() == pytest.approx(means.sum(), abs=4 * np.sqrt(variances.sum()))
    assert tree["observed_data/heads"].sum() == case.rounds.total_heads


def test_the_prior():
    tree = compared(bc.Rounds([3, 9], 10), bc.Mixture(prior=(2, 5), weight_prior=3)).to_arviz()
    theta, weights = tree["prior/theta"].values[0], tree["prior/weights"].values[0]
    assert kstest(theta[:, 0], lambda x: beta.cdf(x, 2, 5) ** 2).pvalue > 0.001  # the higher of two
    assert kstest(weights[:, 0], beta(3, 3).cdf).pvalue > 0.001
