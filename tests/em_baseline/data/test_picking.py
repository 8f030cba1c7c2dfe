"""`rounds[…]` picks units."""

import numpy as np
import pytest

import em_baseline as em
from em_baseline.model.density import LogDensity
from tests import truth
from tests.cases import case_and_points


@pytest.mark.parametrize("seed", range(12))
def test_picked_units_have_their_own_likelihood(seed):
    case, problem, free = case_and_points(seed)
    rounds = case.rounds
    point = problem.space.unpack(free[:1])
    values = problem.space.constrain(point[0])
    by_unit = [truth.unit_log_likelihood(case, unit, values) for unit in case.units]
    by_unit = np.repeat(by_unit, [unit.count for unit in case.units])
    mask = np.arange(rounds.n_units) % 3 == seed % 3
    for index in (mask, ~mask, slice(2, None, 3), slice(None, None, -2), [0, 0, -1], 4):
        picked = LogDensity(problem.on(rounds[index]))
        assert picked.value(point)[0] == pytest.approx(by_unit[index].sum())


def test_a_mask_by_row_must_keep_units_whole():
    rounds = em.Rounds([1, 2, 3, 4], 5, same_coin=["b", "a", "b", None])
    assert rounds[np.array([True, False, True, False])].heads.tolist() == [1, 3]
    assert rounds[0].heads.tolist() == [1, 3]
    with pytest.raises(em.InputError, match="some of a unit's rows"):
        rounds[np.array([True, False, False, False])]


def test_a_slice_of_vast_counts_costs_nothing():
    assert em.Rounds([1, 2], 5, counts=10**11)[10**11 - 2 :: 10**10].counts.tolist() == [1, 10]
