"""The one pass over a sheet's rows, which gathers all that the later steps need."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_coins.tables.arrow_text import (
    DistinctTexts,
    as_bools,
    distinct_texts,
    has_match,
    is_among,
    is_blank,
)
from bayes_coins.tables.counts import CountReader, RowCounts
from bayes_coins.tables.kept import BatchCompressor
from bayes_coins.tables.layout import COVARIATE_ROLES, NAME_ROLES, TableLayout
from bayes_coins.tables.missing import MissingCodes
from bayes_coins.tables.more_header import HeaderSkipper
from bayes_coins.tables.roles import TableRequest
from bayes_coins.tables.sheet import Batch, Sheet
from bayes_coins.tables.spellings import ERROR_VALUE
from bayes_coins.tables.strays import stray_rows
from bayes_coins.tables.totals import TotalsFinder
from em_baseline.arrays import Bools, Codes, Ints
from em_baseline.checks import MAX_CELLS, MAX_ROWS, InputError, and_others

_FENCES = ("```", "````", "~~~")  # what closes a table that was copied out of Markdown
_SPREADSHEET_ERROR = rf"^(#N/A|{ERROR_VALUE})$"  # these start with #, and are no comments


@dataclass(frozen=True, eq=False)
class Scan:
    """What was found in the rows of a sheet that are not empty."""

    lines: Codes  # where each row starts in the file
    counts: RowCounts
    is_complete: Bools  # whether a row has every count that it needs
    totals: Ints  # the rows that look like totals
    texts: dict[int, DistinctTexts]  # of the columns with names, covariates or answers
    more_header: tuple[int, ...]  # the checksums of the rows that were passed over
    parts: tuple[bytes, ...]  # of a `KeptTable`


def scan_sheet(sheet: Sheet, request: TableRequest, missing: MissingCodes) -> Scan:
    """Go through all the rows, and refuse the table if any of its counts is bad."""
    options = request.options
    skipper = HeaderSkipper(sheet, request)
    reader = CountReader(sheet, missing, options)
    totals = TotalsFinder(sheet.layout)
    comments = _CommentFinder()
    # Each of these gains one part from each batch.
    lines: list[np.ndarray] = []
    is_complete: list[np.ndarray] = []
    counts: dict[str, list[np.ndarray]] = defaultdict(list)
    texts: dict[int, list[pa.Array]] = {column: [] for column in _text_columns(sheet.layout)}

    with BatchCompressor() as compressor:
        for batch in _filled_batches(sheet, skipper.batches()):
            compressor.add(batch.columns)
            if sheet.line_word == "line":  # only a text file can have comments
                comments.note(batch)
            checked = np.ones(batch.n_rows, dtype=bool)
            if options.totals != "keep":
                checked = ~totals.note(batch)  # a row of means need not hold whole numbers
            if sheet.layout.has_answers:  # such a word may be a unit's answer, so its count matters
                checked[:] = True
            batch_counts, batch_is_complete = reader.read(batch, checked)
            lines.append(batch.lines)
            is_complete.append(batch_is_complete)
            for name, values in batch_counts.items():
                counts[name].append(values)
            for column, parts in texts.items():
                parts.append(batch.columns[column])
        comments.check()
        reader.raise_first_fault()
        if not lines:
            raise InputError("There are no rounds below the header.")
        compressed_parts = compressor.finish()

    all_counts = {name: _joined(parts) for name, parts in counts.items()}
    # Each column's full text is let go as soon as its distinct texts are known.
    all_texts = {column: distinct_texts(texts.pop(column)) for column in list(texts)}
    total_rows = totals.rows(all_counts)
    if sheet.layout.has_answers and options.totals != "keep":
        columns = sheet.layout.answer_columns
        names = [sheet.layout.header[column] for column in columns]
        total_rows = stray_rows(names, [all_texts[column] for column in columns], total_rows)
    return Scan(
        lines=_joined(lines),
        counts=all_counts,
        is_complete=_joined(is_complete),
        totals=total_rows,
        texts=all_texts,
        more_header=tuple(skipper.checksums),
        parts=compressed_parts,
    )


def _text_columns(layout: TableLayout) -> list[int]:
    roles = NAME_ROLES + COVARIATE_ROLES
    of_the_row = [column for role in roles for column in layout.roles.get(role, ())]
    return of_the_row + layout.answer_columns


def _filled_batches(sheet: Sheet, batches: Iterator[Batch]) -> Iterator[Batch]:
    """Go through the batches without their empty rows, and stop at a table that is too long."""
    most_rows = min(MAX_ROWS, 2 * MAX_CELLS // len(sheet.layout.slots))
    for batch in batches:
        if batch.lines[-1] > most_rows:
            raise InputError(f"The table has more rounds than the limit of {MAX_ROWS:,}.")
        if not sheet.keeps_empty_rows:
            batch = _without_empty_rows(batch)
        if batch.n_rows:
            yield batch


def _without_empty_rows(batch: Batch) -> Batch:
    if any(column.type != pa.string() for column in batch.columns):
        return batch  # a column of integers has a value in every row
    first_cells, *other_columns = batch.columns
    is_empty = is_blank(first_cells) | is_among(first_cells, _FENCES)
    for column in other_columns:
        if not is_empty.any():
            return batch
        is_empty &= is_blank(column)
    return batch.where(~is_empty)


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    """Join the parts of a column and empty their list, so that the table is not held twice."""
    whole = np.concatenate(parts)
    parts.clear()
    return whole


class _CommentFinder:
    """Notes the rows that start with #, which someone may have meant to take out."""

    def __init__(self) -> None:
        self._n_rows = 0
        self._lines = [np.empty(0, np.int32)]

    def note(self, batch: Batch) -> None:
        self._n_rows += batch.n_rows
        first_cells = batch.columns[0]
        if first_cells.type != pa.string():
            return
        is_marked = as_bools(pc.starts_with(first_cells, "#"))
        is_error = has_match(first_cells.filter(is_marked), _SPREADSHEET_ERROR)
        self._lines.append(batch.lines[is_marked][~is_error])

    def check(self) -> None:
        """Refuse such rows, unless they are half of all or more, and so are merely numbered."""
        lines = np.concatenate(self._lines)
        if 0 < 2 * lines.size < self._n_rows:
            raise InputError(
                f"In line {lines[0]}, the row starts with # as if it were commented out; "
                f"remove the row, or the # if it is a round{and_others(lines.size - 1)}."
            )
