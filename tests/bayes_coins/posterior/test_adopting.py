"""Taking in draws that were made elsewhere."""

import numpy as np
import pymc as pm
import pytest
from pytest import approx  # noqa: PT013

import bayes_coins as bc
from tests import truth
from tests.conftest import HEADS
from tests.in_pymc import QUIETLY


@pytest.mark.slow
def test_a_researchers_priors_go_out_and_come_back(two_coins):
    mixture = bc.Mixture(weights="equal")

    def theta():
        return pm.math.sigmoid(
            pm.Logistic("log_odds", 0, 1, dims="coin")
        )  # a flat prior, disguised

    with bc.build_model(two_coins, mixture, theta=theta):
        tree = pm.sample(chains=4, **QUIETLY)
    result = bc.compare(two_coins, mixture, tree=tree)
    posterior = result.tree["posterior"]
    assert (result.posterior.engine, result.posterior.converged) == ("external", True)
    truth.assert_near(posterior["theta"][..., 1], 0.5045, 0.1228)
    assert posterior["theta"].values == approx(1 / (1 + np.exp(-posterior["log_odds"].values)))
    assert (tree["posterior/theta"].diff("coin") > 0).any()  # the caller's tree is untouched


def test_a_tree_must_be_of_these_rounds(two_coins):
    ours = bc.sample(two_coins, engine="gibbs", seed=1)
    assert bc.compare(bc.Rounds(HEADS[::-1], 10), tree=ours).posterior.converged
    other = bc.Rounds([1, 2, 1, 0, 3], 10)
    with pytest.raises(bc.InputError, match="other"):
        bc.compare(other, tree=ours)
    with pytest.raises(bc.InputError, match="no use for a tree"):
        bc.compare(two_coins, tree=ours, method="em")
