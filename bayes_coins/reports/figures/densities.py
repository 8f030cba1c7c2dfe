"""The parameters one by one: each posterior, with both methods' intervals."""

from collections.abc import Sequence

import numpy as np
from arviz_stats.base import array_stats
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import betaln, xlog1py, xlogy

from bayes_coins.reports.figures.series import Series, Source, series_of
from bayes_coins.reports.figures.style import (
    GREY,
    INK,
    label,
    new_figure,
    one_axes,
    plain_numbers,
    styled,
)
from em_baseline.arrays import Floats
from em_baseline.checks import InputError

_MOST_IN_A_COLUMN = 20


@styled
def plot_posterior(source: Source, axes: Sequence[Axes] | None = None) -> Figure:
    """Draw each free parameter's posterior, with EM's estimate and both intervals.

    `source` is a comparison or a tree of draws. The thetas share one axis, and so do the weights. A
    prior that is not flat is dashed. With items, `plot_profiles` has the thetas. `axes` needs one
    for each parameter, the thetas first.
    """
    every = series_of(source)
    free = [s for s in every if s.block != "theta" or s.label is None] or every
    if not free:
        raise InputError("Every theta and weight is fixed, so there is nothing to draw.")
    if axes is None:
        main = "theta" if free[0].block == "theta" else "weights"
        # Spreads and slopes go below the shorter column, or make the second.
        columns = [
            [s for s in free if s.block == block] for block in dict.fromkeys((main, "weights"))
        ]
        columns += [[]] * (len(columns) == 1)
        for block in dict.fromkeys(s.block for s in free if s.block not in (main, "weights")):
            min(columns, key=len).extend(s for s in free if s.block == block)
        columns = [column[:_MOST_IN_A_COLUMN] for column in columns if column]
        n_rows, free = max(map(len, columns)), [series for column in columns for series in column]
        figure = new_figure(0.2 + n_rows * (1.0 if free[0].draws is None else 1.5))
        grid = figure.add_gridspec(n_rows, len(columns))
        axes = [
            figure.add_subplot(grid[row, place])
            for place, column in enumerate(columns)
            for row in range(len(column))
        ]
    for ax, series in zip(np.ravel(np.array(axes)), free, strict=True):
        figure, _ = one_axes(ax, 0)
        alike = [s for s in free if s.block == series.block and s.label == series.label]
        _draw(ax, series, _limits(alike))
    return figure


def _limits(alike: list[Series]) -> tuple[float, float]:
    values = [
        value
        for s in alike
        for _, middle, ends in s.bars
        for value in (middle, *ends)
        if np.isfinite(ends).all()
    ]
    values += [
        end for s in alike if s.draws is not None for end in np.quantile(s.draws, [0.001, 0.999])
    ]
    low, high = (min(values), max(values)) if values else (-1.0, 1.0)
    room = 0.04 * (high - low) or 1e-3
    return low - room, high + room


def _draw(ax: Axes, series: Series, limits: tuple[float, float]) -> None:
    peak = None if series.draws is None else _draw_density(ax, series.draws.ravel(), series.shade)
    if series.prior and peak:
        grid, (heads, tails) = (
            np.linspace(max(limits[0], 1e-15), min(limits[1], 1 - 1e-15), 200),
            series.prior,
        )
        density = (
            np.exp(xlogy(heads - 1, grid) + xlog1py(tails - 1, -grid) - betaln(heads, tails)) / peak
        )
        ax.plot(grid, density, "--", color=GREY, linewidth=1.2)
        ax.text(1, 1.03, "- - prior", color=GREY, fontsize=9, ha="right", transform=ax.transAxes)
    heights = -0.2 - 0.3 * np.arange(len(series.bars))
    for height, (method, value, ends) in zip(heights, series.bars, strict=True):
        ink = INK if method != "posterior" and len(series.bars) > 1 else series.shade
        ax.plot(np.clip(ends, *limits), [height] * 2, color=ink, linewidth=2, solid_capstyle="butt")
        marker = (
            "o"
            if method == "posterior"
            else "D"
            if limits[0] <= value <= limits[1]
            else "<>"[int(value > limits[0])]
        )
        ax.plot(np.clip(value, *limits), height, marker, color=ink, markersize=5.5, clip_on=False)
    ax.set(xlim=limits, ylim=(heights[-1] - 0.18, 0 if series.draws is None else 1.05))
    ax.set_yticks(heights, [bar[0] for bar in series.bars], fontsize=9)
    ax.tick_params(left=False)
    ax.spines["left"].set_visible(False)
    plain_numbers(ax.xaxis, 4 if limits[1] - limits[0] > 0.004 else 3)
    ax.set_title(label(series.name, 40), loc="left")


def _draw_density(ax: Axes, draws: Floats, shade: str) -> float | None:
    """Draw the curve with a height of 1, and return its real height."""
    # A few far draws would squeeze the rest of the curve into a spike.
    low, high = np.quantile(draws, [0.001, 0.999])
    if high - low <= 1e-14 or draws.size < 20:
        return None
    inner = draws[(draws >= low) & (draws <= high)]
    # Sheather and Jones's bandwidth keeps separate modes sharp, where rules of thumb blur them.
    with np.errstate(all="ignore"):
        grid, density, _ = array_stats.kde(inner, grid_len=256, bw="isj", bw_fct=1.3)
    ax.fill_between(grid, density / density.max(), color=shade, alpha=0.25, linewidth=0)
    ax.plot(grid, density / density.max(), color=shade, linewidth=1.4)
    return float(density.max())
