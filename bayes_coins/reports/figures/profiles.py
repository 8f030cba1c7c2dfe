"""The profile plot of latent class analysis: a line for each coin, over the items."""

from itertools import pairwise
from typing import Literal, Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_coins.reports.figures.legends import Legend, handle, legend_above_axes, names_with_sizes
from bayes_coins.reports.figures.plotted import (
    ComparisonOrTree,
    IntervalEstimate,
    PlottedParameter,
    plotted_parameters,
)
from bayes_coins.reports.figures.style import (
    Look,
    coin_marker,
    dodge,
    figure_of,
    given_or_new_axes,
    literal,
    plain_ticks,
    styled,
)
from bayes_coins.reports.names import interval_name
from bayes_coins.results.comparison import Comparison
from em_baseline.arrays import Floats, evenly_spaced
from em_baseline.checks import InputError
from em_baseline.model.shares import sample_weights

_MOST_ITEMS_NAMED = 48  # more names would overlap
_NAMES_AMONG_MANY = 20  # enough to find one's way among more items than that
_MOST_ITEMS_BOLD = 20  # more need smaller marks
_MOST_LEVEL_TEXT = 66  # characters in all the items' names, past which they are set upright
_DODGE_WIDTH = 0.22  # that the coins share at each item, where the items lie 1 apart
_TREE_LEVEL = 0.95  # of the intervals that are read from a plain tree


@styled
def plot_profiles(
    source: ComparisonOrTree,
    ax: Axes | None = None,
    *,
    method: Literal["posterior", "em"] | None = None,
    **look: Unpack[Look],
) -> Figure:
    """Draw a line for each coin over the items, with one method's intervals and the coins' sizes.

    With answers there is a point for each answer, and the lines break between the items.

    Parameters
    ----------
    source : Comparison or DataTree
        A result with items, or a tree of its draws. A tree gives only the posterior, with its 95%
        interval.
    ax : Axes, optional
        Where to draw. By default a new figure is made.
    method : {"posterior", "em"}, optional
        Whose estimates to draw. By default they are the posterior's, if there is one.
    **look
        `size` in inches, `title` and `font_size`, as for every figure.

    Returns
    -------
    Figure
        The figure that was drawn on.
    """
    parameters = plotted_parameters(source, fixed_too=True)
    thetas = [parameter for parameter in parameters if parameter.is_item_theta]
    if not thetas:
        raise InputError("Profiles are for results with items.")
    which = _place_of_method(thetas[0].estimates, method)
    items = list(dict.fromkeys(str(theta.label) for theta in thetas))
    coin_names = list(dict.fromkeys(theta.coin for theta in thetas))
    upright = len(items) * (1 + max(len(item) for item in items)) > _MOST_LEVEL_TEXT
    ax = given_or_new_axes(ax, height=5.0 if upright else 4.0)

    runs = _runs(source, len(items))
    texts = _legend_texts(source, parameters, coin_names, thetas[0].estimates[which])
    legend: Legend = []
    for coin, name in enumerate(coin_names):
        profile = [theta for theta in thetas if theta.coin == name]
        colour = profile[0].colour
        x = np.arange(len(items)) + dodge(coin, len(coin_names), _DODGE_WIDTH)
        estimates = [theta.estimates[which] for theta in profile]
        _draw_profile(ax, x, estimates, runs, colour, coin_marker(coin))
        legend.append((handle(coin_marker(coin), colour, "-"), texts[coin]))

    all_named = len(items) <= _MOST_ITEMS_NAMED
    named = evenly_spaced(len(items), _MOST_ITEMS_NAMED if all_named else _NAMES_AMONG_MANY)
    names = [literal(items[item]) for item in named]
    ax.set_xticks(named, names, rotation=90 if upright else 0, fontsize="small")
    ax.set_xlim(-0.4, len(items) - 0.6)
    level = source.level if isinstance(source, Comparison) else _TREE_LEVEL
    method_name = thetas[0].estimates[which].method
    ax.set_ylabel(f"{thetas[0].noun} ({method_name}, {interval_name(level)})")
    plain_ticks(ax.yaxis, 6)
    legend_above_axes(ax, legend)
    return figure_of(ax)


def _place_of_method(estimates: list[IntervalEstimate], method: str | None) -> int:
    """Return where the wanted method stands among a parameter's estimates."""
    if method is None:
        return 0
    methods = ["posterior" if estimate.is_posterior else "em" for estimate in estimates]
    if method not in methods:
        allowed = " or ".join(repr(name) for name in methods)
        raise InputError(f"method is {method!r}; this result has {allowed}.")
    return methods.index(method)


def _runs(source: ComparisonOrTree, n_points: int) -> list[slice]:
    """Return the points that one line joins: all the items, or else each item's answers."""
    dice = source.problem.space.dice if isinstance(source, Comparison) else None
    if dice is None:
        return [slice(0, n_points)]
    return [slice(start, stop) for start, stop in pairwise(dice.starts)]


def _legend_texts(
    source: ComparisonOrTree,
    parameters: list[PlottedParameter],
    coin_names: list[str],
    estimate: IntervalEstimate,
) -> list[str]:
    """Name the coins with their sizes, by the method that made this estimate."""
    if not isinstance(source, Comparison):
        weights = [weight.estimates[0].value for weight in parameters if weight.kind.is_weights]
        if len(weights) != len(coin_names):
            return [literal(name) for name in coin_names]
        return names_with_sizes(coin_names, weights)
    if estimate.is_posterior:
        return names_with_sizes(coin_names, source.sample_weights())
    assert source.em is not None
    return names_with_sizes(coin_names, sample_weights(source.problem, source.em.point[None])[0])


def _draw_profile(
    ax: Axes,
    x: Floats,
    estimates: list[IntervalEstimate],
    runs: list[slice],
    colour: str,
    marker: str,
) -> None:
    values = np.array([estimate.value for estimate in estimates])
    lower, upper = np.array([estimate.interval for estimate in estimates]).T
    size = 5.5 if x.size <= _MOST_ITEMS_BOLD else 3
    ax.vlines(x, lower, upper, color=colour, linewidth=1, alpha=0.6)
    for run in runs:
        ax.plot(x[run], values[run], marker=marker, color=colour, markersize=size, linewidth=1.5)
