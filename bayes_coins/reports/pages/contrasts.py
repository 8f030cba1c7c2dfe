"""The differences between the coins' thetas."""

from bayes_coins.reports.document import Element, Heading, Paragraph, TextTable
from bayes_coins.reports.names import em_name, interval_name
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.contrasts import Contrast
from bayes_coins.wording import (
    decimals_for_interval,
    fixed,
    series,
    shortened,
    span,
    uncertain_probability,
)

_MOST_CONTRASTS = 20  # the pairs grow as the square of the coins


def contrasts_section(comparison: Comparison) -> list[Element]:
    """Say how likely it is that one coin beats another, which only the posterior can."""
    problem = comparison.problem
    if (
        not comparison.posterior
        or len(comparison.coins) == 1
        or len(problem.space.theta.labels) > 1
    ):
        return []
    is_free = dict(zip(comparison.coins, problem.coins.free_theta, strict=True))
    contrasts = [
        contrast
        for contrast in comparison.differences
        if is_free[contrast.coin] or is_free[contrast.other]
    ]
    between_named = [contrast for contrast in contrasts if not contrast.sorted]
    between_sorted = [contrast for contrast in contrasts if contrast.sorted]

    elements: list[Element] = []
    if between_named:
        elements.append(Heading(f"Between {comparison.words.coin}s"))
        elements.append(_contrasts_table(comparison, between_named[:_MOST_CONTRASTS]))
    if len(between_named) > _MOST_CONTRASTS:
        note = f"These are the first {_MOST_CONTRASTS} of {len(between_named)} pairs."
        elements.append(Paragraph(note, aside=True))
    if between_sorted:
        elements.append(Paragraph(_note_on_sorting(comparison, between_sorted), aside=True))
    return elements


def _contrasts_table(comparison: Comparison, contrasts: list[Contrast]) -> TextTable:
    header = [comparison.words.theta]
    if comparison.em:
        header.append(em_name(comparison))
    header += ["posterior", interval_name(comparison.level), "P(above 0)"]
    rows = []
    for contrast in contrasts:
        assert contrast.lower is not None
        assert contrast.upper is not None
        places = max(3, decimals_for_interval(contrast.upper - contrast.lower))
        row = [f"{shortened(contrast.coin, 20)} less {shortened(contrast.other, 20)}"]
        if comparison.em:
            row.append(fixed(contrast.em, places))
        row.append(fixed(contrast.median, places))
        row.append(span((contrast.lower, contrast.upper), places))
        # That every draw is on one side does not make it certain.
        row.append(uncertain_probability(contrast.probability or 0))
        rows.append(row)
    return TextTable(header, rows)


def _note_on_sorting(comparison: Comparison, contrasts: list[Contrast]) -> str:
    coins = []
    for contrast in contrasts:
        coins += [contrast.coin, contrast.other]
    names = series(shortened(name, 20) for name in dict.fromkeys(coins))
    return (
        f"{names} are named by falling {comparison.words.theta} in every draw, "
        "so one is higher than the next by construction, and that is no evidence that they differ."
    )
