"""The surface over two thetas, against the likelihood itself."""

import numpy as np
import pytest

import bayes_coins as bc
from bayes_coins.results.surface import likelihood_surface
from em_baseline.model.density import LogDensity
from tests import truth
from tests.conftest import HEADS


def test_the_contours_are_of_the_likelihood(two_coins):
    fit = bc.compare(two_coins, bc.Mixture(weights="equal"), method="em").em
    x, y, height = likelihood_surface(
        LogDensity(fit.problem), fit.point, (0, 1), np.array([[0.5, 0.9], [0.2, 0.6]])
    )
    assert height == pytest.approx(
        truth.log_likelihood(HEADS, 10, np.stack(np.meshgrid(x, y), -1), [0.5, 0.5])
    )
