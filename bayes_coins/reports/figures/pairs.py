"""The figure of the units in pairs of items."""

from itertools import combinations
from typing import Unpack

import numpy as np
from matplotlib.figure import Figure

from bayes_coins.reports.figures.legends import (
    coin_legend,
    handle,
    legend_below_panels,
)
from bayes_coins.reports.figures.rounds import likeliest_coins
from bayes_coins.reports.figures.style import (
    INK,
    Look,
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

_MOST_ITEMS_PAIRED = 4  # these make six panels
_MOST_POINTS = 4000  # more would only hide one another


@styled
def plot_pairs(comparison: Comparison, **look: Unpack[Look]) -> Figure:
    """Draw the units' shares of heads in each pair of items.

    A unit has the colour of its likeliest coin, and crosses mark the coins' thetas.

    Parameters
    ----------
    comparison : Comparison
        A result with two items or more.
    **look
        `size` in inches, `title` and `font_size`, as for every figure.

    Returns
    -------
    Figure
        A new figure, with a panel for each pair among the first four items.
    """
    space = comparison.problem.space
    items = space.items
    if space.dice:
        raise InputError("Pairs are for shares of heads. For answers, use plot_answers.")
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
    legend_below_panels(figure, legend)
    return figure


def _shares_by_item(units: Patterns, n_items: int) -> Floats:
    """Return the shares of heads (unit, item); NaN where a unit has no tosses in an item."""
    heads = np.zeros((len(units), n_items))
    tosses = np.zeros((len(units), n_items))
    place_of_cell = (units.owner, units.cells.item)
    np.add.at(heads, place_of_cell, units.cells.heads)
    np.add.at(tosses, place_of_cell, units.cells.tosses)
    return heads / np.where(tosses > 0, tosses, np.nan)
