"""Legends, which stand above the axes so that they hide no data.

They are given their handles and texts outright, since Matplotlib would otherwise leave out a coin
whose name starts with `_`.
"""

from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bayes_coins.reports.figures.style import INK, literal, palette_colour

type Legend = list[tuple[Artist, str]]  # each handle, with the text beside it

_LINE_LENGTH = 80  # characters that fit across a figure
_HANDLE_LENGTH = 6  # characters that a handle and its gaps take up


def handle(marker: str = "", colour: str = INK, linestyle: Any = "", **look: Any) -> Line2D:
    """Return a marker or a line that is drawn only in a legend."""
    return Line2D([], [], marker=marker, color=colour, linestyle=linestyle, **look)


def coin_legend(names: Sequence[str], marker: str) -> Legend:
    """Return each coin's name beside a marker in its colour."""
    return [
        (handle(marker, palette_colour(coin)), literal(name)) for coin, name in enumerate(names)
    ]


def legend_above_axes(ax: Axes, legend: Legend) -> None:
    """Put a legend above one pair of axes, at the left."""
    handles, texts = zip(*legend, strict=True)
    ax.legend(handles, texts, loc="lower left", bbox_to_anchor=(0, 1), ncols=_n_columns(texts))


def legend_above_panels(figure: Figure, legend: Legend) -> None:
    """Put one legend above all of a figure's axes, in the middle."""
    handles, texts = zip(*legend, strict=True)
    figure.legend(handles, texts, loc="outside upper center", ncols=_n_columns(texts))


def _n_columns(texts: Sequence[str]) -> int:
    lengths = [_HANDLE_LENGTH + len(text) for text in texts]
    if sum(lengths) <= _LINE_LENGTH:
        return len(texts)
    return max(1, _LINE_LENGTH // max(lengths))
