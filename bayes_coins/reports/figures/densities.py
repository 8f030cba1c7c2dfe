"""The parameters one by one: each posterior, with both methods' intervals.

In a panel, the density rises from 0 to a height of 1, and the intervals hang below it.
"""

from collections.abc import Sequence
from typing import NamedTuple, Unpack

import numpy as np
from arviz_stats.base import array_stats
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import betaln, xlog1py, xlogy

from bayes_coins.reports.figures.plotted import (
    BlockKind,
    ComparisonOrTree,
    IntervalEstimate,
    PlottedParameter,
    plotted_parameters,
)
from bayes_coins.reports.figures.style import (
    GREY,
    INK,
    Look,
    figure_of,
    literal,
    new_figure,
    plain_ticks,
    styled,
)
from em_baseline.arrays import Floats
from em_baseline.checks import InputError
from em_baseline.model.blocks import Beta, Dirichlet, Entry
from em_baseline.model.dice import Dice

_MOST_IN_A_COLUMN = 20  # panels, which already make a figure several pages long
_BULK = (0.001, 0.999)  # quantiles; the few draws beyond would squeeze the curve into a spike
_FEWEST_DRAWS = 20  # fewer give no density worth drawing
_NARROWEST_BULK = 1e-14  # draws that lie closer together differ only by rounding
_NARROW_AXIS = 0.004  # within this range the ticks have so many digits that fewer fit
_WIDE_AXIS = 0.5  # past this range they have so few that more fit
_EDGE = 1e-15  # a prior is drawn this far inside 0 and 1, where it may be infinite


class _Panel(NamedTuple):
    """The parameters that are drawn on one pair of axes."""

    title: str
    parameters: list[PlottedParameter]

    @property
    def kind(self) -> BlockKind:
        """The block that they all belong to."""
        return self.parameters[0].kind

    @property
    def n_rows(self) -> int:
        """Its height, counted in panels of one parameter."""
        return 1 + len(self.parameters) // 3


@styled
def plot_posterior(
    source: ComparisonOrTree, axes: Sequence[Axes] | None = None, **look: Unpack[Look]
) -> Figure:
    """Draw each free parameter's posterior, with EM's estimate and both intervals.

    The thetas share one scale. The weights share one panel, where of two only the smaller is drawn,
    since the other mirrors it. A prior that is not flat is dashed. With items, the thetas are left
    to `plot_profiles` unless nothing else is free.

    Parameters
    ----------
    source : Comparison or DataTree
        A result, or a tree of draws. A tree gives only the posterior, with its 95% interval.
    axes : sequence of Axes, optional
        Where to draw: one for each theta, one for the weights, and one for each further parameter.
        By default a new figure is made.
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
    >>> figure = bc.plot_posterior(bc.compare(rounds, engine="exact", seed=1))
    >>> [ax.get_title("left") for ax in figure.axes]
    ['theta A', 'theta B', 'weight B (A has the rest)']
    """
    free = plotted_parameters(source)
    if not free:
        raise InputError("Every theta and weight is fixed, so there is nothing to draw.")
    shown = [parameter for parameter in free if not parameter.is_item_theta] or free

    panels = _in_panels(shown)
    if axes is None:
        columns = _in_columns(panels)
        panels = [panel for column in columns for panel in column]
        axes = _new_axes(columns)
    flat_axes = np.ravel(np.array(axes))
    if flat_axes.size != len(panels):
        raise InputError(f"axes has {flat_axes.size} panels; this result needs {len(panels)}.")
    for ax, panel in zip(flat_axes, panels, strict=True):
        on_this_scale = panel.parameters
        if not panel.kind.is_weights:
            first = panel.parameters[0]
            on_this_scale = [other for other in shown if other.is_counterpart_of(first)]
        _draw_panel(ax, panel, _common_limits(on_this_scale))
    return figure_of(flat_axes[-1])


def _in_panels(parameters: list[PlottedParameter]) -> list[_Panel]:
    """Give each parameter a panel, except that the weights share one."""
    weights = [parameter for parameter in parameters if parameter.kind.is_weights]
    panels = []
    for parameter in parameters:
        if not parameter.kind.is_weights:
            panels.append(_Panel(literal(parameter.name, 40), [parameter]))
        elif parameter is weights[0]:
            panels.append(_panel_of_weights(weights))
    return panels


def _panel_of_weights(weights: list[PlottedParameter]) -> _Panel:
    if len(weights) != 2:
        return _Panel(f"{weights[0].noun}s", weights)
    smaller, larger = sorted(weights, key=lambda weight: weight.estimates[0].value)
    title = f"{literal(smaller.name, 20)} ({literal(larger.coin, 10)} has the rest)"
    return _Panel(title, [smaller])


def _in_columns(panels: list[_Panel]) -> list[list[_Panel]]:
    """Set the thetas beside the weights, and put each further block below the shorter column."""
    thetas = []
    weights = []
    further_blocks: dict[str, list[_Panel]] = {}
    for panel in panels:
        if panel.kind.is_theta:
            thetas.append(panel)
        elif panel.kind.is_weights:
            weights.append(panel)
        else:
            further_blocks.setdefault(panel.kind.name, []).append(panel)

    columns = [thetas, weights] if thetas else [weights, []]
    for block in further_blocks.values():
        shorter = min(columns, key=_n_rows)
        shorter.extend(block)
    return [column[:_MOST_IN_A_COLUMN] for column in columns if column]


def _n_rows(column: list[_Panel]) -> int:
    return sum(panel.n_rows for panel in column)


