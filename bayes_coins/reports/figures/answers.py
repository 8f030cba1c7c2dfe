"""The figure of items with any number of answers."""

from typing import Unpack

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_coins.reports.figures.legends import (
    Legend,
    handle,
    legend_below_panels,
    names_with_sizes,
)
from bayes_coins.reports.figures.style import (
    INK,
    Look,
    literal,
    new_panels,
    note_cut,
    styled,
)
from bayes_coins.results.comparison import Comparison
from em_baseline.arrays import Floats
from em_baseline.checks import InputError
from em_baseline.model.dice import Dice

_MOST_PANELS = 12  # of items or raters, which is a page
_MOST_BARS = 40  # in a panel; more items' names would overlap
_MOST_ANSWERS_WRITTEN = 8  # a larger table of confusions has no room for its numbers
_NARROWEST_WRITTEN = 0.14  # a smaller chance has no room for its number
_MOST_TICK_TEXT = 14  # characters in all the answers, past which they are set upright
_DARK = 0.5  # brightness, below which a colour needs white text


@styled
def plot_answers(comparison: Comparison, **look: Unpack[Look]) -> Figure:
    """Draw each coin's chance of each answer, as stacked bars, with each coin's size.

    Items that share their answers give a panel for each coin, and others a panel for each item.
    Raters get a table of confusions each; of more than twelve, those who rated most are shown. The
    chances are the posterior's means, which sum to 1, or else EM's estimates.

    Parameters
    ----------
    comparison : Comparison
        A result with answers.
    **look
        `size` in inches, `title` and `font_size`, as for every figure.

    Returns
    -------
    Figure
        A new figure.
    """
    dice = comparison.problem.space.dice
    if dice is None:
        raise InputError("This result has no answers. For heads in items, use plot_profiles.")
    chances = dice.by_item(_chances(comparison))  # (coin, item, answer)
    names = names_with_sizes(comparison.coins, comparison.sample_weights())
    if comparison.mixture.raters:
        return _confusions(comparison, dice, chances, names)
    if len(set(dice.answers)) == 1 and len(dice.items) > 1:
        return _panels_by_coin(dice, chances, names)
    return _panels_by_item(dice, chances, names)


def _chances(comparison: Comparison) -> Floats:
    """Return the posterior's means (coin, answer), or else EM's estimates."""
    if comparison.tree is not None:
        return np.asarray(comparison.parameter_draws()["chances"].mean(axis=(0, 1)))
    assert comparison.em is not None
    return comparison.em.theta


# Stacked bars


def _panels_by_coin(dice: Dice, chances: Floats, names: list[str]) -> Figure:
    items = [literal(item) for item in dice.items[:_MOST_BARS]]
    n_columns = 2 if len(names) == 4 else 3
    figure, axes = new_panels(len(names), height=0.9 + 0.24 * len(items), most_columns=n_columns)
    for coin, ax in enumerate(axes):
        legend = _draw_bars(ax, chances[coin, :_MOST_BARS], items, dice.answers[0])
        ax.set_title(names[coin], loc="left")
        ax.tick_params(labelleft=coin % n_columns == 0)
    legend_below_panels(figure, legend)
    note_cut(axes[-1], len(items), len(dice.items), "items")
    return figure


def _panels_by_item(dice: Dice, chances: Floats, names: list[str]) -> Figure:
    n_shown = min(len(dice.items), _MOST_PANELS)
    n_lines = max(len(names), int(dice.sizes.max()))
    figure, axes = new_panels(n_shown, height=0.7 + 0.24 * n_lines, most_columns=1)
    for item, ax in enumerate(axes):
        legend = _draw_bars(ax, chances[:, item], names, dice.answers[item])
        ax.set_title(literal(dice.items[item], 60), loc="left")
        ax.legend(*zip(*legend, strict=True), loc="center left", bbox_to_anchor=(1, 0.5))
        if ax is not axes[-1]:
            ax.set_xlabel("")
    note_cut(axes[-1], n_shown, len(dice.items), "items")
    return figure


