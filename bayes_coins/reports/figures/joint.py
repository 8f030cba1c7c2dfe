"""Two thetas together.

A window is the part of their plane that is shown: an array (axis, 2) of each axis's two limits.
"""

from collections.abc import Sequence
from typing import Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_coins.reports.figures.legends import Legend, handle, legend_above_axes
from bayes_coins.reports.figures.plotted import (
    ComparisonOrTree,
    PlottedParameter,
    plotted_parameters,
)
from bayes_coins.reports.figures.style import (
    GREY,
    INK,
    SKY_BLUE,
    Look,
    figure_of,
    given_or_new_axes,
    literal,
    plain_ticks,
    styled,
)
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.surface import likelihood_surface
from em_baseline.arrays import Floats, evenly_spaced
from em_baseline.checks import InputError
from em_baseline.fitting import Fit, objective_of

_CONTOUR_DROPS = (50, 20, 10, 6, 3, 1.5, 0.5)  # in log likelihood, below the top
_MOST_DRAWS = 2000  # more would hide the contours
_MOST_STEPS = 500  # a longer path is thinned to this many
_MOST_WIDENING = 4  # times; in a window widened further, the posterior would shrink to a dot


@styled
def plot_joint(
    source: ComparisonOrTree,
    ax: Axes | None = None,
    *,
    coins: Sequence[str] | None = None,
    **look: Unpack[Look],
) -> Figure:
    """Draw two thetas' joint posterior over the likelihood's contours, with EM's path and optima.

    At each point of the contours, the other parameters are refitted. The path is drawn if EM was
    given a start.

    Parameters
    ----------
    source : Comparison or DataTree
        A result without items, or a tree of its draws. A tree gives only the draws.
    ax : Axes, optional
        Where to draw. By default a new figure is made.
    coins : sequence of str, optional
        The names of the two coins, for x and for y. By default they are the first two whose thetas
        are free.
    **look
        `size` in inches, `title` and `font_size`, as for every figure.

    Returns
    -------
    Figure
        The figure that was drawn on.
    """
    x_theta, y_theta = _chosen_thetas(source, coins)
    ax = given_or_new_axes(ax, height=4.8)

    legend: Legend = []
    if x_theta.draws is None or y_theta.draws is None:
        window = _window_round_intervals(x_theta, y_theta)
    else:
        draws = np.column_stack([x_theta.draws.ravel(), y_theta.draws.ravel()])
        draws = draws[evenly_spaced(len(draws), _MOST_DRAWS)]
        legend += _draw_posterior(ax, draws)
        window = _window_round_draws(draws, x_theta, y_theta)

    if isinstance(source, Comparison):
        assert x_theta.entry is not None
        assert y_theta.entry is not None
        pair = (x_theta.entry.coin, y_theta.entry.coin)
        if source.em:
            path, optima = _path_and_optima(source.em, pair)
            if source.em.from_start:
                window = _widened(window, path)
            window = _widened(window, optima)
            # The search's own steps are leaps from a random start, and would explain nothing.
            if source.em.from_start:
                legend += _draw_path(ax, path, window)
            legend += _draw_optima(ax, path[-1], optima)
        legend += _draw_contours(ax, source, pair, window)
        legend += _draw_diagonal(ax, source, pair, window)

    ax.set(xlim=window[0], ylim=window[1])
    plain_ticks(ax.xaxis, 5)
    plain_ticks(ax.yaxis, 5)
    ax.set_xlabel(literal(x_theta.name, 40), color=x_theta.colour)
    ax.set_ylabel(literal(y_theta.name, 40), color=y_theta.colour)
    legend_above_axes(ax, legend)
    return figure_of(ax)


def _chosen_thetas(
    source: ComparisonOrTree, coins: Sequence[str] | None
) -> tuple[PlottedParameter, PlottedParameter]:
    parameters = plotted_parameters(source)
    if any(parameter.is_item_theta for parameter in parameters):
        raise InputError("A joint plot is for results without items or answers; use plot_profiles.")
    free_thetas = {parameter.coin: parameter for parameter in parameters if parameter.kind.is_theta}
    names = list(coins or list(free_thetas)[:2])
    if len(names) != 2 or len(set(names)) != 2 or not set(names) <= set(free_thetas):
        raise InputError("A joint plot needs two different coins, each with one free theta.")
    x_name, y_name = names
    return free_thetas[x_name], free_thetas[y_name]


def _path_and_optima(fit: Fit, pair: tuple[int, int]) -> tuple[Floats, Floats]:
    """Return the two coins' thetas at each of EM's steps (step, 2) and optima (optimum, 2)."""
    optima = np.array([optimum.theta for optimum in fit.optima])
    return fit.path.theta[:, pair], optima[:, pair]


