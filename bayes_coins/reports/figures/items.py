"""Figures of coins that show themselves in several items."""

from itertools import combinations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_coins.reports.figures.legends import (
    Legend,
    coin_legend,
    handle,
    legend_above_axes,
    legend_above_panels,
)
from bayes_coins.reports.figures.plotted import (
    ComparisonOrTree,
    PlottedParameter,
    plotted_parameters,
)
from bayes_coins.reports.figures.rounds import likeliest_coins
from bayes_coins.reports.figures.style import (
    INK,
    dodge,
    figure_of,
    given_or_new_axes,
    literal,
    new_panels,
    palette_colour,
    plain_ticks,
    styled,
)
from bayes_coins.results.comparison import Comparison
from em_baseline.arrays import Floats, evenly_spaced
from em_baseline.checks import InputError
from em_baseline.data.patterns import Patterns

_MOST_ITEMS_NAMED = 60  # more names would overlap
_NAMES_AMONG_MANY = 20  # enough to find one's way among more items than that
_TALLEST = 11.0  # inches, which is a page
_MOST_ITEMS_PAIRED = 4  # these make six panels
_MOST_POINTS = 4000  # more would only hide one another

# The items lie 1 apart, and these are on that scale.
_DODGE_WIDTH = 0.5  # that the coins share at each item
_METHOD_GAP = 0.16  # between a coin's posterior and its estimate by EM


@styled
def plot_profiles(source: ComparisonOrTree, ax: Axes | None = None) -> Figure:
    """Draw each coin's thetas over the items, with both methods' intervals.

    Parameters
    ----------
    source : Comparison or DataTree
        A result with items, or a tree of its draws. A tree gives only the posterior, with its 95%
        interval.
    ax : Axes, optional
        Where to draw. By default a new figure is made.

    Returns
    -------
    Figure
        The figure that was drawn on.
    """
    parameters = plotted_parameters(source, fixed_too=True)
    thetas = [parameter for parameter in parameters if parameter.is_item_theta]
    if not thetas:
        raise InputError("Profiles are for results with items.")
    items = list(dict.fromkeys(str(theta.label) for theta in thetas))
    coin_names = list(dict.fromkeys(theta.coin for theta in thetas))
    all_named = len(items) <= _MOST_ITEMS_NAMED

    # Items run down the page, so that their names stay level however many there are.
    item_height = 0.55 if len(items) < 8 else 0.24
    ax = given_or_new_axes(ax, height=min(_TALLEST, 1.3 + len(items) * item_height))

    legend: Legend = []
    for coin, name in enumerate(coin_names):
        profile = [theta for theta in thetas if theta.coin == name]
        y = np.arange(len(items)) + dodge(coin, len(coin_names), _DODGE_WIDTH)
        _draw_profile(ax, profile, y, marker_size=4.5 if all_named else 2)
        legend.append((handle("s", profile[0].colour), literal(name)))
    for estimate in thetas[0].estimates:
        marker = handle("o") if estimate.is_posterior else handle("D", markerfacecolor="white")
        legend.append((marker, estimate.method))

    named = evenly_spaced(len(items), _MOST_ITEMS_NAMED if all_named else _NAMES_AMONG_MANY)
    ax.set_yticks(named, [literal(items[item]) for item in named])
    ax.set(ylim=(len(items) - 0.5, -0.5), xlabel=thetas[0].noun)
    plain_ticks(ax.xaxis, 6)
    legend_above_axes(ax, legend)
    return figure_of(ax)


def _draw_profile(
    ax: Axes, profile: list[PlottedParameter], item_y: Floats, marker_size: float
) -> None:
    """Draw one coin's thetas by each method, and join the first method's with a faint line."""
    colour = profile[0].colour
    n_methods = len(profile[0].estimates)
    for method in range(n_methods):
        estimates = [theta.estimates[method] for theta in profile]
        values = np.array([estimate.value for estimate in estimates])
        lower, upper = np.array([estimate.interval for estimate in estimates]).T
        y = item_y + _METHOD_GAP * (method - (n_methods - 1) / 2)
        is_posterior = estimates[0].is_posterior
        ax.hlines(y, lower, upper, color=colour, linewidth=1.8 if is_posterior else 0.9)
        ax.plot(
            values,
            y,
            "o" if is_posterior else "D",
            color=colour,
            markersize=marker_size,
            markerfacecolor=colour if is_posterior else "white",
            clip_on=False,
        )
        if method == 0:
            ax.plot(values, y, color=colour, linewidth=0.8, alpha=0.4, zorder=0)


@styled
def plot_pairs(comparison: Comparison) -> Figure:
    """Draw the units' shares of heads in each pair of items.

    A unit has the colour of its likeliest coin, and crosses mark the coins' thetas.

    Parameters
    ----------
    comparison : Comparison
        A result with two items or more.

    Returns
    -------
    Figure
        A new figure, with a panel for each pair among the first four items.
    """
    space = comparison.problem.space
    items = space.items
    if len(items) < 2:
        raise InputError("Pairs are for results with two items or more.")
    patterns = comparison.rows().problem.patterns
    shown = evenly_spaced(len(patterns), _MOST_POINTS)
    shares = _shares_by_item(patterns[shown], len(items))
    colours = [palette_colour(coin) for coin in likeliest_coins(comparison, shown)]
    theta = space.constrain(comparison.centre())[space.theta.name]

    pairs = list(combinations(range(min(len(items), _MOST_ITEMS_PAIRED)), 2))
    figure, axes = new_panels(len(pairs), height=4.6 if len(pairs) == 1 else 2.9)
    for ax, (x_item, y_item) in zip(axes, pairs, strict=True):
        ax.scatter(
            shares[:, x_item],
            shares[:, y_item],
            s=12,
            c=colours,
            alpha=0.55,
            linewidths=0,
            rasterized=True,
        )
        ax.plot(theta[:, x_item], theta[:, y_item], "+", color=INK, markersize=9)
        ax.set_xlabel(f"share in {literal(items[x_item])}")
        ax.set_ylabel(f"share in {literal(items[y_item])}")
        plain_ticks(ax.xaxis, 5)
        plain_ticks(ax.yaxis, 5)

    legend = coin_legend(comparison.coins, marker="o")
    legend.append((handle("+"), comparison.words.theta))
    legend_above_panels(figure, legend)
    return figure


def _shares_by_item(units: Patterns, n_items: int) -> Floats:
    """Return the shares of heads (unit, item); NaN where a unit has no tosses in an item."""
    heads = np.zeros((len(units), n_items))
    tosses = np.zeros((len(units), n_items))
    place_of_cell = (units.owner, units.cells.item)
    np.add.at(heads, place_of_cell, units.cells.heads)
    np.add.at(tosses, place_of_cell, units.cells.tosses)
    return heads / np.where(tosses > 0, tosses, np.nan)
