"""Taking the numbers back out of a report."""

import re

import numpy as np

from bayes_coins.reports.document import TextTable, unfolded
from bayes_coins.reports.output import document_of

NUMBER = re.compile(r"-?\d[\d,]*\.?\d*(?:e-?\d+)?")


def table_with(result, *header, **options):
    """Return the rows of the first table whose header has these cells."""
    for element in unfolded(document_of(result, **options).elements):
        if isinstance(element, TextTable) and set(header) <= set(element.header):
            return [list(row) for row in element.rows]
    raise AssertionError(f"No table has the columns {header}.")


def assert_shows(cells, expected, slack=0.0):
    """Check the numbers in some text, each to the digits that are shown."""
    shown = NUMBER.findall(cells if isinstance(cells, str) else " | ".join(cells))
    expected = np.ravel(expected)
    assert len(shown) == expected.size, (shown, expected)
    for text, value in zip(shown, expected, strict=True):
        text = text.replace(",", "").rstrip(".")
        digits, _, exponent = text.partition("e")
        last_place = 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))
        assert abs(float(text) - value) <= 0.51 * last_place + slack, (text, value, cells)


def between(report, before, after):
    """Return the words of a report between two phrases."""
    text = " ".join(str(report).split())
    return text.partition(before)[2].partition(after)[0]
