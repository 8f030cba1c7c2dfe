"""The report on one fit: the answer, then tables and figures, diagnostics, and how to repeat it."""

from dataclasses import asdict

import numpy as np

from bayes_coins.reports.document import Document, Element, Heading, Picture
from bayes_coins.reports.pages.answer import answer
from bayes_coins.reports.pages.covariates import covariates_section
from bayes_coins.reports.pages.diagnostics import diagnostics_section
from bayes_coins.reports.pages.estimates import contrasts_section, estimates_section
from bayes_coins.reports.pages.repeat import repeat_section
from bayes_coins.reports.pages.rows import row_tables, tally_table
from bayes_coins.reports.pages.steps import steps_section
from bayes_coins.results.base import plain
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.predictive import suits_a_funnel
from bayes_coins.tables.origin import Origin
from bayes_coins.wording import percent, shortened

TITLES = {"compare": "EM beside the posterior", "em": "EM", "sample": "The posterior"}
_WORTH_DRAWING = 0.02  # in a label's probability


def comparison_page(comparison: Comparison, *, show_steps: bool = False) -> Document:
    fit, posterior, words = comparison.em, comparison.posterior, comparison.words
    command = "em" if not posterior else "compare" if fit else "sample"
    blocks = [*answer(comparison), *fit_picture(comparison), Heading(f"The {words.coin}s")]
    blocks += [*estimates_section(comparison), *contrasts_section(comparison)]
    blocks += [*covariates_section(comparison), *rows_section(comparison)]
    if show_steps:
        blocks += steps_section(comparison)
    blocks += diagnostics_section(comparison)
    settings = asdict(comparison.asked) | comparison.settings | {"level": comparison.level}
    if posterior:
        settings["seed"] = comparison.seed
    notes = []
    if posterior and posterior.engine == "external":
        settings["spread"] = comparison.mixture.spread
        notes.append(
            "The draws were made elsewhere, perhaps under other priors; this repeats all else."
        )
    repeat = repeat_section(
        command, comparison.origin, plain(settings), comparison.versions, comparison.rounds, notes
    )
    return Document(titled(TITLES[command], comparison.origin), blocks + repeat)


def titled(title: str, origin: Origin | None) -> str:
    return (
        f"{title}: {shortened(origin.name)}" if origin and origin.name not in ("", "-") else title
    )


def rows_section(comparison: Comparison) -> list[Element]:
    rows, words = comparison.rows(), comparison.words
    if len(comparison.coins) == 1:
        varied = comparison.mixture.spread != "none" and not comparison.problem.space.items
        return [Heading(f"Each {words.unit}'s rate"), *row_tables(rows)] if varied else []
    heading = (
        f"Which group each {words.unit} is in"
        if words.heads
        else f"Which coin made each {words.unit}"
    )
    return [Heading(heading), *tally_table(rows), *row_tables(rows), *labels_picture(comparison)]


def labels_picture(comparison: Comparison) -> list[Element]:
    first, *second = map(np.nan_to_num, comparison.rows().probabilities.values())
    if (
        np.abs(first - second[0]).max() if second else (first * (1 - first)).max()
    ) < _WORTH_DRAWING:
        return []
    caption = f"The probability of each {comparison.words.coin}, for the {comparison.words.unit}s."
    if second:
        caption += (
            " EM takes its estimate for the truth, while the posterior averages over all plausible "
            "values, which usually leaves it less sure."
        )
    return [
        Picture(
            "plot_labels",
            comparison,
            caption,
            "Label probabilities; the tables above give some in numbers.",
        )
    ]


def fit_picture(comparison: Comparison) -> list[Element]:
    words, level = comparison.words, percent(comparison.level)
    if comparison.problem.patterns.tosses.max() < 2:
        return []
    if suits_a_funnel(comparison):
        caption = (
            f"Each {words.unit}'s share against its size. A band holds {level} of what one "
            f"{words.coin} makes; small {words.unit}s scatter more."
        )
    else:
        caption = (
            f"The data, and what the fitted {words.coin}s predict for {words.unit}s of the same "
            "sizes."
        )
    verdict = (
        "vary more than the mixture predicts"
        if comparison.finding("poor_fit")
        else "show no excess spread"
    )
    return [
        Picture(
            "plot_fit",
            comparison,
            caption,
            f"The data against the fit. The {words.round}s {verdict}.",
        )
    ]
