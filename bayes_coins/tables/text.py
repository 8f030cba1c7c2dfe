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
from bayes_coins.tables.header import ROWS_SEARCHED, Reading, find_header, is_number
from bayes_coins.tables.roles import TableLayout, TableRequest
from bayes_coins.tables.sheet import Batch, Sheet
from bayes_coins.tables.totals import calls_itself_a_total
from em_baseline.checks import InputError

_DELIMITERS = "\t;,| "  # where several split the rows alike, the first is taken
_BLOCK = 1 << 22  # characters
_LONGEST_CELL = 1 << 30
# Digits take no commas or tabs between them: that would be a table of counts with no header.
_SEQUENCE_LINE = re.compile(r'"?([HT][HT\s,;]*|[01][01 ]*)"?[\s,;]*', re.IGNORECASE)


def text_sheet(stream: TextIO, request: TableRequest, size: int | None) -> Sheet:
    csv.field_size_limit(_LONGEST_CELL)
    top = [line.removeprefix("\ufeff") for line in islice(stream, ROWS_SEARCHED)]
    if any("\0" in line for line in top):
        raise UnicodeError("null characters")
    if top and top[0].startswith("##fileformat=VCF"):
        raise InputError(
            "This is a VCF file. Make a table of it first, with: bcftools query -f "
            "'[%CHROM:%POS\\t%SAMPLE\\t%AD{1}\\t%AD{0}\\n]' FILE > counts.tsv; then read that with "
            "--no-header --heads c3 --tails c4, and for several samples --same-coin c1 --item c2."
        )
    split = [_top_rows(top, delimiter) for delimiter in _DELIMITERS]
    readings = [[cells for cells, _ in rows] for rows in split]
    try:
        # Spaces come last, or a title that speaks of heads and tosses would be the header.
        header = find_header(readings if request.options.no_header else readings[:-1], request)
    except InputError:
        if _lists_sequences(top, request):
            return Sheet(
                request.layout(["sequence"]), _sequence_batches(chain(top, stream)), "line"
            )
        if any(len(cells) > 1 for rows in readings[:-1] for cells in rows[-2:]):
            raise
        header = find_header(readings, request)
    delimiter, layout = _DELIMITERS[header.reading], header.layout
    lines_done = split[header.reading][header.first_row - 1][1] if header.first_row else 0
    if _has_row_names(
        readings[header.reading][header.first_row :], top[lines_done:], delimiter, layout
    ):
        layout = request.layout(["", *layout.header], n_row_names=1)
    batches = _batches("".join(top[lines_done:]), stream, lines_done, delimiter, layout, size)
    return Sheet(layout, batches, "line", decimal_point=delimiter == "," and len(layout.header) > 1)


def _has_row_names(rows: Reading, lines: list[str], delimiter: str, layout: TableLayout) -> bool:
    """R writes row names first, and gives their column no name; so every row has one cell more."""
    rows = [cells for cells in rows if any(cells)]
    if not rows or {len(cells) for cells in rows} != {len(layout.header) + 1}:
        return False
    names, quoted = [cells[0] for cells in rows], all(line.startswith('"') for line in lines[:1])
    numbered = names == [str(row + 1) for row in range(len(rows))] and len(rows) > 1
    if len(set(names)) < len(names) or (delimiter == "," and not (quoted or numbered)):
        return False  # with commas, a bare cell too many may be part of 1,000
    if any(cells[-1].strip() for cells in rows):
        return True
    # The last cell is always empty: either a blank last column, or a delimiter that ends each row.
    as_they_are, shifted = (
        all(is_number(cells[column + shift]) for cells in rows for column in layout.round_columns)
        for shift in (0, 1)
    )
    if (
        as_they_are
        and shifted
        and (numbered or quoted or all(map(str.isdecimal, names)))
        and names == sorted(names, key=lambda name: (len(name), name))
    ):
        raise InputError(
            "Every row has one cell more than the header, and ends in an empty one. If the first "
            "column holds row names, give it a name; if not, remove the delimiter that ends each "
            "row."
        )
    return shifted and not as_they_are


def _top_rows(lines: list[str], delimiter: str) -> list[tuple[list[str], int]]:
    """Return the first rows, each with the line on which it ends."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return [(cells, reader.line_num) for cells in reader]


def _lists_sequences(top: list[str], request: TableRequest) -> bool:
    filled = [line.strip() for line in top if line.strip()]
    n_sequences = sum(bool(_SEQUENCE_LINE.fullmatch(line)) for line in filled)
    # Tosses are spaced one by one or in equal groups; a column of counts has no such rhythm.
    groups = [line.split() for line in filled if line[0].isdigit()]
    rhythm = {len(group) for own in groups for group in own[:-1]}
    is_table = len(rhythm) > 1 or any(len(own[-1]) > min(rhythm) for own in groups if own[1:])
    is_table |= bool(groups) and all(len(own) == 2 and len(own[0]) <= 3 for own in groups)
    asked = request.options.heads or request.options.percent
    return not (asked or is_table) and n_sequences > 0 and 2 * n_sequences >= len(filled)


def _sequence_batches(lines: Iterator[str]) -> Iterator[Batch]:
    done = 0
    while block := [line.strip(' \t\n",;') for line in islice(lines, 100_000)]:
        numbers = np.arange(done + 1, done + 1 + len(block), dtype=np.int32)
        yield Batch([pa.array(block, pa.string())], numbers)
        done += len(block)


def _batches(
    pending: str,
    stream: TextIO,
    lines_done: int,
    delimiter: str,
    layout: TableLayout,
    size: int | None,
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


def _regular_block(block: str, delimiter: str, layout: TableLayout) -> list[pa.Array] | None:
    """Split a block quickly if each of its lines is one whole row."""
    quoted = '"' in block
    if (quoted and f'{delimiter} "' in block) or (
        delimiter == " " and re.search("[ \n] | \n|^ ", block)
    ):
        # Arrow would take these quotes for text, and each of several spaces for a delimiter.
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
        # Some reports put the word for their totals in a cell of its own, past the last column.
        if "" in cells[:width] and calls_itself_a_total(beyond := " ".join(cells[width:])):
            cells[cells.index("")], cells[width:] = beyond, []
        if delimiter == " " and any(cells) and len(cells) < width:
            raise InputError(
                f"In line {line}, there are {len(cells)} cells but the header has {width}; between "
                "spaces, write NA for an empty one."
            )
        if any(map(str.strip, cells[width:])):
            raise InputError(
                f"In line {line}, there are {len(cells)} cells but the header has {width}; put "
                f"quotation marks round a cell that holds {delimiter!r}."
            )
        rows.append(cells[:width] + [""] * (width - len(cells)))
        lines.append(line)
    return Batch.of_rows(rows, lines), reader.line_num
