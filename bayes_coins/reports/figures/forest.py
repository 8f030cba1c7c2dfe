"""The forest plot of the covariates' effects, as odds ratios."""

from typing import NamedTuple, Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from bayes_coins.reports.figures.legends import Legend, handle, legend_above_axes
from bayes_coins.reports.figures.plotted import (
    IntervalEstimate,
    PlottedParameter,
    plotted_parameters,
)
from bayes_coins.reports.figures.style import (
    GREY,
    INK,
    Look,
    dodge,
    figure_of,
    given_or_new_axes,
    literal,
    note_cut,
    styled,
)
from bayes_coins.reports.names import interval_name
from bayes_coins.results.comparison import Comparison
from bayes_coins.wording import natural_step
from em_baseline.checks import InputError
from em_baseline.model.blocks import Role

_MOST_ROWS = 30  # as many as fit on a page
_FURTHEST = np.log(1000)  # a larger odds ratio says only "no bound", and would squeeze the rest
_DODGE_WIDTH = 0.5  # that the methods share in a row, where the rows lie 1 apart

# Ticks either side of 1, from the finest set to the coarsest.
_TICKS = (
    (0.8, 0.9, 1, 1.1, 1.25),
    (0.4, 0.6, 0.8, 1, 1.25, 1.6, 2),
    (0.2, 0.5, 1, 2, 5),
    (0.03, 0.1, 0.3, 1, 3, 10, 30),
    (0.001, 0.01, 0.1, 1, 10, 100, 1000),
)


class _ForestRow(NamedTuple):
    """One effect, with each method's estimate of its log odds ratio."""

    name: str
    colour: str
    estimates: list[IntervalEstimate]


@styled
def plot_odds_ratios(
    comparison: Comparison, ax: Axes | None = None, **look: Unpack[Look]
) -> Figure:
    """Draw the slopes and weight slopes as odds ratios, on a log axis with a line at 1.

    A level is set against its reference. A number's ratio is for a step of 1 or, where that is far
    from its scale, for the power of ten that the row names. An interval that runs off the axis ends
    in an arrow. The numbers at the right are the posterior's, or else EM's.

    Parameters
    ----------
    comparison : Comparison
        A result with covariates on theta or on the weights.
    ax : Axes, optional
        Where to draw. By default a new figure is made.
    **look
        `size` in inches, `title` and `font_size`, as for every figure.

    Returns
    -------
    Figure
        The figure that was drawn on.
    """
    slopes = [
        parameter
        for parameter in plotted_parameters(comparison)
        if parameter.entry and parameter.entry.block.is_slope
    ]
    if not slopes:
        raise InputError("This result has no covariates, and so no odds ratios.")
    rows = [_row_of(slope, comparison) for slope in slopes[:_MOST_ROWS]]
    ax = given_or_new_axes(ax, height=1.2 + 0.45 * len(rows))

    limits = _log_limits(rows)
    for line, row in enumerate(rows):
        for place, estimate in enumerate(row.estimates):
            y = line + float(dodge(place, len(row.estimates), _DODGE_WIDTH))
            _draw_estimate(ax, estimate, y, row.colour, limits)
    ax.axvline(1, color=GREY, linewidth=1, zorder=0)
    _label_ratios(ax, limits)
    ax.set_xlabel(f"odds ratio, with its {interval_name(comparison.level)}")
    _label_rows(ax, rows)
    note_cut(ax, len(rows), len(slopes), "effects")

    legend: Legend = []
    for estimate in rows[0].estimates:
        marker = handle("o") if estimate.is_posterior else handle("D", markerfacecolor="white")
        legend.append((marker, estimate.method))
    legend_above_axes(ax, legend)
    return figure_of(ax)


def _row_of(slope: PlottedParameter, comparison: Comparison) -> _ForestRow:
    assert slope.entry is not None
    space = comparison.problem.space
    block = slope.entry.block
    on_weights = block.role == Role.WEIGHT
    terms = space.weight_terms if on_weights else space.terms
    term = terms[slope.entry.place]

    step = 1.0
    name = literal(term.column)
    if term.level is not None:
        name += f": {literal(term.level, 14)} vs {literal(str(term.reference), 14)}"
    else:
        step = natural_step(term)
        if step != 1:
            name += f", per {step:,g}"

    if on_weights:
        name += f"\nodds of {literal(slope.coin, 14)} against {literal(comparison.coins[-1], 14)}"
    elif not block.shared and len(comparison.coins) > 1:
        name += f"\nwithin {literal(slope.coin)}"

    estimates = [
        IntervalEstimate(method, step * value, (step * lower, step * upper))
        for method, value, (lower, upper) in slope.estimates
    ]
    colour = INK if block.shared else slope.colour
    return _ForestRow(name, colour, estimates)


def _log_limits(rows: list[_ForestRow]) -> tuple[float, float]:
    """Return a range of log odds ratios that holds 0 and all values that are not far out."""
    values = [0.0]
    for row in rows:
        for estimate in row.estimates:
            values += [end for end in (estimate.value, *estimate.interval) if abs(end) < _FURTHEST]
            if abs(estimate.value) >= _FURTHEST:  # then its arrow needs room
                values.append(np.sign(estimate.value) * _FURTHEST)
    margin = max(0.08 * (max(values) - min(values)), 0.05)
    return min(values) - margin, max(values) + margin


def _draw_estimate(
    ax: Axes, estimate: IntervalEstimate, y: float, colour: str, limits: tuple[float, float]
) -> None:
    low, high = limits
    lower, upper = estimate.interval
    ends = np.exp(np.clip([lower, upper], low, high))
    ax.plot(ends, [y, y], color=colour, linewidth=2 if estimate.is_posterior else 1)
    if lower < low:
        ax.plot(np.exp(low), y, "<", color=colour, markersize=5, clip_on=False)
    if upper > high:
        ax.plot(np.exp(high), y, ">", color=colour, markersize=5, clip_on=False)
    if low <= estimate.value <= high:
        marker = "o" if estimate.is_posterior else "D"
        face = colour if estimate.is_posterior else "white"
        ax.plot(np.exp(estimate.value), y, marker, color=colour, markerfacecolor=face, markersize=6)


def _label_ratios(ax: Axes, limits: tuple[float, float]) -> None:
    reach = np.exp(np.abs(limits).max())
    ticks = next((ticks for ticks in _TICKS if reach < 1.3 * ticks[-1]), _TICKS[-1])
    ax.set_xscale("log")
    ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.set_xlim(*np.exp(limits))


def _label_rows(ax: Axes, rows: list[_ForestRow]) -> None:
    """Name the rows at the left, and give the first method's numbers at the right."""
    ax.set_yticks(range(len(rows)), [row.name for row in rows], fontsize="small")
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.tick_params(left=False)
    ax.spines["left"].set_visible(False)
    for line, row in enumerate(rows):
        _, value, (lower, upper) = row.estimates[0]
        text = f"{_ratio(value)} ({_ratio(lower)} to {_ratio(upper)})"
        ax.text(1.04, line, text, transform=ax.get_yaxis_transform(), fontsize="small", va="center")


def _ratio(log_ratio: float) -> str:
    if log_ratio > _FURTHEST:
        return "over 1000"
    if log_ratio < -_FURTHEST:
        return "under 0.001"
    ratio = np.exp(log_ratio)
    if ratio >= 10:
        return f"{ratio:.0f}"
    return f"{ratio:.2f}" if ratio >= 0.1 else f"{ratio:.2g}"
