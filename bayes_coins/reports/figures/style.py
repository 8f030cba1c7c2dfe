"""What all figures share: colours, fonts, axes, and text that stays text."""

import io
import math
from collections.abc import Callable, Iterable
from functools import cache, wraps
from inspect import signature
from numbers import Real
from typing import Any, TypedDict, cast

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bayes_coins.reports.document import visible
from bayes_coins.wording import shortened
from em_baseline.arrays import Floats, Ints
from em_baseline.checks import InputError

INK = "#1d2329"  # for what belongs to no one coin
GREY = "#8b949e"  # for what should stay in the background
ORANGE = "#E69F00"
SKY_BLUE = "#56B4E9"

# Both of these palettes stay apart for colour-blind readers.
_OKABE_ITO = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", ORANGE, SKY_BLUE)
_TOL_MUTED = ("#332288", "#999933", "#882255", "#44AA99")
_PALETTE = _OKABE_ITO + _TOL_MUTED

_WIDTH = 6.8  # inches, about that of a page's text
_FONT_SIZE = 10.5  # points, likewise
_MARKERS = "os^Dv<>PXh"  # these tell the coins apart where there is no colour

# These fonts cover scripts that Matplotlib's own lacks, and are used where they are installed.
_FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "Hiragino Sans",
    "PingFang SC",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Noto Sans Devanagari",
    "Noto Sans Thai",
    "Nirmala UI",
    "Arial Unicode MS",
)


# Colours and text


def palette_colour(index: int) -> str:
    """Return the colour for the coin with this index. After ten, the colours repeat."""
    return _PALETTE[index % len(_PALETTE)]


def coin_marker(index: int) -> str:
    """Return the marker for the coin with this index. After ten, the markers repeat."""
    return _MARKERS[index % len(_MARKERS)]


def literal(text: str, most: int = 24) -> str:
    """Shorten a user's text to `most` characters, and stop Matplotlib from reading it as TeX."""
    return shortened(visible(text), most).replace("$", r"\$")


# The options of every figure


class Look(TypedDict, total=False):
    """The keywords that every plot function takes. `styled` applies them."""

    size: tuple[float, float]  # the width and the height, in inches
    title: str
    font_size: float  # in points


def styled[**Given](plot: Callable[Given, Figure]) -> Callable[Given, Figure]:
    """Make a function draw in the project's style, leaving the user's settings as they were."""

    @wraps(plot)
    def in_style(*args: Given.args, **kwargs: Given.kwargs) -> Figure:
        names = [name for name in Look.__optional_keys__ if name in kwargs]
        given = {name: kwargs.pop(name) for name in names}
        look = cast(Look, {name: value for name, value in given.items() if value is not None})
        _refuse_unknown(plot, kwargs)
        with mpl.rc_context(_settings() | _settings_for(look)):
            figure = plot(*args, **kwargs)
            if "size" in look:
                figure.set_size_inches(look["size"])
            if "title" in look:
                users_axes = [arg for arg in (*args, *kwargs.values()) if isinstance(arg, Axes)]
                _add_title(figure, users_axes, look["title"])
        return figure

    return in_style


def _refuse_unknown(plot: Callable[..., Figure], keywords: dict[str, Any]) -> None:
    """Refuse a misspelt keyword, which `**look` would otherwise swallow."""
    for name in keywords:
        if name not in signature(plot).parameters:
            raise TypeError(f"{plot.__name__}() got an unexpected keyword argument {name!r}")


def _settings_for(look: Look) -> dict[Any, Any]:
    size = look.get("size", (_WIDTH, _WIDTH))
    if np.shape(size) != (2,) or not _are_positive(size):
        raise InputError(f"size is {size!r}; expected a width and a height in inches.")
    font_size = look.get("font_size", _FONT_SIZE)
    if not _are_positive([font_size]):
        raise InputError(f"font_size is {font_size!r}; expected a positive number of points.")
    return {"figure.figsize": size, "font.size": font_size}


def _are_positive(values: Iterable[object]) -> bool:
    return all(isinstance(value, Real) and 0 < float(value) < np.inf for value in values)


def _add_title(figure: Figure, users_axes: list[Axes], title: str) -> None:
    """Title the figure or, if the user gave axes in a figure of their own, just those."""
    if not users_axes:
        figure.suptitle(title)
        return
    (ax,) = users_axes
    legend = ax.get_legend()
    legend_height = legend.get_window_extent().height * 72 / figure.dpi if legend else 0
    ax.set_title(title, pad=6 + legend_height)  # in points


@cache
def _settings() -> dict[Any, Any]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    fallbacks = [name for name in _FALLBACK_FONTS if name in installed]
    return {
        "font.family": ["DejaVu Sans", *fallbacks, "sans-serif"],
        "text.usetex": False,
        "text.parse_math": True,  # so that an escaped dollar sign is drawn as one
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": GREY,
        "axes.titlesize": "medium",
        "axes.formatter.useoffset": False,
        "axes.formatter.limits": (-6, 10),
        "legend.frameon": False,
        "legend.fontsize": "small",
        "legend.handletextpad": 0.5,
        "legend.columnspacing": 1.2,
        "legend.borderaxespad": 0.2,
    }


# Figures and axes. All heights are in inches.


class NotebookFigure(Figure):
    """A figure that shows itself in a notebook without pyplot, which would keep it alive."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=100)
        return image.getvalue()


def new_figure(height: float) -> Figure:
    """Return an empty figure of the usual width, or of the width that the user asked for."""
    width, _ = mpl.rcParams["figure.figsize"]
    return NotebookFigure(figsize=(width, height), layout="constrained")


def figure_of(ax: Axes) -> Figure:
    """Return the whole figure that holds these axes, even if they lie in a subfigure."""
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def given_or_new_axes(ax: Axes | None, height: float) -> Axes:
    """Return the user's axes, or else those of a new figure of this height."""
    return ax or new_figure(height).subplots()


def new_panels(n_panels: int, height: float, most_columns: int = 2) -> tuple[Figure, list[Axes]]:
    """Return a figure with its axes in rows, each of about this height."""
    n_columns = min(most_columns, n_panels)
    n_rows = math.ceil(n_panels / n_columns)
    figure = new_figure(0.3 + height * n_rows)
    axes = [figure.add_subplot(n_rows, n_columns, place + 1) for place in range(n_panels)]
    return figure, axes


def note_cut(ax: Axes, n_shown: int, n_all: int, plural: str) -> None:
    """Say below the axes, if it is so, that only some of the things are shown."""
    if n_shown < n_all:
        ax.set_xlabel(f"{ax.get_xlabel()}\n({n_shown:,} of {n_all:,} {plural} shown)".strip())


def dodge(coin: int | Ints, n_coins: int, width: float) -> Floats:
    """Return the offset that sets a coin's mark beside the others', in a slot of this width."""
    return np.asarray(width * ((coin + 0.5) / n_coins - 0.5))


def plain_ticks(axis: Axis, most: int, *, integer: bool = False) -> None:
    """Put up to this many round ticks on an axis, with no exponent or offset beside it."""
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10], integer=integer))
    axis.set_major_formatter(FuncFormatter(_plain_number))


def _plain_number(value: float, _position: int | None) -> str:
    if abs(value) < 1:  # here the format "g" might use an exponent
        return f"{value:z,.12f}".rstrip("0").rstrip(".")
    return f"{value:,.12g}"
