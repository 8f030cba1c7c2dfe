"""The models that users extend, as PyMC and ArviZ run them."""

import arviz as az
import numpy as np
import pymc as pm
import pytest
from pytest import approx  # noqa: PT013
from scipy.special import expit
from scipy.stats import betabinom, binom

import bayes_coins as bc
from tests import truth
from tests.conftest import HEADS
from tests.in_pymc import QUIETLY

LABELS = ["B", None, "A", None, None]


def test_the_model_works_round_by_round_with_pymc_and_arviz():
    rounds = bc.Rounds(HEADS, 10, labels=LABELS, counts=[1, 2, 1, 1, 1])
    with bc.build_model(rounds, bc.Mixture(labelled="random")) as model:
        prior = pm.sample_prior_predictive(2000, random_seed=1)
        tree = pm.sample(chains=4, **QUIETLY)
        pm.compute_log_likelihood(tree, progressbar=False)
        predicted = pm.sample_posterior_predictive(tree, **QUIETLY)["posterior_predictive/heads"]
    assert model.named_vars_to_dims["heads"] == ("round",)
    truth.assert_near(prior["prior_predictive/heads"][..., 1], 5, np.sqrt(10))
    theta, weights = tree["posterior/theta"].values, tree["posterior/weights"].values
    heads, labels = [5, 9, 9, 8, 4, 7], [1, None, None, 0, None, None]
    expected = truth.log_likelihood(heads, 10, theta, weights, labels)
    assert tree["log_likelihood/heads"].sum("round").values == approx(expected)
    truth.assert_near(predicted[..., 0] - 10 * theta[..., 1], 0)
    truth.assert_near(predicted[..., 1] - 10 * (theta * weights).sum(axis=-1), 0)
    truth.assert_near(theta[..., 0], truth.by_labelling(heads, 10, 2, labels=labels)[1][0])
    assert az.loo(tree).n_data_points == 6


@pytest.mark.slow
def test_the_latent_model_agrees_with_the_summed_one(two_coins):
    mixture = bc.Mixture(weights="equal")
    with bc.build_model(two_coins, mixture, labels="latent"):
        tree = pm.sample(2000, chains=2, cores=1, **QUIETLY)
    posterior = bc.name_coins(tree, two_coins, mixture)["posterior"]
    truth.assert_near(posterior["theta"][..., 0], 0.77, 0.09)
    for row, chance in enumerate([0.2219, 0.8870, 0.7876, 0.1247, 0.6077]):
        truth.assert_near(posterior["label"][..., row] == 0, chance)


@pytest.mark.slow
@pytest.mark.parametrize(
    "mixture",
    [bc.Mixture(labelled="random"), bc.Mixture(labelled="chosen", spread="by-coin", min_heads=4)],
)
def test_latent_labels_sum_out_to_the_same_density(mixture):
    rounds = bc.Rounds(HEADS, 10, labels=LABELS)
    latent, summed = (bc.build_model(rounds, mixture, labels=kind) for kind in ("latent", "summed"))
    point = {"theta_logodds__": np.array([1.0, -0.3]), "weights_simplex__": np.array([0.2])}
    point |= {"spread_logodds__": np.array([-2.0, -1])} if mixture.min_heads else {}
    density = latent.compile_logp()
    terms = [density(point | {"unknown_label": np.array(labels)}) for labels in np.ndindex(2, 2, 2)]
    assert np.logaddexp.reduce(terms) == approx(summed.compile_logp()(point))


def test_the_beta_binomial_model(two_coins):
    model = bc.build_beta_binomial_model(two_coins)
    point = {"mean_logodds__": 0.0, "correlation_logodds__": np.log(0.25)}
    assert model.compile_logp(model["heads"])(point) == approx(
        betabinom.logpmf(HEADS, 10, 2, 2).sum()
    )


def test_a_models_functions_may_give_a_value_for_each_round(with_slopes):
    import pytensor.tensor as pt

    theta = expit(np.array([1, -1.5]) + 0.6 * with_slopes.columns["dose"][:, None])
    weights = expit(with_slopes.columns["height"][:, None] * [1, -1])
    own = {"theta": lambda: pt.constant(theta), "weights": lambda: pt.constant(weights)}
    model = bc.build_model(bc.Rounds(with_slopes.heads, 15), **own)
    expected = np.log(
        (weights * binom.pmf(with_slopes.heads[:, None], 15, theta)).sum(axis=1)
    ).sum()
    assert model.logp().eval() == pytest.approx(expected)
