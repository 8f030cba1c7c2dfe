"""Figures of the rounds: their labels, and how the mixture fits them."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from bayes_coins.reports.figures.style import (
    GREY,
    INK,
    colour,
    key,
    label,
    legend_above,
    one_axes,
    styled,
    ticks,
)
from bayes_coins.reports.pages.rows import METHOD_NAMES
from bayes_coins.reports.words import percent
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.labels import Labels
from bayes_coins.results.predictive import predictive
from em_baseline.arrays import evenly_spaced
from em_baseline.checks import InputError

_FEW_ROWS = 20
_MOST_POINTS = 3000


@styled
def plot_labels(comparison: Comparison, ax: Axes | None = None) -> Figure:
    """Draw both methods' label probabilities: by round if those are few, else as differences."""
    figure, ax = one_axes(ax, 3.6)
    ax.set_ylim(-0.04, 1.04)
    labels = comparison.labelling()
    # With two coins the second only mirrors the first.
    coins = range(1 if len(labels.coins) == 2 else len(labels.coins))
    entries: list[tuple[Artist, str]] = [
        (key("s", colour(coin)), f"P({label(labels.coins[coin])})") for coin in coins
    ]
    if len(comparison.rounds) <= _FEW_ROWS:
        entries += _by_round(ax, comparison, labels, coins)
    else:
        _by_pattern(ax, comparison, labels, coins)
    legend_above(ax, entries)
    return figure


def _by_round(
    ax: Axes, comparison: Comparison, labels: Labels, coins: range
) -> list[tuple[Artist, str]]:
    rounds = comparison.rounds
    looks: dict[str, dict[str, Any]] = {
        "em": {"marker": "D", "markerfacecolor": "white"},
        "posterior": {"marker": "o"},
    }
    tables = {method: labels.by_row(method) for method in labels.probabilities}
    for coin in coins:
        x = np.arange(len(rounds)) + (coin - (len(coins) - 1) / 2) * 0.6 / len(coins)
        first, *_, last = [table[:, coin] for table in tables.values()] * 2
        ax.vlines(x, first, last, color=colour(coin), linewidth=1)
        for method, table in tables.items():
            ax.plot(
                x, table[:, coin], linestyle="", color=colour(coin), markersize=6, **looks[method]
            )
    names = [
        f"{heads:,}/{tosses:,}" for heads, tosses in zip(rounds.heads, rounds.tosses, strict=True)
    ]
    ax.set_xticks(range(len(rounds)), names, rotation=90 if sum(map(len, names)) > 50 else 0)
    ax.set(xlabel="round, as heads/tosses", ylabel="probability", xlim=(-0.6, len(rounds) - 0.4))
    return [(key(**looks[method]), METHOD_NAMES[method]) for method in tables]


def _by_pattern(ax: Axes, comparison: Comparison, labels: Labels, coins: range) -> None:
    patterns, tables = comparison.problem.patterns, list(labels.probabilities.values())
    telling = labels.pattern_of_row[labels.most_telling(_FEW_ROWS)]
    shown = np.union1d(evenly_spaced(len(patterns), _MOST_POINTS), telling)
    shown = shown[patterns.tosses[shown] > 0]
    rate = patterns.heads[shown] / patterns.tosses[shown]
    size = 8 + 50 * patterns.counts[shown] / patterns.counts.max(initial=4)
    x, y = (tables[0], tables[1] - tables[0]) if len(tables) > 1 else (None, tables[0])
    for coin in coins:
        across = rate if x is None else x[shown, coin]
        ax.scatter(across, y[shown, coin], size, colour(coin), alpha=0.6, lw=0, rasterized=True)
    if x is None:
        ax.set(xlabel="share of heads in the round", ylabel="probability")
        return
    reach = max(0.05, 1.1 * np.nanmax(np.abs(y)))
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.set(xlabel="probability by EM", ylabel="posterior minus EM", ylim=(-reach, reach))


@styled
def plot_fit(comparison: Comparison, ax: Axes | None = None) -> Figure:
    """Draw the rounds against the fitted mixture, with a posterior predictive band."""
    if not comparison.rounds.total_tosses:
        raise InputError("There are no tosses to draw.")
    figure, ax = one_axes(ax, 3.8)
    found = predictive(comparison)
    edges = found.edges * (found.tosses or 1)
    middles = (edges[1:] + edges[:-1]) / 2
    bars = ax.bar(middles, found.observed, np.diff(edges) * 0.9, color="#6b7680", alpha=0.4)
    entries: list[tuple[Artist, str]] = [(bars[0], "observed")]
    if found.band is not None:
        band = ax.stairs(
            found.band[1], edges, baseline=found.band[0], fill=True, color="#f5e9a8", zorder=0
        )
        entries.append((band, f"{percent(comparison.level)} predictive band"))
    look = ".-" if middles.size <= 25 else "-"
    source = "EM's fit" if comparison.em else "posterior mean"
    entries.append(
        (ax.plot(middles, found.expected.sum(axis=0), look, color=INK, linewidth=1.8)[0], source)
    )
    for coin, name in enumerate(comparison.coins if len(comparison.coins) > 1 else ()):
        line = ax.plot(middles, found.expected[coin], color=colour(coin), linewidth=1.3)[0]
        entries.append((line, label(name)))
    unit = "unit" if comparison.rounds.same_coin else "round"
    about = f"heads in {found.tosses} tosses" if found.tosses else f"share of heads in the {unit}"
    ax.set(xlabel=about, ylabel=f"{unit}s", ylim=(0, None))
    ax.xaxis.set_major_locator(ticks(10 if found.tosses else 6, integer=bool(found.tosses)))
    ax.yaxis.set_major_locator(ticks(5, integer=True))
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    legend_above(ax, entries)
    return figure
