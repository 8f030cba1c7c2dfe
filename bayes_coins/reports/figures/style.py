"""What all figures share: colours, fonts, and text that stays text."""

import io
from collections.abc import Callable, Sequence
from functools import cache, wraps
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from bayes_coins.reports.document import visible
from bayes_coins.wording import shortened

# Okabe and Ito's colours, then Paul Tol's muted ones: both stay apart for colour-blind readers.
_COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288"),
    *("#999933", "#882255", "#44AA99"),
)
INK, GREY = "#1d2329", "#8b949e"
WIDTH = 6.8  # inches
_WIDER_SCRIPTS = (
    *("Noto Sans CJK JP", "Hiragino Sans", "PingFang SC", "Microsoft YaHei", "Malgun Gothic"),
    *("Noto Sans Devanagari", "Noto Sans Thai", "Nirmala UI", "Arial Unicode MS"),
)


class ShowingFigure(Figure):
    """Shows itself in a notebook without pyplot, which would keep every figure alive."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=100)
        return image.getvalue()


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def label(text: str, most: int = 24) -> str:
    """Return a user's text so that Matplotlib draws it as it is."""
    return shortened(visible(text), most).replace("$", r"\$")


def styled[**Given](plot: Callable[Given, Figure]) -> Callable[Given, Figure]:
    @wraps(plot)
    def in_style(*args: Given.args, **kwargs: Given.kwargs) -> Figure:
        with mpl.rc_context(_settings()):
            return plot(*args, **kwargs)

    return in_style


def new_figure(height: float) -> Figure:
    return ShowingFigure(figsize=(WIDTH, height), layout="constrained")


def one_axes(ax: Axes | None, height: float) -> tuple[Figure, Axes]:
    ax = ax or new_figure(height).subplots()
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure, ax


def key(marker: str = "", shade: str = INK, line: Any = "", **more: Any) -> Line2D:
    return Line2D([], [], marker=marker, color=shade, linestyle=line, **more)


def panels(n_panels: int, height: float) -> tuple[Figure, list[Axes]]:
    """Return axes in up to two columns, each of about this height."""
    n_columns, n_rows = min(2, n_panels), (n_panels + 1) // 2
    figure = new_figure(0.3 + height * n_rows)
    return figure, [figure.add_subplot(n_rows, n_columns, place + 1) for place in range(n_panels)]


def plain_numbers(axis: Axis, most: int, *, integer: bool = False) -> None:
    """Put up to this many round ticks on an axis, with no exponent or offset beside it."""
    axis.set_major_locator(MaxNLocator(most, steps=[1, 2, 5, 10], integer=integer))
    axis.set_major_formatter(
        FuncFormatter(
            lambda value, _: (
                f"{value:z,.12f}".rstrip("0").rstrip(".") if abs(value) < 1 else f"{value:,.12g}"
            )
        )
    )


def legend_above(ax: Axes, entries: Sequence[tuple[Artist, str]]) -> None:
    """Put the legend where it hides no data. Given this way, a name may start with `_`."""
    handles, names = zip(*entries, strict=True)
    ax.legend(handles, names, loc="lower left", bbox_to_anchor=(0, 1), ncols=_n_columns(names))


def legend_over(figure: Figure, entries: Sequence[tuple[Artist, str]]) -> None:
    handles, names = zip(*entries, strict=True)
    figure.legend(handles, names, loc="outside upper center", ncols=_n_columns(names))


def _n_columns(names: Sequence[str]) -> int:
    if sum(6 + len(name) for name in names) <= 80:
        return len(names)
    return max(1, 80 // (6 + max(map(len, names))))


@cache
def _settings() -> dict[Any, Any]:
    installed = {font.name for font in font_manager.fontManager.ttflist}
    return {
        "font.family": [
            "DejaVu Sans",
            *(f for f in _WIDER_SCRIPTS if f in installed),
            "sans-serif",
        ],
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
