"""The units' label probabilities, by both methods."""

from typing import Any, Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_coins.reports.figures.legends import Legend, coin_legend, handle, legend_above_axes
from bayes_coins.reports.figures.style import (
    GREY,
    Look,
    dodge,
    figure_of,
    given_or_new_axes,
    literal,
    palette_colour,
    styled,
)
from bayes_coins.reports.names import method_name, names_of_rows
from bayes_coins.reports.pages.rows import ALL_ROWS_UP_TO
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.rows import Rows
from em_baseline.arrays import Floats, Ints, evenly_spaced
from em_baseline.data.patterns import Patterns

_MOST_POINTS = 3000  # more would only hide one another
_MOST_TICK_TEXT = 55  # characters in all the rows' names, past which they are set upright
_DODGE_WIDTH = 0.6  # that the coins share at each row, where the rows lie 1 apart
_PROBABILITY_LIMITS = (-0.04, 1.04)  # so that the markers at 0 and 1 are whole
_CERTAINTY_BINS = 20  # so that the last holds the probabilities over 0.95
_LEAST_REACH = 0.05  # of the axis of differences, so that tiny ones look tiny

_MARKER_BY_METHOD: dict[str, dict[str, Any]] = {
    "em": {"marker": "D", "markerfacecolor": "white"},
    "posterior": {"marker": "o"},
}


@styled
def plot_labels(comparison: Comparison, ax: Axes | None = None, **look: Unpack[Look]) -> Figure:
    """Draw both methods' label probabilities: by round if those are few, else as differences.

    With many rounds and only one method, the probabilities are drawn against the share of heads
    or, with answers, as a histogram of how sure each unit's likeliest coin is.

    Parameters
    ----------
    comparison : Comparison
        A result of either method, or of both.
    ax : Axes, optional
        Where to draw. By default a new figure is made.
    **look
        `size` in inches, `title` and `font_size`, as for every figure.

    Returns
    -------
    Figure
        The figure that was drawn on.
    """
    ax = given_or_new_axes(ax, height=3.6)
    rows = comparison.rows()
    names = comparison.coins
    many_rows = len(comparison.rounds) > ALL_ROWS_UP_TO
    if comparison.problem.space.dice and many_rows and len(rows.probabilities) == 1:
        _draw_certainties(ax, comparison)
        legend_above_axes(ax, coin_legend(names, marker="s"))
        return figure_of(ax)
    if len(names) == 2:  # the second coin only mirrors the first
        names = names[:1]
    legend: Legend = [
        (handle("s", palette_colour(coin)), f"P({literal(name)})")
        for coin, name in enumerate(names)
    ]
    if not many_rows:
        legend += _draw_by_row(ax, rows, len(names))
    elif len(rows.probabilities) > 1:
        _draw_differences(ax, comparison, len(names))
    else:
        _draw_against_shares(ax, comparison, len(names))
    legend_above_axes(ax, legend)
    return figure_of(ax)


def likeliest_coins(comparison: Comparison, pattern_numbers: Ints) -> Ints:
    """Return the likeliest coin of each of these patterns, or the first if none is possible."""
    rows = comparison.rows()
    probabilities = rows.probabilities[rows.method][pattern_numbers]
    return np.asarray(np.nan_to_num(probabilities).argmax(axis=1))


def _draw_by_row(ax: Axes, rows: Rows, n_coins: int) -> Legend:
    """Draw a marker for each row, coin and method, and join the methods' with a line."""
    pattern_of_row = rows.rounds.pattern_of_row
    n_rows = pattern_of_row.size
    for coin in range(n_coins):
        colour = palette_colour(coin)
        x = np.arange(n_rows) + dodge(coin, n_coins, _DODGE_WIDTH)
        by_method = {
            method: table[pattern_of_row, coin] for method, table in rows.probabilities.items()
        }
        ends = list(by_method.values())
        ax.vlines(x, ends[0], ends[-1], color=colour, linewidth=1)
        for method, y in by_method.items():
            ax.plot(x, y, linestyle="", color=colour, markersize=6, **_MARKER_BY_METHOD[method])

    patterns = rows.problem.patterns
    heading, row_names = names_of_rows(rows.rounds, np.arange(n_rows))
    ticks = [
        f"{literal(name, 14)}: {patterns.heads[pattern]:,}/{patterns.tosses[pattern]:,}"
        for name, pattern in zip(row_names, pattern_of_row, strict=True)
    ]
    if rows.problem.space.dice:  # answers have no heads to count
        ticks = [literal(name, 14) for name in row_names]
    crowded = sum(len(tick) for tick in ticks) > _MOST_TICK_TEXT
    ax.set_xticks(range(n_rows), ticks, rotation=90 if crowded else 0)
    ax.set(xlabel=literal(heading), xlim=(-0.6, n_rows - 0.4))
    ax.set(ylabel="probability", ylim=_PROBABILITY_LIMITS)
    return [
        (handle(**_MARKER_BY_METHOD[method]), method_name(method)) for method in rows.probabilities
    ]


