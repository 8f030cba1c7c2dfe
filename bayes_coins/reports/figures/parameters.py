"""Figures of the thetas and weights: one by one, and two together."""

from collections.abc import Sequence

import numpy as np
from arviz_stats.base import array_stats
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_coins.reports.figures.style import (
    GREY,
    INK,
    colour,
    key,
    label,
    legend_above,
    new_figure,
    one_axes,
    styled,
    ticks,
)
from bayes_coins.reports.pages.estimates import Parameter, parameters
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.surface import likelihood_surface
from em_baseline.arrays import Floats, evenly_spaced
from em_baseline.checks import InputError

_DROPS = (50, 20, 10, 6, 3, 1.5, 0.5)  # in log likelihood


@styled
def plot_posterior(comparison: Comparison, axes: Sequence[Axes] | None = None) -> Figure:
    """Draw each free theta's and weight's posterior, with EM's estimate and both intervals.

    `axes` needs one for each free parameter, the thetas first.
    """
    n_coins = len(comparison.coins)
    free = [(index, p) for index, p in enumerate(parameters(comparison)) if p.free]
    if not free:
        raise InputError("Every theta and weight is fixed, so there is nothing to draw.")
    values = np.concatenate(comparison.draws(), axis=2) if comparison.posterior else None
    if axes is None:
        by_kind = [[p for _, p in free if p.kind == kind] for kind in ("theta", "weight")]
        columns = [column for column in by_kind if column]
        n_rows = max(map(len, columns))
        figure = new_figure(0.2 + n_rows * (1.05 if values is None else 1.65))
        grid = figure.add_gridspec(n_rows, len(columns))
        axes = [
            figure.add_subplot(grid[row, place])
            for place, column in enumerate(columns)
            for row in range(len(column))
        ]
    for ax, (index, parameter) in zip(np.ravel(np.array(axes)), free, strict=True):
        figure, _ = one_axes(ax, 0)
        draws = None if values is None else values[..., index].ravel()
        _draw_parameter(ax, parameter, draws, colour(index % n_coins))
    return figure


def _draw_parameter(ax: Axes, parameter: Parameter, draws: Floats | None, shade: str) -> None:
    bars = []
    if draws is not None and parameter.posterior:
        # A few far draws would squeeze the rest of the curve into a spike.
        low, high = np.quantile(draws, [0.001, 0.999])
        if high - low > 1e-14 and draws.size >= 20:
            inner = np.sort(draws[(draws >= low) & (draws <= high)])
            grid, density, _ = array_stats.kde(inner, grid_len=200, bw=_bandwidth(inner))
            ax.fill_between(grid, density / density.max(), color=shade, alpha=0.25, linewidth=0)
            ax.plot(grid, density / density.max(), color=shade, linewidth=1.4)
        bars.append(("posterior", parameter.value, parameter.interval, "o", shade))
    if parameter.em is not None and parameter.em_interval:
        bars.append(("EM", parameter.em, parameter.em_interval, "D", INK if bars else shade))
    heights = -0.2 - 0.3 * np.arange(len(bars))
    for height, (_, value, ends, marker, ink) in zip(heights, bars, strict=True):
        ax.plot(ends, [height] * 2, color=ink, linewidth=2, solid_capstyle="butt")
        ax.plot(value, height, marker, color=ink, markersize=5.5, clip_on=False)
    ax.set_ylim(heights[-1] - 0.18, 0 if draws is None else 1.05)
    ax.set_yticks(heights, [bar[0] for bar in bars], fontsize=9)
    ax.tick_params(left=False)
    ax.spines["left"].set_visible(False)
    ax.xaxis.set_major_locator(ticks(4 if parameter.places < 5 else 3))
    ax.set_title(f"{parameter.kind} {label(parameter.coin)}", loc="left")


def _bandwidth(ordered: Floats) -> float:
    """Silverman's rule with the spread of the densest quarter, so that two modes stay sharp."""
    quarter = ordered.size // 4
    sd = (ordered[quarter:] - ordered[:-quarter]).min() / 0.637  # a normal's densest quarter
    return float(max(1.1 * sd * ordered.size**-0.2, (ordered[-1] - ordered[0]) / 200))


