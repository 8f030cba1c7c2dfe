"""The tables and figures of the parameters."""

import numpy as np

from bayes_coins.reports.document import Element, Folded, Paragraph, Picture, TextTable
from bayes_coins.reports.names import em_name, interval_name
from bayes_coins.reports.pages.by_item import by_item_table
from bayes_coins.reports.pages.covariates import ODDS_RATIO_BLOCKS
from bayes_coins.reports.pages.estimate_notes import estimate_notes
from bayes_coins.reports.parameters import (
    ReportedParameter,
    estimate_header,
    free_among,
    reported_parameters,
    reported_thetas,
)
from bayes_coins.results.comparison import Comparison
from bayes_coins.wording import DASH, decimals, fixed, percent, series, shortened, span

_MOST_THETAS_IN_FULL = 40  # in a table that a terminal shows
_MOST_THETAS_FOLDED = 400
_MOST_DESCRIBED = 12  # parameters in the sentence that stands in for a picture
_FEW_TOSSES = 5  # with no more in a typical cell, a scatter plot of shares is only a grid


def estimates_section(comparison: Comparison, *, figures: bool = True) -> list[Element]:
    """Show every parameter but the slopes, which `covariates_section` gives as odds ratios."""
    space = comparison.problem.space
    thetas = reported_thetas(comparison)
    further_blocks = [
        block for block in space.further_blocks if block.name not in ODDS_RATIO_BLOCKS
    ]
    others = reported_parameters(comparison, [space.weights, *further_blocks])

    elements: list[Element] = []
    tabled = others if space.items else thetas + others
    if space.items and not comparison.mixture.raters:  # who have their confusions instead
        elements += by_item_table(comparison, thetas)
    if tabled:
        elements.append(_estimates_table(comparison, tabled))
    elements.append(Paragraph(estimate_notes(comparison, tabled), aside=True))
    if space.items:
        elements += _thetas_in_full(comparison, thetas)
    elements += _unit_means(comparison, thetas)
    elements += _own_variables(comparison)
    if not figures:
        return elements

    if space.items:
        elements += _item_pictures(comparison)
        elements += _posterior_picture(comparison, free_among(others))
    else:
        elements += _posterior_picture(comparison, free_among(thetas + others))
        elements += _joint_picture(comparison, free_among(thetas))
    return elements


def _estimates_table(comparison: Comparison, parameters: list[ReportedParameter]) -> TextTable:
    header = ["", *estimate_header(comparison)]
    if comparison.em and comparison.posterior:
        header.append(f"{em_name(comparison)} at")
    rows = []
    for parameter in parameters:
        row = [parameter.name, *parameter.cells()]
        if comparison.em and parameter.posterior:
            quantile = parameter.posterior.em_quantile
            row.append(DASH if quantile is None else f"{quantile:.0%}")
        rows.append(row)
    return TextTable(header, rows)


def _unit_means(comparison: Comparison, thetas: list[ReportedParameter]) -> list[Element]:
    """Under a unit effect, return a table of each coin's mean over its units."""
    means = comparison.unit_means
    if means is None or len(thetas) > _MOST_THETAS_IN_FULL:
        return []
    header = [""]
    rows = [[theta.name] for theta in thetas]
    if means.em is not None:
        header.append(em_name(comparison))
        for theta, row in zip(thetas, rows, strict=True):
            row.append(theta.written(means.em[theta.entry.index]))
    if means.posterior is not None:
        header += ["posterior", interval_name(comparison.level)]
        for theta, row in zip(thetas, rows, strict=True):
            mean, lower, upper = (
                means.posterior[name][theta.entry.index] for name in ("mean", "lower", "upper")
            )
            row += [theta.written(mean), span((lower, upper), theta.places)]
    words = comparison.words
    return [
        Paragraph(f"The mean over all of a {words.coin}'s {words.unit}s."),
        TextTable(header, rows),
    ]


