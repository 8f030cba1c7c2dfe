"""What all figures share: colours, fonts, axes, and text that stays text."""

import io
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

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

INK = "#1d2329"  # for what belongs to no one coin
GREY = "#8b949e"  # for what should stay in the background
ORANGE = "#E69F00"
SKY_BLUE = "#56B4E9"

# Both of these palettes stay apart for colour-blind readers.
_OKABE_ITO = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", ORANGE, SKY_BLUE)
_TOL_MUTED = ("#332288", "#999933", "#882255", "#44AA99")
_PALETTE = _OKABE_ITO + _TOL_MUTED

_WIDTH = 6.8  # inches, about that of a page's text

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


def literal(text: str, most: int = 24) -> str:
    """Shorten a user's text to `most` characters, and stop Matplotlib from reading it as TeX."""
    return shortened(visible(text), most).replace("$", r"\$")


def styled[**Given](plot: Callable[Given, Figure]) -> Callable[Given, Figure]:
    """Make a function draw in the project's style, leaving the user's settings as they were."""

    @wraps(plot)
    def in_style(*args: Given.args, **kwargs: Given.kwargs) -> Figure:
        with mpl.rc_context(_settings()):
            return plot(*args, **kwargs)

    return in_style


@cache
def _settings() -> dict[Any, Any]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    fallbacks = [name for name in _FALLBACK_FONTS if name in installed]
    return {
        "font.family": ["DejaVu Sans", *fallbacks, "sans-serif"],
        "font.size": 10.5,
        "text.usetex": False,
        "text.parse_math": True,  # so that an escaped dollar sign is drawn as one
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": GREY,
        "axes.titlesize": 10.5,
        "axes.formatter.useoffset": False,
        "axes.formatter.limits": (-6, 10),
        "legend.frameon": False,
        "legend.fontsize": 9.5,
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
    """Return an empty figure of the usual width."""
    return NotebookFigure(figsize=(_WIDTH, height), layout="constrained")


def figure_of(ax: Axes) -> Figure:
    """Return the whole figure that holds these axes, even if they lie in a subfigure."""
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure


def given_or_new_axes(ax: Axes | None, height: float) -> Axes:
    """Return the user's axes, or else those of a new figure of this height."""
    return ax or new_figure(height).subplots()


def new_panels(n_panels: int, height: float) -> tuple[Figure, list[Axes]]:
    """Return a figure with its axes in up to two columns, each of about this height."""
    n_columns = min(2, n_panels)
    n_rows = (n_panels + 1) // 2
    figure = new_figure(0.3 + height * n_rows)
    axes = [figure.add_subplot(n_rows, n_columns, place + 1) for place in range(n_panels)]
    return figure, axes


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
