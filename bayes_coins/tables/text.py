"""Text files: delimited tables, and lists of sequences."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from bayes_coins import progress
from bayes_coins.tables.header import ROWS_SEARCHED, Layout, Wanted
from bayes_coins.tables.sheet import Batch, Sheet
from em_baseline.checks import InputError

_DELIMITERS = ",;\t"
_BLOCK = 1 << 22  # characters
_LONGEST_CELL = 1 << 30
# Digits take no commas or tabs between them: that would be a table of counts with no header.
_SEQUENCE_LINE = re.compile(r'"?([HT][HT\s,;]*|[01][01 ]*)"?[\s,;]*', re.IGNORECASE)


def text_sheet(stream: TextIO, wanted: Wanted, size: int | None) -> Sheet:
    csv.field_size_limit(_LONGEST_CELL)
    top = [line.removeprefix("\ufeff") for line in islice(stream, ROWS_SEARCHED)]
    if any("\0" in line for line in top):
        raise UnicodeError("null characters")
    readings = [_top_rows(top, delimiter) for delimiter in _DELIMITERS]
    try:
        reading, row, layout = wanted.find_header([[cells for cells, _ in r] for r in readings])
    except InputError:
        if not _lists_sequences(top, wanted):
            raise
        return Sheet(wanted.layout(["sequence"]), _sequence_batches(chain(top, stream)), "line")
    delimiter, header_ends = _DELIMITERS[reading], readings[reading][row][1]
    batches = _batches("".join(top[header_ends:]), stream, header_ends, delimiter, layout, size)
    return Sheet(layout, batches, "line", decimal_point=delimiter == "," and len(layout.header) > 1)


def _top_rows(lines: list[str], delimiter: str) -> list[tuple[list[str], int]]:
    """Return the first rows, each with the line on which it ends."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return [(cells, reader.line_num) for cells in reader]


def _lists_sequences(top: list[str], wanted: Wanted) -> bool:
    filled = [line.strip() for line in top if line.strip()]
    n_sequences = sum(bool(_SEQUENCE_LINE.fullmatch(line)) for line in filled)
    return wanted.options.heads is None and n_sequences > 0 and 2 * n_sequences >= len(filled)


def _sequence_batches(lines: Iterator[str]) -> Iterator[Batch]:
    done = 0
    while block := [line.strip(' \t\n",;') for line in islice(lines, 100_000)]:
        numbers = np.arange(done + 1, done + 1 + len(block), dtype=np.int32)
        yield Batch([pa.array(block, pa.string())], numbers)
        done += len(block)


def _batches(
    pending: str, stream: TextIO, lines_done: int, delimiter: str, layout: Layout, size: int | None
) -> Iterator[Batch]:
    characters_done = 0
    while block := "".join([pending, stream.read(_BLOCK), stream.readline()]):
        progress.say("Reading", size and min(1.0, characters_done / size))
        pending, characters_done = "", characters_done + len(block)
        block = block if block.endswith("\n") else block + "\n"
        if columns := _regular_block(block, delimiter, layout):
            n_lines = len(columns[0])
            yield Batch(
                columns, np.arange(lines_done + 1, lines_done + 1 + n_lines, dtype=np.int32)
            )
        else:
            batch, n_lines = _irregular_block(
                block, stream, lines_done, delimiter, len(layout.header)
            )
            yield batch
        lines_done += n_lines


def _regular_block(block: str, delimiter: str, layout: Layout) -> list[pa.Array] | None:
    """Split a block quickly if each of its lines is one whole row."""
    quoted = '"' in block
    if quoted and f'{delimiter} "' in block:  # Arrow would take these quotes for text
        return None
    data = block.encode()
    hexadecimal = ("x" in block and "0x" in block) or ("X" in block and "0X" in block)
    # Counts are quickest to read as integers; as text they can take any form, or be reported.
    for integers in ([] if hexadecimal else [layout.count_columns]) + [[]]:
        types = {
            str(c): pa.int32() if c in integers else pa.string() for c in range(len(layout.header))
        }
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(column_names=list(types)),
                pyarrow.csv.ParseOptions(
                    delimiter=delimiter, ignore_empty_lines=False, newlines_in_values=quoted
                ),
                pyarrow.csv.ConvertOptions(column_types=types, check_utf8=False, null_values=[]),
            )
        except pa.ArrowInvalid:
            continue
        columns = [column.combine_chunks() for column in table.columns]
        spills = quoted and (
            len(table) != data.count(b"\n") or "\n" in str(columns[-1][-1].as_py())
        )
        return None if spills else columns
    return None


def _irregular_block(
    block: str, stream: TextIO, lines_done: int, delimiter: str, width: int
) -> tuple[Batch, int]:
    """Split a block that has short rows or cells of several lines; also return the lines used."""
    reader = csv.reader(
        chain(io.StringIO(block), stream), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    rows, lines = [], []
    n_lines = block.count("\n")
    while reader.line_num < n_lines:
        line = lines_done + reader.line_num + 1
        try:
            cells = next(reader)
        except csv.Error:
            raise InputError(f"In line {line}, a quotation mark is not closed properly.") from None
        if any(map(str.strip, cells[width:])):
            raise InputError(
                f"In line {line}, there are {len(cells)} cells but the header has {width}; put "
                f"quotation marks round a cell that holds {delimiter!r}."
            )
        rows.append(cells[:width] + [""] * (width - len(cells)))
        lines.append(line)
    return Batch.of_rows(rows, lines), reader.line_num
