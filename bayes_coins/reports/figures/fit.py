"""The data against the fit."""

from typing import Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from bayes_coins.reports.figures.item_fit import MOST_PANELS, answer_panels, yes_or_no_panels
from bayes_coins.reports.figures.legends import (
    Legend,
    handle,
    legend_above_axes,
    legend_below_panels,
)
from bayes_coins.reports.figures.style import (
    INK,
    Look,
    figure_of,
    given_or_new_axes,
    literal,
    new_panels,
    note_cut,
    palette_colour,
    plain_ticks,
    styled,
)
from bayes_coins.reports.names import em_name
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.predictive import Histogram, funnel, histogram, suits_a_funnel
from bayes_coins.wording import Vocabulary, percent
from em_baseline.arrays import Floats, Ints, evenly_spaced
from em_baseline.checks import InputError

_MOST_POINTS = 12_000  # more would only hide one another
_MOST_BINS_MARKED = 25  # more dots would run together
_DATA_COLOUR = "#6b7680"  # a grey, since the data belongs to no one coin
_BAND_COLOUR = "#f5e9a8"  # a pale yellow, which shows through the grey bars


@styled
def plot_fit(comparison: Comparison, ax: Axes | None = None, **look: Unpack[Look]) -> Figure:
    """Draw the data against the fit: a histogram or, where sizes vary a lot, a funnel.

    The histogram has the counts that each coin and the whole mixture are expected to give and, if
    there is a posterior, a predictive band. The funnel has each unit's share of heads against its
    tosses, within a band for each coin.

    With items there is a panel for each of the first twelve. Where an item is a yes or a no, or has
    answers, its panel splits the units by what their other items say, since any fit matches the
    item's plain totals.

    Parameters
    ----------
    comparison : Comparison
        A result of either method, or of both.
    ax : Axes, optional
        Where to draw, with all items together. By default a new figure is made.
    **look
        `size` in inches, `title` and `font_size`, as for every figure.

    Returns
    -------
    Figure
        The figure that was drawn on.

    Examples
    --------
    >>> import bayes_coins as bc
    >>> rounds = bc.Rounds(heads=[5, 9, 8, 4, 7], tosses=10)
    >>> (ax,) = bc.plot_fit(bc.compare(rounds, engine="exact", seed=1)).axes
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['observed', '95% predictive band', "EM's fit", 'A', 'B']
    """
    if not comparison.rounds.total_tosses:
        raise InputError("There are no tosses to draw.")
    space = comparison.problem.space
    if space.dice:
        if ax is not None:
            raise InputError("The fit of answers has a panel for each item, so it takes no ax.")
        return answer_panels(comparison, space.dice)
    if ax is None and len(space.items) > 1:
        if comparison.problem.patterns.kinds.tosses.max() == 1:
            return yes_or_no_panels(comparison)
        return _histograms_by_item(comparison)

    ax = given_or_new_axes(ax, height=4.0)
    if suits_a_funnel(comparison):
        legend = _draw_funnel(ax, comparison)
    else:
        legend = _draw_histogram(ax, comparison, histogram(comparison))
    legend_above_axes(ax, legend)
    return figure_of(ax)


# The histogram


def _histograms_by_item(comparison: Comparison) -> Figure:
    items = comparison.problem.space.items
    patterns = comparison.problem.patterns.tossed
    occurs = (patterns.kind_counts > 0) & (patterns.kinds.tosses > 0)
    shown = np.unique(patterns.kinds.item[occurs])[:MOST_PANELS].tolist()
    figure, axes = new_panels(len(shown), height=3.2 if len(shown) <= 2 else 2.1)
    for ax, item in zip(axes, shown, strict=True):
        legend = _draw_histogram(ax, comparison, histogram(comparison, item))
        ax.set_title(literal(items[item], 36), loc="left")
    note_cut(axes[-1], len(shown), len(items), "items")
    legend_below_panels(figure, legend)
    return figure


