"""The opening of a report: the answer in a few plain sentences, between the findings."""

from bayes_coins.reports.document import Element, Paragraph
from bayes_coins.reports.pages.accuracy import accuracy_sentences
from bayes_coins.reports.pages.agreement import agreement_sentences
from bayes_coins.reports.pages.coins import coin_sentences, uncertain_names_sentences
from bayes_coins.reports.pages.covariates import covariates_sentences
from bayes_coins.reports.pages.priors import no_answer_sentence
from bayes_coins.reports.pages.raters import panel_sentences
from bayes_coins.reports.pages.remarks import (
    later_findings,
    leading_findings,
    remarks_on_findings,
    remarks_on_input,
    remarks_section,
)
from bayes_coins.reports.pages.rows import flags_sentence
from bayes_coins.reports.pages.unseen import unseen_units_sentences
from bayes_coins.results.comparison import Comparison
from bayes_coins.wording import Vocabulary, sentences
from em_baseline.checks import counted
from em_baseline.data.rounds import Rounds


def answer_section(comparison: Comparison) -> list[Element]:
    """Return all that a reader needs who goes no further."""
    words = comparison.words
    before = remarks_on_findings(leading_findings(comparison), words)
    after = remarks_on_findings(later_findings(comparison), words)
    after += remarks_on_input(comparison.origin)

    elements: list[Element] = []
    if comparison.trouble:
        elements.append(Paragraph("This fit has not converged. Do not rely on the numbers below."))
    elements += remarks_section(before)
    elements += [Paragraph(text) for text in _answer_paragraphs(comparison) if text]
    elements += remarks_section(after)
    return elements


def _answer_paragraphs(comparison: Comparison) -> list[str | None]:
    """Return the text of each paragraph, or None for one that does not apply."""
    main = sentences(
        data_sentence(comparison.rounds),
        comparison.defaults.get("both_readings"),
        no_answer_sentence(comparison),
        coin_sentences(comparison),
        agreement_sentences(comparison),
        comparison.defaults.get("independence"),
    )
    paragraphs = [
        uncertain_names_sentences(comparison),
        main,
        accuracy_sentences(comparison),
        panel_sentences(comparison),
        covariates_sentences(comparison),
        unseen_units_sentences(comparison),
    ]
    if "flag" in comparison.settings:
        paragraphs.append(flags_sentence(comparison.rows()))
    return paragraphs


def data_sentence(rounds: Rounds) -> str:
    """Say how much data there is, as in "The data is 5 rounds, with 33 heads in 50 tosses."."""
    words = Vocabulary.of(rounds)
    n_units = rounds.patterns.n_units
    if rounds.item_names:
        size = f"{counted(n_units, words.unit)} and {counted(len(rounds.item_names), 'item')}"
    elif rounds.same_coin:
        size = f"{counted(rounds.n_rounds, words.round)} in {counted(n_units, 'unit')}"
    else:
        size = counted(rounds.n_rounds, words.round)

    if rounds.answers is not None:
        return f"The data is {size}, with {counted(rounds.total_tosses, 'answer')}."

    # A column's name is used as it is, and never made singular or plural.
    if words.heads:
        heads = f"{rounds.total_heads:,} {words.heads}"
    else:
        heads = counted(rounds.total_heads, "head")
    if words.tosses:
        tosses = f"{rounds.total_tosses:,} {words.tosses}"
    else:
        tosses = counted(rounds.total_tosses, "trial" if words.heads else "toss")
    return f"The data is {size}, with {heads} in {tosses}."
