"""The commonest response patterns, beside how often the fit expects each."""

from bayes_coins.reports.document import Element, Heading, Paragraph, TextTable
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.responses import responses
from bayes_coins.wording import fixed, shortened

_MOST_PATTERNS = 12
MOST_ITEMS_WRITTEN_OUT = 8  # with more, a line is too long and hardly any pattern repeats


def responses_section(comparison: Comparison) -> list[Element]:
    items = comparison.problem.space.items
    found = responses(comparison) if len(items) <= MOST_ITEMS_WRITTEN_OUT else None
    if found is None:
        return []
    rows = [
        [*(shortened(answer, 16) for answer in answers), f"{observed:,}", fixed(expected, 1)]
        for answers, observed, expected in zip(*found[:3], strict=True)
    ]
    header = [*(shortened(item, 12) for item in items), "observed", "expected"]
    elements: list[Element] = [
        Heading("Patterns of answers"),
        TextTable(header, rows[:_MOST_PATTERNS], n_names=len(items)),
    ]
    if found.n_patterns > _MOST_PATTERNS:
        note = (
            f"These are the {_MOST_PATTERNS} commonest of {found.n_patterns:,} complete patterns; "
            "--out FOLDER/ writes more."
        )
        elements.append(Paragraph(note, aside=True))
    return elements
