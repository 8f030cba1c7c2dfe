"""The likelihood over two thetas, for drawing."""

from dataclasses import replace

import numpy as np
from scipy.interpolate import RectBivariateSpline

from em_baseline.arrays import Floats, Ints
from em_baseline.model.likelihood import Objective
from em_baseline.model.mixture import Coins, Problem
from em_baseline.model.naming import falling_runs
from em_baseline.search.climb import climb
from em_baseline.search.starts import inside
from em_baseline.search.steps import Points, em_step, keep_order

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
    grid = np.column_stack([axis.ravel() for axis in np.meshgrid(x, y)])
    runs = falling_runs(theta, problem.coins) if n_coins > 2 else ()
    # With further coins one start can end in a poor optimum, so a second begins further inside.
    starts = [inside(objective, theta, weights)]
    starts += [(0.7 * theta + 0.3 * (theta @ weights), np.full(n_coins, 1 / n_coins))] * (
        n_coins > 2
    )
    heights = [_refitted(objective, problem.coins, *start, pair, grid, runs) for start in starts]
    height = np.max(heights, axis=0).reshape(size, size)
    if size >= _FINE_ENOUGH or np.isnan(height).any():
        return x, y, height
    # Only large data gets a coarse grid, and its surface is smooth.
    fine_x, fine_y = (np.linspace(axis[0], axis[-1], _FINEST) for axis in (x, y))
    floor = height.max() - 1e3
    return fine_x, fine_y, RectBivariateSpline(y, x, np.maximum(height, floor))(fine_y, fine_x)


def _refitted(
    objective: Objective,
    coins: Coins,
    theta: Floats,
    weights: Floats,
    pair: tuple[int, int],
    grid: Floats,
    runs: tuple[Ints, ...],
) -> Floats:
    """The other coins keep their places in the order; where the pair does not, this gives NaN."""
    thetas = np.tile(theta, (len(grid), 1))
    thetas[:, pair] = grid
    points = Points.of(coins, thetas, weights)
    free = points.free_theta & ~np.isin(np.arange(len(coins)), pair)
    points = replace(points, free_theta=free, ordered=runs)
    in_order = keep_order(points, points.theta)
    points = em_step(objective, points.moved(in_order, points.weights))
    heights = climb(objective, points, 0.001, max_steps=25).value
    return np.where((in_order[:, pair] == grid).all(axis=1), heights, np.nan)
