"""The textbook sampler's first sweeps, which stand beside EM's first steps."""

from itertools import pairwise

import pytest

import bayes_coins as bc
from bayes_coins.results.sweep import first_sweeps
from tests.conftest import HEADS


@pytest.mark.parametrize("engine", ["textbook", "exact"])
def test_the_sweeps_make_one_chain_from_ems_start(engine):
    mixture = bc.Mixture(weights="equal")
    result = bc.compare(bc.Rounds(HEADS, 10), mixture, start=[0.6, 0.5], engine=engine, seed=1)
    sweeps = first_sweeps(result, 4)
    assert len(sweeps) == 4
    assert sweeps[0].start["theta"] == pytest.approx([0.6, 0.5])
    published = [0.45, 0.80, 0.73, 0.35, 0.65]
    assert sweeps[0].probabilities[:, 0] == pytest.approx(published, abs=0.005)
    for before, after in pairwise(sweeps):
        assert after.start["theta"] == pytest.approx(before.end["theta"])
        assert after.counts.sum(axis=(0, 1)).tolist() == [33, 17]


def test_without_a_start_another_engine_has_no_sweeps():
    assert first_sweeps(bc.compare(bc.Rounds(HEADS, 10), engine="exact", seed=1), 4) == []
