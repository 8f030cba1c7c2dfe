"""Tables whose columns already have names and types: DataFrames and Parquet files."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from bayes_coins import progress
from bayes_coins.tables.roles import TableLayout, TableRequest
from bayes_coins.tables.sheet import Batch, Sheet
from em_baseline.checks import InputError

if TYPE_CHECKING:
    import pandas as pd

_ROWS_IN_A_BATCH = 500_000


def parquet_sheet(path: Path, request: TableRequest) -> Sheet:
    def damaged(error: Exception) -> InputError:
        return InputError(f"{path} cannot be read as Parquet: {error}")

    def parts() -> Iterator[Sequence[pa.Array]]:
        try:
            yield from (
                [*map(_decoded, batch.columns)] for batch in file.iter_batches(_ROWS_IN_A_BATCH)
            )
        except (pa.ArrowException, OSError) as error:
            raise damaged(error) from None

    try:
        file = pyarrow.parquet.ParquetFile(pa.OSFile(str(path)))
        if file.schema_arrow.pandas_metadata:  # only pandas can restore its periods, bins and index
            import pandas as pd

            return frame_sheet(pd.read_parquet(path), request)
    except pa.ArrowException as error:
        raise damaged(error) from None
    return _sheet(request.layout(file.schema_arrow.names), parts(), file.metadata.num_rows)


def frame_sheet(frame: "pd.DataFrame", request: TableRequest) -> Sheet:
    width = frame.shape[1]
    named = any(name is not None and name not in frame.columns for name in frame.index.names)
    # An index of text may be all that marks a row as the totals.
    if named or (frame.index.name is None and frame.index.dtype.kind == "O"):
        frame = frame.reset_index(allow_duplicates=True)
    parts = (
        [_from_pandas(column) for _, column in frame.iloc[first : first + _ROWS_IN_A_BATCH].items()]
        for first in range(0, len(frame), _ROWS_IN_A_BATCH)
    )
    layout = request.layout([str(name) for name in frame.columns], frame.shape[1] - width)
    sheet = _sheet(layout, parts, len(frame))
    sheet.categorical.update(
        column for column, dtype in enumerate(frame.dtypes) if dtype == "category"
    )
    for column in layout.slots[0].get("sequence", ()):
        if any(isinstance(cell, Real) for cell in frame.iloc[:, column].dropna().unique()):
            sheet.numeric.add(column)
    return sheet


def _from_pandas(column: "pd.Series") -> pa.Array:
    """Periods, bins and others that Arrow stores as bare numbers go as pandas prints them."""
    with contextlib.suppress(pa.ArrowException, TypeError, OverflowError):  # cells of mixed types
        array = _decoded(pa.chunked_array(pa.array(column, from_pandas=True)).combine_chunks())
        if not isinstance(array.type, pa.BaseExtensionType) and not pa.types.is_duration(
            array.type
        ):
            return array
    return pa.array([str(cell) for cell in column], pa.string(), mask=column.isna().to_numpy())


def _decoded(column: pa.Array) -> pa.Array:
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def _sheet(layout: TableLayout, parts: Iterable[Sequence[pa.Array]], n_rows: int) -> Sheet:
    numeric: set[int] = set()
    counts = layout.count_columns

    def batches() -> Iterator[Batch]:
        done = 0
        for columns in parts:
            progress.say("Reading", done / max(1, n_rows))
            for index, column in enumerate(columns):
                if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
                    numeric.add(index)
            lines = np.arange(done + 1, done + 1 + len(columns[0]), dtype=np.int32)
            yield Batch([_cells(c, index in counts) for index, c in enumerate(columns)], lines)
            done += lines.size

    return Sheet(layout, batches(), keeps_empty_rows=True, numeric=numeric)


def _cells(column: pa.Array, is_count: bool) -> pa.Array:
    if is_count and pa.types.is_boolean(column.type):
        column = column.cast(pa.int8())
    if is_count and pa.types.is_signed_integer(column.type) and not column.null_count:
        return column
    if pa.types.is_decimal(column.type) and is_count:
        column = column.cast(pa.float64())
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    if not pa.types.is_duration(column.type):  # which would lose its unit
        with contextlib.suppress(pa.ArrowException):  # lists, structures and raw bytes
            return column.cast(pa.string()).fill_null("")
    return pa.array(["" if cell is None else str(cell) for cell in column.to_pylist()], pa.string())
