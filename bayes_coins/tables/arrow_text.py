"""Quick questions about whole columns of text, which are held as Arrow arrays."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from em_baseline.arrays import Bools, Codes


class DistinctTexts(NamedTuple):
    """A column as its distinct texts, and which of them each row has."""

    codes: Codes
    texts: pa.Array


def distinct_texts(parts: list[pa.Array]) -> DistinctTexts:
    """Join the parts of a column, trim its cells, and find their distinct texts."""
    trimmed = pc.utf8_trim_whitespace(pa.chunked_array(parts, pa.string()))
    chunks = trimmed.dictionary_encode().chunks
    codes = np.concatenate([chunk.indices.to_numpy() for chunk in chunks])
    return DistinctTexts(codes, texts=chunks[-1].dictionary)


def as_bools(answers: pa.Array) -> Bools:
    """Return Arrow's booleans, which are packed as bits, as NumPy's."""
    return np.asarray(answers.to_numpy(zero_copy_only=False))


def has_match(column: pa.Array, pattern: str, *, ignore_case: bool = False) -> Bools:
    """Return the cells in which a regular expression finds a match."""
    return as_bools(pc.match_substring_regex(column, pattern, ignore_case=ignore_case))


def is_among(column: pa.Array, texts: tuple[str, ...]) -> Bools:
    """Return the cells that are exactly one of the texts."""
    return as_bools(pc.is_in(column, pa.array(texts)))


def is_blank(column: pa.Array) -> Bools:
    """Return the cells that are empty or hold only spaces."""
    if column.type != pa.string():  # whole numbers, none of them missing
        return np.zeros(len(column), dtype=bool)
    if could_match(column, r"[\s\p{Z}]"):
        column = pc.utf8_trim_whitespace(column)
    return np.asarray(pc.binary_length(column).to_numpy() == 0)


def could_match(column: pa.Array, pattern: str) -> bool:
    """Search all of a column's text at once, which is many times quicker than cell by cell.

    Case is ignored. A match may span two cells, so only False is certain.
    """
    if column.type != pa.string():
        return False
    characters = bytes_of(column)
    offsets = np.array([0, characters.size], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(characters)]
    as_one_cell = pa.Array.from_buffers(pa.string(), 1, buffers)
    return bool(has_match(as_one_cell, pattern, ignore_case=True)[0])


def bytes_of(column: pa.Array) -> np.ndarray:
    """Return a column's text end to end, without a copy."""
    _, offset_buffer, text_buffer = column.buffers()
    if not text_buffer:
        return np.empty(0, dtype=np.uint8)
    offsets = np.frombuffer(offset_buffer, dtype=np.int32)
    start = offsets[column.offset]
    end = offsets[column.offset + len(column)]
    return np.frombuffer(text_buffer, dtype=np.uint8)[start:end]
