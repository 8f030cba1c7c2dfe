"""The panels of `plot_fit` for items that are a yes or a no, or that have answers."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayes_coins.reports.figures.legends import Legend, handle, legend_below_panels
from bayes_coins.reports.figures.style import (
    INK,
    SKY_BLUE,
    dodge,
    literal,
    new_panels,
    note_cut,
    palette_colour,
    plain_ticks,
)
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.item_fit import fit_of_answers, fit_of_items
from bayes_coins.wording import percent
from em_baseline.arrays import Floats
from em_baseline.model.dice import Dice

MOST_PANELS = 12  # as many as fit on a page
_DODGE_WIDTH = 0.7  # that the coins share at each answer, where the answers lie 1 apart
_MOST_TICK_TEXT = 36  # characters in a row of names, past which they are slanted
_SHARE_LIMITS = (-0.04, 1.04)  # so that the markers at 0 and 1 are whole


def yes_or_no_panels(comparison: Comparison) -> Figure:
    """Draw each item's share of heads against the heads in the unit's other items."""
    items = comparison.problem.space.items
    check = fit_of_items(comparison)
    heads = literal(comparison.words.heads_noun)
    n_shown = min(len(items), MOST_PANELS)
    n_columns = 2 if n_shown in (2, 4) else 3
    figure, axes = new_panels(n_shown, height=2.1, most_columns=n_columns)
    x = np.arange(len(check.strata), dtype=float)
    crowded = n_columns * sum(len(name) + 1 for name in check.strata) > 2 * _MOST_TICK_TEXT
    for item, ax in enumerate(axes):
        ax.plot(x, check.expected[:, item], color=SKY_BLUE, linewidth=1)
        _draw_shares(ax, x, check.observed[:, item], check.band[:, :, item], SKY_BLUE)
        ax.set_xticks(x, check.strata, rotation=90 if crowded else 0)
        ax.set_xlim(-0.5, x.size - 0.5)
        ax.set_title(literal(items[item], 20), loc="left")
        if item % n_columns == 0:
            ax.set_ylabel(f"share of {heads}")
        if item >= n_shown - n_columns:
            ax.set_xlabel(f"{heads} in\nthe other items")
    note_cut(axes[-1], n_shown, len(items), "items")
    legend: Legend = [
        (handle("o", markersize=4), "observed"),
        (handle("s", SKY_BLUE, alpha=0.5), f"{percent(comparison.level)} of the fit's predictions"),
    ]
    legend_below_panels(figure, legend)
    return figure


def answer_panels(comparison: Comparison, dice: Dice) -> Figure:
    """Draw each answer's share among the units whose other items point to each coin."""
    check = fit_of_answers(comparison, dice)
    n_coins = len(check.strata)
    n_shown = min(len(dice.items), MOST_PANELS)
    n_columns = 2 if n_shown <= 6 else 3
    figure, axes = new_panels(n_shown, height=2.2, most_columns=n_columns)
    for item, ax in enumerate(axes):
        of_item = dice.item == item
        x = np.arange(dice.sizes[item])
        for coin in range(n_coins):
            _draw_shares(
                ax,
                x + dodge(coin, n_coins, _DODGE_WIDTH),
                check.observed[coin, of_item],
                check.band[:, coin, of_item],
                palette_colour(coin),
            )
        answers = [literal(answer, 14) for answer in dice.answers[item]]
        crowded = n_columns * sum(len(answer) + 1 for answer in answers) > 2 * _MOST_TICK_TEXT
        ax.set_xticks(x, answers, rotation=45 if crowded else 0, fontsize="small")
        ax.set_xlim(-0.5, x.size - 0.5)
        ax.set_title(literal(dice.items[item], 20), loc="left")
        if item % n_columns == 0:
            ax.set_ylabel("share of answers")
    note_cut(axes[-1], n_shown, len(dice.items), "items")

    legend: Legend = [(handle("o", markersize=4), "observed")]
    for coin, name in enumerate(check.strata):
        text = f"{percent(comparison.level)} band, if other items say {literal(name, 14)}"
        legend.append((handle("s", palette_colour(coin), alpha=0.5), text))
    legend_below_panels(figure, legend)
    return figure


def _draw_shares(ax: Axes, x: Floats, observed: Floats, band: Floats, colour: str) -> None:
    lower, upper = band
    ax.vlines(x, lower, upper, color=colour, linewidth=7, alpha=0.5)
    ax.plot(x, observed, "o", color=INK, markersize=3.5)
    ax.set_ylim(_SHARE_LIMITS)
    plain_ticks(ax.yaxis, 6)