def _draw_bars(ax: Axes, chances: Floats, names: list[str], answers: tuple[str, ...]) -> Legend:
    """Draw a bar for each row of `chances` (bar, answer), and return the answers' legend."""
    # These colours run from dark to light, so they keep the answers' order even in grey.
    colours = mpl.colormaps["viridis"](np.linspace(0.15, 0.95, len(answers)))
    y = np.arange(len(names))
    left = np.zeros(len(names))
    legend: Legend = []
    for place, answer in enumerate(answers):
        widths = chances[:, place]
        colour = mpl.colors.to_hex(colours[place])
        ax.barh(y, widths, left=left, color=colour, edgecolor="white", linewidth=0.5)
        for bar in np.flatnonzero(widths >= _NARROWEST_WRITTEN):
            _write_chance(ax, left[bar] + widths[bar] / 2, float(bar), widths[bar], colour)
        left = left + widths
        legend.append((handle("s", colour, markersize=9), literal(answer)))
    ax.set_yticks(y, names)
    ax.set_xticks([0, 0.5, 1], ["0", "50", "100"])
    ax.set(xlim=(0, 1), ylim=(len(names) - 0.5, -0.5), xlabel="chance of the answer (%)")
    ax.tick_params(left=False)
    ax.spines["left"].set_visible(False)
    return legend


def _write_chance(ax: Axes, x: float, y: float, chance: float, background: str) -> None:
    red, green, blue = mpl.colors.to_rgb(background)
    brightness = 0.3 * red + 0.59 * green + 0.11 * blue
    colour = "white" if brightness < _DARK else INK
    ax.text(x, y, f"{100 * chance:.0f}", color=colour, fontsize="small", ha="center", va="center")


# Raters


def _confusions(comparison: Comparison, dice: Dice, chances: Floats, names: list[str]) -> Figure:
    patterns = comparison.problem.patterns
    owner, rater_of_throws, throws = dice.throws(patterns)
    n_ratings = np.bincount(rater_of_throws, throws * patterns.counts[owner], len(dice.items))
    shown = np.sort(np.argsort(-n_ratings, kind="stable")[:_MOST_PANELS])
    answers = [literal(answer, 10) for answer in dice.answers[0]]
    crowded = sum(len(answer) for answer in answers) > _MOST_TICK_TEXT

    n_columns = 3
    height = 1.0 + 0.27 * min(len(names), _MOST_ANSWERS_WRITTEN)
    figure, axes = new_panels(shown.size, height=height, most_columns=n_columns)
    for place, (ax, rater) in enumerate(zip(axes, shown, strict=True)):
        _draw_confusions(ax, chances[:, rater])
        name = literal(dice.items[rater], 12)
        if name.isdigit():
            name = f"rater {name}"
        ax.set_title(f"{name} (n = {n_ratings[rater]:,.0f})", loc="left")
        ax.set_xticks(range(len(answers)), answers, rotation=90 if crowded else 0)
        ax.set_yticks(range(len(names)), names)
        if place >= shown.size - n_columns:  # no panel lies below this one
            ax.set_xlabel("answer given (%)")
        else:
            ax.tick_params(labelbottom=False)
        if place % n_columns == 0:
            ax.set_ylabel("true answer")
        else:
            ax.tick_params(labelleft=False)
    note_cut(axes[-1], shown.size, len(dice.items), "raters")
    return figure


def _draw_confusions(ax: Axes, chances: Floats) -> None:
    """Draw one rater's chances (true answer, answer) as a shaded table."""
    shades = mpl.colormaps["Blues"]
    ax.imshow(chances, cmap=shades, vmin=0, vmax=1, aspect="auto")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    if chances.shape[1] <= _MOST_ANSWERS_WRITTEN:
        for (coin, answer), chance in np.ndenumerate(chances):
            _write_chance(ax, answer, coin, chance, mpl.colors.to_hex(shades(chance)))
