"""Figures across many fits: models, groups and simulated data sets."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, StrMethodFormatter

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
)
from bayes_coins.reports.parameters import reported_thetas
from bayes_coins.results.choice import Choice
from bayes_coins.results.groups import Groups
from bayes_coins.results.study import ALL, Study
from bayes_coins.wording import percent
from em_baseline.checks import InputError

_MOST_GROUPS_NAMED = 40
_MOST_SERIES = 6
_MARKERS = "Dos^vP"
_LINES = ("-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 3)))


@styled
def plot_choice(choice: Choice, ax: Axes | None = None) -> Figure:
    """Draw how far each model is behind the best by the evidence, LOO and BIC."""
    models, coin = choice.models, choice.best_mixture.words.coin
    figure, ax = one_axes(ax, 1.3 + 0.45 * len(models))
    criteria = {
        "log evidence": ([model.log_evidence for model in models], "o", INK),
        "LOO": ([model.elpd_loo or np.nan for model in models], "s", colour(5)),
        "BIC / 2": ([-model.bic / 2 for model in models], "^", colour(4)),
    }
    entries: list[tuple[Artist, str]] = []
    for place, (name, (scores, marker, shade)) in enumerate(criteria.items()):
        behind, y = (
            np.nanmax(scores) - np.array(scores),
            np.arange(len(models)) + 0.22 * (place - 1),
        )
        ax.hlines(y, 0, behind, color=shade, linewidth=1)
        entries.append((ax.plot(behind, y, marker, color=shade, clip_on=False)[0], name))
    if ax.get_xlim()[1] > 30:
        ax.set_xscale("symlog", linthresh=1, linscale=0.5)
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    ax.set_yticks(range(len(models)), [model.in_words(coin) for model in models])
    ax.set(
        xlim=(0, None),
        ylim=(len(models) - 0.5, -0.5),
        xlabel="behind the best model (0 is the best)",
    )
    legend_above(ax, entries)
    return figure


@styled
def plot_groups(groups: Groups, ax: Axes | None = None) -> Figure:
    """Draw each group's thetas with their intervals: the posterior's, or else EM's."""
    if not (fits := groups.comparisons):
        raise InputError("No group has a fit to draw.")
    thetas = {v: [p for p in reported_thetas(fit) if p.entry.place == 0] for v, fit in fits.items()}
    named = len(fits) <= _MOST_GROUPS_NAMED
    values = list(thetas) if named else sorted(thetas, key=lambda v: -thetas[v][0].value)
    figure, ax = one_axes(ax, 1.3 + 0.28 * min(len(fits), _MOST_GROUPS_NAMED if named else 14))
    coins = sorted({p.coin for found in thetas.values() for p in found})
    entries: list[tuple[Artist, str]] = []
    for index, coin in enumerate(coins[:20]):
        found = [
            (row, p.value, *p.interval)
            for row, v in enumerate(values)
            for p in thetas[v]
            if p.coin == coin
        ]
        y, value, lower, upper = np.array(found).T
        y += (index - (len(coins) - 1) / 2) * 0.4 / len(coins)
        look: dict[str, Any] = {"color": colour(index), "rasterized": not named}
        ax.hlines(y, lower, upper, linewidth=1.5 if named else 0.5, alpha=0.7, **look)
        entries.append(
            (ax.plot(value, y, "o", markersize=5 if named else 2, **look)[0], label(coin))
        )
    names = [label(value) or "(blank)" for value in values] if named else []
    ax.set_yticks(range(len(names)), names)
    first = next(iter(fits.values()))
    item = f" in {label(first.problem.space.items[0])}" if first.problem.space.items else ""
    level = percent(groups.settings["level"])
    ax.set(
        ylim=(len(values) - 0.4, -0.6),
        xlabel=f"{first.words.theta}{item}, with its {level} interval",
    )
    ax.set_ylabel(label(groups.by) + ("" if named else f": {len(values):,} groups, sorted"))
    legend_above(ax, entries)
    return figure


@styled
def plot_study(study: Study) -> Figure:
    """Draw each metric against the number of rounds, averaged over the thetas."""
    panels = {
        "rmse": "RMSE",
        "bias": "size of the bias",
        "coverage": "coverage",
        "width": "interval width",
        "brier": "labels' Brier score",
        "gap": "gap to the posterior, in its sd",
    }
    table = study.summary()
    table = table[table["parameter"].str.startswith("theta") | (table["parameter"] == ALL)].assign(
        value=lambda t: t["value"].abs()
    )
    truths = [name for name in study.scenario_columns if name != "rounds"]
    varying = [name for name in truths if table[name].nunique() > 1]
    series = list(table.groupby(truths, sort=False))[:_MOST_SERIES]
    figure = new_figure(7.2)
    axes = dict(zip(panels, figure.subplots(3, 2, sharex=True).ravel(), strict=True))
    entries = {}
    for line, (_, rows) in zip(_LINES, series, strict=False):
        if varying:
            entries[label("; ".join(f"{name} {rows[name].iloc[0]}" for name in varying), 40)] = key(
                "", GREY, line
            )
        for index, method in enumerate(study.settings["methods"]):
            shade, marker = (
                (INK if index == 0 else colour(index + 1)),
                _MARKERS[index % len(_MARKERS)],
            )
            entries[label({"em": "EM", "map": "MAP"}.get(method, method))] = key(marker, shade)
            for metric, ax in axes.items():
                chosen = rows[(rows["method"] == method) & (rows["metric"] == metric)]
                means = chosen.groupby("rounds")[["value", "mc_error"]].mean()
                x = means.index.to_numpy(dtype=float) * 1.03**index
                ax.errorbar(
                    x,
                    means["value"],
                    2 * means["mc_error"],
                    marker=marker,
                    color=shade,
                    linestyle=line,
                    linewidth=1,
                    markersize=4,
                )
    sizes = sorted(set(table["rounds"]))
    for metric, ax in axes.items():
        ax.set_title(panels[metric], loc="left")
        ax.set_xscale("log")
        ax.set_xticks(
            sizes[:: 1 + len(sizes) // 7], [f"{size:,}" for size in sizes[:: 1 + len(sizes) // 7]]
        )
        ax.xaxis.set_minor_locator(NullLocator())
        if metric != "coverage":
            ax.set_ylim(bottom=0)
    axes["coverage"].axhline(study.settings["level"], color=GREY, linewidth=0.8, zorder=0)
    for metric in ("brier", "gap"):
        axes[metric].set_xlabel("rounds")
    figure.legend(
        entries.values(), entries.keys(), loc="outside upper left", ncols=2 if varying else 4
    )
    return figure
