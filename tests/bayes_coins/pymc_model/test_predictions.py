"""PyMC's predictions, against the independent statement of the model."""

import numpy as np
import pymc as pm
import pytest

import bayes_coins as bc
from tests import truth
from tests.cases import random_case

N_DRAWS = 600


@pytest.mark.slow
@pytest.mark.parametrize("min_heads", [0, 3])
@pytest.mark.parametrize("spread", ["none", "by-coin"])
@pytest.mark.parametrize("seed", range(2))
def test_predictions_have_the_models_mean_and_variance(seed, spread, min_heads):
    case = random_case(seed, spread=spread, min_heads=min_heads, min_share=0)
    model = bc.build_model(case.rounds, case.mixture)
    fixed = pm.do(
        model, dict(zip(model.free_RVs, pm.draw(model.free_RVs, random_seed=1), strict=True))
    )
    names = [name for name in truth.BLOCKS if name in model.named_vars]
    values = dict(zip(names, pm.draw([fixed[name] for name in names]), strict=True))
    totals = pm.draw(fixed["heads"], N_DRAWS, random_seed=1).reshape(N_DRAWS, -1).sum(axis=1)
    mean, variance = truth.general_moments(case, values)
    assert totals.mean() == pytest.approx(mean, abs=4 * np.sqrt(variance / N_DRAWS))
    assert totals.var() == pytest.approx(variance, rel=4 * np.sqrt(2 / N_DRAWS))
