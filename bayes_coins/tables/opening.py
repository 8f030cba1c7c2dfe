"""Opening each kind of source as a sheet."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayes_coins.files import FilePath
from bayes_coins.tables.frames import frame_sheet, parquet_sheet
from bayes_coins.tables.roles import TableRequest
from bayes_coins.tables.sheet import Sheet
from bayes_coins.tables.text import text_sheet
from em_baseline.checks import InputError

if TYPE_CHECKING:
    import pandas as pd

type TableSource = FilePath | pd.DataFrame

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
_GZIP = (".gz", ".bgz")


@contextmanager
def opened(source: TableSource, request: TableRequest) -> Iterator[Sheet]:
    ending = Path(source).suffix.lower() if isinstance(source, str | os.PathLike) else None
    if request.options.sheet is not None and ending not in _WORKBOOKS:
        raise InputError("--sheet is for workbooks, and this table is not one.")
    if request.options.no_header and (ending is None or ending in _PARQUET):
        raise InputError("--no-header is for text and workbooks; this table's columns have names.")
    if not isinstance(source, str | os.PathLike):
        if not hasattr(source, "iloc") or source.ndim != 2:
            raise InputError(f"Cannot read a {type(source).__name__}; give a path or a DataFrame.")
        yield frame_sheet(source, request)
        return
    path = Path(source)
    try:
        if ending in _WORKBOOKS:
            from bayes_coins.tables.workbook import workbook_sheet

            yield workbook_sheet(path, request)
        elif ending in _PARQUET:
            path.stat()  # Arrow's own message for a missing file is long
            yield parquet_sheet(path, request)
        else:
            with _text_stream(path, request.options.encoding) as stream:
                yield text_sheet(
                    stream,
                    request,
                    None if source == "-" or ending in _GZIP else path.stat().st_size,
                )
    except UnicodeError:
        raise InputError(
            f"{path} is not {request.options.encoding or 'UTF-8'} text; name its encoding with "
            "--encoding, such as cp1252 or utf-16."
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}."
        ) from None


@contextmanager
def _text_stream(path: Path, encoding: str | None) -> Iterator[io.TextIOWrapper]:
    if (piped := str(path) == "-") and sys.stdin is None:
        raise InputError("Cannot read standard input: it is closed.")
    opener: Any = gzip.open if path.suffix.lower() in _GZIP else open
    with nullcontext(sys.stdin.buffer) if piped else opener(path, "rb") as raw:
        try:
            stream = io.TextIOWrapper(raw, encoding or "utf-8")
        except LookupError:
            raise InputError(f"There is no text encoding called {encoding!r}.") from None
        try:
            yield stream
        finally:
            stream.detach()  # or it would close standard input
