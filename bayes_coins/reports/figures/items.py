"""Figures of coins that show themselves in several items."""

from itertools import combinations

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_coins.reports.figures.series import Source, series_of
from bayes_coins.reports.figures.style import (
    INK,
    colour,
    key,
    label,
    legend_above,
    legend_over,
    one_axes,
    panels,
    plain_numbers,
    styled,
)
from bayes_coins.results.comparison import Comparison
from em_baseline.arrays import evenly_spaced
from em_baseline.checks import InputError

_MOST_ITEMS_NAMED = 60
_MOST_ITEMS_PAIRED, _MOST_POINTS = 4, 4000


@styled
def plot_profiles(source: Source, ax: Axes | None = None) -> Figure:
    """Draw each coin's thetas over the items, with both methods' intervals."""
    thetas = [
        s for s in series_of(source, fixed_too=True) if s.block == "theta" and s.label is not None
    ]
    if not thetas:
        raise InputError("Profiles are for results with items.")
    items, coins = (
        list(dict.fromkeys(names))
        for names in zip(*((str(s.label), s.coin) for s in thetas), strict=True)
    )
    n_methods, named = len(thetas[0].bars), len(items) <= _MOST_ITEMS_NAMED
    # Items run down the page, so that their names stay level however many there are.
    figure, ax = one_axes(ax, min(11.0, 1.3 + len(items) * (0.55 if len(items) < 8 else 0.24)))
    entries: list[tuple[Artist, str]] = []
    for index, coin in enumerate(coins):
        own = [s for s in thetas if s.coin == coin]
        for method in range(n_methods):
            values, ends = (
                np.array(part) for part in zip(*(s.bars[method][1:] for s in own), strict=True)
            )
            y = (
                np.arange(len(items))
                + 0.5 * ((index + 0.5) / len(coins) - 0.5)
                + 0.16 * (method - (n_methods - 1) / 2)
            )
            by_em = own[0].bars[method][0] != "posterior"
            ax.hlines(y, *ends.T, color=own[0].shade, linewidth=0.9 if by_em else 1.8)
            ax.plot(
                values,
                y,
                "D" if by_em else "o",
                color=own[0].shade,
                markersize=4.5 if named else 2,
                markerfacecolor="white" if by_em else None,
                clip_on=False,
            )
            if method == 0:
                ax.plot(values, y, color=own[0].shade, linewidth=0.8, alpha=0.4, zorder=0)
        entries.append((key("s", own[0].shade), label(coin)))
    for name, *_ in thetas[0].bars:
        entries.append(
            (key("o") if name == "posterior" else key("D", INK, markerfacecolor="white"), name)
        )
    shown = evenly_spaced(len(items), _MOST_ITEMS_NAMED if named else 20)
    ax.set_yticks(shown, [label(items[place]) for place in shown])
    ax.set(ylim=(len(items) - 0.5, -0.5), xlabel=thetas[0].name.partition(" ")[0])
    plain_numbers(ax.xaxis, 6)
    legend_above(ax, entries)
    return figure


@styled
def plot_pairs(comparison: Comparison) -> Figure:
    """Draw the units' shares of heads in each pair of up to four items, by their likeliest coin."""
    items, patterns, rows = (
        comparison.problem.space.items,
        comparison.problem.patterns,
        comparison.rows(),
    )
    if len(items) < 2:
        raise InputError("Pairs are for results with two items or more.")
    kept = evenly_spaced(len(patterns), _MOST_POINTS)
    units, coin = (
        patterns[kept],
        np.nan_to_num(rows.probabilities[rows.method][kept]).argmax(axis=1),
    )
    heads, tosses = np.zeros((2, len(units), len(items)))
    for table, counts in ((heads, units.cells.heads), (tosses, units.cells.tosses)):
        np.add.at(table, (units.owner, units.cells.item), counts)
    share, theta = (
        heads / np.where(tosses > 0, tosses, np.nan),
        comparison.problem.space.constrain(comparison.centre())["theta"],
    )
    pairs = list(combinations(range(min(len(items), _MOST_ITEMS_PAIRED)), 2))
    figure, axes = panels(len(pairs), 4.6 if len(pairs) == 1 else 2.9)
    for ax, pair in zip(axes, pairs, strict=True):
        ax.scatter(
            *share[:, pair].T,
            s=12,
            c=[colour(k) for k in coin],
            alpha=0.55,
            linewidths=0,
            rasterized=True,
        )  # type: ignore[misc]
        ax.plot(*theta[:, pair].T, "+", color=INK, markersize=9)
        for axis, item in zip((ax.xaxis, ax.yaxis), pair, strict=True):
            axis.set_label_text(f"share in {label(items[item])}")
            plain_numbers(axis, 5)
    entries: list[tuple[Artist, str]] = [
        (key("o", colour(k)), label(name)) for k, name in enumerate(comparison.coins)
    ]
    legend_over(figure, [*entries, (key("+"), comparison.words.theta)])
    return figure
