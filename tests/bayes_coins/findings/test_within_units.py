"""The finding that a unit's rounds cannot share one rate."""

import numpy as np
import pytest

import bayes_coins as bc
from tests.raised_findings import findings


def summed(theta, tosses, seed, **more):
    made = bc.simulate(theta, rounds=60, tosses=tosses, seed=seed)
    unit = np.repeat(np.arange(60), made.heads.shape[1])
    return bc.Rounds(made.heads.ravel(), made.tosses.ravel(), same_coin=unit, **more)


@pytest.mark.parametrize("tosses", [(5, 30), 10**9])
def test_rounds_that_cannot_share_a_rate(tosses):
    found = findings(summed([[0.4, 0.1], [0.1, 0.4]], tosses, 1))
    assert next(iter(found)) == "unit_disagrees"
    assert "--item" in found["unit_disagrees"]
    for seed in range(10):
        assert "unit_disagrees" not in findings(summed([[0.4] * 3, [0.1] * 3], tosses, seed))


def test_a_covariate_explains_why_a_units_rounds_differ():
    rounds = summed([[0.6, 0.3], [0.3, 0.11]], 50, 1, covariates={"arm": [0, 1] * 60})
    assert "unit_disagrees" not in findings(rounds)
