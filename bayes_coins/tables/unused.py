"""Columns that were not used, though they may change what the counts mean."""

import math
import re
import shlex
from collections.abc import Sequence

import numpy as np

from bayes_coins.tables.arrow_text import has_match
from bayes_coins.tables.kept import KeptTable
from bayes_coins.tables.layout import TableLayout
from em_baseline.arrays import distinct_rows
from em_baseline.checks import listing

_LIKE_A_COUNT = re.compile(r"counts|freq|freqs|frequency|frequencies|n_?obs", re.IGNORECASE)
_LIKE_AN_ID = re.compile(r"(.*[\W_])?(id|no|nr)|pattern|row|", re.IGNORECASE)
_CHANGES_A_FRACTION = re.compile(
    r"tumou?r[\W_]?(content|purity|fraction)|purity|cellularity|ploidy|copy[\W_]?number"
    r"|(major|minor|normal|total)[\W_]?cn|cn[\W_]?(major|minor|total)",
    re.IGNORECASE,
)
_WHOLE_NUMBER = r"^\s*\d+([.,]0+)?\s*$"
_FEWEST_PATTERNS = 4  # those of two items
MOST_PATTERNS = 100_000  # a longer table is not searched
# If so large a share of all possible patterns occur, units would not all differ by chance.
_SHARE_OF_PATTERNS = 0.25


def note_on_count(
    layout: TableLayout, cells: KeptTable, responses: Sequence[np.ndarray]
) -> str | None:
    """Point out a column that seems to say how often each row occurred.

    `responses` are the codes of each item's single answers, if the table is of that kind.
    """
    unused = _unused(layout)
    by_name = [name for name in unused if name.casefold() == "count"]
    if not by_name:
        by_name = [n for n in unused if _LIKE_A_COUNT.fullmatch(n) and _holds_counts(cells, n)]
    if by_name:
        return _worded(f"The column {by_name[0]!r} was not used.", by_name[0])
    if not unused or not _lists_patterns(responses):
        return None
    for name in reversed(unused):  # a frequency usually comes last
        if not _LIKE_AN_ID.fullmatch(name) and _holds_counts(cells, name):
            opening = f"Every pattern of answers occurs once, and the column {name!r} was not used."
            return _worded(opening, name)
    return None


def note_on_copy_number(layout: TableLayout) -> str | None:
    """Point out a tumour's purity and copy numbers, for which the model makes no correction."""
    names = [name for name in _unused(layout) if _CHANGES_A_FRACTION.search(name)]
    if not names:
        return None
    return (
        f"The fit takes no account of {listing(map(repr, names), 6)}. Its rates are shares of "
        "reads, not of cancer cells, so mutations of one clone that differ in copy number "
        "can fall into different groups."
    )


def _unused(layout: TableLayout) -> list[str]:
    used = set(layout.used_columns)
    return [name for column, name in enumerate(layout.header) if column not in used]


def _worded(opening: str, name: str) -> str:
    return (
        f"{opening} If it says how many times each row occurred, "
        f"give --count {shlex.quote(name)}; otherwise --count none."
    )


def _holds_counts(cells: KeptTable, name: str) -> bool:
    """Say whether a column has whole numbers that do more than number the rows."""
    column = cells.column(name).combine_chunks().filter(cells.used)
    if not has_match(column, _WHOLE_NUMBER).all():
        return False
    first = [float(text.replace(",", ".")) for text in column[:MOST_PATTERNS].to_pylist()]
    return len(first) < _FEWEST_PATTERNS or set(np.diff(first)) not in ({0}, {1})


def _lists_patterns(responses: Sequence[np.ndarray]) -> bool:
    if len(responses) < 2 or responses[0].size < _FEWEST_PATTERNS:
        return False
    n_rows = responses[0].size
    n_possible = math.prod(np.unique(codes[codes >= 0]).size for codes in responses)
    if n_rows / _SHARE_OF_PATTERNS < n_possible:
        return False
    examples, _ = distinct_rows(*(codes + 1 for codes in responses))
    return examples.size == n_rows