def _new_axes(columns: list[list[_Panel]]) -> list[Axes]:
    """Make a figure, and return its axes column by column."""
    n_rows = max(_n_rows(column) for column in columns)
    has_draws = columns[0][0].parameters[0].draws is not None
    row_height = 1.5 if has_draws else 1.0
    figure = new_figure(0.2 + n_rows * row_height)
    grid = figure.add_gridspec(n_rows, len(columns))
    axes = []
    for place, column in enumerate(columns):
        row = 0
        for panel in column:
            axes.append(figure.add_subplot(grid[row : row + panel.n_rows, place]))
            row += panel.n_rows
    return axes


def _common_limits(parameters: list[PlottedParameter]) -> tuple[float, float]:
    """Return a range that holds these parameters' finite intervals and nearly all their draws."""
    values: list[float] = []
    for parameter in parameters:
        for estimate in parameter.estimates:
            if np.isfinite(estimate.interval).all():
                values.append(estimate.value)
                values.extend(estimate.interval)
        if parameter.draws is not None:
            values.extend(np.quantile(parameter.draws, _BULK))
    low = min(values, default=-1.0)
    high = max(values, default=1.0)
    margin = 0.04 * (high - low) or 1e-3
    return low - margin, high + margin


def _draw_panel(ax: Axes, panel: _Panel, limits: tuple[float, float]) -> None:
    top = 0.0
    heights: list[float] = []
    names = []
    for parameter in panel.parameters:
        if parameter.draws is not None:
            top = 1.05
            peak = _draw_density(ax, parameter.draws.ravel(), parameter.colour)
            prior = _informative_prior(parameter.entry) if parameter.entry else None
            if peak and prior:
                _draw_prior(ax, prior, peak, limits)
        for estimate in parameter.estimates:
            height = -0.2 - 0.3 * len(heights)
            is_main = estimate.is_posterior or len(parameter.estimates) == 1
            _draw_interval(ax, estimate, height, parameter.colour if is_main else INK, limits)
            heights.append(height)
            if len(panel.parameters) > 1:
                names.append(f"{literal(parameter.coin, 12)}, {estimate.method}")
            else:
                names.append(estimate.method)

    ax.set(xlim=limits, ylim=(heights[-1] - 0.18, top))
    ax.set_yticks(heights, names, fontsize="small")
    ax.tick_params(left=False)
    ax.spines["left"].set_visible(False)
    low, high = limits
    if high - low > _WIDE_AXIS:
        plain_ticks(ax.xaxis, 6)
    else:
        plain_ticks(ax.xaxis, 4 if high - low > _NARROW_AXIS else 3)
    ax.set_title(panel.title, loc="left")


def _draw_interval(
    ax: Axes, estimate: IntervalEstimate, height: float, colour: str, limits: tuple[float, float]
) -> None:
    ends = np.clip(estimate.interval, *limits)
    ax.plot(ends, [height, height], color=colour, linewidth=2, solid_capstyle="butt")
    value = np.clip(estimate.value, *limits)
    ax.plot(value, height, _marker(estimate, limits), color=colour, markersize=5.5, clip_on=False)


def _marker(estimate: IntervalEstimate, limits: tuple[float, float]) -> str:
    """Return a dot for the posterior, and for EM a diamond or, if it is off the axis, an arrow."""
    low, high = limits
    if estimate.is_posterior:
        return "o"
    if low <= estimate.value <= high:
        return "D"
    return ">" if estimate.value > high else "<"


def _draw_density(ax: Axes, draws: Floats, colour: str) -> float | None:
    """Draw the curve with a height of 1, and return its real height; None if there is no curve."""
    low, high = np.quantile(draws, _BULK)
    if high - low <= _NARROWEST_BULK or draws.size < _FEWEST_DRAWS:
        return None
    bulk = draws[(draws >= low) & (draws <= high)]
    # Sheather and Jones's bandwidth keeps separate modes sharp, where rules of thumb blur them.
    with np.errstate(all="ignore"):
        grid, density, _ = array_stats.kde(bulk, grid_len=256, bw="isj", bw_fct=1.3)
    peak = density.max()
    ax.fill_between(grid, density / peak, color=colour, alpha=0.25, linewidth=0)
    ax.plot(grid, density / peak, color=colour, linewidth=1.4)
    return float(peak)


def _informative_prior(entry: Entry) -> tuple[float, float] | None:
    """Return the two counts of a number's Beta prior; None if it is flat, or is not a Beta."""
    if isinstance(entry.block.transform, Dice):  # its Betas are the steps', and not the answers'
        return None
    match entry.block.prior:
        case Beta(heads, tails):
            alpha = float(heads[entry.coin, entry.place])
            beta = float(tails[entry.coin, entry.place])
            is_flat = alpha == beta == 1
        case Dirichlet(concentration):  # under which each weight alone is a Beta
            alpha = float(concentration[entry.coin])
            beta = float(concentration.sum() - alpha)
            is_flat = bool((concentration == 1).all())
        case _:
            return None
    return None if is_flat else (alpha, beta)


def _draw_prior(
    ax: Axes, prior: tuple[float, float], peak: float, limits: tuple[float, float]
) -> None:
    """Draw a Beta density on the scale of a posterior whose real height is `peak`."""
    alpha, beta = prior
    low, high = limits
    grid = np.linspace(max(low, _EDGE), min(high, 1 - _EDGE), 200)
    log_density = xlogy(alpha - 1, grid) + xlog1py(beta - 1, -grid) - betaln(alpha, beta)
    ax.plot(grid, np.exp(log_density) / peak, "--", color=GREY, linewidth=1.2)
    ax.text(1, 1.03, "- - prior", color=GREY, fontsize="small", ha="right", transform=ax.transAxes)
