"""A compressed copy of the user's table, kept so that labels can be written beside its rows."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Self

import pyarrow as pa
import pyarrow.parquet

from em_baseline.arrays import Bools

_ROWS_IN_A_BATCH = 50_000  # so that only some of the table is ever unpacked
_MOST_PENDING = 3  # batches that wait to be compressed, so that they cannot pile up in memory


@dataclass(frozen=True, eq=False)
class KeptTable:
    """Every row of a table that is not empty, whether or not it became a round."""

    header: tuple[str, ...]
    parts: tuple[bytes, ...]  # each a Parquet file of some rows, with columns "0", "1" and so on
    used: Bools  # for each row, whether it became a round
    needed: tuple[int, ...] | None = None  # the columns that the fit used; None for all

    def batches(self) -> Iterator[list[pa.Array]]:
        """Go through the rows in batches, each a list of columns of text."""
        for part in self.parts:
            for batch in _opened(part).iter_batches(_ROWS_IN_A_BATCH):
                yield [column.cast(pa.string()) for column in batch.columns]

    def column(self, name: str) -> pa.ChunkedArray:
        """Return one whole column as text."""
        stored_name = str(self.header.index(name))
        chunks = []
        for part in self.parts:
            column = _opened(part).read([stored_name]).column(0)
            chunks.extend(column.cast(pa.string()).chunks)
        return pa.chunked_array(chunks)

    def without_unused(self) -> KeptTable:
        """Return only the columns that the fit used.

        Other columns may hold names or birth dates, which have no place in a shared result.
        """
        if self.needed is None or len(self.needed) == len(self.header):
            return self
        stored_names = [str(column) for column in self.needed]
        parts = []
        for part in self.parts:
            columns = _opened(part).read(stored_names).columns
            parts.append(_compressed([column.combine_chunks() for column in columns]))
        header = tuple(self.header[column] for column in self.needed)
        return KeptTable(header, tuple(parts), self.used)


class BatchCompressor:
    """Makes the parts of a `KeptTable`, on a second thread, while the next batch is being read."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._parts: list[Future[bytes]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown(cancel_futures=True)

    def add(self, columns: list[pa.Array]) -> None:
        """Hand over a batch's columns, waiting first if the thread has fallen behind."""
        if len(self._parts) >= _MOST_PENDING:
            wait([self._parts[-_MOST_PENDING]])
        self._parts.append(self._thread.submit(_compressed, columns))

    def finish(self) -> tuple[bytes, ...]:
        """Wait for the last batch, and return all the parts."""
        return tuple(part.result() for part in self._parts)


def _opened(part: bytes) -> pyarrow.parquet.ParquetFile:
    return pyarrow.parquet.ParquetFile(pa.BufferReader(part))


def _compressed(columns: list[pa.Array]) -> bytes:
    """Return some columns as a Parquet file. They are numbered, since a header may repeat names."""
    numbered = {str(index): column for index, column in enumerate(columns)}
    compression = {}
    encoding = {}
    for name, column in numbered.items():
        if column.type == pa.string():
            compression[name] = "zstd"
            encoding[name] = "DELTA_LENGTH_BYTE_ARRAY"
        else:  # integers, which are small enough once their bits are packed
            compression[name] = "none"
            encoding[name] = "DELTA_BINARY_PACKED"
    sink = pa.BufferOutputStream()
    pyarrow.parquet.write_table(
        pa.table(numbered),
        sink,
        compression=compression,
        column_encoding=encoding,
        use_dictionary=False,
        write_statistics=False,
    )
    return bytes(sink.getvalue())