def _draw_differences(ax: Axes, comparison: Comparison, n_coins: int) -> None:
    """Draw how far the posterior's probabilities lie from EM's."""
    patterns = comparison.rows().problem.patterns
    probabilities = comparison.rows().probabilities
    by_em = probabilities["em"]
    differences = probabilities["posterior"] - by_em
    shown = _patterns_to_show(patterns, differences)
    areas = _dot_areas(patterns, shown)
    for coin in range(n_coins):
        _draw_dots(ax, by_em[shown, coin], differences[shown, coin], areas, coin)
    reach = max(_LEAST_REACH, 1.1 * np.nanmax(np.abs(differences)))
    ax.set(xlabel="probability by EM", ylabel="posterior minus EM", ylim=(-reach, reach))
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=0)


def _draw_against_shares(ax: Axes, comparison: Comparison, n_coins: int) -> None:
    """Draw the only method's probabilities against the units' shares of heads."""
    patterns = comparison.rows().problem.patterns
    (probabilities,) = comparison.rows().probabilities.values()
    shown = _patterns_to_show(patterns, probabilities)
    shares = patterns.heads[shown] / patterns.tosses[shown]
    areas = _dot_areas(patterns, shown)
    for coin in range(n_coins):
        _draw_dots(ax, shares, probabilities[shown, coin], areas, coin)
    words = comparison.words
    ax.set_xlabel(f"share of {literal(words.heads_noun)} in the {words.unit}")
    ax.set(ylabel="probability", ylim=_PROBABILITY_LIMITS)


def _draw_certainties(ax: Axes, comparison: Comparison) -> None:
    """Count the units by the probability of their likeliest coin, in that coin's colour."""
    n_units = comparison.rows().problem.patterns.counts
    (probabilities,) = comparison.rows().probabilities.values()
    likeliest = likeliest_coins(comparison, np.arange(n_units.size))
    certainty = np.nan_to_num(probabilities).max(axis=1).clip(0, 1)
    coins = range(len(comparison.coins))
    ax.hist(
        [certainty[likeliest == coin] for coin in coins],
        bins=_CERTAINTY_BINS,
        range=(0, 1),
        weights=[n_units[likeliest == coin] for coin in coins],
        color=[palette_colour(coin) for coin in coins],
        stacked=True,
    )
    words = comparison.words
    ax.set(xlabel=f"probability of the likeliest {words.coin}", ylabel=f"{words.unit}s")


def _patterns_to_show(patterns: Patterns, values: Floats) -> Ints:
    """Thin the patterns with tosses, but keep those with the largest values (pattern, coin)."""
    sizes = np.abs(np.nan_to_num(values)).max(axis=1)
    largest = np.argsort(-sizes)[:ALL_ROWS_UP_TO]
    shown = np.union1d(evenly_spaced(len(patterns), _MOST_POINTS), largest)
    return np.asarray(shown[patterns.tosses[shown] > 0])


def _dot_areas(patterns: Patterns, shown: Ints) -> Floats:
    """Make a dot larger if it stands for more units. One for fewer than four is never largest."""
    return np.asarray(8 + 50 * patterns.counts[shown] / patterns.counts.max(initial=4))


def _draw_dots(ax: Axes, x: Floats, y: Floats, areas: Floats, coin: int) -> None:
    ax.scatter(x, y, areas, palette_colour(coin), alpha=0.6, linewidths=0, rasterized=True)
