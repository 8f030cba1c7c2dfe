"""The units' label probabilities, by both methods."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_coins.reports.figures.style import (
    GREY,
    colour,
    key,
    label,
    legend_above,
    one_axes,
    styled,
)
from bayes_coins.reports.names import method_name, names_of_rows
from bayes_coins.reports.pages.rows import ALL_ROWS_UP_TO
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.rows import Rows
from em_baseline.arrays import evenly_spaced

_MOST_POINTS = 3000


@styled
def plot_labels(comparison: Comparison, ax: Axes | None = None) -> Figure:
    """Draw both methods' label probabilities: by round if those are few, else as differences."""
    figure, ax = one_axes(ax, 3.6)
    ax.set_ylim(-0.04, 1.04)
    rows, names = comparison.rows(), comparison.coins
    coins = range(1 if len(names) == 2 else len(names))  # the second of two only mirrors the first
    entries: list[tuple[Artist, str]] = [
        (key("s", colour(coin)), f"P({label(names[coin])})") for coin in coins
    ]
    if len(comparison.rounds) <= ALL_ROWS_UP_TO:
        entries += _by_row(ax, rows, coins)
    else:
        _by_pattern(ax, comparison, coins)
    legend_above(ax, entries)
    return figure


def _by_row(ax: Axes, rows: Rows, coins: range) -> list[tuple[Artist, str]]:
    pattern, patterns = rows.rounds.pattern_of_row, rows.problem.patterns
    looks: dict[str, dict[str, Any]] = {
        "em": {"marker": "D", "markerfacecolor": "white"},
        "posterior": {"marker": "o"},
    }
    tables = {method: table[pattern] for method, table in rows.probabilities.items()}
    for coin in coins:
        x = np.arange(pattern.size) + (coin - (len(coins) - 1) / 2) * 0.6 / len(coins)
        first, *_, last = [table[:, coin] for table in tables.values()] * 2
        ax.vlines(x, first, last, color=colour(coin), linewidth=1)
        for method, table in tables.items():
            ax.plot(
                x, table[:, coin], linestyle="", color=colour(coin), markersize=6, **looks[method]
            )
    title, names = names_of_rows(rows.rounds, np.arange(pattern.size))
    names = [
        f"{label(name, 14)}: {patterns.heads[p]:,}/{patterns.tosses[p]:,}"
        for name, p in zip(names, pattern, strict=True)
    ]
    ax.set_xticks(range(pattern.size), names, rotation=90 if sum(map(len, names)) > 55 else 0)
    ax.set(xlabel=label(title), ylabel="probability", xlim=(-0.6, pattern.size - 0.4))
    return [(key(**looks[method]), method_name(method)) for method in tables]


def _by_pattern(ax: Axes, comparison: Comparison, coins: range) -> None:
    patterns, tables = comparison.problem.patterns, list(comparison.rows().probabilities.values())
    x, y = (tables[0], tables[1] - tables[0]) if len(tables) > 1 else (None, tables[0])
    furthest = np.argsort(-np.abs(np.nan_to_num(y)).max(axis=1))[:ALL_ROWS_UP_TO]
    shown = np.union1d(evenly_spaced(len(patterns), _MOST_POINTS), furthest)
    shown = shown[patterns.tosses[shown] > 0]
    size = 8 + 50 * patterns.counts[shown] / patterns.counts.max(initial=4)
    for coin in coins:
        across = patterns.heads[shown] / patterns.tosses[shown] if x is None else x[shown, coin]
        ax.scatter(across, y[shown, coin], size, colour(coin), alpha=0.6, lw=0, rasterized=True)
    if x is None:
        words = comparison.words
        ax.set(
            xlabel=f"share of {label(words.heads or 'heads')} in the {words.unit}",
            ylabel="probability",
        )
        return
    reach = max(0.05, 1.1 * np.nanmax(np.abs(y)))
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.set(xlabel="probability by EM", ylabel="posterior minus EM", ylim=(-reach, reach))
