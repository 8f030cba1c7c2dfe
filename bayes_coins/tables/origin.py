"""What a result remembers of the table that its rounds came from."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from em_baseline.arrays import Bools, Codes, Ints
from em_baseline.data.rounds import Rounds


@dataclass(frozen=True, eq=False)
class KeptTable:
    """Every row of the table as text, compressed, so that labels can be written beside it."""

    header: tuple[str, ...]
    parts: tuple[bytes, ...]  # each a Parquet file of some rows
    used: Bools  # for each row, whether it became a round
    needed: tuple[int, ...] | None = None  # the columns that the fit used; None for all

    def batches(self) -> Iterator[list[pa.Array]]:
        for part in self.parts:
            for batch in _opened(part).iter_batches(50_000):
                yield [column.cast(pa.string()) for column in batch.columns]

    def without_unused(self) -> "KeptTable":
        """Other columns may hold names or birth dates, which have no place in a shared result."""
        if self.needed is None or len(self.needed) == len(self.header):
            return self
        tables = (
            _opened(part).read([str(column) for column in self.needed]) for part in self.parts
        )
        parts = tuple(_compressed([c.combine_chunks() for c in table.columns]) for table in tables)
        return KeptTable(tuple(self.header[column] for column in self.needed), parts, self.used)

    def column(self, name: str) -> pa.ChunkedArray:
        index = self.header.index(name)
        tables = (_opened(part).read([str(index)]) for part in self.parts)
        return pa.chunked_array(
            [chunk for table in tables for chunk in table[0].cast(pa.string()).chunks]
        )


def _opened(part: bytes) -> pyarrow.parquet.ParquetFile:
    return pyarrow.parquet.ParquetFile(pa.BufferReader(part))


class CellWriter:
    """Compresses batches on a second thread while the next is being read."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._parts: list[Future[bytes]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown(cancel_futures=True)

    def add(self, columns: list[pa.Array]) -> None:
        wait(self._parts[-3:-2])  # so that batches cannot pile up in memory
        self._parts.append(self._thread.submit(_compressed, columns))

    def finish(self) -> tuple[bytes, ...]:
        return tuple(part.result() for part in self._parts)


def _compressed(columns: list[pa.Array]) -> bytes:
    table, sink = pa.table(columns, [str(i) for i in range(len(columns))]), pa.BufferOutputStream()
    integers = [name for name in table.column_names if table[name].type != pa.string()]
    pyarrow.parquet.write_table(
        table,
        sink,
        compression={name: "none" if name in integers else "zstd" for name in table.column_names},
        column_encoding={
            name: "DELTA_BINARY_PACKED" if name in integers else "DELTA_LENGTH_BYTE_ARRAY"
            for name in table.column_names
        },
        use_dictionary=False,
        write_statistics=False,
    )
    return bytes(sink.getvalue())


@dataclass(frozen=True, eq=False)
class Origin:
    name: str  # the file's, without its folder
    columns: dict[str, str | int]  # for each role, the column that was used
    options: dict[str, str | bool]  # as the user gave them
    notes: tuple[str, ...]  # what was left out, and what looked doubtful
    line_word: str
    lines: Codes  # for each round's row
    cells: KeptTable | None
    path: Path | None = None  # kept only in memory, so that `save` cannot replace the input

    def place(self, row: int) -> str:
        return f"{self.line_word} {self.lines[row]}"

    def row_names(self, rows: Ints) -> tuple[str | None, list[str]]:
        """Return the column that names rows, if there is one, and what it says in these rows.

        Without one, a row goes by its place among the table's rows, as in the labels file.
        """
        if self.cells is None:
            return None, [f"{row + 1:,}" for row in rows.tolist()]
        places = np.flatnonzero(self.cells.used)[rows]
        if not (column := self.columns.get("id", self.columns.get("same_coin"))):
            return None, [f"{place + 1:,}" for place in places.tolist()]
        return str(column), self.cells.column(str(column)).take(places).to_pylist()

    def of_rows(self, rows: Ints) -> "Origin":
        return replace(self, lines=self.lines[rows], cells=None, notes=())


def origin_of(rounds: Rounds) -> Origin | None:
    return rounds.source if isinstance(rounds.source, Origin) else None


def without_table(rounds: Rounds) -> Rounds:
    """Return the rounds for sending elsewhere: the table's other columns must not travel."""
    origin = origin_of(rounds)
    return rounds if origin is None else rounds.read_from(replace(origin, cells=None, path=None))