def _own_variables(comparison: Comparison) -> list[Element]:
    """Return a table of the variables that the user's own model adds."""
    if not comparison.posterior or not comparison.posterior.variables:
        return []
    variables = comparison.posterior.variables
    rows = []
    for name, marginal in list(variables.items())[:_MOST_THETAS_IN_FULL]:
        places = decimals(marginal.sd)
        rows.append(
            [
                shortened(name, 36),
                fixed(marginal.mean, places),
                fixed(marginal.sd, places),
                span((marginal.lower, marginal.upper), places),
                fixed(marginal.ess_bulk, 0),
                fixed(marginal.r_hat, 3),
            ]
        )
    introduction = "The variables that your model adds."
    if len(variables) > len(rows):
        introduction += (
            f" These are the first {len(rows)} of {len(variables):,}; `summary()` has all."
        )
    header = ["", "posterior", "sd", interval_name(comparison.level), "bulk ESS", "R-hat"]
    return [Paragraph(introduction), TextTable(header, rows)]


def _thetas_in_full(comparison: Comparison, thetas: list[ReportedParameter]) -> list[Element]:
    """With items, fold away the methods' own figures for each theta, unless they disagree."""
    noun = comparison.words.theta
    everywhere = f"--out FOLDER/ writes every {noun} in full."
    if len(thetas) > _MOST_THETAS_FOLDED:
        return [Paragraph(everywhere, aside=True)]
    table = _estimates_table(comparison, thetas)
    if comparison.finding("methods_disagree") and len(thetas) <= _MOST_THETAS_IN_FULL:
        return [table]
    return [Folded(everywhere, f"Every {noun} in full", [table])]


def _item_pictures(comparison: Comparison) -> list[Picture]:
    words = comparison.words
    problem = comparison.problem
    if problem.space.dice:
        caption = f"Each {words.coin}'s chance of each answer."
        return [
            Picture(
                figure="plot_answers",
                result=comparison,
                caption=caption,
                alternative=f"Stacked bars. {caption} The table above has the numbers.",
            )
        ]
    caption = f"Each {words.coin}'s {words.theta} over the items. {_bars_sentence(comparison)}"
    profiles = Picture(
        figure="plot_profiles",
        result=comparison,
        caption=caption,
        alternative=f"{caption} The table above has the numbers.",
    )
    if len(problem.space.items) == 1 or np.median(problem.patterns.kinds.tosses) <= _FEW_TOSSES:
        return [profiles]
    caption = f"The {words.unit}s in pairs of items, coloured by their likeliest {words.coin}."
    pairs = Picture(
        figure="plot_pairs",
        result=comparison,
        caption=caption,
        alternative=f"Scatter plots. {caption}",
    )
    return [profiles, pairs]


def _posterior_picture(comparison: Comparison, free: list[ReportedParameter]) -> list[Picture]:
    if not free:
        return []
    marks = []
    if comparison.posterior:
        marks.append("Each posterior, with its median (dot)")
    if comparison.em:
        marks.append(f"{em_name(comparison)}'s estimate (diamond)")
    picture = Picture(
        figure="plot_posterior",
        result=comparison,
        caption=f"{', and '.join(marks)}. {_bars_sentence(comparison)}",
        alternative=_values_sentence(free),
    )
    return [picture]


def _joint_picture(comparison: Comparison, free_thetas: list[ReportedParameter]) -> list[Picture]:
    if len(free_thetas) < 2:
        return []
    layers = ["Contours of the likelihood, with the other parameters refitted"]
    if comparison.posterior:
        layers.append("draws from the posterior")
    if comparison.em:
        layers.append("EM's path and optima" if comparison.em.from_start else "EM's optima")
    picture = Picture(
        figure="plot_joint",
        result=comparison,
        caption=f"{'; '.join(layers)}.",
        alternative=f"Two {comparison.words.theta}s together. {_values_sentence(free_thetas[:2])}",
    )
    return [picture]


def _bars_sentence(comparison: Comparison) -> str:
    return f"Bars are {percent(comparison.level)} intervals."


def _values_sentence(parameters: list[ReportedParameter]) -> str:
    described = []
    for parameter in parameters[:_MOST_DESCRIBED]:
        value = parameter.written(parameter.value)
        interval = span(parameter.interval, parameter.places)
        described.append(f"{parameter.name} is {value} ({interval})")
    return f"Here {series(described)}."
