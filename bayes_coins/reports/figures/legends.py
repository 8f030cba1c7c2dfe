"""Legends, which stand outside the axes so that they hide no data.

They are given their handles and texts outright, since Matplotlib would otherwise leave out a coin
whose name starts with `_`.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bayes_coins.reports.figures.style import INK, figure_of, literal, palette_colour

type Legend = list[tuple[Artist, str]]  # each handle, with the text beside it

_CHARACTER_WIDTH = 0.56  # in a legend, as a share of the font size
_AXES_SHARE = 0.85  # axes are about this share of the width that a legend above them may take
_HANDLE_LENGTH = 6  # characters that a handle and its gaps take up


def handle(marker: str = "", colour: str = INK, linestyle: Any = "", **look: Any) -> Line2D:
    """Return a marker or a line that is drawn only in a legend."""
    return Line2D([], [], marker=marker, color=colour, linestyle=linestyle, **look)


def coin_legend(names: Sequence[str], marker: str) -> Legend:
    """Return each coin's name beside a marker in its colour."""
    return [
        (handle(marker, palette_colour(coin)), literal(name)) for coin, name in enumerate(names)
    ]


def names_with_sizes(names: Sequence[str], weights: Iterable[float]) -> list[str]:
    """Return each coin's name with its share of the units, as in "A (62%)"."""
    return [
        f"{literal(name)} ({_size(weight)})" for name, weight in zip(names, weights, strict=True)
    ]


def _size(weight: float) -> str:
    if weight < 0.001:
        return "under 0.1%"
    return f"{weight:.0%}" if 0.1 <= weight <= 0.99 else f"{weight:.1%}"


def legend_above_axes(ax: Axes, legend: Legend) -> None:
    """Put a legend above one pair of axes, at the left."""
    handles, texts = zip(*legend, strict=True)
    n_columns = _n_columns(texts, ax.bbox.width / figure_of(ax).dpi / _AXES_SHARE)
    ax.legend(handles, texts, loc="lower left", bbox_to_anchor=(0, 1), ncols=n_columns)


def legend_below_panels(figure: Figure, legend: Legend) -> None:
    """Put one legend below all of a figure's axes, in the middle."""
    handles, texts = zip(*legend, strict=True)
    figure.legend(
        handles, texts, loc="outside lower center", ncols=_n_columns(texts, figure.get_figwidth())
    )


def _n_columns(texts: Sequence[str], inches: float) -> int:
    line_length = int(72 * inches / (_CHARACTER_WIDTH * mpl.rcParams["font.size"]))
    lengths = [_HANDLE_LENGTH + len(text) for text in texts]
    if sum(lengths) <= line_length:
        return len(texts)
    return max(1, line_length // max(lengths))
