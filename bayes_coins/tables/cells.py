"""Turning columns of text into counts and names."""

import re
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from em_baseline.arrays import Bools, Codes, Ints

# A count is never negative, so these can stand in its place.
EMPTY, NOT_A_COUNT, NOT_WHOLE, AMBIGUOUS, TOO_LARGE = range(-1, -6, -1)
NOT_A_SEQUENCE, NOT_A_PERCENTAGE, TOO_COARSE = range(-6, -9, -1)

# How programs spell a missing value. Names match exactly, since Na and Nan may well be meant.
MISSING_NAMES = (
    "NA",
    "N/A",
    "n/a",
    "na",
    "#N/A",
    "<NA>",
    "NaN",
    "nan",
    "NaT",
    "NULL",
    "null",
    "\\N",
)
UNKNOWN_MARKS = ("None", ".", "?")
MISSING_NUMBERS = ("", *sorted({text.lower() for text in MISSING_NAMES + UNKNOWN_MARKS}))
TRUTH = ("false", "true", "no", "yes")  # by turns 0 and 1
ERROR_VALUE = r"#[A-Z/0]+[!?]"  # such as #REF!
UNCALCULATED = "an uncalculated formula"  # what stands in such a cell

_PERCENTAGE = re.compile(r"(\d{1,3}(?:[.,]\d*)?(?:e-\d{1,2})?)\s*%?")
_ONE_GROUP = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(
    r"[1-9]\d{0,2}(?P<mark>[.,'\u2019\s])\d{3}((?P=mark)\d{3})*(?P<zeros>[.,]0+)?"
)
_DECIMAL = re.compile(r"\+?\d{1,30}([.,]\d{0,30})?(e[+-]?\d{1,2})?")


def parse_counts(
    column: pa.Array, limit: int, decimal_point: bool, *, truths: bool = False
) -> Ints:
    """Return each cell's count, or the reason that it is none."""
    if pa.types.is_integer(column.type):
        numbers = np.asarray(column.to_numpy())
        if numbers.min() >= 0 and numbers.max() <= limit:
            return numbers
        column = column.cast(pa.string())
    distinct = column.dictionary_encode()
    texts = (text.strip().lower() for text in distinct.dictionary.to_pylist())
    values = [
        TRUTH.index(text) % 2 if truths and text in TRUTH else _count(text, limit, decimal_point)
        for text in texts
    ]
    return np.asarray(np.array(values, dtype=np.int64)[distinct.indices.to_numpy()])


def _count(text: str, limit: int, decimal_point: bool) -> int:
    if text in MISSING_NUMBERS:
        return EMPTY
    if _ONE_GROUP.fullmatch(text):
        if not decimal_point:
            return AMBIGUOUS
        text = text.replace(",", "")
    elif (grouped := _GROUPED.fullmatch(text)) and grouped["mark"] not in (grouped["zeros"] or ""):
        text = text.removesuffix(grouped["zeros"] or "").replace(grouped["mark"], "")
    if not _DECIMAL.fullmatch(text):
        return NOT_A_COUNT
    value = Decimal(text.replace(",", "."))
    if value > limit:
        return TOO_LARGE
    return int(value) if value == int(value) else NOT_WHOLE


def parse_percentages(column: pa.Array, tosses: Ints) -> Ints:
    """Return the heads that each percentage stands for, if its digits pin them down."""
    distinct = column.cast(pa.string()).dictionary_encode()
    texts = [text.strip().lower() for text in distinct.dictionary.to_pylist()]
    numbers = [
        found and Decimal(found[1].replace(",", ".")) for found in map(_PERCENTAGE.fullmatch, texts)
    ]
    percent, last_digit = np.array(
        [
            (np.nan, 1) if n is None else (float(n), max(1e-5, 10.0 ** int(n.as_tuple().exponent)))
            for n in numbers
        ]
    ).T[:, distinct.indices.to_numpy()]
    size = np.maximum(tosses, 0)
    heads = np.round(percent * size / 100)
    miss = np.abs(heads - percent * size / 100)  # in heads
    fits = (miss < last_digit * size / 100) & (heads <= size) | (size == 0) & (percent >= 0)
    # Trailing zeros are often dropped, so the column's finest value says how it was rounded.
    several = 1 - miss <= last_digit.min() / 2 * size / 100
    found = np.where(fits, np.where(several, TOO_COARSE, np.nan_to_num(heads)), NOT_A_PERCENTAGE)
    missing = np.isin(texts, MISSING_NUMBERS)[distinct.indices.to_numpy()]
    return np.where(missing, np.where(tosses == 0, 0, EMPTY), found).astype(np.int64)


def parse_sequences(column: pa.Array) -> tuple[Ints, Ints]:
    """Return the heads and tosses of sequences such as HTTH or 1001, or the reason for none."""
    text = pc.ascii_upper(pc.utf8_trim_whitespace(column))
    heads, tails, ones, zeros = (
        pc.count_substring(text, mark).to_numpy().astype(np.int64) for mark in "HT10"
    )
    valid = pc.match_substring_regex(text, r"^([HT][HT\s\p{Z},;]*|[01][01\s\p{Z}]*)$")
    missing = pc.is_in(pc.ascii_lower(text), pa.array(MISSING_NUMBERS))
    fault = np.where(missing.to_numpy(zero_copy_only=False), EMPTY, NOT_A_SEQUENCE)
    good = valid.to_numpy(zero_copy_only=False)
    return np.where(good, heads + ones, fault), np.where(good, heads + tails + ones + zeros, fault)


def is_blank(column: pa.Array) -> Bools:
    if column.type != pa.string():  # whole numbers, none of them missing
        return np.zeros(len(column), dtype=bool)
    text = pc.utf8_trim_whitespace(column) if could_match(column, r"[\s\p{Z}]") else column
    return np.asarray(pc.binary_length(text).to_numpy() == 0)


def bytes_of(text: pa.Array) -> np.ndarray:
    """Return a column's text end to end, without a copy."""
    _, offsets, data = text.buffers()
    ends = np.frombuffer(offsets, dtype=np.int32)[[text.offset, text.offset + len(text)]]
    return np.frombuffer(data or b"", dtype=np.uint8)[ends[0] : ends[1]]


def could_match(text: pa.Array, pattern: str) -> bool:
    """Search all of a column's text at once, which is many times quicker than cell by cell."""
    if text.type != pa.string():
        return False
    joined = bytes_of(text)
    ends = pa.py_buffer(np.array([0, joined.size], dtype=np.int32))
    whole = pa.Array.from_buffers(pa.string(), 1, [None, ends, pa.py_buffer(joined)])
    return bool(pc.match_substring_regex(whole, pattern, ignore_case=True)[0].as_py())


def distinct_texts(parts: list[pa.Array]) -> tuple[Codes, pa.Array]:
    """Return each cell's place among a column's distinct texts, and those texts."""
    encoded = pc.utf8_trim_whitespace(pa.chunked_array(parts, pa.string())).dictionary_encode()
    return np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks]), encoded.chunks[
        -1
    ].dictionary
