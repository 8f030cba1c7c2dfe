"""Figures of how EM and the sampler got there."""

import arviz_plots
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from bayes_coins.reports.figures.style import (
    GREY,
    INK,
    colour,
    label,
    new_figure,
    one_axes,
    styled,
    ticks,
)
from bayes_coins.reports.pages.estimates import parameters
from bayes_coins.results.comparison import Comparison
from em_baseline.arrays import evenly_spaced
from em_baseline.checks import InputError

_MOST_STEPS, _MOST_DRAWS, _MOST_PANELS = 1000, 4000, 6


@styled
def plot_steps(comparison: Comparison, ax: Axes | None = None) -> Figure:
    """Draw EM's log likelihood by step."""
    if not (fit := comparison.em):
        raise InputError("This result has no EM fit to draw.")
    figure, ax = one_axes(ax, 2.6)
    values = fit.path.log_likelihood
    steps = np.union1d(evenly_spaced(values.size, _MOST_STEPS), np.arange(min(values.size, 100)))
    ax.plot(steps, values[steps], ".-" if values.size <= 60 else "-", color=INK, linewidth=1.2)
    if (best := fit.optima[0].log_likelihood) > fit.log_likelihood + 0.01:
        ax.axhline(best, color=GREY, linestyle="--", linewidth=1, label="the best optimum")
        ax.legend(loc="center right")
    ax.xaxis.set_major_locator(ticks(10, integer=True))
    ax.yaxis.set_major_locator(ticks(5))
    ax.yaxis.set_major_formatter(StrMethodFormatter("{x:,.12g}"))
    ax.set(xlabel="step" if fit.from_start else "accelerated step", ylabel="log likelihood")
    return figure


@styled
def plot_chains(comparison: Comparison) -> Figure:
    """Draw ArviZ's trace plot of up to six free thetas, or of the weights if none is free."""
    free = [(index, p) for index, p in enumerate(parameters(comparison)) if p.free]
    if not comparison.posterior or not free:
        raise InputError("This result has no draws of a free parameter.")
    free = [(index, p) for index, p in free if p.kind == free[0][1].kind][:_MOST_PANELS]
    values = np.concatenate(comparison.draws(), axis=2)
    n_chains, n_draws, _ = values.shape
    kept = evenly_spaced(n_draws, _MOST_DRAWS // n_chains)
    coords = {"chain": np.arange(n_chains), "draw": kept}
    figure = new_figure(0.5 + 1.2 * len(free))
    axes = figure.subplots(len(free), sharex=True, squeeze=False)[:, 0]
    for ax, (index, parameter) in zip(axes, free, strict=True):
        draws = xr.Dataset({"value": (("chain", "draw"), values[:, kept, index])}, coords)
        places = xr.DataTree.from_dict(
            {
                "/": xr.Dataset({"figure": np.array(figure, dtype=object)}),
                "plot": xr.Dataset({"value": np.array(ax, dtype=object)}),
            }
        )
        shades = _shades(colour(index % len(comparison.coins)))
        arviz_plots.plot_trace(
            xr.DataTree.from_dict({"posterior": draws}),
            plot_collection=arviz_plots.PlotCollection(
                draws, places, backend="matplotlib", aes={"color": ["chain"]}, color=shades
            ),
            visuals={
                "trace": {"width": 0.5, "alpha": 0.6, "rasterized": True},
                "title": False,
                "xlabel": False,
                "divergence": False,
                "ticklabels": False,
            },
        )
        ax.set_title(f"{parameter.kind} {label(parameter.coin)}", loc="left")
        ax.yaxis.set_major_locator(ticks(4))
        ax.margins(x=0)
    axes[-1].set_xlabel("draw")
    return figure


def _shades(base: str) -> list[str]:
    """Return a coin's colour from dark to light, to tell its chains apart."""
    rgb = np.array(to_rgb(base))
    return [to_hex(tuple(c)) for c in (0.3 * rgb, 0.65 * rgb, rgb, 0.5 + 0.5 * rgb)]
