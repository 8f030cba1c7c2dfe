"""Modes of the posterior that are no optima of the likelihood."""

import numpy as np
import pytest
from scipy.special import expit

import em_baseline as em
from bayes_coins.engines.base import Target
from em_baseline.model.problem import prepare
from tests import truth


def test_the_posterior_has_a_mode_with_idle_coins():
    heads = [8231, 1184, 9211, 4485, 7441, 4321, 6363, 9535, 4306]
    tosses = [39803, 5792, 45282, 21968, 36808, 21092, 32019, 47065, 21366]
    modes = Target(prepare(em.Rounds(heads, tosses), em.Mixture(3))).modes
    exact = truth.by_labelling(heads, tosses, 3)[0]
    one_coin_in_use = truth.by_labelling(heads, tosses, 3, labels=[0] * 9)[0] + np.log(3)
    assert np.exp(one_coin_in_use - exact) > 0.9
    assert np.sort(expit(modes.points[0, :, 0])) == pytest.approx([0.203, 0.5, 0.5], abs=0.002)


def test_the_posterior_has_a_mode_in_which_a_wide_spread_explains_everything():
    rounds = em.simulate([0.8, 0.5, 0.3], rounds=8, tosses=20_000, seed=5).rounds
    modes = Target(prepare(rounds, em.Mixture(3, spread="shared"))).modes.above(0.05)
    narrow, wide = modes.space.constrain(modes.points)["spread"][:, 0]
    assert narrow < 0.001
    assert wide > np.var(rounds.heads / rounds.tosses) / 0.25 / 2  # about all the variance there is
