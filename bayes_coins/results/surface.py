"""The likelihood over two thetas, for drawing."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import RectBivariateSpline

from em_baseline.arrays import Floats
from em_baseline.climb import climb
from em_baseline.likelihood import Objective
from em_baseline.mixture import Problem
from em_baseline.starts import inside
from em_baseline.steps import Points

_CELLS = 3e6
_FINE_ENOUGH, _FINEST = 30, 61  # points along an axis


def likelihood_surface(
    problem: Problem, theta: Floats, weights: Floats, pair: tuple[int, int], window: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return x, y and the log likelihood (y, x), with the other parameters refitted at each point.

    The refits start from `theta` and `weights`; `window` holds the two ranges (2, 2).
    """
    objective, n_coins = Objective.of(problem), len(problem.coins)
    size = int(
        np.clip(np.sqrt(_CELLS / n_coins / max(objective.counts.size, 50 * n_coins**2)), 9, _FINEST)
    )
    x, y = (np.linspace(low, high, size) for low, high in np.clip(window, 1e-9, 1 - 1e-9))
    theta, weights = inside(objective, theta, weights)
    thetas = np.tile(theta, (size * size, 1))
    thetas[:, pair[0]], thetas[:, pair[1]] = (axis.ravel() for axis in np.meshgrid(x, y))
    points = Points.of(problem.coins, thetas, weights)
    points = replace(points, free_theta=points.free_theta & ~np.isin(np.arange(n_coins), pair))
    height = climb(objective, points, 0.01, max_steps=15).value.reshape(size, size)
    if size >= _FINE_ENOUGH:
        return x, y, height
    # Only large data gets a coarse grid, and its surface is smooth.
    fine_x, fine_y = (np.linspace(axis[0], axis[-1], _FINEST) for axis in (x, y))
    floor = height.max() - 1e3
    return fine_x, fine_y, RectBivariateSpline(y, x, np.maximum(height, floor))(fine_y, fine_x)
