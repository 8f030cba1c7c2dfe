"""Reading a column of names: labels, units, items or groups."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_coins.tables.arrow_text import DistinctTexts, bytes_of, distinct_texts, is_among
from bayes_coins.tables.spellings import MISSING_NAMES, UNKNOWN_MARKS, is_broken
from em_baseline.checks import InputError, and_others, listing
from em_baseline.data.counts import Place
from em_baseline.data.names import UNKNOWN, Coded, lookalikes

# Elsewhere "NA" and the like are names as any other, since they may well name a group or an item.
_ROLES_WITH_MISSING_MARKS = ("label", "same_coin")
# These may differ by case on purpose. Lookalike labels and items are an error, which Rounds raises.
_ROLES_WITH_LOOKALIKES = ("same_coin", "by")
_FIRST_BEYOND_ASCII = 128
# Tags of HTML, a terminal's colours, and the marks that gather at the ends of a word.
_TRIMMINGS = re.compile(r"""</?[a-zA-Z]\w*>|\x1b\[[\d;]*m|^[*_`'"]+|[*_`'".,;]+$""")


def read_names(
    role: str, column_name: str, column: DistinctTexts, place: Place
) -> tuple[Coded, list[str]]:
    """Return a column's names, with a blank cell as unknown, and notes on what looked doubtful."""
    check_not_broken(column_name, column, place)
    codes, texts = column if role == "label" else _with_plain_spaces(column)
    notes = []

    marks = MISSING_NAMES + UNKNOWN_MARKS if role in _ROLES_WITH_MISSING_MARKS else ()
    is_unknown = is_among(texts, ("", *marks))
    if is_unknown.any():
        codes = np.where(is_unknown[codes], np.int32(UNKNOWN), codes)
    marks_seen = [text for text in texts.filter(is_unknown).to_pylist() if text]
    if marks_seen:
        spellings = listing(map(repr, marks_seen))
        notes.append(f"In column {column_name!r}, {spellings} was taken to mean unknown.")

    if role in _ROLES_WITH_LOOKALIKES and (pair := _lookalikes(texts.filter(~is_unknown))):
        notes.append(
            f"{pair[0]!r} and {pair[1]!r} differ only by case or spaces, and were kept apart."
        )

    if role == "item" and (note := note_on_near_twins(column_name, texts.to_pylist())):
        notes.append(note)

    # Units may be millions, and only their codes are ever used.
    names = () if role == "same_coin" else tuple(texts.to_pylist())
    return Coded(codes, names), notes


def note_on_near_twins(column_name: str, names: Iterable[str]) -> str | None:
    """Point out two names that differ only by a last full stop, quotation marks or markup."""
    first_with_letters: dict[str, str] = {}
    for name in names:
        letters = _TRIMMINGS.sub("", name)
        first = first_with_letters.setdefault(letters, name)
        if letters and first != name:
            return (
                f"In column {column_name!r}, {first!r} and {name!r} were kept apart; "
                "spell them alike if they mean the same."
            )
    return None


def _with_plain_spaces(column: DistinctTexts) -> DistinctTexts:
    """Join the names that nobody could tell apart, such as those with a non-breaking space."""
    if bytes_of(column.texts).max(initial=0) < _FIRST_BEYOND_ASCII:
        return column
    texts = pc.replace_substring_regex(column.texts, r"\p{Z}", " ")
    texts = pc.replace_substring_regex(texts, r"\p{Cf}", "")
    plain = pa.array([unicodedata.normalize("NFC", text) for text in texts.to_pylist()])
    new_codes, distinct = distinct_texts([plain])
    return DistinctTexts(new_codes[column.codes], distinct)


def check_not_broken(column_name: str, column: DistinctTexts, place: Place) -> None:
    """Refuse a column in which a spreadsheet left an error."""
    is_broken_text = is_broken(column.texts)
    if not is_broken_text.any():
        return
    rows = np.flatnonzero(is_broken_text[column.codes])
    if rows.size:
        row = int(rows[0])
        text = column.texts[column.codes[row]].as_py()
        raise InputError(
            f"In {place(row)}, column {column_name!r} is {text!r}{and_others(rows.size - 1)}."
        )


def _lookalikes(names: pa.Array) -> tuple[str, str] | None:
    """Return two names that differ only by case or spaces. Arrow first sees if there are any."""
    folded = pc.replace_substring(pc.utf8_lower(names), " ", "")
    if len(folded.unique()) == len(names):
        return None
    return lookalikes(names.to_pylist())
