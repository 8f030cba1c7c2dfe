"""The figure of groups that were fitted one by one."""

from typing import Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bayes_coins.reports.figures.legends import Legend, legend_above_axes
from bayes_coins.reports.figures.style import (
    Look,
    dodge,
    figure_of,
    given_or_new_axes,
    literal,
    palette_colour,
    styled,
)
from bayes_coins.reports.names import interval_name
from bayes_coins.reports.parameters import ReportedParameter, reported_thetas
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.groups import Groups
from em_baseline.arrays import Floats
from em_baseline.checks import InputError

_MOST_GROUPS_NAMED = 40  # more names would not fit on a page
_LINES_WHEN_UNNAMED = 14  # more groups than that are squeezed into the height of this many
_MOST_COINS = 20  # each group may have labels of its own, and the legend must end somewhere
_DODGE_WIDTH = 0.4  # that the coins share at each group, where the groups lie 1 apart


@styled
def plot_groups(groups: Groups, ax: Axes | None = None, **look: Unpack[Look]) -> Figure:
    """Draw each group's thetas with their intervals: the posterior's, or else EM's.

    More than 40 groups are not named, but sorted by their first theta. With items, only the first
    item is shown, and with answers only its first answer.

    Parameters
    ----------
    groups : Groups
        The result of `compare_by`. Groups without a fit are left out.
    ax : Axes, optional
        Where to draw. By default a new figure is made.
    **look
        `size` in inches, `title` and `font_size`, as for every figure.

    Returns
    -------
    Figure
        The figure that was drawn on.
    """
    comparisons = groups.comparisons
    if not comparisons:
        raise InputError("No group has a fit to draw.")
    thetas_by_group = [_first_thetas(comparison) for comparison in comparisons.values()]
    named = len(comparisons) <= _MOST_GROUPS_NAMED
    if not named:
        thetas_by_group.sort(key=lambda thetas: -thetas[0].value)
    n_lines = len(comparisons) if named else _LINES_WHEN_UNNAMED
    ax = given_or_new_axes(ax, height=1.3 + 0.28 * n_lines)

    coin_names = sorted({theta.coin for thetas in thetas_by_group for theta in thetas})
    legend: Legend = []
    for coin, name in enumerate(coin_names[:_MOST_COINS]):
        theta_by_line = {
            line: theta
            for line, thetas in enumerate(thetas_by_group)
            for theta in thetas
            if theta.coin == name
        }
        y = np.array(list(theta_by_line)) + dodge(coin, len(coin_names), _DODGE_WIDTH)
        markers = _draw_thetas(
            ax, list(theta_by_line.values()), y, palette_colour(coin), crowded=not named
        )
        legend.append((markers, literal(name)))

    _label_axes(ax, groups, named=named)
    legend_above_axes(ax, legend)
    return figure_of(ax)


def _first_thetas(comparison: Comparison) -> list[ReportedParameter]:
    """Return each coin's theta or, with items, its theta in the first."""
    return [theta for theta in reported_thetas(comparison) if theta.entry.place == 0]


def _draw_thetas(
    ax: Axes, thetas: list[ReportedParameter], y: Floats, colour: str, *, crowded: bool
) -> Line2D:
    """Draw one coin's thetas on their intervals, and return the markers."""
    values = [theta.value for theta in thetas]
    lower, upper = np.array([theta.interval for theta in thetas]).T
    line_width = 0.5 if crowded else 1.5
    marker_size = 2 if crowded else 5
    ax.hlines(y, lower, upper, color=colour, linewidth=line_width, alpha=0.7, rasterized=crowded)
    (markers,) = ax.plot(values, y, "o", color=colour, markersize=marker_size, rasterized=crowded)
    return markers


def _label_axes(ax: Axes, groups: Groups, *, named: bool) -> None:
    comparisons = groups.comparisons
    n_groups = len(comparisons)
    if named:
        ax.set_yticks(range(n_groups), [literal(group) or "(blank)" for group in comparisons])
        ax.set_ylabel(literal(groups.by))
    else:
        ax.set_yticks([], [])
        ax.set_ylabel(f"{literal(groups.by)}: {n_groups:,} groups, sorted")
    ax.set_ylim(n_groups - 0.4, -0.6)

    first = next(iter(comparisons.values()))
    quantity = first.words.theta
    if first.problem.space.dice:
        quantity += f" of {literal(first.problem.space.theta.labels[0], 40)}"
    elif first.problem.space.items:
        quantity += f" in {literal(first.problem.space.items[0])}"
    ax.set_xlabel(f"{quantity}, with its {interval_name(groups.settings['level'])}")
