"""The figure of a choice among models."""

from typing import NamedTuple, Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from bayes_coins.reports.figures.legends import Legend, legend_above_axes
from bayes_coins.reports.figures.style import (
    INK,
    ORANGE,
    SKY_BLUE,
    Look,
    figure_of,
    given_or_new_axes,
    styled,
)
from bayes_coins.results.choice import Candidate, Choice
from bayes_coins.wording import uncertain_probability

_CRITERION_GAP = 0.22  # between one model's lines, where the models lie 1 apart
_LONGEST_LINEAR_AXIS = 30  # on a longer one, the small gaps that decide would not show


class _Criterion(NamedTuple):
    """One way of scoring the models, and how it is drawn."""

    name: str
    scores: list[float]  # on the scale of a log likelihood, so higher is better
    marker: str
    colour: str


@styled
def plot_choice(choice: Choice, ax: Axes | None = None, **look: Unpack[Look]) -> Figure:
    """Draw how far each model is behind the best by its probability, LOO and BIC.

    The probability decides, and stands beside each name.
    BIC is halved, so that all three are on the scale of a log likelihood.

    Parameters
    ----------
    choice : Choice
        The result of `choose`.
    ax : Axes, optional
        Where to draw. By default a new figure is made.
    **look
        `size` in inches, `title` and `font_size`, as for every figure.

    Returns
    -------
    Figure
        The figure that was drawn on.
    """
    models = choice.models
    ax = given_or_new_axes(ax, height=1.3 + 0.45 * len(models))
    legend: Legend = []
    for place, criterion in enumerate(_criteria(choice)):
        if np.isnan(criterion.scores).all():  # an interrupted choice may have no LOO
            continue
        behind = np.nanmax(criterion.scores) - np.array(criterion.scores)
        y = np.arange(len(models)) + _CRITERION_GAP * (place - 1)
        ax.hlines(y, 0, behind, color=criterion.colour, linewidth=1)
        (markers,) = ax.plot(behind, y, criterion.marker, color=criterion.colour, clip_on=False)
        legend.append((markers, criterion.name))

    _, right_end = ax.get_xlim()
    if right_end > _LONGEST_LINEAR_AXIS:
        ax.set_xscale("symlog", linthresh=1, linscale=0.5)
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    coin_word = choice.best_mixture.words.coin
    ax.set_yticks(range(len(models)), [_label(model, coin_word) for model in models])
    ax.set(
        xlim=(0, None),
        ylim=(len(models) - 0.5, -0.5),
        xlabel="behind the best model (0 is the best)",
    )
    legend_above_axes(ax, legend)
    return figure_of(ax)


def _label(model: Candidate, coin_word: str) -> str:
    standing = "set aside" if model.set_aside else uncertain_probability(model.probability)
    return f"{model.in_words(coin_word)} ({standing})"


def _criteria(choice: Choice) -> list[_Criterion]:
    return [
        _Criterion(
            name="log probability, which decides",
            scores=[np.nan if model.set_aside else choice.score(model) for model in choice.models],
            marker="o",
            colour=INK,
        ),
        _Criterion(
            name="LOO",
            scores=[model.elpd_loo or np.nan for model in choice.models],
            marker="s",
            colour=SKY_BLUE,
        ),
        _Criterion(
            name="BIC / 2",
            scores=[-model.bic / 2 for model in choice.models],
            marker="^",
            colour=ORANGE,
        ),
    ]
