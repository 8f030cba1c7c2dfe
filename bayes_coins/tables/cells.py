"""Turning columns of text into counts and names."""

import re
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from em_baseline.arrays import Ints
from em_baseline.data.names import UNKNOWN, Coded

# A count is never negative, so these can stand in its place.
EMPTY, NOT_A_COUNT, AMBIGUOUS, TOO_LARGE, NOT_A_SEQUENCE = range(-1, -6, -1)

_MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null"})
_ONE_GROUP = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(
    r"[1-9]\d{0,2}(?P<mark>[.,'\u2019\s])\d{3}((?P=mark)\d{3})*(?P<zeros>[.,]0+)?"
)
_DECIMAL = re.compile(r"\+?\d{1,30}([.,]\d{0,30})?(e[+-]?\d{1,2})?")


def parse_counts(column: pa.Array, limit: int, decimal_point: bool) -> Ints:
    """Return each cell's count, or the reason that it is none."""
    if pa.types.is_integer(column.type):
        numbers = np.asarray(column.to_numpy())
        if numbers.min() >= 0 and numbers.max() <= limit:
            return numbers
        column = column.cast(pa.string())
    distinct = column.dictionary_encode()
    values = [_count(text, limit, decimal_point) for text in distinct.dictionary.to_pylist()]
    return np.asarray(np.array(values, dtype=np.int64)[distinct.indices.to_numpy()])


def _count(text: str, limit: int, decimal_point: bool) -> int:
    text = text.strip().lower()
    if text in _MISSING:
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
    return int(value) if value == int(value) else NOT_A_COUNT


def parse_sequences(column: pa.Array) -> tuple[Ints, Ints]:
    """Return the heads and tosses of sequences such as HTTH or 1001, or the reason for none."""
    text = pc.ascii_upper(pc.utf8_trim_whitespace(column))
    heads, tails, ones, zeros = (
        pc.count_substring(text, mark).to_numpy().astype(np.int64) for mark in "HT10"
    )
    valid = pc.match_substring_regex(text, r"^([HT][HT\s\p{Z},;]*|[01][01\s\p{Z}]*)$")
    missing = pc.is_in(pc.ascii_lower(text), pa.array(sorted(_MISSING)))
    fault = np.where(missing.to_numpy(zero_copy_only=False), EMPTY, NOT_A_SEQUENCE)
    good = valid.to_numpy(zero_copy_only=False)
    return np.where(good, heads + ones, fault), np.where(good, heads + tails + ones + zeros, fault)


def is_blank(column: pa.Array) -> np.ndarray:
    column = column.cast(pa.string())
    return np.asarray(pc.equal(pc.utf8_trim_whitespace(column), "").to_numpy(zero_copy_only=False))


def parse_names(parts: list[pa.Array]) -> tuple[Coded, pa.Array]:
    """Code a column of names, blank being unknown. The distinct names are returned apart."""
    encoded = pc.utf8_trim_whitespace(pa.chunked_array(parts, pa.string())).dictionary_encode()
    codes = np.concatenate([chunk.indices.to_numpy() for chunk in encoded.chunks])
    names = encoded.chunks[-1].dictionary
    blank = names.index("").as_py()
    if blank >= 0:
        codes[codes == blank] = UNKNOWN
    return Coded(codes), names
