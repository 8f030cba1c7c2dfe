"""The report on one fit: the answer, then tables and figures, diagnostics, and how to repeat it."""

from dataclasses import asdict

from bayes_coins.reports.document import Document, Element, Heading, Picture
from bayes_coins.reports.names import titled
from bayes_coins.reports.pages.answer import answer_section
from bayes_coins.reports.pages.contrasts import contrasts_section
from bayes_coins.reports.pages.covariates import covariates_section
from bayes_coins.reports.pages.diagnostics import diagnostics_section
from bayes_coins.reports.pages.estimates import estimates_section
from bayes_coins.reports.pages.repeat import repeat_section
from bayes_coins.reports.pages.rows import rows_section
from bayes_coins.reports.pages.steps import steps_section
from bayes_coins.results.base import plain
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.predictive import suits_a_funnel
from bayes_coins.wording import percent

TITLES = {  # by command
    "compare": "EM beside the posterior",
    "em": "EM",
    "sample": "The posterior",
}


def comparison_page(comparison: Comparison, *, show_steps: bool = False) -> Document:
    """Return the report of `compare`, `em` or `sample`."""
    elements = answer_section(comparison)
    elements += fit_picture(comparison)
    elements.append(Heading(f"The {comparison.words.coin}s"))
    elements += estimates_section(comparison)
    elements += contrasts_section(comparison)
    elements += covariates_section(comparison)
    elements += rows_section(comparison)
    if show_steps:
        elements += steps_section(comparison)
    elements += diagnostics_section(comparison)
    elements += _how_to_repeat(comparison)
    title = TITLES[_command(comparison)]
    return Document(titled(title, comparison.origin), elements)


def _command(comparison: Comparison) -> str:
    """Return the command that makes a result like this one."""
    if not comparison.posterior:
        return "em"
    return "compare" if comparison.em else "sample"


def _how_to_repeat(comparison: Comparison) -> list[Element]:
    posterior = comparison.posterior
    settings = asdict(comparison.asked) | comparison.settings | {"level": comparison.level}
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
    if comparison.problem.patterns.tosses.max() < 2:
        return []
    words = comparison.words
    if suits_a_funnel(comparison):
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