def _draw_histogram(ax: Axes, comparison: Comparison, counts: Histogram) -> Legend:
    edges = counts.edges
    if counts.tosses:  # then the axis counts heads, and not their share
        edges = edges * counts.tosses
    middles = (edges[1:] + edges[:-1]) / 2

    bars = ax.bar(middles, counts.observed, np.diff(edges) * 0.9, color=_DATA_COLOUR, alpha=0.4)
    legend: Legend = [(bars[0], "observed")]

    if counts.band is not None:
        lower, upper = counts.band
        band = ax.stairs(upper, edges, baseline=lower, fill=True, color=_BAND_COLOUR, zorder=0)
        legend.append((band, f"{percent(comparison.level)} predictive band"))

    line_format = ".-" if middles.size <= _MOST_BINS_MARKED else "-"
    (line,) = ax.plot(middles, counts.expected.sum(axis=0), line_format, color=INK, linewidth=1.8)
    legend.append(
        (line, f"{em_name(comparison)}'s fit" if counts.at_estimate else "posterior mean")
    )

    if len(comparison.coins) > 1:
        for coin, name in enumerate(comparison.coins):
            colour = palette_colour(coin)
            (line,) = ax.plot(middles, counts.expected[coin], color=colour, linewidth=1.3)
            legend.append((line, literal(name)))

    _label_histogram(ax, counts, comparison.words)
    return legend


def _label_histogram(ax: Axes, counts: Histogram, words: Vocabulary) -> None:
    counted = words.unit if counts.by_unit else "measurement"
    heads = literal(words.heads_noun)
    if counts.tosses:
        ax.set_xlabel(f"{heads} out of {counts.tosses}")
        plain_ticks(ax.xaxis, 10, integer=True)
    else:
        ax.set_xlabel(
            f"share of {heads} in the {counted}" if counts.by_unit else f"share of {heads}"
        )
        plain_ticks(ax.xaxis, 5)
    ax.set(ylabel=f"{counted}s", ylim=(0, None))
    plain_ticks(ax.yaxis, 5, integer=True)


# The funnel


def _draw_funnel(ax: Axes, comparison: Comparison) -> Legend:
    patterns = comparison.problem.patterns.tossed
    shown = evenly_spaced(len(patterns), _MOST_POINTS)
    tosses = patterns.tosses[shown]
    shares = patterns.heads[shown] / tosses
    areas = _dot_areas(patterns.counts[shown])
    ax.scatter(tosses, shares, areas, _DATA_COLOUR, alpha=0.35, linewidths=0, rasterized=True)
    legend: Legend = [(handle("o", _DATA_COLOUR, alpha=0.5), f"{comparison.words.unit}s")]

    bands = funnel(comparison)
    for coin, name in enumerate(comparison.coins):
        colour = palette_colour(coin)
        lower, upper = bands.ends[:, coin]
        ax.fill_between(bands.tosses, lower, upper, color=colour, alpha=0.13, linewidth=0)
        ax.plot(bands.tosses, lower, color=colour, linewidth=0.8)
        ax.plot(bands.tosses, upper, color=colour, linewidth=0.8)
        rate = bands.rate[coin]
        (line,) = ax.plot(bands.tosses[[0, -1]], [rate, rate], color=colour, linewidth=2)
        legend.append((line, f"{literal(name)}, with its {percent(comparison.level)} band"))

    ax.set_ylim(_share_limits(tosses, shares, bands.rate))
    _label_funnel(ax, comparison.words)
    return legend


def _dot_areas(n_units: np.ndarray) -> Floats:
    """Make a dot larger if it stands for more units, and all of them smaller if they are many."""
    area_of_one_unit = np.clip(150 / np.sqrt(n_units.size), 2, 16)
    return np.asarray(np.minimum(n_units**0.7, 30) * area_of_one_unit)


def _share_limits(tosses: Ints, shares: Floats, rates: Floats) -> tuple[float, float]:
    """Return a range that holds the coins' rates and the larger units' shares.

    The smallest units reach 0 and 1, and would squeeze all the others.
    """
    middle_of_log_axis = np.sqrt(float(tosses.min()) * tosses.max())
    of_large_units = shares[tosses >= middle_of_log_axis]
    low = min(of_large_units.min(), rates.min())
    high = max(of_large_units.max(), rates.max())
    margin = 0.25 * (high - low) + 1e-12
    overhang = 0.1 * margin  # past 0 and 1, so that the dots there are whole
    return max(low - margin, -overhang), min(high + margin, 1 + overhang)


def _label_funnel(ax: Axes, words: Vocabulary) -> None:
    ax.set(xscale="log", ylabel=f"share of {literal(words.heads_noun)}")
    if words.tosses:
        ax.set_xlabel(literal(words.tosses))
    else:
        ax.set_xlabel(f"{words.tosses_noun} in the {words.unit}")
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    plain_ticks(ax.yaxis, 6)
