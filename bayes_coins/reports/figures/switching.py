"""The figure of label switching: each chain's coins as they were drawn, and once named."""

from itertools import pairwise
from typing import Unpack

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_coins.posterior.renaming import before_naming, name_coins
from bayes_coins.reports.figures.legends import Legend, handle, legend_below_panels
from bayes_coins.reports.figures.plotted import (
    ComparisonOrTree,
    PlottedParameter,
    parameters_of_tree,
)
from bayes_coins.reports.figures.style import (
    Look,
    literal,
    new_figure,
    note_cut,
    plain_ticks,
    styled,
)
from bayes_coins.results.comparison import Comparison
from em_baseline.arrays import Floats, Ints, evenly_spaced
from em_baseline.checks import InputError
from em_baseline.model.blocks import Block

_MOST_CHAINS = 6  # as many as fit on a page
_MOST_SWAPS = 12  # in a panel; more would run together
_FEWEST_DRAWS = 60  # in a panel, however often the coins swap
_MOST_DRAWS = 1000  # in a panel; more would only fill it with ink


@styled
def plot_label_switching(source: ComparisonOrTree, **look: Unpack[Look]) -> Figure:
    """Draw each chain as it was sampled beside the same chain once named, with both R-hats.

    A panel has a line for each coin's theta, so a swap is where the colours change places. With
    items, it is the theta in the item that best tells the coins apart. If swaps are many, only the
    first draws are shown. R-hat is the worst of those thetas', over all the draws.

    Parameters
    ----------
    source : Comparison or DataTree
        A result with a posterior, a tree from `sample`, or a tree whose coins have not been named.
    **look
        `size` in inches, `title` and `font_size`, as for every figure.

    Returns
    -------
    Figure
        A new figure, with a row of two panels for each of up to six chains.
    """
    tree, blocks = _tree_and_blocks(source)
    named_tree = tree if _is_named(tree) else name_coins(tree)
    free = parameters_of_tree(named_tree, blocks)
    if not free:
        raise InputError("This result has no draws of a free parameter.")
    named = _furthest_apart(free)
    raw_by_name = {raw.name: raw for raw in parameters_of_tree(before_naming(tree), blocks)}
    named_draws = _stacked(named)
    raw_draws = _stacked([raw_by_name.get(parameter.name, parameter) for parameter in named])

    _, n_chains, n_draws = raw_draws.shape
    n_rows = min(n_chains, _MOST_CHAINS)
    n_shown = _legible_length(raw_draws[:, :n_rows])
    kept = evenly_spaced(n_shown, _MOST_DRAWS)
    figure = new_figure(1.2 + 1.1 * n_rows)
    axes = figure.subplots(n_rows, 2, sharex=True, sharey=True, squeeze=False)
    for column, (state, draws) in enumerate([("as drawn", raw_draws), ("named", named_draws)]):
        for chain in range(n_rows):
            _draw_chain(axes[chain, column], draws[:, chain], kept, named)
        axes[0, column].set_title(_title_with_r_hat(state, draws), loc="left")
        cut = f" (the first {n_shown:,} of {n_draws:,})" if n_shown < n_draws else ""
        axes[-1, column].set_xlabel(f"draw{cut}")
    for chain in range(n_rows):
        axes[chain, 0].set_ylabel(f"chain {chain + 1}")
    note_cut(axes[-1, -1], n_rows, n_chains, "chains")

    legend: Legend = [
        (handle(colour=parameter.colour, linestyle="-"), literal(parameter.name, 40))
        for parameter in named
    ]
    legend_below_panels(figure, legend)
    return figure


def _furthest_apart(parameters: list[PlottedParameter]) -> list[PlottedParameter]:
    """Return the first block's values in the item where the nearest two coins differ most."""
    by_item: dict[str | None, list[PlottedParameter]] = {}
    for parameter in parameters:
        if parameter.kind == parameters[0].kind:
            by_item.setdefault(parameter.label, []).append(parameter)

    def smallest_gap(of_item: list[PlottedParameter]) -> float:
        medians = sorted(parameter.estimates[0].value for parameter in of_item)
        return min((higher - lower for lower, higher in pairwise(medians)), default=0.0)

    return max(by_item.values(), key=smallest_gap)


def _stacked(parameters: list[PlottedParameter]) -> Floats:
    """Return the draws (coin, chain, draw)."""
    return np.array([parameter.draws for parameter in parameters])


def _legible_length(draws: Floats) -> int:
    """Return how many of the first draws can be shown before some chain has too many swaps."""
    order = draws.argsort(axis=0)
    swapped = np.diff(order, axis=2, prepend=order[:, :, :1]).any(axis=0)  # (chain, draw)
    legible = swapped.cumsum(axis=1).max(axis=0) <= _MOST_SWAPS
    return min(legible.size, max(_FEWEST_DRAWS, int(legible.sum())))


def _draw_chain(ax: Axes, draws: Floats, kept: Ints, parameters: list[PlottedParameter]) -> None:
    for values, parameter in zip(draws, parameters, strict=True):
        ax.plot(kept, values[kept], color=parameter.colour, linewidth=0.9)
    plain_ticks(ax.yaxis, 3)
    ax.margins(x=0)


def _title_with_r_hat(state: str, draws: Floats) -> str:
    _, n_chains, n_draws = draws.shape
    if n_chains == 1 or n_draws == 1:
        return state
    worst = max(array_stats.rhat(of_coin) for of_coin in draws)
    return f"{state}: R-hat {worst:.2f}"


def _tree_and_blocks(source: ComparisonOrTree) -> tuple[xr.DataTree, tuple[Block, ...]]:
    """Return the draws, and the model's blocks if they are known."""
    if isinstance(source, Comparison):
        tree = source.tree
        blocks = source.problem.space.blocks
    else:
        tree = source
        blocks = ()
    if tree is None:
        raise InputError("This result has no draws.")
    return tree, blocks


def _is_named(tree: xr.DataTree) -> bool:
    """Say whether `sample` or `compare` made this tree, and named its coins."""
    # The attribute "named" is there only to say "no".
    return "labels" in tree.children and "named" not in tree["posterior"].attrs
