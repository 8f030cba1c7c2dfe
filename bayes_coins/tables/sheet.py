"""What every kind of file is turned into: a header, and batches of rows of text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from bayes_coins.tables.layout import TableLayout
from em_baseline.arrays import Bools, Codes


@dataclass(frozen=True, eq=False)
class Batch:
    """Some rows of a table, column by column."""

    columns: list[pa.Array]  # of strings, with "" for an empty cell; counts may be integers
    lines: Codes  # where each row starts in the file, from 1

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[str]], lines: Sequence[int]) -> Batch:
        """Make a batch from rows of cells, which all have one length."""
        columns = [pa.array(column, pa.string()) for column in zip(*rows, strict=True)]
        return cls(columns, np.array(lines, dtype=np.int32))

    @classmethod
    def of_columns(cls, columns: list[pa.Array], lines_before: int) -> Batch:
        """Make a batch whose rows stand one on each line, after so many earlier lines."""
        first_line = lines_before + 1
        return cls(columns, np.arange(first_line, first_line + len(columns[0]), dtype=np.int32))

    @property
    def n_rows(self) -> int:
        return self.lines.size

    def where(self, chosen: Bools) -> Batch:
        """Return only the chosen rows."""
        return Batch([column.filter(chosen) for column in self.columns], self.lines[chosen])


@dataclass(frozen=True, eq=False)
class Sheet:
    """An opened table, whose rows can be gone through once."""

    layout: TableLayout
    batches: Iterator[Batch]
    line_word: str = "row"  # what the user's own program calls a place in the table
    decimal_point: bool = False  # whether "2.000" is known to be 2, and "2,000" to be 2000
    decimal_comma: bool = False  # whether the table is of a kind that often has them
    keeps_empty_rows: bool = False  # in a DataFrame, an empty row is data that is missing
    # Columns stored as numbers, which have lost any leading zeros.
    numeric: set[int] = field(default_factory=set)
    categorical: set[int] = field(default_factory=set)  # columns stored as categories
