"""The report on one fit: the answer, then tables and figures, diagnostics, and how to repeat it."""

from dataclasses import asdict

from bayes_coins.reports.document import Document, Element, Heading, Picture
from bayes_coins.reports.names import titled
from bayes_coins.reports.pages.accuracy import accuracy_section
from bayes_coins.reports.pages.answer import answer_section
from bayes_coins.reports.pages.contrasts import contrasts_section
from bayes_coins.reports.pages.covariates import covariates_section
from bayes_coins.reports.pages.diagnostics import diagnostics_section
from bayes_coins.reports.pages.estimates import estimates_section
from bayes_coins.reports.pages.priors import priors_section, without_arbitrary_em
from bayes_coins.reports.pages.raters import raters_section
from bayes_coins.reports.pages.repeat import repeat_section
from bayes_coins.reports.pages.responses import responses_section
from bayes_coins.reports.pages.rows import rows_section
from bayes_coins.reports.pages.steps import steps_section
from bayes_coins.results.base import plain
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.predictive import suits_a_funnel
from bayes_coins.results.responses import has_single_answers
from bayes_coins.wording import percent

TITLES = {  # by command
    "compare": "EM beside the posterior",
    "em": "EM",
    "sample": "The posterior",
}


def comparison_page(comparison: Comparison, *, show_steps: bool = False) -> Document:
    """Return the report of `compare`, `em` or `sample`."""
    shown = without_arbitrary_em(comparison)
    elements = steps_section(comparison) if show_steps else []
    if elements:
        elements.append(Heading("The answer"))
    elements += answer_section(shown)
    elements += fit_picture(shown)
    elements += accuracy_section(shown)
    elements += raters_section(shown)
    elements.append(Heading(f"The {comparison.words.coin}s"))
    elements += estimates_section(shown)
    elements += priors_section(shown)
    elements += contrasts_section(shown)
    elements += covariates_section(shown)
    elements += responses_section(shown)
    elements += rows_section(shown)
    elements += diagnostics_section(shown)
    elements += _how_to_repeat(comparison, show_steps=show_steps)
    title = TITLES[_command(comparison)]
    return Document(titled(title, comparison.origin), elements)


def _command(comparison: Comparison) -> str:
    """Return the command that makes a result like this one."""
    if not comparison.posterior:
        return "em"
    return "compare" if comparison.em else "sample"


def _how_to_repeat(comparison: Comparison, *, show_steps: bool) -> list[Element]:
    posterior = comparison.posterior
    settings = asdict(comparison.asked) | comparison.settings | {"level": comparison.level}
    if show_steps:
        settings["show_steps"] = True
    notes = []
    if posterior:
        settings["seed"] = comparison.seed
    if posterior and posterior.engine == "external":
        settings["spread"] = comparison.mixture.spread
        notes.append(
            "The draws were made elsewhere, perhaps under other priors; this repeats all else."
        )
    return repeat_section(
        command=_command(comparison),
        origin=comparison.origin,
        settings=plain(settings),
        versions=comparison.versions,
        rounds=comparison.rounds,
        notes=notes,
    )


def fit_picture(comparison: Comparison) -> list[Element]:
    """Picture the data against the fit, unless single tosses leave nothing to see."""
    problem = comparison.problem
    if problem.patterns.tosses.max() < 2 or comparison.mixture.raters:
        return []
    words = comparison.words
    is_by_item = problem.space.dice or has_single_answers(problem)
    if is_by_item and len(problem.space.items) < 2:
        return []
    if is_by_item:
        caption = (
            f"Each item, with the {words.unit}s split by their other items. "
            "Dots outside their bands fit badly."
        )
    elif suits_a_funnel(comparison):
        caption = (
            f"Each {words.unit}'s share against its size. "
            f"A band holds {percent(comparison.level)} of what one {words.coin} makes; "
            f"small {words.unit}s scatter more."
        )
    else:
        caption = (
            f"The data, and what the fitted {words.coin}s predict "
            f"for {words.unit}s of the same sizes."
        )
    if comparison.finding("poor_fit"):
        verdict = "vary more than the mixture predicts"
    else:
        verdict = "show no excess spread"
    picture = Picture(
        figure="plot_fit",
        result=comparison,
        caption=caption,
        alternative=f"The data against the fit. The {words.round}s {verdict}.",
    )
    return [picture]
