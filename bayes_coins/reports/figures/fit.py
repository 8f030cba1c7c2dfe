"""The data against the fit."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from bayes_coins.reports.figures.style import (
    INK,
    colour,
    key,
    label,
    legend_above,
    one_axes,
    plain_numbers,
    styled,
)
from bayes_coins.reports.names import em_name
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.predictive import funnel, histogram, suits_a_funnel
from bayes_coins.wording import percent
from em_baseline.arrays import evenly_spaced
from em_baseline.checks import InputError

_MOST_POINTS = 12_000
_DATA = "#6b7680"


@styled
def plot_fit(comparison: Comparison, ax: Axes | None = None) -> Figure:
    """Draw the data against the fit: a histogram or, where sizes vary a lot, a funnel."""
    if not comparison.rounds.total_tosses:
        raise InputError("There are no tosses to draw.")
    figure, ax = one_axes(ax, 4.0)
    legend_above(ax, (_funnel if suits_a_funnel(comparison) else _histogram)(ax, comparison))
    return figure


def _histogram(ax: Axes, comparison: Comparison) -> list[tuple[Artist, str]]:
    found, words = histogram(comparison), comparison.words
    edges = found.edges * (found.tosses or 1)
    middles = (edges[1:] + edges[:-1]) / 2
    bars = ax.bar(middles, found.observed, np.diff(edges) * 0.9, color=_DATA, alpha=0.4)
    entries: list[tuple[Artist, str]] = [(bars[0], "observed")]
    if found.band is not None:
        band = ax.stairs(
            found.band[1], edges, baseline=found.band[0], fill=True, color="#f5e9a8", zorder=0
        )
        entries.append((band, f"{percent(comparison.level)} predictive band"))
    total = ax.plot(
        middles,
        found.expected.sum(axis=0),
        ".-" if middles.size <= 25 else "-",
        color=INK,
        linewidth=1.8,
    )
    entries.append(
        (total[0], f"{em_name(comparison)}'s fit" if comparison.em else "posterior mean")
    )
    for coin, name in enumerate(comparison.coins if len(comparison.coins) > 1 else ()):
        entries.append(
            (
                ax.plot(middles, found.expected[coin], color=colour(coin), linewidth=1.3)[0],
                label(name),
            )
        )
    what, heads = words.unit if found.by_unit else "measurement", label(words.heads or "heads")
    about = f"{heads} out of {found.tosses}" if found.tosses else f"share of {heads} in the {what}"
    ax.set(xlabel=about, ylabel=f"{what}s", ylim=(0, None))
    plain_numbers(ax.xaxis, 10 if found.tosses else 5, integer=bool(found.tosses))
    plain_numbers(ax.yaxis, 5, integer=True)
    return entries


def _funnel(ax: Axes, comparison: Comparison) -> list[tuple[Artist, str]]:
    found, words, patterns = (
        funnel(comparison),
        comparison.words,
        comparison.problem.patterns.tossed,
    )
    shown = evenly_spaced(len(patterns), _MOST_POINTS)
    tosses, share = patterns.tosses[shown], (patterns.heads / patterns.tosses)[shown]
    size = np.minimum(patterns.counts[shown] ** 0.7, 30) * np.clip(150 / np.sqrt(shown.size), 2, 16)
    ax.scatter(tosses, share, size, _DATA, alpha=0.35, linewidths=0, rasterized=True)
    entries: list[tuple[Artist, str]] = [(key("o", _DATA, alpha=0.5), f"{words.unit}s")]
    for coin, name in enumerate(comparison.coins):
        ax.fill_between(
            found.tosses, *found.ends[:, coin], color=colour(coin), alpha=0.13, linewidth=0
        )
        ax.plot(found.tosses, found.ends[:, coin].T, color=colour(coin), linewidth=0.8)
        line = ax.plot(
            found.tosses[[0, -1]], [found.rate[coin]] * 2, color=colour(coin), linewidth=2
        )[0]
        entries.append((line, f"{label(name)}, with its {percent(comparison.level)} band"))
    # The smallest units reach 0 and 1, and would squeeze all the others.
    large = tosses >= np.sqrt(tosses.min() * 1.0 * tosses.max())
    low, high = min(share[large].min(), found.rate.min()), max(share[large].max(), found.rate.max())
    room = 0.25 * (high - low) + 1e-12
    ax.set_ylim(max(low - room, -0.1 * room), min(high + room, 1 + 0.1 * room))
    ax.set(xscale="log", ylabel=f"share of {label(words.heads or 'heads')}")
    ax.set_xlabel(
        label(words.tosses)
        if words.tosses
        else f"{'trials' if words.heads else 'tosses'} in the {words.unit}"
    )
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    plain_numbers(ax.yaxis, 6)
    return entries
