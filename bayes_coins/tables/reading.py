"""The one path from a user's table to rounds."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bayes_coins import progress
from bayes_coins.files import link_target
from bayes_coins.tables.kept import KeptTable
from bayes_coins.tables.keywords import with_keywords_of
from bayes_coins.tables.layout import TableLayout
from bayes_coins.tables.missing import MissingCodes
from bayes_coins.tables.opening import TableSource, opened
from bayes_coins.tables.options import ReadOptions, flag
from bayes_coins.tables.origin import Origin
from bayes_coins.tables.roles import TableRequest
from bayes_coins.tables.scanning import scan_sheet
from bayes_coins.tables.unused import MOST_PATTERNS, note_on_copy_number, note_on_count
from bayes_coins.tables.used_rows import UsedRows
from em_baseline.arrays import Ints
from em_baseline.checks import InputError
from em_baseline.data.answers import Answers
from em_baseline.data.covariates import Column
from em_baseline.data.names import Coded
from em_baseline.data.rounds import Rounds

__all__ = ["RoundsTable", "TableSource", "read_rounds", "read_table"]


@dataclass(frozen=True, eq=False)
class RoundsTable:
    """A table's rounds, column by column, before they are merged into patterns."""

    # The "heads", the "tosses", which may be one number, and any "count". In a wide table the
    # first two are masked where an item was not measured.
    numbers: dict[str, Any]
    names: dict[str, Coded]  # by role
    covariates: dict[str, dict[str, Column]]  # by role, then by column
    items: tuple[str, ...]  # of a wide table
    answers: Answers | None  # of the whole table, so that every group has the same ones
    origin: Origin

    @property
    def groups(self) -> Coded | None:
        """Each row's group, if the groups are to be fitted separately."""
        return self.names.get("by")

    def rounds(self, rows: Ints | None = None) -> Rounds:
        """Return the rounds of the whole table, or of some of its rows."""
        chosen = slice(None) if rows is None else rows
        numbers = {
            role: values[chosen] if np.ndim(values) else values
            for role, values in self.numbers.items()
        }
        names = {role: column[chosen] for role, column in self.names.items()}
        covariates = {
            role: {name: column[chosen] for name, column in columns.items()}
            for role, columns in self.covariates.items()
        }
        return Rounds(
            heads=numbers["heads"],
            tosses=numbers["tosses"],
            counts=numbers.get("count"),
            labels=names.get("label"),
            same_coin=names.get("same_coin"),
            items=self.items if self.items else names.get("item"),
            covariates=covariates.get("covariates"),
            weight_covariates=covariates.get("weight_covariates"),
            source=self.origin if rows is None else self.origin.of_rows(rows),
            answers=None if self.answers is None else self.answers[chosen],
        )


@with_keywords_of(ReadOptions, without={"by"})  # groups are for `compare_by`
def read_rounds(source: TableSource, **options: Any) -> Rounds:
    """Read rounds from a text table, a workbook, Parquet, a list of sequences or a DataFrame.

    A row is a round: some heads out of some tosses. Columns with the usual names are found by
    themselves, in any letter case, and the name "none" turns one of them off. Once you name the
    heads, a percentage or a sequence, no count, coin or sequence column is used unasked. The
    keywords are the command line's input options.

    Parameters
    ----------
    source : str, path or DataFrame
        The table, or "-" for standard input. A file's ending tells its kind: .xlsx, .xlsm, .xlsb,
        .xls and .ods are workbooks, and .parquet and .pq are Parquet. Any other is text, with
        commas, semicolons, tabs, pipes or spaces between its cells, or with one sequence such as
        HTTH on each line. Text that ends in .gz is unpacked.
    {options}

    Returns
    -------
    Rounds
        The checked rounds. Their `source.columns` says which columns were used, and their
        `source.notes` says what was left out or looked doubtful.

    Raises
    ------
    InputError
        If the table cannot be read, lacks a column or has a bad cell. The message gives the first
        such cell's line, column and value.

    See Also
    --------
    Rounds : Make rounds from arrays.
    compare_by : Read a table with the same keywords, and fit each of its groups.

    Examples
    --------
    >>> import bayes_coins as bc
    >>> bc.read_rounds(bc.two_coins_path())
    Rounds(5 rounds, 33 heads in 50 tosses, 5 patterns)

    Columns with other names must be named:

    >>> import pandas as pd
    >>> lots = pd.DataFrame({"faulty": [2, 0, None, 7], "tested": [40, 40, 40, 50]})
    >>> rounds = bc.read_rounds(lots, heads="faulty", tosses="tested", skip_missing=True)
    >>> rounds
    Rounds(3 rounds, 9 heads in 130 tosses, 3 patterns)
    >>> rounds.source.notes
    ('Left out 1 row with empty counts.',)
    """
    return read_table(source, ReadOptions(**options)).rounds()


def read_table(
    source: TableSource, options: ReadOptions, like: Origin | None = None
) -> RoundsTable:
    """Read a table's rounds, with its groups if it has any.

    `like` is an earlier table, whose column options apply wherever they suit this one.
    """
    options.check()
    progress.say("Reading")
    request = TableRequest(options, earlier=like)
    with opened(source, request) as sheet:
        layout = sheet.layout
        _check_options_suit(layout, options)
        missing = MissingCodes.of(request.values("missing"), layout, lenient=not options.missing)
        scan = scan_sheet(sheet, request, missing)

    rows = UsedRows(sheet, scan, request, missing)
    names = rows.names()
    numbers, answers = rows.rounds(names.get("item"))
    covariates = rows.covariates(numbers)
    cells = KeptTable(
        header=layout.header,
        parts=scan.parts,
        used=rows.used,
        needed=layout.used_columns,
    )
    notes = [note_on_copy_number(layout), *rows.notes]
    if not request.speaks_of_count(layout):
        notes.append(note_on_count(layout, cells, _responses(layout, numbers, answers)))

    typed_path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    path = None if typed_path is None else Path(typed_path)
    origin = Origin(
        name="" if path is None else path.name,
        columns=layout.described,
        options=options.given(),
        notes=tuple(note for note in notes if note is not None),
        line_word=sheet.line_word,
        lines=rows.lines,
        cells=cells,
        path=None if path is None else link_target(path),
        typed_path=typed_path,
        coding=rows.coding,
    )
    return RoundsTable(
        numbers=numbers,
        names=names,
        covariates=covariates,
        items=layout.items,
        answers=answers,
        origin=origin,
    )


def _check_options_suit(layout: TableLayout, options: ReadOptions) -> None:
    if layout.items and "item" in layout.roles:
        several = flag(next(iter(layout.slots[0])))
        raise InputError(
            f"--item is for a long table, and several {several} for a wide one; give only one."
        )
    for option in ("yes", "blank_is_no"):
        if option in options.given() and not layout.has_answers:
            raise InputError(
                f"{flag(option)} is for answers; name their columns with --answers, "
                "in place of --heads and --tosses."
            )


def _responses(
    layout: TableLayout, numbers: dict[str, Any], answers: Answers | None
) -> list[np.ndarray]:
    """Return each item's codes, with -1 for none, if a row is one answer to each of them."""
    if not layout.items or not (layout.has_answers or layout.constant_tosses == 1):
        return []
    heads = numbers["heads"]
    if len(heads) > MOST_PATTERNS:
        return []
    codes = heads.data if answers is None else answers.codes
    return list(np.where(np.ma.getmaskarray(heads), -1, codes).T)
