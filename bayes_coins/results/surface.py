"""The likelihood over two thetas, for drawing."""

import numpy as np
from scipy.interpolate import RectBivariateSpline
from scipy.special import expit, logit

from em_baseline.arrays import Floats
from em_baseline.model.density import LogDensity
from em_baseline.model.naming import falling_runs
from em_baseline.search.boundary import inside
from em_baseline.search.climb import climb
from em_baseline.search.constraints import Constraints
from em_baseline.search.steps import em_step

_COST = 1e8  # of one Newton step at every point, in the units of `LogDensity.cost`
_FINE_ENOUGH, _FINEST = 30, 61  # points along an axis


def likelihood_surface(
    objective: LogDensity, near: Floats, pair: tuple[int, int], window: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return x, y and the objective (y, x), with the other parameters refitted at each point.

    The refits start from the point `near`; `window` holds the two ranges (2, 2).
    """
    space, n_coins = objective.space, len(near)
    size = int(np.clip(np.sqrt(_COST / objective.cost.newton_step / (n_coins - 1)), 7, _FINEST))
    x, y = (np.linspace(low, high, size) for low, high in np.clip(window, 1e-15, 1 - 1e-15))
    grid = logit(np.column_stack([axis.ravel() for axis in np.meshgrid(x, y)]))
    starts = [inside(objective, near)]
    if n_coins > 2:  # with further coins one start can end in a poor optimum
        theta, central = expit(starts[0][:, 0]), starts[0].copy()
        central[:, 0] = logit(0.7 * theta + 0.3 * (theta @ np.exp(space.log_weight(near))))
        space.log_weight(central)[...] = 0
        starts.append(space.conformed(central))
    heights = [_refitted(objective, start, near, pair, grid) for start in starts]
    height = np.max(heights, axis=0).reshape(size, size)
    if size >= _FINE_ENOUGH or np.isnan(height).any():
        return x, y, height
    # Only large data gets a coarse grid, and its surface is smooth.
    fine_x, fine_y = (np.linspace(axis[0], axis[-1], _FINEST) for axis in (x, y))
    floor = height.max() - 1e3
    return fine_x, fine_y, RectBivariateSpline(y, x, np.maximum(height, floor))(fine_y, fine_x)


def _refitted(
    objective: LogDensity, start: Floats, near: Floats, pair: tuple[int, int], grid: Floats
) -> Floats:
    """The other coins keep their places in the order; where the pair does not, this gives NaN."""
    points = np.tile(start, (len(grid), 1, 1))
    held = np.zeros(points.shape, dtype=bool)
    points[:, pair, 0], held[:, pair, 0] = grid, True
    constraints = Constraints(held, falling_runs(objective.space, near) if len(near) > 2 else ())
    points = constraints.moved(objective.space, points, points)
    in_order = (points[:, pair, 0] == grid).all(axis=1)
    heights = climb(
        objective, em_step(objective, points, constraints), 0.001, constraints, max_steps=25
    ).value
    return np.where(in_order, heights, np.nan)
