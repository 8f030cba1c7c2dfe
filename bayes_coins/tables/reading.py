"""The one path from a user's table to rounds."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
import pyarrow.compute as pc

from bayes_coins import progress
from bayes_coins.files import FilePath
from bayes_coins.tables.cells import parse_names
from bayes_coins.tables.frames import frame_sheet, parquet_sheet
from bayes_coins.tables.header import Wanted
from bayes_coins.tables.options import ReadOptions
from bayes_coins.tables.origin import Origin
from bayes_coins.tables.scanning import Scan, scan
from bayes_coins.tables.sheet import Sheet
from bayes_coins.tables.text import text_sheet
from bayes_coins.tables.totals import ends_in_totals
from em_baseline.arrays import Ints
from em_baseline.checks import InputError, counted
from em_baseline.data.names import Coded, lookalikes
from em_baseline.data.rounds import Rounds

if TYPE_CHECKING:
    import pandas as pd

type TableSource = FilePath | pd.DataFrame

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")


@dataclass(frozen=True, eq=False)
class Table:
    """A table's rounds, column by column, before they are merged into patterns."""

    heads: Ints
    tosses: Ints
    counts: Ints | None
    labels: Coded | None
    same_coin: Coded | None
    groups: Coded | None
    origin: Origin

    def rounds(self, rows: Ints | None = None) -> Rounds:
        chosen = slice(None) if rows is None else rows
        return Rounds(
            self.heads[chosen],
            self.tosses[chosen],
            counts=None if self.counts is None else self.counts[chosen],
            labels=self.labels and replace(self.labels, codes=self.labels.codes[chosen]),
            same_coin=self.same_coin and Coded(self.same_coin.codes[chosen]),
            source=self.origin if rows is None else self.origin.of_rows(rows),
        )


def read_rounds(
    source: TableSource,
    *,
    heads: str | None = None,
    tosses: str | int | None = None,
    tails: str | None = None,
    sequence: str | None = None,
    count: str | None = None,
    label: str | None = None,
    same_coin: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    skip_missing: bool = False,
    totals: Literal["skip", "keep"] | None = None,
) -> Rounds:
    """Read rounds from a CSV, TSV, workbook, Parquet or sequence file, "-", or a DataFrame.

    The arguments are the command line's options. Column names are needed only where they are not
    heads or successes, tosses or trials, tails or failures, sequence, count and coin; "none" turns
    one off. `tosses` may be a number. `totals` says what to do with a last row that sums the rest.
    """
    options = ReadOptions(
        heads=heads,
        tosses=tosses,
        tails=tails,
        sequence=sequence,
        count=count,
        label=label,
        same_coin=same_coin,
        sheet=sheet,
        encoding=encoding,
        skip_missing=skip_missing,
        totals=totals,
    )
    return read_table(source, options).rounds()


def read_table(source: TableSource, options: ReadOptions, like: Origin | None = None) -> Table:
    """`like` is an earlier table, whose column options apply wherever they suit this one."""
    progress.say("Reading")
    with _opened(source, Wanted(options, like.options if like else {})) as sheet:
        found = scan(sheet, options)
    notes = []
    if n_skipped := int(np.count_nonzero(~found.cells.used)):
        notes.append(f"Left out {counted(n_skipped, 'row')} with empty counts.")
    n_rows = found.numbers["heads"].size
    if options.totals != "keep" and ends_in_totals(found, sheet.layout):
        place = f"{sheet.line_word} {found.numbers['lines'][-1]}"
        if options.totals is None:
            raise InputError(
                f"In {place}, the counts equal the sums above, so it looks like a totals row; "
                "leave it out with --totals skip, or count it as a round with --totals keep."
            )
        notes.append(f"Left out the totals in {place}.")
        found.cells.used[np.flatnonzero(found.cells.used)[-1]] = False
        n_rows -= 1
    names = {role: _names(role, found, n_rows, notes) for role in list(found.names)}
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    origin = Origin(
        "" if path is None else path.name,
        sheet.layout.columns_used(),
        options.given(),
        tuple(notes),
        sheet.line_word,
        found.numbers.pop("lines")[:n_rows],
        found.cells,
        path and path.resolve(),
    )
    numbers = {name: found.numbers.pop(name)[:n_rows] for name in list(found.numbers)}
    for column in numbers.values():
        column.flags.writeable = False  # so that Rounds needs no copy
    return Table(
        numbers["heads"],
        numbers["tosses"],
        numbers.get("count"),
        names.get("label"),
        names.get("same_coin"),
        names.get("by"),
        origin,
    )


def _names(role: str, found: Scan, n_rows: int, notes: list[str]) -> Coded:
    coded, distinct = parse_names(found.names.pop(role))
    if role != "label":  # lookalike labels are an error; ids may differ by case on purpose
        plain = pc.replace_substring(pc.utf8_lower(distinct), " ", "")
        if len(plain.unique()) < len(distinct) and (pair := lookalikes(distinct.to_pylist())):
            notes.append(
                f"{pair[0]!r} and {pair[1]!r} differ only by case or spaces, and were kept apart."
            )
    return Coded(coded.codes[:n_rows], () if role == "same_coin" else tuple(distinct.to_pylist()))


@contextmanager
def _opened(source: TableSource, wanted: Wanted) -> Iterator[Sheet]:
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    if wanted.options.sheet is not None and not (path and path.suffix.lower() in _WORKBOOKS):
        raise InputError("--sheet is for workbooks, and this table is not one.")
    if not isinstance(source, str | os.PathLike):
        if not hasattr(source, "iloc") or source.ndim != 2:
            raise InputError(f"Cannot read a {type(source).__name__}; give a path or a DataFrame.")
        yield frame_sheet(source, wanted)
        return
    path = Path(source)
    try:
        if path.suffix.lower() in _WORKBOOKS:
            from bayes_coins.tables.workbook import workbook_sheet

            yield workbook_sheet(path, wanted)
        elif path.suffix.lower() in _PARQUET:
            path.stat()  # Arrow's own message for a missing file is long
            yield parquet_sheet(path, wanted)
        else:
            with _text_stream(path, wanted.options.encoding) as stream:
                yield text_sheet(stream, wanted, None if source == "-" else path.stat().st_size)
    except UnicodeError:
        raise InputError(
            f"{path} is not {wanted.options.encoding or 'UTF-8'} text; name its encoding with "
            "--encoding, such as cp1252 or utf-16."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None


@contextmanager
def _text_stream(path: Path, encoding: str | None) -> Iterator[io.TextIOWrapper]:
    piped = str(path) == "-"
    raw = sys.stdin.buffer if piped else path.open("rb")
    try:
        stream = io.TextIOWrapper(raw, encoding or "utf-8")
    except LookupError:
        raise InputError(f"There is no text encoding called {encoding!r}.") from None
    try:
        yield stream
    finally:
        stream.detach() if piped else stream.close()
