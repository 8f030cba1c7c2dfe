"""Figures of what the covariates do."""

from typing import Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_coins.reports.figures.legends import Legend, coin_legend, handle, legend_below_panels
from bayes_coins.reports.figures.rounds import likeliest_coins
from bayes_coins.reports.figures.style import (
    INK,
    Look,
    dodge,
    literal,
    new_panels,
    palette_colour,
    plain_ticks,
    styled,
)
from bayes_coins.reports.names import em_name
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.derived import Curve
from bayes_coins.wording import percent
from em_baseline.arrays import Floats, Ints, evenly_spaced
from em_baseline.checks import InputError
from em_baseline.data.covariates import values_of
from em_baseline.data.patterns import Cells

_MOST_COVARIATES = 8  # as many panels as fit on a page
_MOST_POINTS = 3000  # more would only hide one another
_MOST_LEVEL_TEXT = 30  # characters in all the levels' names, past which they are set upright

# A covariate's levels lie 1 apart, and these are on that scale.
_DODGE_WIDTH = 0.5  # that the coins share at each level
_JITTER = 0.06  # either way, so that equal cells do not hide one another
_EM_OFFSET = 0.05  # so that EM's marker does not hide the posterior's


@styled
def plot_covariates(comparison: Comparison, **look: Unpack[Look]) -> Figure:
    """Draw each coin's theta along each covariate, over the rounds' shares of heads.

    The other covariates are held at their reference. A round has the colour of its likeliest coin.
    With items, only the first item is shown.

    Parameters
    ----------
    comparison : Comparison
        A result with covariates on theta.
    **look
        `size` in inches, `title` and `font_size`, as for every figure.

    Returns
    -------
    Figure
        A new figure, with a panel for each of up to eight covariates.
    """
    rounds = comparison.rounds
    if not rounds.covariates:
        raise InputError("This result has no covariates on theta.")
    curves = comparison.curves("theta")[:_MOST_COVARIATES]
    cells, coins = _cells_to_show(comparison)
    jitter = np.random.default_rng(0).uniform(-_JITTER, _JITTER, coins.size)
    quantity = comparison.words.theta
    if rounds.items:
        quantity += f" in {literal(rounds.item_names[0])}"

    figure, axes = new_panels(len(curves), height=3.8 if len(curves) == 1 else 2.8)
    for ax, curve in zip(axes, curves, strict=True):
        x = values_of(rounds.covariates.distinct[curve.column])[cells.setting].astype(float)
        if curve.levels:
            x += dodge(coins, len(comparison.coins), _DODGE_WIDTH) + jitter
        _draw_cells(ax, x, cells, coins)
        _draw_curve(ax, curve, len(comparison.coins), quantity)
    legend_below_panels(figure, _legend(comparison))
    return figure


@styled
def plot_weights(comparison: Comparison, **look: Unpack[Look]) -> Figure:
    """Draw each coin's weight along each of the weights' covariates.

    The other covariates are held at their reference.

    Parameters
    ----------
    comparison : Comparison
        A result with covariates on the weights.
    **look
        `size` in inches, `title` and `font_size`, as for every figure.

    Returns
    -------
    Figure
        A new figure, with a panel for each of up to eight covariates.
    """
    curves = comparison.curves("weights")[:_MOST_COVARIATES]
    if not curves:
        raise InputError("This result has no covariates on the weights.")
    figure, axes = new_panels(len(curves), height=3.4 if len(curves) == 1 else 2.8)
    for ax, curve in zip(axes, curves, strict=True):
        _draw_curve(ax, curve, len(comparison.coins), "weight")
    for ax in axes[1:]:
        ax.sharey(axes[0])
    axes[0].autoscale(axis="y")
    legend_below_panels(figure, _legend(comparison))
    return figure


def _cells_to_show(comparison: Comparison) -> tuple[Cells, Ints]:
    """Return some of the first item's cells that have tosses, and the likeliest coin of each."""
    patterns = comparison.problem.patterns
    kept = evenly_spaced(len(patterns), _MOST_POINTS)
    units = patterns[kept]
    shown = np.flatnonzero((units.cells.item == 0) & (units.cells.tosses > 0))[:_MOST_POINTS]
    pattern_of_cell = kept[units.owner[shown]]
    return units.cells.take(shown), likeliest_coins(comparison, pattern_of_cell)


def _draw_cells(ax: Axes, x: Floats, cells: Cells, coins: Ints) -> None:
    """Draw each cell's share of heads, as a dot that is larger if it has more tosses."""
    areas = np.full(x.size, 6.0)
    if np.ptp(cells.tosses) > 0:
        areas += 30 * cells.tosses / cells.tosses.max()
    ax.scatter(
        x,
        cells.heads / cells.tosses,
        s=areas,
        c=[palette_colour(coin) for coin in coins],
        alpha=0.35,
        linewidths=0,
        rasterized=True,
    )


def _draw_curve(ax: Axes, curve: Curve, n_coins: int, quantity: str) -> None:
    if curve.levels:
        for coin in range(n_coins):
            _draw_at_levels(ax, curve, coin, n_coins)
        _name_levels(ax, curve)
    else:
        for coin in range(n_coins):
            _draw_along_number(ax, curve, coin)
    plain_ticks(ax.yaxis, 5)
    ax.set(xlabel=literal(curve.column, 40), ylabel=quantity)


def _draw_along_number(ax: Axes, curve: Curve, coin: int) -> None:
    """Draw one coin's posterior as a line in a band, and EM's estimate as a dashed line."""
    colour = palette_colour(coin)
    if curve.posterior is not None:
        median, lower, upper = curve.posterior[:, coin]
        ax.plot(curve.along, median, "-", color=colour)
        ax.fill_between(curve.along, lower, upper, color=colour, alpha=0.2, linewidth=0)
    if curve.em is not None:
        ax.plot(curve.along, curve.em[coin], "--", color=colour, linewidth=1.2)


def _draw_at_levels(ax: Axes, curve: Curve, coin: int, n_coins: int) -> None:
    """Draw one coin's posterior as dots on bars, and EM's estimates as diamonds beside them."""
    colour = palette_colour(coin)
    x = curve.along + dodge(coin, n_coins, _DODGE_WIDTH)
    if curve.posterior is not None:
        median, lower, upper = curve.posterior[:, coin]
        ax.plot(x, median, "o", color=colour, markeredgecolor=INK, markeredgewidth=0.5)
        ax.vlines(x, lower, upper, color=colour, linewidth=2)
    if curve.em is not None:
        ax.plot(
            x + _EM_OFFSET, curve.em[coin], "D", color=colour, markerfacecolor="white", markersize=5
        )


def _name_levels(ax: Axes, curve: Curve) -> None:
    crowded = sum(len(level) for level in curve.levels) > _MOST_LEVEL_TEXT
    names = [literal(level, 16) for level in curve.levels]
    ax.set_xticks(curve.along, names, rotation=90 if crowded else 0)
    ax.set_xlim(-0.5, len(curve.levels) - 0.5)


def _legend(comparison: Comparison) -> Legend:
    legend = coin_legend(comparison.coins, marker="s")
    if comparison.posterior:
        legend.append((handle("o", linestyle="-"), f"posterior, {percent(comparison.level)}"))
    if comparison.em:
        legend.append((handle("D", linestyle="--", markerfacecolor="white"), em_name(comparison)))
    return legend
