"""Figures of what the covariates do."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_coins.reports.figures.style import (
    INK,
    colour,
    key,
    label,
    legend_over,
    panels,
    plain_numbers,
    styled,
)
from bayes_coins.reports.names import em_name
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.derived import Curve
from bayes_coins.wording import percent
from em_baseline.arrays import evenly_spaced
from em_baseline.checks import InputError
from em_baseline.data.covariates import values_of

_MOST_COLUMNS, _MOST_POINTS = 8, 3000


@styled
def plot_covariates(comparison: Comparison) -> Figure:
    """Draw each coin's theta along each covariate, over the rounds; with items, the first's."""
    rounds, rows, curves = (
        comparison.rounds,
        comparison.rows(),
        comparison.curves("theta")[:_MOST_COLUMNS],
    )
    if not rounds.covariates:
        raise InputError("This result has no covariates on theta.")
    patterns = comparison.problem.patterns
    kept = evenly_spaced(len(patterns), _MOST_POINTS)
    cells, owner = patterns[kept].cells, kept[patterns[kept].owner]
    shown = np.flatnonzero((cells.item == 0) & (cells.tosses > 0))[:_MOST_POINTS]
    cells, coin = (
        cells.take(shown),
        np.nan_to_num(rows.probabilities[rows.method][owner[shown]]).argmax(axis=1),
    )
    figure, axes = panels(len(curves), 3.8 if len(curves) == 1 else 2.8)
    jitter = np.random.default_rng(0).uniform(-0.06, 0.06, shown.size)
    for ax, curve in zip(axes, curves, strict=True):
        x = values_of(rounds.covariates.distinct[curve.column])[cells.setting] * 1.0
        if curve.levels:
            x += _dodge(coin, len(comparison.coins)) + jitter
        size = 6 + 30 * cells.tosses / cells.tosses.max(initial=1) * (np.ptp(cells.tosses) > 0)
        ax.scatter(
            x,
            cells.heads / cells.tosses,
            size,
            [colour(k) for k in coin],
            alpha=0.35,
            lw=0,
            rasterized=True,
        )
        item = f" in {label(rounds.item_names[0])}" if rounds.items else ""
        _draw(ax, curve, comparison.words.theta + item)
    legend_over(figure, _entries(comparison))
    return figure


@styled
def plot_weights(comparison: Comparison) -> Figure:
    """Draw each coin's weight along each of the weights' covariates."""
    if not (curves := comparison.curves("weights")[:_MOST_COLUMNS]):
        raise InputError("This result has no covariates on the weights.")
    figure, axes = panels(len(curves), 3.4 if len(curves) == 1 else 2.8)
    for ax, curve in zip(axes, curves, strict=True):
        _draw(ax, curve, "weight")
        ax.set_ylim(-0.03, 1.03)
    legend_over(figure, _entries(comparison))
    return figure


def _dodge(coin: np.ndarray | int, n_coins: int) -> np.ndarray:
    return np.asarray(0.5 * ((coin + 0.5) / n_coins - 0.5))


def _draw(ax: Axes, curve: Curve, what: str) -> None:
    values = curve.em if curve.posterior is None else curve.posterior[0]
    assert values is not None
    for coin, middle in enumerate(values):
        x, shade = curve.along + _dodge(coin, len(values)) * bool(curve.levels), colour(coin)
        if curve.posterior is not None:
            ax.plot(
                x,
                middle,
                "o" if curve.levels else "-",
                color=shade,
                markeredgecolor=INK,
                markeredgewidth=0.5,
            )
            ends = curve.posterior[1:, coin]
            if curve.levels:
                ax.vlines(x, ends[0], ends[1], color=shade, linewidth=2)
            else:
                ax.fill_between(x, ends[0], ends[1], color=shade, alpha=0.2, linewidth=0)
        if curve.em is not None:
            ax.plot(
                x + 0.05 * bool(curve.levels),
                curve.em[coin],
                "D" if curve.levels else "--",
                color=shade,
                markerfacecolor="white",
                markersize=5,
                linewidth=1.2,
            )
    if curve.levels:
        crowded = sum(map(len, curve.levels)) > 30
        ax.set_xticks(
            curve.along, [label(level, 16) for level in curve.levels], rotation=90 * crowded
        )
        ax.set_xlim(-0.5, len(curve.levels) - 0.5)
    plain_numbers(ax.yaxis, 5)
    ax.set(xlabel=label(curve.column, 40), ylabel=what)


def _entries(comparison: Comparison) -> list[tuple[Artist, str]]:
    entries: list[tuple[Artist, str]] = [
        (key("s", colour(k)), label(name)) for k, name in enumerate(comparison.coins)
    ]
    if comparison.posterior:
        entries.append((key("o", INK, "-"), f"posterior, {percent(comparison.level)}"))
    if comparison.em:
        entries.append((key("D", INK, "--", markerfacecolor="white"), em_name(comparison)))
    return entries
