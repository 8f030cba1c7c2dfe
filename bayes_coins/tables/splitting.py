"""Splitting delimited text into cells, a block of lines at a time.

Arrow splits a block many times faster than Python's csv module, but only if each line is one whole
row. Any other block goes to the csv module, which also knows on which line each row starts.
"""

import csv
import io
import re
from collections.abc import Iterator, Set
from dataclasses import dataclass
from itertools import chain
from typing import TextIO

import pyarrow as pa
import pyarrow.csv

from bayes_coins import progress
from bayes_coins.tables.layout import TableLayout
from bayes_coins.tables.sheet import Batch
from bayes_coins.tables.totals import calls_itself_a_total
from em_baseline.checks import InputError

_CHARACTERS_IN_A_BLOCK = 1 << 22  # enough for Arrow's threads, and little beside the counts
_SPARE_SPACE = re.compile("[ \n] | \n|^ ")  # one after another, or at either end of a line


@dataclass(frozen=True)
class RowSplitter:
    """Splits the rest of a stream into rows that are as wide as the header."""

    stream: TextIO
    delimiter: str
    layout: TableLayout

    @property
    def width(self) -> int:
        return len(self.layout.header)

    def batches(self, first_rows: str, lines_done: int, size: int | None) -> Iterator[Batch]:
        """Go through the rows. `first_rows` follow `lines_done` lines, and were already read."""
        characters_done = 0
        block = self._next_block(first_rows)
        while block:
            progress.say("Reading", _share_done(characters_done, size))
            characters_done += len(block)
            if not block.endswith("\n"):
                block += "\n"
            if columns := self._split_with_arrow(block):
                batch = Batch.of_columns(columns, lines_before=lines_done)
                n_lines = batch.n_rows
            else:
                batch, n_lines = self._split_with_csv(block, lines_done)
            yield batch
            lines_done += n_lines
            block = self._next_block()

    def _next_block(self, start: str = "") -> str:
        """Read a block's worth of characters, and then on to the end of the line."""
        return "".join([start, self.stream.read(_CHARACTERS_IN_A_BLOCK), self.stream.readline()])

    def _split_with_arrow(self, block: str) -> list[pa.Array] | None:
        """Return a block's columns, or None unless each of its lines is one whole row."""
        has_quotes = '"' in block
        if has_quotes and f'{self.delimiter} "' in block:
            return None  # Arrow would take a quote after a space for text
        if self.delimiter == " " and _SPARE_SPACE.search(block):
            return None  # Arrow would take each of several spaces for a delimiter

        # Counts are quickest to read as integers; as text they can take any form, or be reported.
        encoded = block.encode()
        table = None
        if not _has_hexadecimals(block):
            table = self._arrow_table(encoded, self.layout.count_columns, has_quotes)
        if table is None:
            table = self._arrow_table(encoded, set(), has_quotes)
        if table is None:
            return None

        columns = [column.combine_chunks() for column in table.columns]
        if has_quotes:
            rows_span_lines = len(table) != encoded.count(b"\n")
            last_cell_is_open = "\n" in str(columns[-1][-1].as_py())
            if rows_span_lines or last_cell_is_open:
                return None
        return columns

    def _arrow_table(
        self, block: bytes, integer_columns: Set[int], has_quotes: bool
    ) -> pa.Table | None:
        """Split a block, or return None if a row has another width or lacks a wanted integer."""
        types = {
            str(column): pa.int32() if column in integer_columns else pa.string()
            for column in range(self.width)
        }
        try:
            return pyarrow.csv.read_csv(
                pa.py_buffer(block),
                read_options=pyarrow.csv.ReadOptions(column_names=list(types)),
                parse_options=pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter,
                    ignore_empty_lines=False,
                    newlines_in_values=has_quotes,
                ),
                convert_options=pyarrow.csv.ConvertOptions(
                    column_types=types,
                    check_utf8=False,
                    null_values=[],
                ),
            )
        except pa.ArrowInvalid:
            return None

    def _split_with_csv(self, block: str, lines_done: int) -> tuple[Batch, int]:
        """Split a block that has short rows or cells of several lines; also return the lines used.

        If the block ends within a quoted cell, the rest of that row is taken from the stream.
        """
        reader = csv.reader(
            chain(io.StringIO(block), self.stream),
            delimiter=self.delimiter,
            skipinitialspace=True,
            strict=True,
        )
        rows = []
        lines = []
        lines_in_block = block.count("\n")
        width = self.width
        while reader.line_num < lines_in_block:
            line = lines_done + reader.line_num + 1
            try:
                cells = next(reader)
            except csv.Error:
                message = f"In line {line}, a quotation mark is not closed properly."
                raise InputError(message) from None
            if len(cells) < width:
                cells = self._padded(cells, line)
            elif len(cells) > width:
                cells = self._trimmed(cells, line)
            rows.append(cells)
            lines.append(line)
        return Batch.of_rows(rows, lines), reader.line_num

    def _padded(self, cells: list[str], line: int) -> list[str]:
        """Fill up a short row, unless spaces hide which of its cells is the empty one."""
        if self.delimiter == " " and any(cells):
            raise self._wrong_width(cells, line, "between spaces, write NA for an empty one")
        return cells + [""] * (self.width - len(cells))

    def _trimmed(self, cells: list[str], line: int) -> list[str]:
        """Cut a long row to the header's width, if nothing is lost by that."""
        within = cells[: self.width]
        beyond = " ".join(cells[self.width :])
        # Some reports put the word for their totals in a cell of its own, past the last column.
        if "" in within and calls_itself_a_total(beyond):
            within[within.index("")] = beyond
        elif beyond.strip():
            advice = f"put quotation marks round a cell that holds {self.delimiter!r}"
            raise self._wrong_width(cells, line, advice)
        return within

    def _wrong_width(self, cells: list[str], line: int, advice: str) -> InputError:
        fault = f"there are {len(cells)} cells but the header has {self.width}"
        return InputError(f"In line {line}, {fault}; {advice}.")


def _has_hexadecimals(block: str) -> bool:
    """Say whether a block may hold a cell such as 0x5, which Arrow would take for a count."""
    # One letter is much quicker to search for than two, and most blocks have no x at all.
    return ("x" in block and "0x" in block) or ("X" in block and "0X" in block)


def _share_done(characters_done: int, size: int | None) -> float | None:
    if size is None:
        return None
    if size == 0:  # as a named pipe says it is
        return 0.0
    return min(1.0, characters_done / size)
