"""Each test's accuracy for a condition, and that condition's prevalence."""

from bayes_coins.reports.document import Element, Heading, Paragraph, TextTable
from bayes_coins.reports.pages.quantities import in_words, quantity_cells, quantity_header
from bayes_coins.results.comparison import Comparison
from bayes_coins.wording import sentences, shortened

_MOST_TESTS_IN_WORDS = 3
_NAMES = {"ppv": "positive predictive value", "npv": "negative predictive value"}


def accuracy_sentences(comparison: Comparison) -> str | None:
    accuracy = comparison.accuracy
    if accuracy is None:
        return None
    coin = f"{comparison.words.coin} {shortened(accuracy.condition)}"
    texts = [f"With {coin} as the condition, its prevalence is {in_words(accuracy.prevalence)}."]
    if len(accuracy.tests) <= _MOST_TESTS_IN_WORDS:
        texts += [
            f"For {shortened(test, 30)} the sensitivity is {in_words(measures['sensitivity'])} "
            f"and the specificity {in_words(measures['specificity'])}."
            for test, measures in accuracy.tests.items()
        ]
    if all(
        measures["sensitivity"].value + measures["specificity"].value < 1
        for measures in accuracy.tests.values()
    ):
        texts.append(
            f"Every test is positive less often in {coin} than in the other, "
            "so the other may be the one with the condition."
        )
    return sentences(*texts)


def accuracy_section(comparison: Comparison) -> list[Element]:
    accuracy = comparison.accuracy
    if accuracy is None:
        return []
    rows = [["", "prevalence", *quantity_cells(accuracy.prevalence)]]
    for population, prevalence in accuracy.populations.items():
        rows.append([shortened(population, 36), "prevalence", *quantity_cells(prevalence)])
    for test, measures in accuracy.tests.items():
        for measure, quantity in measures.items():
            name = shortened(test, 28) if measure == "sensitivity" else ""
            rows.append([name, _NAMES.get(measure, measure), *quantity_cells(quantity)])

    space = comparison.problem.space
    notes = ["The predictive values hold at this sample's prevalence."]
    if space.terms:
        notes.append("The tests' figures are those at the covariates' reference.")
    if space.block("unit_sd"):
        notes.append("Each figure is the mean over the easy and the hard cases.")
    return [
        Heading("The tests' accuracy"),
        TextTable(["", "", *quantity_header(comparison)], rows, n_names=2),
        Paragraph(sentences(*notes), aside=True),
    ]
