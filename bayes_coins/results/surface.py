"""The profile likelihood over two thetas, for drawing.

height(x, y) = the highest objective over all other parameters, with the two thetas held at x and y
"""

import numpy as np
from scipy.interpolate import RectBivariateSpline
from scipy.special import expit, logit

from em_baseline.arrays import Floats
from em_baseline.model.density import LogDensity
from em_baseline.model.naming import falling_runs
from em_baseline.model.space import Space
from em_baseline.search.boundary import inside
from em_baseline.search.climb import climb
from em_baseline.search.constraints import Constraints
from em_baseline.search.steps import em_step

_BUDGET = 1e8  # for one Newton step at every point, in the units of `LogDensity.cost`

# These count the points along an axis.
_COARSEST = 7  # enough for a cubic spline to follow a smooth hill
_FINE_ENOUGH = 30  # from here on the contours look smooth without a spline
_FINEST = 61  # more would not show

_EDGE = 1e-15  # the grid stays this far from 0 and 1, where the log odds are infinite
_DEEPEST = 1e3  # below the peak; a deeper cliff would make a spline ripple
_TOLERANCE = 0.001  # of each refit, far below the gap between contours
_MOST_STEPS = 25  # of each refit; those that need more lie too low to be drawn


def likelihood_surface(
    objective: LogDensity, near: Floats, pair: tuple[int, int], window: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return x, y and the objective (y, x), with the other parameters refitted at each point.

    `pair` holds the two coins, and `window` the range of each one's theta (2, 2). The refits start
    from the point `near`.
    """
    n_coins = len(near)
    affordable = np.sqrt(_BUDGET / objective.cost.newton_step / (n_coins - 1))
    n_along = int(np.clip(affordable, _COARSEST, _FINEST))
    x_range, y_range = np.clip(window, _EDGE, 1 - _EDGE)
    x = np.linspace(x_range[0], x_range[1], n_along)
    y = np.linspace(y_range[0], y_range[1], n_along)
    grid_x, grid_y = np.meshgrid(x, y)
    grid = logit(np.column_stack([grid_x.ravel(), grid_y.ravel()]))

    start = inside(objective, near)
    heights = _refitted(objective, start, near, pair, grid)
    if n_coins > 2:  # with further coins, one start can end in a poor optimum
        second_start = _drawn_together(objective.space, start, near)
        heights = np.maximum(heights, _refitted(objective, second_start, near, pair, grid))
    heights = heights.reshape(n_along, n_along)

    if n_along >= _FINE_ENOUGH or np.isnan(heights).any():
        return x, y, heights
    return _interpolated(x, y, heights)  # only large data gets a coarse grid, and it is smooth


def _drawn_together(space: Space, start: Floats, near: Floats) -> Floats:
    """Return the start with equal weights, and each theta moved 30% of the way to their mean."""
    theta = expit(space.theta.of(start)[:, 0])
    mean_theta = theta @ np.exp(space.log_weight(near))
    point = start.copy()
    space.theta.of(point)[:, 0] = logit(0.7 * theta + 0.3 * mean_theta)
    space.log_weight(point)[...] = 0
    return space.conformed(point)


def _refitted(
    objective: LogDensity, start: Floats, near: Floats, pair: tuple[int, int], grid: Floats
) -> Floats:
    """Climb from a start with the pair's log odds held at each row of the grid; return the heights.

    With further coins, all keep the order that they have at `near`. A row that breaks it gets NaN.
    """
    space = objective.space
    theta_column = space.theta.columns.start
    points = np.tile(start, (len(grid), 1, 1))
    points[:, pair, theta_column] = grid
    held = np.zeros(points.shape, dtype=bool)
    held[:, pair, theta_column] = True
    ordered = falling_runs(space, near) if len(near) > 2 else ()
    constraints = Constraints(held, ordered)

    points = constraints.moved(space, points, points)
    keeps_the_order = (points[:, pair, theta_column] == grid).all(axis=1)
    points = em_step(objective, points, constraints)
    ascent = climb(objective, points, _TOLERANCE, constraints, max_steps=_MOST_STEPS)
    return np.where(keeps_the_order, ascent.value, np.nan)


def _interpolated(x: Floats, y: Floats, heights: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the same surface on the finest grid, by a cubic spline."""
    fine_x = np.linspace(x[0], x[-1], _FINEST)
    fine_y = np.linspace(y[0], y[-1], _FINEST)
    spline = RectBivariateSpline(y, x, np.maximum(heights, heights.max() - _DEEPEST))
    return fine_x, fine_y, spline(fine_y, fine_x)
