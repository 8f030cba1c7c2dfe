"""Figures of how EM and the sampler got there."""

import arviz_plots
import numpy as np
import xarray as xr
from arviz_stats.base import array_stats
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure

from bayes_coins.posterior.renaming import before_naming, name_coins
from bayes_coins.reports.figures.series import Series, Source, with_draws
from bayes_coins.reports.figures.style import (
    GREY,
    INK,
    label,
    new_figure,
    one_axes,
    plain_numbers,
    styled,
)
from bayes_coins.results.comparison import Comparison
from em_baseline.arrays import evenly_spaced
from em_baseline.checks import InputError

_MOST_STEPS, _MOST_DRAWS, _MOST_PANELS = 1000, 4000, 6


@styled
def plot_steps(comparison: Comparison, ax: Axes | None = None) -> Figure:
    """Draw what EM climbs, the log likelihood or the log posterior, by step."""
    if not (fit := comparison.em):
        raise InputError("This result has no EM fit to draw.")
    figure, ax = one_axes(ax, 2.6)
    values = fit.path.log_likelihood + fit.path.log_prior
    steps = np.union1d(evenly_spaced(values.size, _MOST_STEPS), np.arange(min(values.size, 100)))
    ax.plot(steps, values[steps], ".-" if values.size <= 60 else "-", color=INK, linewidth=1.2)
    if (best := fit.optima[0].height) > values[-1] + 0.01:
        ax.axhline(best, color=GREY, linestyle="--", linewidth=1, label="the best optimum")
        ax.legend(loc="center right")
    plain_numbers(ax.xaxis, 10, integer=True)
    plain_numbers(ax.yaxis, 5)
    ax.set_xlabel("step" if fit.from_start else "accelerated step")
    ax.set_ylabel("log likelihood" if fit.estimate == "ml" else "log posterior")
    return figure


@styled
def plot_chains(source: Source) -> Figure:
    """Draw ArviZ's trace plot of up to six free parameters, from a comparison or a tree."""
    shown = _telling(with_draws(source))
    figure = new_figure(0.5 + 1.2 * len(shown))
    axes = figure.subplots(len(shown), sharex=True, squeeze=False)[:, 0]
    for ax, series in zip(axes, shown, strict=True):
        _trace(figure, ax, series, label(series.name, 60))
    axes[-1].set_xlabel("draw")
    return figure


@styled
def plot_label_switching(source: Source) -> Figure:
    """Draw the chains as they were sampled beside the same chains once named, with both R-hats.

    `source` is a comparison, a tree from `sample`, or a tree whose coins have not been named.
    """
    tree = source.tree if isinstance(source, Comparison) else source
    if tree is None:
        raise InputError("This result has no draws.")
    raw = before_naming(tree)
    ours = "labels" in tree.children and "named" not in tree["posterior"].attrs
    named = _telling(with_draws(tree if ours else name_coins(tree)))
    sampled = {series.name: series for series in with_draws(raw)}
    figure = new_figure(0.6 + 1.35 * len(named))
    axes = figure.subplots(len(named), 2, sharex=True, sharey="row", squeeze=False)
    for row, own in zip(axes, named, strict=True):
        for ax, series, state in zip(
            row, (sampled.get(own.name, own), own), ("as drawn", "named"), strict=True
        ):
            assert series.draws is not None
            r_hat = (
                f": R-hat {array_stats.rhat(series.draws):.2f}"
                if min(series.draws.shape) > 1
                else ""
            )
            _trace(figure, ax, series, f"{label(series.name, 20)}, {state}{r_hat}")
    for ax in axes[-1]:
        ax.set_xlabel("draw")
    return figure


def _telling(every: list[Series]) -> list[Series]:
    """Return the thetas or, if none is free, what is. With items, each coin's first."""
    first = [s for s in every if (s.block, s.label) == (every[0].block, every[0].label)]
    return (first + [s for s in every if s.block in ("spread", "slopes")])[:_MOST_PANELS]


def _trace(figure: Figure, ax: Axes, series: Series, title: str) -> None:
    assert series.draws is not None
    n_chains, n_draws = series.draws.shape
    kept = evenly_spaced(n_draws, _MOST_DRAWS // n_chains)
    coords = {"chain": np.arange(n_chains), "draw": kept}
    draws = xr.Dataset({"value": (("chain", "draw"), series.draws[:, kept])}, coords)
    places = xr.DataTree.from_dict(
        {
            "/": xr.Dataset({"figure": np.array(figure, dtype=object)}),
            "plot": xr.Dataset({"value": np.array(ax, dtype=object)}),
        }
    )
    arviz_plots.plot_trace(
        xr.DataTree.from_dict({"posterior": draws}),
        plot_collection=arviz_plots.PlotCollection(
            draws,
            places,
            backend="matplotlib",
            aes={"color": ["chain"]},
            color=_shades(series.shade),
        ),
        visuals={
            "trace": {"width": 0.5, "alpha": 0.6, "rasterized": True},
            **dict.fromkeys(("title", "xlabel", "divergence", "ticklabels"), False),
        },
    )
    ax.set_title(title, loc="left")
    plain_numbers(ax.yaxis, 4)
    ax.margins(x=0)


def _shades(base: str) -> list[str]:
    """Return a coin's colour from dark to light, to tell its chains apart."""
    rgb = np.array(to_rgb(base))
    return [to_hex(tuple(c)) for c in (0.3 * rgb, 0.65 * rgb, rgb, 0.5 + 0.5 * rgb)]
