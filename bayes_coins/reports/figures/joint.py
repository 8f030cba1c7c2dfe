"""Two thetas together."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_coins.reports.figures.series import Source, series_of
from bayes_coins.reports.figures.style import (
    GREY,
    INK,
    colour,
    key,
    label,
    legend_above,
    one_axes,
    plain_numbers,
    styled,
)
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.surface import likelihood_surface
from em_baseline.arrays import Floats, evenly_spaced
from em_baseline.checks import InputError
from em_baseline.fitting import Fit, objective_of

_DROPS = (50, 20, 10, 6, 3, 1.5, 0.5)  # in log likelihood

type Entries = list[tuple[Artist, str]]


@styled
def plot_joint(
    source: Source, ax: Axes | None = None, *, coins: Sequence[str] | None = None
) -> Figure:
    """Draw two thetas' joint posterior over the likelihood's contours, with EM's path and optima.

    `coins` names the two; by default they are the first whose thetas are free. A plain tree has
    only its draws.
    """
    free = {s.coin: s for s in series_of(source) if s.block == "theta" and s.label is None}
    names = list(coins or list(free)[:2])
    if len(set(names)) != 2 or not set(names) <= set(free):
        raise InputError("A joint plot needs two different coins, each with one free theta.")
    figure, ax = one_axes(ax, 4.8)
    pair, entries = [free[name] for name in names], list[tuple[Artist, str]]()
    if pair[0].draws is None:
        seen = np.array([[series.bars[0][1], *series.bars[0][2]] for series in pair]).T
    else:
        draws = np.column_stack([np.asarray(series.draws).ravel() for series in pair])
        draws = draws[evenly_spaced(len(draws), 2000)]
        ax.scatter(*draws.T, s=5, color=colour(5), alpha=0.45, linewidths=0, rasterized=True)  # type: ignore[misc]
        entries.append((key("o", colour(5), markersize=4), "posterior draws"))
        seen = np.vstack(
            [np.quantile(draws, [0.002, 0.998], axis=0), [series.bars[-1][1] for series in pair]]
        )
    window = _window(seen, 0.7 if pair[0].draws is None else 0.2)
    if isinstance(source, Comparison):
        first, second = (source.coins.index(name) for name in names)
        if source.em:
            window = _draw_em(ax, source.em, [first, second], window, entries)
        _draw_contours(ax, source, (first, second), window, entries)
    ax.set(xlim=window[0], ylim=window[1])
    for axis, series in zip((ax.xaxis, ax.yaxis), pair, strict=True):
        plain_numbers(axis, 5)
        axis.set_label_text(label(series.name, 40), color=series.shade)
    legend_above(ax, entries)
    return figure


def _draw_em(ax: Axes, fit: Fit, pair: list[int], window: Floats, entries: Entries) -> Floats:
    path, optima = (
        fit.path.theta[:, pair],
        np.array([optimum.theta[pair] for optimum in fit.optima]),
    )
    for extra in (path, optima):
        # Take in the far points too, unless the posterior would shrink to a dot.
        wider = _window(np.vstack([window.T, _window(extra, 0.1).T]), 0)
        window = wider if (np.ptp(wider, axis=1) < 4 * np.ptp(window, axis=1)).all() else window
    ax.plot(*path[evenly_spaced(len(path), 500)].T, ".-", color=INK, linewidth=1, markersize=4)
    ax.plot(*optima.T, "o", markerfacecolor="none", color=INK, markersize=12)
    ax.plot(*path[-1], "D", color=INK, markersize=6)
    entries += [(key(".", line="-"), "EM's path"), (key("D"), "EM's estimate")]
    entries.append((key("o", markerfacecolor="none", markersize=10), "optimum"))
    return window


def _draw_contours(
    ax: Axes, comparison: Comparison, pair: tuple[int, int], window: Floats, entries: Entries
) -> None:
    fit = comparison.em
    objective = objective_of(comparison.problem, fit.estimate if fit else "ml")
    x, y, height = likelihood_surface(objective, comparison.centre(), pair, window)
    top = max(np.nanmax(height), fit.optima[0].height if fit else -np.inf)
    if drops := [-drop for drop in _DROPS if np.nanmin(height) < top - drop < np.nanmax(height)]:
        lines = ax.contour(
            x, y, height - top, drops, colors=GREY, linewidths=0.8, linestyles="solid"
        )
        for text in ax.clabel(lines, fmt="%g", fontsize=8, inline=False):
            text.set_bbox({"facecolor": "white", "linewidth": 0, "pad": 0.5})
        entries.append(
            (key("", GREY, "-"), "log posterior" if objective.prior else "log likelihood")
        )
    swappable = any({*pair} <= {*members} for members in comparison.problem.coins.alike)
    if swappable and window[:, 0].max() < window[:, 1].min():
        ax.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
        entries.append((key("", GREY, ":"), "names swap here"))


def _window(points: Floats, margin: float) -> Floats:
    """Return the ranges (axis, 2) that hold the points with a margin, inside 0 and 1."""
    low, high = points.min(axis=0), points.max(axis=0)
    room = margin * (high - low) + 1e-12
    return np.clip(np.column_stack([low - room, high + room]), 0, 1)
