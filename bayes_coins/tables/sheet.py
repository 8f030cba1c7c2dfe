"""What every kind of file is turned into: a header, and batches of rows of text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from bayes_coins.tables.roles import TableLayout
from em_baseline.arrays import Codes


@dataclass(frozen=True, eq=False)
class Batch:
    columns: list[pa.Array]  # of strings, with "" for an empty cell; counts may be integers
    lines: Codes  # where each row starts in the file

    @classmethod
    def of_rows(cls, rows: Sequence[Sequence[str]], lines: Sequence[int]) -> "Batch":
        columns = [pa.array(column, pa.string()) for column in zip(*rows, strict=True)]
        return cls(columns, np.array(lines, dtype=np.int32))

    def where(self, chosen: np.ndarray) -> "Batch":
        return Batch([column.filter(chosen) for column in self.columns], self.lines[chosen])


@dataclass(frozen=True, eq=False)
class Sheet:
    layout: TableLayout
    batches: Iterator[Batch]
    line_word: str = "row"  # what the user's own program calls a place in the table
    decimal_point: bool = False  # whether "2.000" is known to be 2, and "2,000" to be 2000
    keeps_empty_rows: bool = False
    # Columns stored as numbers, which have lost any leading zeros.
    numeric: set[int] = field(default_factory=set)
    categorical: set[int] = field(default_factory=set)  # columns stored as categories
