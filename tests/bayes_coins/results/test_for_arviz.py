"""What `to_arviz` gives: its values against the independent model, its use, and its size."""

import numpy as np
import pytest
from scipy.stats import beta, kstest

import bayes_coins as bc
from tests import truth
from tests.cases import random_case
from tests.conftest import HEADS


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


@pytest.mark.parametrize("wider", [False, True])
def test_arviz_needs_no_further_arguments(wider):
    import arviz as az
    import matplotlib.pyplot as plt

    functions = ["summary", "plot_trace", "plot_rank", "plot_pair", "loo", "plot_ppc_dist"]
    functions += ["plot_prior_posterior", *["plot_energy"] * (not wider)]
    rounds, mixture = bc.Rounds(HEADS * 6, 10), bc.Mixture()
    if wider:
        more = {"slopes": {"dose": 0.5}, "spread": 0.05, "min_heads": 1}
        rounds = bc.simulate([[0.8, 0.6], [0.3, 0.3]], seed=1, **more).rounds
        mixture = bc.Mixture(fixed={"B": 0.3}, spread="shared", min_heads=1)
    tree = bc.compare(rounds, mixture, engine="gibbs" if wider else "nuts", seed=1).to_arviz()
    for name in functions:
        assert getattr(az, name)(tree) is not None
        plt.close("all")


def test_the_tree_for_arviz_is_bounded():
    result = bc.compare(
        bc.Rounds(HEADS, 10, counts=10**6), bc.Mixture(spread="none"), engine="gibbs", seed=1
    )
    assert result.to_arviz().nbytes < 170e6
