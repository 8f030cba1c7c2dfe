"""What a result remembers of the table that its rounds came from."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.parquet

from em_baseline.arrays import Bools, Codes, Ints
from em_baseline.rounds import Rounds


@dataclass(frozen=True, eq=False)
class Cells:
    """Every row of the table as text, compressed, so that labels can be written beside it."""

    header: tuple[str, ...]
    parquet: bytes
    used: Bools  # for each row, whether it became a round

    def batches(self) -> Iterator[list[pa.Array]]:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(self.parquet))
        return (batch.columns for batch in file.iter_batches(200_000))


class CellWriter:
    """Compresses batches on a second thread while the next is being read."""

    def __init__(self, width: int) -> None:
        self._schema = pa.schema([(str(column), pa.string()) for column in range(width)])
        self._sink = pa.BufferOutputStream()
        self._writer = pyarrow.parquet.ParquetWriter(
            self._sink, self._schema, compression="zstd", write_statistics=False
        )
        self._thread = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown()
        self._writer.close()

    def add(self, columns: list[pa.Array]) -> None:
        self._wait()
        self._writing = self._thread.submit(
            self._writer.write_batch, pa.record_batch(columns, self._schema)
        )

    def finish(self) -> bytes:
        self._wait()
        self._writer.close()
        return bytes(self._sink.getvalue())

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()


@dataclass(frozen=True, eq=False)
class Origin:
    name: str  # the file's, without its folder
    columns: dict[str, str | int]  # for each role, the column that was used
    options: dict[str, str | bool]  # as the user gave them
    notes: tuple[str, ...]  # what was left out, and what looked doubtful
    line_word: str
    lines: Codes  # for each round's row
    cells: Cells | None
    path: Path | None = None  # kept only in memory, so that `save` cannot replace the input

    def place(self, row: int) -> str:
        return f"{self.line_word} {self.lines[row]}"

    def of_rows(self, rows: Ints) -> "Origin":
        return replace(self, lines=self.lines[rows], cells=None, notes=())


def origin_of(rounds: Rounds) -> Origin | None:
    return rounds.source if isinstance(rounds.source, Origin) else None
