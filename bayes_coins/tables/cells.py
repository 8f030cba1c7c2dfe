"""Turning a column's cells into counts: from numbers, from percentages and from sequences."""

import re
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_coins.tables.arrow_text import has_match, is_among, is_blank
from bayes_coins.tables.spellings import MISSING_NUMBERS, TRUTH_VALUES
from em_baseline.arrays import Ints

# A count is never negative, so the reason that a cell holds none can stand in its place.
EMPTY = -1  # it stands above the rest, since it alone can be skipped
NOT_A_COUNT = -2  # text, or a negative number
NOT_WHOLE = -3  # 2.5
AMBIGUOUS = -4  # 2.000, where that could be 2 or 2000
TOO_LARGE = -5  # past the limit
NOT_A_SEQUENCE = -6  # HXT
NOT_A_PERCENTAGE = -7  # 40.0% of 3 tosses
TOO_COARSE = -8  # 33% of 1000 tosses

_ONE_GROUP = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # 2.000 or 2,000
_ZERO_WITH_DECIMALS = re.compile(r"0([.,])000")
_GROUPED = re.compile(  # 1 200, 1'200 or 1,200,000.00
    r"[1-9]\d{0,2}(?P<mark>[.,'\u2019\s])\d{3}((?P=mark)\d{3})*(?P<zeros>[.,]0+)?"
)
_DECIMAL = re.compile(r"\+?\d{1,30}([.,]\d{0,30})?(e[+-]?\d{1,2})?")  # 12, 12,0 or 1.2e1
_PERCENTAGE = re.compile(r"(?P<number>\d{1,3}(?:[.,]\d*)?(?:e-\d{1,2})?)\s*%?")
_SEQUENCE = r"^([HT][HT\s\p{Z},;]*|[01][01\s\p{Z}]*)$"
_FINEST_STEP = 1e-5  # of a percentage; later digits may be a float's rounding


def parse_counts(
    column: pa.Array,
    limit: int,
    decimal_point: bool,
    *,
    truths: bool = False,
    at_most: int | None = None,
) -> Ints:
    """Return each cell's count, or the reason that it is none.

    `decimal_point` says that a point is known to mark decimals. With `truths`, words such as TRUE
    and no count as 1 and 0. A count that can be `at_most` a few hundred has no thousands.
    """
    if pa.types.is_integer(column.type):
        numbers = np.asarray(column.to_numpy())
        if numbers.min() >= 0 and numbers.max() <= limit:
            return numbers
    texts, text_of_row = _distinct_in_lower_case(column)
    decimal_marks = _decimal_marks(texts, at_most)
    counts = [
        TRUTH_VALUES[text]
        if truths and text in TRUTH_VALUES
        else _count(text, limit, decimal_point, decimal_marks)
        for text in texts
    ]
    return np.array(counts, dtype=np.int64)[text_of_row]


def _distinct_in_lower_case(column: pa.Array) -> tuple[list[str], Ints]:
    """Return a column's distinct texts and which each row has, so that each is parsed only once."""
    encoded = column.cast(pa.string()).dictionary_encode()
    texts = [text.strip().lower() for text in encoded.dictionary.to_pylist()]
    return texts, encoded.indices.to_numpy()


def _decimal_marks(texts: list[str], at_most: int | None) -> set[str]:
    """Return the marks that the column itself shows to be for decimals, as 0.000 does."""
    if at_most is not None and at_most < 1000:
        return {".", ","}
    return {match[1] for text in texts if (match := _ZERO_WITH_DECIMALS.fullmatch(text))}


def _count(text: str, limit: int, decimal_point: bool, decimal_marks: set[str]) -> int:
    if text in MISSING_NUMBERS:
        return EMPTY
    if not _ONE_GROUP.fullmatch(text):
        text = _without_thousands_marks(text)
    elif decimal_point:
        text = text.replace(",", "")
    elif text[-4] not in decimal_marks or not text.endswith("000"):
        return AMBIGUOUS
    if not _DECIMAL.fullmatch(text):
        return NOT_A_COUNT
    value = Decimal(text.replace(",", "."))
    if value > limit:
        return TOO_LARGE
    if value != int(value):
        return NOT_WHOLE
    return int(value)


def _without_thousands_marks(text: str) -> str:
    """Return "1200" for "1 200" or "1,200.00", and text of any other form as it is."""
    match = _GROUPED.fullmatch(text)
    if not match:
        return text
    parts = match.groupdict(default="")
    if parts["mark"] in parts["zeros"]:  # one mark cannot be for both thousands and decimals
        return text
    return text.removesuffix(parts["zeros"]).replace(parts["mark"], "")


def parse_percentages(column: pa.Array, tosses: Ints) -> Ints:
    """Return the heads that each percentage stands for, or the reason that it pins down none.

    The nearest number of heads must lie within one step of the percentage's last digit, which
    allows for rounding either way. The next nearest must not round to the same percentage.
    """
    texts, text_of_row = _distinct_in_lower_case(column)
    percent, step = np.array([_percentage(text) for text in texts])[text_of_row].T
    known_tosses = np.maximum(tosses, 0)
    exact_heads = percent * known_tosses / 100
    heads = np.round(exact_heads)
    distance = np.abs(heads - exact_heads)

    nearest_fits = (distance < step * known_tosses / 100) & (heads <= known_tosses)
    nearest_fits |= (known_tosses == 0) & (percent >= 0)
    # Trailing zeros are often dropped, so the column's finest value says how it was rounded.
    next_fits = 1 - distance <= step.min() / 2 * known_tosses / 100
    is_missing = np.isin(texts, MISSING_NUMBERS)[text_of_row]

    heads[next_fits] = TOO_COARSE
    heads[~nearest_fits] = NOT_A_PERCENTAGE
    heads[is_missing] = EMPTY
    heads[is_missing & (tosses == 0)] = 0  # no tosses have no percentage to give
    return np.asarray(heads, dtype=np.int64)


def _percentage(text: str) -> tuple[float, float]:
    """Return a percentage, or NaN, and the step of its last digit: (33.3, 0.1) for "33.3%"."""
    match = _PERCENTAGE.fullmatch(text)
    if not match:
        return np.nan, 1.0
    number = Decimal(match["number"].replace(",", "."))
    step = 10.0 ** int(number.as_tuple().exponent)
    return float(number), max(_FINEST_STEP, step)


def parse_sequences(column: pa.Array, missed: Sequence[str] = ()) -> tuple[Ints, Ints]:
    """Return the heads and tosses of sequences such as HTTH or 1001, or the reason for none.

    A mark that is in `missed` stands for a toss that was not made.
    """
    as_written = pc.ascii_upper(pc.utf8_trim_whitespace(column))
    sequences = as_written
    for mark in missed:
        sequences = pc.utf8_trim_whitespace(pc.replace_substring(sequences, mark.upper(), ""))

    def occurrences(mark: str) -> Ints:
        return np.asarray(pc.count_substring(sequences, mark).to_numpy(), dtype=np.int64)

    heads = occurrences("H") + occurrences("1")
    tails = occurrences("T") + occurrences("0")
    is_valid = has_match(sequences, _SEQUENCE)
    if missed:
        is_valid = is_valid | (is_blank(sequences) & ~is_blank(as_written))  # all were missed
    is_missing = is_among(pc.ascii_lower(as_written), MISSING_NUMBERS)
    reason = np.where(is_missing, EMPTY, NOT_A_SEQUENCE)
    return np.where(is_valid, heads, reason), np.where(is_valid, heads + tails, reason)
