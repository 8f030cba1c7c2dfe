"""Rows among answers that are no unit's: more header, a header again, totals and footnotes.

Among counts such a row has bad cells. Any text can be an answer, though, so here it gives itself
away by having answers that no other row has.
"""

import re
from collections.abc import Sequence

import numpy as np

from bayes_coins.tables.arrow_text import DistinctTexts, is_among
from bayes_coins.tables.more_header import MOST_HEADER_ROWS
from bayes_coins.tables.spellings import MISSING_NAMES, number_in
from bayes_coins.tables.totals import calls_itself_a_total
from em_baseline.arrays import Bools, Ints

_FEWEST_ROWS = 8  # in a shorter table, any answer may be the only one of its kind
_LIKE_A_QUESTION = re.compile(r".*\?|\{.*\}|.{40,}|(open-ended )?response", re.IGNORECASE)
_LIKE_A_FOOTNOTE = re.compile(r"[#*(].*|.*[:=].*|(\S+\s+){3,}\S+|\d+ (rows|records).*")


def n_header_rows(columns: Sequence[DistinctTexts]) -> int:
    """Count the top rows in which at least half of the columns have a word of their own."""
    n_rows = columns[0].codes.size
    if n_rows < _FEWEST_ROWS:
        return 0
    # Where many answers are the only ones of their kind, one more says nothing.
    telling = [column for column in columns if 2 * (len(column.texts) - 2) <= n_rows]
    for row in range(MOST_HEADER_ROWS):
        words = [word for column in telling if (word := _word_of_its_own(column, row))]
        is_plain = len(words) > 1 or any(map(_LIKE_A_QUESTION.fullmatch, words))
        if not is_plain or 2 * len(words) < len(columns):
            return row
    return MOST_HEADER_ROWS


def _word_of_its_own(column: DistinctTexts, row: int) -> str:
    """Return a row's text if it is no number and stands only at the top, or else ""."""
    code = column.codes[row]
    text: str = column.texts[code].as_py()
    if number_in(text) is not None or code in column.codes[MOST_HEADER_ROWS:]:
        return ""
    is_repeated = np.count_nonzero(column.codes[:MOST_HEADER_ROWS] == code) > 1
    return "" if is_repeated else text


def stray_rows(names: Sequence[str], columns: Sequence[DistinctTexts], named_totals: Ints) -> Ints:
    """Return the rows that repeat the header, or are totals or footnotes.

    `named_totals` have a word such as "Average" in another column, which may be just an answer.
    """
    is_stray = _repeats_the_header(names, columns)
    is_named = np.zeros(is_stray.size, dtype=bool)
    is_named[named_totals] = True
    n_new_answers = np.zeros(is_stray.size, dtype=np.int32)
    n_answers = np.zeros(is_stray.size, dtype=np.int32)
    for codes, texts in columns:
        is_given = ~is_among(texts, ("", *MISSING_NAMES))[codes]
        is_usual = np.bincount(codes[~is_named], minlength=len(texts)) > 0
        n_new_answers += is_given & ~is_usual[codes]
        n_answers += is_given
    if is_named.size >= _FEWEST_ROWS or not is_named.all():
        is_stray |= is_named & (2 * n_new_answers >= n_answers)

    # A footnote or the word "Total" stands in the first cell of the last rows.
    codes, texts = columns[0]
    occurrences = np.bincount(codes)
    for row in range(is_stray.size - 1, _FEWEST_ROWS - 1, -1):
        text = texts[codes[row]].as_py()
        is_alone = len(columns) > 1 and n_answers[row] == 1
        is_remark = calls_itself_a_total(text) or (is_alone and _LIKE_A_FOOTNOTE.fullmatch(text))
        if occurrences[codes[row]] > 1 or not is_remark:
            break
        is_stray[row] = True
    return np.flatnonzero(is_stray)


def _repeats_the_header(names: Sequence[str], columns: Sequence[DistinctTexts]) -> Bools:
    """A ticked box may hold its column's name, so some column must have other answers too."""
    repeats = np.ones(columns[0].codes.size, dtype=bool)
    has_other_answers = False
    for name, (codes, texts) in zip(names, columns, strict=True):
        spellings = texts.to_pylist()
        if name not in spellings or number_in(name) is not None:
            return np.zeros_like(repeats)
        repeats &= codes == spellings.index(name)
        has_other_answers |= len(set(spellings) - {"", name}) > 1
    return repeats if has_other_answers else np.zeros_like(repeats)
