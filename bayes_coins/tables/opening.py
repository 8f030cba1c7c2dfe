"""Opening each kind of source as a sheet."""

from __future__ import annotations

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from bayes_coins.files import FilePath
from bayes_coins.tables.frames import frame_sheet, parquet_sheet
from bayes_coins.tables.options import ReadOptions
from bayes_coins.tables.roles import TableRequest
from bayes_coins.tables.sheet import Sheet
from bayes_coins.tables.text import text_sheet
from em_baseline.checks import InputError

if TYPE_CHECKING:
    import pandas as pd

type TableSource = FilePath | pd.DataFrame

_WORKBOOK_ENDINGS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET_ENDINGS = (".parquet", ".pq")
_GZIP_ENDINGS = (".gz", ".bgz")
_STANDARD_INPUT = "-"  # only as a string, since Path("./-") is equal to Path("-")


@contextmanager
def opened(source: TableSource, request: TableRequest) -> Iterator[Sheet]:
    """Open a table. A failure to read it, now or as its rows are gone through, is an InputError."""
    if not isinstance(source, str | os.PathLike):
        _check_options_apply(request.options, is_workbook=False, has_column_names=True)
        # Asking pandas would load it, only to refuse something else.
        if not hasattr(source, "iloc") or source.ndim != 2:
            raise InputError(f"Cannot read a {type(source).__name__}; give a path or a DataFrame.")
        yield frame_sheet(source, request)
        return

    try:
        with _opened_file(source, request) as sheet:
            yield sheet
    except UnicodeError:
        encoding = request.options.encoding if request.options.encoding else "UTF-8"
        raise InputError(
            f"{Path(source)} is not {encoding} text; "
            "name its encoding with --encoding, such as cp1252 or utf-16."
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        reason = error.strerror if isinstance(error, OSError) and error.strerror else error
        raise InputError(f"Cannot read {Path(source)}: {reason}.") from None


def _check_options_apply(
    options: ReadOptions, *, is_workbook: bool, has_column_names: bool
) -> None:
    if options.sheet is not None and not is_workbook:
        raise InputError("--sheet is for workbooks, and this table is not one.")
    if options.no_header and has_column_names:
        raise InputError("--no-header is for text and workbooks; this table's columns have names.")


@contextmanager
def _opened_file(source: FilePath, request: TableRequest) -> Iterator[Sheet]:
    path = Path(source)
    is_workbook = path.suffix.lower() in _WORKBOOK_ENDINGS
    is_parquet = path.suffix.lower() in _PARQUET_ENDINGS
    _check_options_apply(request.options, is_workbook=is_workbook, has_column_names=is_parquet)
    if is_workbook:
        from bayes_coins.tables.workbook import workbook_sheet

        yield workbook_sheet(path, request)
    elif is_parquet:
        path.stat()  # Arrow's own message for a missing file is long
        yield parquet_sheet(path, request)
    else:
        with _text_stream(source, request.options.encoding) as stream:
            yield text_sheet(stream, request, _size_of_text(source))


@contextmanager
def _text_stream(source: FilePath, encoding: str | None) -> Iterator[io.TextIOWrapper]:
    with _byte_stream(source) as raw:
        try:
            stream = io.TextIOWrapper(raw, encoding if encoding else "utf-8")
        except LookupError:
            raise InputError(f"There is no text encoding called {encoding!r}.") from None
        try:
            yield stream
        finally:
            stream.detach()  # or it would close standard input


def _byte_stream(source: FilePath) -> AbstractContextManager[BinaryIO | gzip.GzipFile]:
    if source == _STANDARD_INPUT:
        if sys.stdin is None:
            raise InputError("Cannot read standard input: it is closed.")
        return nullcontext(sys.stdin.buffer)
    path = Path(source)
    if path.suffix.lower() in _GZIP_ENDINGS:
        return gzip.open(path, "rb")
    return path.open("rb")


def _size_of_text(source: FilePath) -> int | None:
    """Return how many bytes there are to read, if that can be known."""
    path = Path(source)
    if source == _STANDARD_INPUT or path.suffix.lower() in _GZIP_ENDINGS:
        return None
    return path.stat().st_size
