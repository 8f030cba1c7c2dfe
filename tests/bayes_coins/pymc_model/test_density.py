"""PyTensor's density, on patterns and on units, against NumPy's."""

import numpy as np
import pytest
from pytest import approx  # noqa: PT013

import bayes_coins as bc
from bayes_coins.engines.base import Target
from bayes_coins.pymc_model.on_patterns import build_pattern_model
from tests.cases import case_and_points, seeds
from tests.em_baseline.model.test_unit_effect import hard_unit
from tests.in_pymc import samplers_point


@pytest.mark.parametrize("seed", seeds(30))
def test_pytensor_has_the_same_density(seed):
    case, problem, free = case_and_points(seed)
    space, objective = problem.space, Target(problem).objective
    expected = objective.value(space.unpack(free))
    on_patterns = build_pattern_model(problem).compile_logp(mode="FAST_COMPILE")
    model = bc.build_model(case.rounds, case.mixture)
    by_unit = model.compile_logp(mode="FAST_COMPILE")
    for vector, value in zip(free, expected, strict=True):
        assert on_patterns({"free": vector}) + objective.constant == approx(value, abs=1e-6)
        point = samplers_point(model, space.constrain(space.unpack(vector)))
        if "weights_simplex__" in point:  # centred, which divides the volume by the coins
            value += np.log(len(space.coins))
        assert by_unit(point) == approx(value - objective.prior.log_normaliser, abs=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_pytensor_has_the_same_integral_in_hard_units(seed):
    problem, values = hard_unit(seed)
    space, objective = problem.space, Target(problem).objective
    point = space.unconstrain(values)
    density = build_pattern_model(problem).compile_logp(mode="FAST_COMPILE")
    found = density({"free": space.pack(point)}) + objective.constant
    assert found == approx(objective.value(point[None])[0], abs=1e-6)