# The window


def _window_round(points: Floats, margin: float) -> Floats:
    """Return the window, inside 0 and 1, that holds points (point, 2) with a share to spare."""
    low = points.min(axis=0)
    high = points.max(axis=0)
    room = margin * (high - low) + 1e-12
    return np.clip(np.column_stack([low - room, high + room]), 0, 1)


def _window_round_intervals(x_theta: PlottedParameter, y_theta: PlottedParameter) -> Floats:
    x = x_theta.estimates[0]
    y = y_theta.estimates[0]
    points = np.column_stack([[x.value, *x.interval], [y.value, *y.interval]])
    return _window_round(points, margin=0.7)


def _window_round_draws(
    draws: Floats, x_theta: PlottedParameter, y_theta: PlottedParameter
) -> Floats:
    corners = np.quantile(draws, [0.002, 0.998], axis=0)
    # The last estimate is EM's, if there is one, and it may lie outside the draws.
    estimate = [x_theta.estimates[-1].value, y_theta.estimates[-1].value]
    return _window_round(np.vstack([corners, estimate]), margin=0.2)


def _widened(window: Floats, points: Floats) -> Floats:
    """Return a window that takes in these points too, unless they are too far away."""
    corners = np.vstack([window.T, _window_round(points, margin=0.1).T])
    wider = _window_round(corners, margin=0)
    if (np.ptp(wider, axis=1) < _MOST_WIDENING * np.ptp(window, axis=1)).all():
        return wider
    return window


# The layers. Each returns its part of the legend.


def _draw_posterior(ax: Axes, draws: Floats) -> Legend:
    x, y = draws.T
    ax.scatter(x, y, s=5, color=SKY_BLUE, alpha=0.45, linewidths=0, rasterized=True)
    return [(handle("o", SKY_BLUE, markersize=4), "posterior draws")]


def _draw_path(ax: Axes, path: Floats, window: Floats) -> Legend:
    """Draw EM's steps from the last time that they entered the window."""
    outside = ((path < window[:, 0]) | (path > window[:, 1])).any(axis=1)
    first = np.flatnonzero(outside).max(initial=-1) + 1
    steps = path[first:]
    if len(steps) < 2:
        return []
    steps = steps[evenly_spaced(len(steps), _MOST_STEPS)]
    ax.plot(steps[:, 0], steps[:, 1], ".-", color=INK, linewidth=1, markersize=4)
    text = "EM's path" if first == 0 else f"EM from step {first}"
    return [(handle(".", linestyle="-"), text)]


def _draw_optima(ax: Axes, estimate: Floats, optima: Floats) -> Legend:
    ax.plot(optima[:, 0], optima[:, 1], "o", markerfacecolor="none", color=INK, markersize=12)
    ax.plot(estimate[0], estimate[1], "D", color=INK, markersize=6)
    return [
        (handle("D"), "EM's estimate"),
        (handle("o", markerfacecolor="none", markersize=10), "optimum"),
    ]


def _draw_contours(
    ax: Axes, comparison: Comparison, pair: tuple[int, int], window: Floats
) -> Legend:
    fit = comparison.em
    objective = objective_of(comparison.problem, fit.estimate if fit else "ml")
    x, y, heights = likelihood_surface(objective, comparison.centre(), pair, window)
    lowest = np.nanmin(heights)
    highest = np.nanmax(heights)
    top = max(highest, fit.optima[0].height) if fit else highest
    levels = [-drop for drop in _CONTOUR_DROPS if lowest < top - drop < highest]
    if not levels:
        return []

    lines = ax.contour(x, y, heights - top, levels, colors=GREY, linewidths=0.8, linestyles="solid")
    for text in ax.clabel(lines, fmt="%g", fontsize="x-small", inline=False):
        text.set_bbox({"facecolor": "white", "linewidth": 0, "pad": 0.5})
    name = "log posterior" if objective.prior else "log likelihood"
    return [(handle(colour=GREY, linestyle="-"), name)]


def _draw_diagonal(
    ax: Axes, comparison: Comparison, pair: tuple[int, int], window: Floats
) -> Legend:
    """Mark where the two thetas are equal, if that is in view and the coins swap names there."""
    swappable = any(set(pair) <= set(members) for members in comparison.problem.coins.alike)
    in_view = window[:, 0].max() < window[:, 1].min()
    if not swappable or not in_view:
        return []
    ax.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
    return [(handle(colour=GREY, linestyle=":"), "names swap here")]