@styled
def plot_joint(
    comparison: Comparison, ax: Axes | None = None, *, coins: Sequence[str] | None = None
) -> Figure:
    """Draw two thetas' joint posterior over the likelihood's contours, with EM's path and optima.

    `coins` names the two; by default they are the first whose thetas are free.
    """
    free = [p.coin for p in parameters(comparison) if p.free and p.kind == "theta"]
    names = list(coins or free[:2])
    if len(set(names)) != 2 or not set(names) <= set(free):
        raise InputError("A joint plot needs two different coins whose thetas are free.")
    pair = [comparison.coins.index(name) for name in names]
    figure, ax = one_axes(ax, 4.8)
    fit, entries = comparison.em, list[tuple[Artist, str]]()
    if fit:
        centre = fit.optima[0].theta, fit.optima[0].weights
        seen = [fit.theta[None, pair], fit.intervals(comparison.level).theta[pair].T]
    if comparison.posterior:
        theta, weights = (
            values.reshape(-1, len(comparison.coins)) for values in comparison.draws()
        )
        draws = theta[evenly_spaced(len(theta), 2000)][:, pair]
        ax.scatter(
            draws[:, 0],
            draws[:, 1],
            s=5,
            color=colour(5),
            alpha=0.45,
            linewidths=0,
            rasterized=True,
        )
        entries.append((key("o", colour(5), markersize=4), "posterior draws"))
        seen = [*(seen[:1] if fit else []), np.quantile(draws, [0.002, 0.998], axis=0)]
        centre = centre if fit else (np.median(theta, axis=0), weights.mean(axis=0))
    window = _window(np.vstack(seen), 0.2 if comparison.posterior else 0.7)
    if fit:
        path, optima = fit.path.theta[:, pair], np.array([o.theta[pair] for o in fit.optima])
        for extra in (path, optima):
            # Take in the far points too, unless the posterior would shrink to a dot.
            wider = _window(np.vstack([window.T, _window(extra, 0.1).T]), 0)
            window = wider if (np.ptp(wider, axis=1) < 4 * np.ptp(window, axis=1)).all() else window
        ax.plot(*path[evenly_spaced(len(path), 500)].T, ".-", color=INK, linewidth=1, markersize=4)
        ax.plot(*optima.T, "o", markerfacecolor="none", color=INK, markersize=12)
        ax.plot(*path[-1], "D", color=INK, markersize=6)
        entries += [(key(".", line="-"), "EM's path"), (key("D"), "EM's estimate")]
        entries.append((key("o", markerfacecolor="none", markersize=10), "optimum"))
    x, y, height = likelihood_surface(comparison.problem, *centre, (pair[0], pair[1]), window)
    top = max(np.nanmax(height), fit.optima[0].log_likelihood if fit else -np.inf)
    if drops := [-drop for drop in _DROPS if np.nanmin(height) < top - drop < np.nanmax(height)]:
        lines = ax.contour(
            x, y, height - top, drops, colors=GREY, linewidths=0.8, linestyles="solid"
        )
        for text in ax.clabel(lines, fmt="%g", fontsize=8, inline=False):
            text.set_bbox({"facecolor": "white", "linewidth": 0, "pad": 0.5})
        entries.append((key("", GREY, "-"), "log likelihood"))
    swappable = any({*pair} <= {*members} for members in comparison.problem.coins.alike)
    if swappable and window[:, 0].max() < window[:, 1].min():
        ax.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)
        entries.append((key("", GREY, ":"), "names swap here"))
    ax.set(xlim=window[0], ylim=window[1])
    ax.xaxis.set_major_locator(ticks(5))
    ax.set_xlabel(f"theta {label(names[0])}", color=colour(pair[0]))
    ax.set_ylabel(f"theta {label(names[1])}", color=colour(pair[1]))
    legend_above(ax, entries)
    return figure


def _window(points: Floats, margin: float) -> Floats:
    """Return the ranges (axis, 2) that hold the points with a margin, inside 0 and 1."""
    low, high = points.min(axis=0), points.max(axis=0)
    room = margin * (high - low) + 1e-9
    return np.clip(np.column_stack([low - room, high + room]), 0, 1)
