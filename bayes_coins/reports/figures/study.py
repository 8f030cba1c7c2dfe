"""The figure of a simulation study."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from bayes_coins.reports.figures.legends import handle
from bayes_coins.reports.figures.style import (
    GREY,
    INK,
    Look,
    literal,
    new_figure,
    palette_colour,
    styled,
)
from bayes_coins.reports.names import is_about_theta, method_name
from bayes_coins.results.study import ALL, Study

if TYPE_CHECKING:
    import pandas as pd

# The panels, row by row.
_TITLE_BY_METRIC = {
    "rmse": "RMSE",
    "bias": "size of the bias",
    "coverage": "coverage",
    "width": "interval width",
    "brier": "labels' Brier score",
    "gap": "gap to the posterior, in its sd",
}
_METHOD_MARKERS = ("D", "o", "s", "^", "v", "P")
_METHOD_SHIFT = 1.03  # a factor on each further method's rounds, so that its bars stand apart
_MOST_TICKS = 7  # more numbers would overlap

# Each truth has a line style of its own, so there can be only this many.
_TRUTH_LINESTYLES = ("-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 3)))


@styled
def plot_study(study: Study, **look: Unpack[Look]) -> Figure:
    """Draw each metric against the number of rounds, averaged over the thetas.

    Each method has a colour, and each of the first six truths a line style. The bars reach two
    Monte Carlo errors either way.

    Parameters
    ----------
    study : Study
        The result of `study`.
    **look
        `size` in inches, `title` and `font_size`, as for every figure.

    Returns
    -------
    Figure
        A new figure, with a panel for each of six metrics.
    """
    table = _plotted_summary(study)
    truth_columns = [name for name in study.scenario_columns if name != "rounds"]
    varying_columns = [name for name in truth_columns if table[name].nunique() > 1]
    truths = [rows for _, rows in table.groupby(truth_columns, sort=False)]

    figure = new_figure(7.2)
    panels = figure.subplots(3, 2, sharex=True).ravel()
    axes = dict(zip(_TITLE_BY_METRIC, panels, strict=True))
    handles: dict[str, Artist] = {}  # by their text, so that each method comes once
    for linestyle, rows in zip(_TRUTH_LINESTYLES, truths, strict=False):
        if varying_columns:
            truth = "; ".join(f"{name} {rows[name].iloc[0]}" for name in varying_columns)
            handles[literal(truth, 40)] = handle(colour=GREY, linestyle=linestyle)
        for place, method in enumerate(study.settings["methods"]):
            of_method = rows[rows["method"] == method]
            handles[literal(method_name(method))] = _draw_method(axes, of_method, place, linestyle)

    _label_panels(axes, sizes=sorted(set(table["rounds"])))
    axes["coverage"].axhline(study.settings["level"], color=GREY, linewidth=0.8, zorder=0)
    n_columns = 2 if varying_columns else 4
    figure.legend(handles.values(), handles.keys(), loc="outside lower left", ncols=n_columns)
    return figure


def _plotted_summary(study: Study) -> pd.DataFrame:
    """Return the summary's rows about a theta or about a whole fit."""
    summary = study.summary()
    table = summary[is_about_theta(summary) | (summary["parameter"] == ALL)]
    # With their signs, two thetas' biases would cancel in the average.
    return table.assign(value=table["value"].abs())


def _draw_method(axes: dict[str, Axes], rows: pd.DataFrame, place: int, linestyle: Any) -> Artist:
    """Draw one method's line under one truth in every panel, and return its legend's handle."""
    colour = INK if place == 0 else palette_colour(place + 1)
    marker = _METHOD_MARKERS[place % len(_METHOD_MARKERS)]
    for metric, ax in axes.items():
        of_metric = rows[rows["metric"] == metric]
        means = of_metric.groupby("rounds")[["value", "mc_error"]].mean()
        ax.errorbar(
            means.index.to_numpy(dtype=float) * _METHOD_SHIFT**place,
            means["value"],
            yerr=2 * means["mc_error"],
            marker=marker,
            color=colour,
            linestyle=linestyle,
            linewidth=1,
            markersize=4,
        )
    return handle(marker, colour)


def _label_panels(axes: dict[str, Axes], sizes: list[int]) -> None:
    stride = 1 + len(sizes) // _MOST_TICKS
    ticks = sizes[::stride]
    for metric, ax in axes.items():
        ax.set_title(_TITLE_BY_METRIC[metric], loc="left")
        ax.set_xscale("log")
        ax.set_xticks(ticks, [f"{size:,}" for size in ticks])
        ax.xaxis.set_minor_locator(NullLocator())
        if metric != "coverage":
            ax.set_ylim(bottom=0)
    bottom_row = list(axes.values())[-2:]
    for ax in bottom_row:
        ax.set_xlabel("rounds")
