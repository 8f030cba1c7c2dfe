"""Tables whose columns already have names and types: DataFrames and Parquet files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from bayes_coins import progress
from bayes_coins.tables.layout import TableLayout
from bayes_coins.tables.roles import TableRequest
from bayes_coins.tables.sheet import Batch, Sheet
from em_baseline.checks import InputError

if TYPE_CHECKING:
    import pandas as pd

_ROWS_IN_A_BATCH = 500_000  # so that only some of the table is ever held as text


def parquet_sheet(path: Path, request: TableRequest) -> Sheet:
    """Open a Parquet file."""
    try:
        file = pyarrow.parquet.ParquetFile(pa.OSFile(str(path)))
        if file.schema_arrow.pandas_metadata:  # only pandas can restore its periods, bins and index
            import pandas as pd

            return frame_sheet(pd.read_parquet(path), request)
    except pa.ArrowException as error:
        raise _damaged(path, error) from None
    layout = request.layout(file.schema_arrow.names)
    sheet = _typed_sheet(layout, _parquet_parts(path, file), file.metadata.num_rows)
    for column, stored_type in enumerate(file.schema_arrow.types):
        if pa.types.is_dictionary(stored_type):  # as a factor of R's is
            sheet.categorical.add(column)
    return sheet


def _parquet_parts(path: Path, file: pyarrow.parquet.ParquetFile) -> Iterator[list[pa.Array]]:
    try:
        for part in file.iter_batches(_ROWS_IN_A_BATCH):
            yield [_decoded(column) for column in part.columns]
    except (pa.ArrowException, OSError) as error:
        raise _damaged(path, error) from None


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} cannot be read as Parquet: {error}")


def frame_sheet(frame: pd.DataFrame, request: TableRequest) -> Sheet:
    """Open a DataFrame. An index that has a name or holds text becomes its first columns."""
    n_row_names = 0
    if _index_is_data(frame):
        n_row_names = frame.index.nlevels
        frame = frame.reset_index(allow_duplicates=True)
    layout = request.layout([str(name) for name in frame.columns], n_row_names)
    sheet = _typed_sheet(layout, _frame_parts(frame), len(frame))
    for column, dtype in enumerate(frame.dtypes):
        if dtype == "category":
            sheet.categorical.add(column)
    # Numbers can also hide in a column of mixed types, or among categories.
    for column in layout.sequence_columns:
        if any(isinstance(cell, Real) for cell in frame.iloc[:, column].dropna().unique()):
            sheet.numeric.add(column)
    return sheet


def _index_is_data(frame: pd.DataFrame) -> bool:
    index = frame.index
    has_a_new_name = any(name is not None and name not in frame.columns for name in index.names)
    # An index of text may be all that marks a row as the totals.
    is_unnamed_text = index.name is None and index.dtype.kind == "O"
    return has_a_new_name or is_unnamed_text


def _frame_parts(frame: pd.DataFrame) -> Iterator[list[pa.Array]]:
    for first in range(0, len(frame), _ROWS_IN_A_BATCH):
        part = frame.iloc[first : first + _ROWS_IN_A_BATCH]
        yield [_from_pandas(column) for _, column in part.items()]


def _from_pandas(column: pd.Series) -> pa.Array:
    """Return a column as Arrow holds it or, where that would lose its sense, as pandas prints it.

    Arrow stores periods, bins and durations as bare numbers, and refuses cells of mixed types.
    """
    with suppress(pa.ArrowException, TypeError, OverflowError):
        chunks = pa.chunked_array(pa.array(column, from_pandas=True))
        array = _decoded(chunks.combine_chunks())
        is_extension = isinstance(array.type, pa.BaseExtensionType)
        if not is_extension and not pa.types.is_duration(array.type):
            return array
    return pa.array([str(cell) for cell in column], pa.string(), mask=column.isna().to_numpy())


def _decoded(column: pa.Array) -> pa.Array:
    """Return a column of categories as their values, and any other as it is."""
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def _typed_sheet(layout: TableLayout, parts: Iterable[Sequence[pa.Array]], n_rows: int) -> Sheet:
    numeric: set[int] = set()  # filled as the parts show their types
    count_columns = layout.count_columns

    def batches() -> Iterator[Batch]:
        rows_done = 0
        for part in parts:
            progress.say("Reading", rows_done / max(1, n_rows))
            columns = []
            for index, column in enumerate(part):
                if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
                    numeric.add(index)
                columns.append(_as_counts(column) if index in count_columns else _as_text(column))
            batch = Batch.of_columns(columns, lines_before=rows_done)
            yield batch
            rows_done += batch.n_rows

    return Sheet(
        layout=layout,
        batches=batches(),
        keeps_empty_rows=True,
        numeric=numeric,
    )


def _as_counts(column: pa.Array) -> pa.Array:
    """Return a column of counts as integers if none is missing, and otherwise as text."""
    if pa.types.is_boolean(column.type):
        column = column.cast(pa.int8())
    if pa.types.is_signed_integer(column.type) and not column.null_count:
        return column
    if pa.types.is_decimal(column.type):
        column = column.cast(pa.float64())  # or 2.000 would look like two thousand
    return _as_text(column)


def _as_text(column: pa.Array) -> pa.Array:
    """Return a column of any type as text, with "" for a missing value."""
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    if not pa.types.is_duration(column.type):  # which would lose its unit
        with suppress(pa.ArrowException):  # lists, structures and raw bytes
            return column.cast(pa.string()).fill_null("")
    return pa.array(["" if cell is None else str(cell) for cell in column.to_pylist()], pa.string())
