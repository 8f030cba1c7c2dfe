"""Figures of how EM and the sampler reached their answers."""

import warnings
from typing import Unpack

import arviz_plots
import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure

from bayes_coins.reports.figures.plotted import (
    ComparisonOrTree,
    PlottedParameter,
    plotted_parameters,
)
from bayes_coins.reports.figures.style import (
    GREY,
    INK,
    Look,
    figure_of,
    given_or_new_axes,
    literal,
    new_figure,
    plain_ticks,
    styled,
)
from bayes_coins.reports.names import height_name
from bayes_coins.results.comparison import Comparison
from em_baseline.arrays import evenly_spaced
from em_baseline.checks import InputError

_MOST_STEPS = 1000  # a longer path is thinned to this many
_FIRST_STEPS = 100  # these are never thinned, since most of the climb is in them
_MOST_STEPS_MARKED = 60  # more dots would run together
_VISIBLE_SHORTFALL = 0.01  # in log likelihood; a path that ends nearer has reached the best optimum
_MOST_DRAWS = 4000  # of all the chains together; more would only fill the panel with ink
_MOST_TRACES = 6  # as many as fit on a page


@styled
def plot_steps(comparison: Comparison, ax: Axes | None = None, **look: Unpack[Look]) -> Figure:
    """Draw what EM climbs, the log likelihood or the log posterior, by step.

    If the path ends below the best optimum that is known, a dashed line marks that optimum.

    Parameters
    ----------
    comparison : Comparison
        A result with an EM fit.
    ax : Axes, optional
        Where to draw. By default a new figure is made.
    **look
        `size` in inches, `title` and `font_size`, as for every figure.

    Returns
    -------
    Figure
        The figure that was drawn on.

    Examples
    --------
    >>> import bayes_coins as bc
    >>> rounds = bc.Rounds(heads=[5, 9, 8, 4, 7], tosses=10)
    >>> comparison = bc.compare(rounds, start=[0.6, 0.5], engine="exact", seed=1)
    >>> (ax,) = bc.plot_steps(comparison).axes
    >>> ax.get_xlabel(), ax.get_ylabel()
    ('step', 'log likelihood')
    """
    fit = comparison.em
    if not fit:
        raise InputError("This result has no EM fit to draw.")
    ax = given_or_new_axes(ax, height=2.6)

    heights = fit.path.log_likelihood + fit.path.log_prior
    first_steps = np.arange(min(heights.size, _FIRST_STEPS))
    steps = np.union1d(evenly_spaced(heights.size, _MOST_STEPS), first_steps)
    line_format = ".-" if heights.size <= _MOST_STEPS_MARKED else "-"
    ax.plot(steps, heights[steps], line_format, color=INK, linewidth=1.2)

    best_height = fit.optima[0].height
    if best_height > heights[-1] + _VISIBLE_SHORTFALL:
        ax.axhline(best_height, color=GREY, linestyle="--", linewidth=1, label="the best optimum")
        ax.legend(loc="center right")

    plain_ticks(ax.xaxis, 10, integer=True)
    plain_ticks(ax.yaxis, 5)
    ax.set_xlabel("step" if fit.from_start else "accelerated step")
    ax.set_ylabel(height_name(fit.estimate))
    return figure_of(ax)


@styled
def plot_chains(source: ComparisonOrTree, **look: Unpack[Look]) -> Figure:
    """Draw ArviZ's trace plot of up to six free parameters.

    These are the thetas (with items, each coin's first), and then such parameters as spreads and
    slopes. If no theta is free, the first block that is takes their place.

    Parameters
    ----------
    source : Comparison or DataTree
        A result with a posterior, or a tree of draws.
    **look
        `size` in inches, `title` and `font_size`, as for every figure.

    Returns
    -------
    Figure
        A new figure, with a panel for each parameter.
    """
    parameters = _worth_tracing(plotted_parameters(source))
    figure = new_figure(0.5 + 1.2 * len(parameters))
    axes = figure.subplots(len(parameters), sharex=True, squeeze=False)[:, 0]
    for ax, parameter in zip(axes, parameters, strict=True):
        _draw_trace(ax, parameter, title=literal(parameter.name, 60))
    axes[-1].set_xlabel("draw")
    return figure


def _worth_tracing(parameters: list[PlottedParameter]) -> list[PlottedParameter]:
    """Return each coin's first free parameter, and then those that modify the thetas."""
    sampled = [parameter for parameter in parameters if parameter.draws is not None]
    if not sampled:
        raise InputError("This result has no draws of a free parameter.")
    leading = [parameter for parameter in sampled if parameter.is_counterpart_of(sampled[0])]
    modifiers = [parameter for parameter in sampled if parameter.kind.modifies_theta]
    modifiers = [parameter for parameter in modifiers if parameter not in leading]
    return (leading + modifiers)[:_MOST_TRACES]


def _draw_trace(ax: Axes, parameter: PlottedParameter, title: str) -> None:
    assert parameter.draws is not None
    n_chains, n_draws = parameter.draws.shape
    kept = evenly_spaced(n_draws, _MOST_DRAWS // n_chains)
    draws = xr.Dataset(
        {"value": (("chain", "draw"), parameter.draws[:, kept])},
        coords={"chain": np.arange(n_chains), "draw": kept},
    )
    # ArviZ draws on existing axes if it is given a tree that says which each variable has.
    targets = xr.DataTree.from_dict(
        {
            "/": xr.Dataset({"figure": np.array(figure_of(ax), dtype=object)}),
            "plot": xr.Dataset({"value": np.array(ax, dtype=object)}),
        }
    )
    collection = arviz_plots.PlotCollection(
        draws,
        targets,
        backend="matplotlib",
        aes={"color": ["chain"]},
        color=_chain_colours(parameter.colour),
    )
    with warnings.catch_warnings():
        # ArviZ sees only the thinned draws. The result's own diagnostics are of them all.
        warnings.filterwarnings("ignore", "At least one parameter has an ESS")
        arviz_plots.plot_trace(
            xr.DataTree.from_dict({"posterior": draws}),
            plot_collection=collection,
            visuals={
                "trace": {"width": 0.5, "alpha": 0.6, "rasterized": True},
                "title": False,
                "xlabel": False,
                "divergence": False,
                "ticklabels": False,
            },
        )
    ax.set_title(title, loc="left")
    plain_ticks(ax.yaxis, 4)
    ax.margins(x=0)


def _chain_colours(coin_colour: str) -> list[str]:
    """Return a coin's colour from dark to light, to tell its chains apart."""
    rgb = np.array(to_rgb(coin_colour))
    shades = (0.3 * rgb, 0.65 * rgb, rgb, 0.5 + 0.5 * rgb)
    return [to_hex(tuple(shade)) for shade in shades]
