"""The parameters one by one: each posterior, with both methods' intervals.

In a panel, the density rises from 0 to a height of 1, and the intervals hang below it.
"""

from collections.abc import Sequence

import numpy as np
from arviz_stats.base import array_stats
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import betaln, xlog1py, xlogy

from bayes_coins.reports.figures.plotted import (
    ComparisonOrTree,
    IntervalEstimate,
    PlottedParameter,
    plotted_parameters,
)
from bayes_coins.reports.figures.style import (
    GREY,
    INK,
    figure_of,
    literal,
    new_figure,
    plain_ticks,
    styled,
)
from em_baseline.arrays import Floats
from em_baseline.checks import InputError
from em_baseline.model.blocks import Beta, Dirichlet, Entry

_MOST_IN_A_COLUMN = 20  # panels, which already make a figure several pages long
_BULK = (0.001, 0.999)  # quantiles; the few draws beyond would squeeze the curve into a spike
_FEWEST_DRAWS = 20  # fewer give no density worth drawing
_NARROWEST_BULK = 1e-14  # draws that lie closer together differ only by rounding
_NARROW_AXIS = 0.004  # within this range the ticks have so many digits that fewer fit
_EDGE = 1e-15  # a prior is drawn this far inside 0 and 1, where it may be infinite


@styled
def plot_posterior(source: ComparisonOrTree, axes: Sequence[Axes] | None = None) -> Figure:
    """Draw each free parameter's posterior, with EM's estimate and both intervals.

    The thetas share one scale, and so do the weights. A prior that is not flat is dashed. With
    items, the thetas are left to `plot_profiles` unless nothing else is free.

    Parameters
    ----------
    source : Comparison or DataTree
        A result, or a tree of draws. A tree gives only the posterior, with its 95% interval.
    axes : sequence of Axes, optional
        Where to draw: one for each parameter, the thetas first. By default a new figure is made.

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
    ['theta A', 'theta B', 'weight A', 'weight B']
    """
    free = plotted_parameters(source)
    if not free:
        raise InputError("Every theta and weight is fixed, so there is nothing to draw.")
    shown = [parameter for parameter in free if not parameter.is_item_theta] or free

    if axes is None:
        columns = _in_columns(shown)
        shown = [parameter for column in columns for parameter in column]
        axes = _new_axes(columns)
    panels = np.ravel(np.array(axes))
    if panels.size != len(shown):
        raise InputError(f"axes has {panels.size} panels; this result needs {len(shown)}.")
    for ax, parameter in zip(panels, shown, strict=True):
        counterparts = [other for other in shown if other.is_counterpart_of(parameter)]
        _draw_panel(ax, parameter, _common_limits(counterparts))
    return figure_of(panels[-1])


def _in_columns(parameters: list[PlottedParameter]) -> list[list[PlottedParameter]]:
    """Set the thetas beside the weights, and put each further block below the shorter column."""
    thetas = []
    weights = []
    further_blocks: dict[str, list[PlottedParameter]] = {}
    for parameter in parameters:
        if parameter.kind.is_theta:
            thetas.append(parameter)
        elif parameter.kind.is_weights:
            weights.append(parameter)
        else:
            further_blocks.setdefault(parameter.kind.name, []).append(parameter)

    columns = [thetas, weights] if thetas else [weights, []]
    for block in further_blocks.values():
        shorter = min(columns, key=len)
        shorter.extend(block)
    return [column[:_MOST_IN_A_COLUMN] for column in columns if column]


def _new_axes(columns: list[list[PlottedParameter]]) -> list[Axes]:
    """Make a figure, and return its axes column by column."""
    n_rows = max(len(column) for column in columns)
    has_draws = columns[0][0].draws is not None
    row_height = 1.5 if has_draws else 1.0
    figure = new_figure(0.2 + n_rows * row_height)
    grid = figure.add_gridspec(n_rows, len(columns))
    return [
        figure.add_subplot(grid[row, place])
        for place, column in enumerate(columns)
        for row in range(len(column))
    ]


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


def _draw_panel(ax: Axes, parameter: PlottedParameter, limits: tuple[float, float]) -> None:
    top = 0.0
    if parameter.draws is not None:
        top = 1.05
        peak = _draw_density(ax, parameter.draws.ravel(), parameter.colour)
        prior = _informative_prior(parameter.entry) if parameter.entry else None
        if peak and prior:
            _draw_prior(ax, prior, peak, limits)

    estimates = parameter.estimates
    heights = -0.2 - 0.3 * np.arange(len(estimates))
    for height, estimate in zip(heights, estimates, strict=True):
        is_main = estimate.is_posterior or len(estimates) == 1
        colour = parameter.colour if is_main else INK
        ends = np.clip(estimate.interval, *limits)
        ax.plot(ends, [height, height], color=colour, linewidth=2, solid_capstyle="butt")
        value = np.clip(estimate.value, *limits)
        marker = _marker(estimate, limits)
        ax.plot(value, height, marker, color=colour, markersize=5.5, clip_on=False)

    ax.set(xlim=limits, ylim=(heights[-1] - 0.18, top))
    ax.set_yticks(heights, [estimate.method for estimate in estimates], fontsize=9)
    ax.tick_params(left=False)
    ax.spines["left"].set_visible(False)
    low, high = limits
    plain_ticks(ax.xaxis, 4 if high - low > _NARROW_AXIS else 3)
    ax.set_title(literal(parameter.name, 40), loc="left")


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
    ax.text(1, 1.03, "- - prior", color=GREY, fontsize=9, ha="right", transform=ax.transAxes)
