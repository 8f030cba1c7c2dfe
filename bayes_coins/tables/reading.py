"""The one path from a user's table to rounds."""

import os
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from bayes_coins import progress
from bayes_coins.files import link_target
from bayes_coins.tables.answers import (
    AnswerColumn,
    AnswerRounds,
    answer_rounds,
    check_no_tick_box,
    check_yes_occurs,
    notes_on_answers,
    tick_boxes,
)
from bayes_coins.tables.arrow_text import DistinctTexts
from bayes_coins.tables.covariates import CovariateText
from bayes_coins.tables.kept import KeptTable
from bayes_coins.tables.keywords import with_keywords_of
from bayes_coins.tables.layout import NAME_ROLES, TableLayout
from bayes_coins.tables.missing import MissingCodes
from bayes_coins.tables.names import read_names
from bayes_coins.tables.opening import TableSource, opened
from bayes_coins.tables.options import ReadOptions, flag
from bayes_coins.tables.origin import Coding, Origin
from bayes_coins.tables.roles import TableRequest
from bayes_coins.tables.rows import note_on_skipped, note_on_totals, rows_to_use
from bayes_coins.tables.scanning import Scan, scan_sheet
from bayes_coins.tables.sheet import Sheet
from em_baseline.arrays import Bools, Ints
from em_baseline.checks import InputError
from em_baseline.data.answers import Answers
from em_baseline.data.counts import Place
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

    covariate_texts = _covariate_texts(sheet, scan, missing)
    all_covariates = list(chain.from_iterable(covariate_texts.values()))
    used = rows_to_use(scan, all_covariates, options, sheet.line_word)
    lines = _in_used_rows(scan.lines, used)

    def place(row: int) -> str:
        return f"{sheet.line_word} {lines[row]}"

    names, notes_on_names = _names(layout, scan, missing, used, place)
    notes = [
        note_on_skipped(scan, used, has_covariates=bool(all_covariates)),
        _note_on_overlooked_count(request, layout),
        note_on_totals(scan, sheet.line_word),
        *notes_on_names,
    ]
    numbers = _take_numbers(layout, scan, used)
    coding = like.coding if like else Coding(more_header=scan.more_header)
    answers = None
    if layout.has_faces:
        answers = Answers.of_faces(layout.items, lines.size)
    elif layout.has_answers:
        columns = _answer_columns(layout, scan, missing, used, place)
        of_answers, coding, notes_on_coding = _answer_rounds(columns, request, coding)
        numbers |= of_answers.numbers(wide=bool(layout.items))
        answers = of_answers.answers(names.get("item"), is_new=like is not None)
        notes += notes_on_coding

    typed_path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    path = None if typed_path is None else Path(typed_path)
    origin = Origin(
        name="" if path is None else path.name,
        columns=layout.described,
        options=options.given(),
        notes=tuple(note for note in notes if note is not None),
        line_word=sheet.line_word,
        lines=lines,
        cells=KeptTable(
            header=layout.header,
            parts=scan.parts,
            used=used,
            needed=layout.used_columns,
        ),
        path=None if path is None else link_target(path),
        typed_path=typed_path,
        coding=coding,
    )
    return RoundsTable(
        numbers=numbers,
        names=names,
        covariates={
            role: {text.name: text.column(used, place) for text in texts}
            for role, texts in covariate_texts.items()
        },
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


def _answer_columns(
    layout: TableLayout, scan: Scan, missing: MissingCodes, used: Bools, place: Place
) -> dict[str, AnswerColumn]:
    """Return each item's answers or, in a long table, the one column under its own name."""
    items = layout.items or [layout.header[column] for column in layout.answer_columns]
    columns = {}
    for item, column in zip(items, layout.answer_columns, strict=True):
        codes, texts = scan.texts[column]
        cells = DistinctTexts(_in_used_rows(codes, used), texts)
        is_code = missing.among(column, texts)
        columns[item] = AnswerColumn.read(layout.header[column], cells, is_code, place)
    return columns


def _answer_rounds(
    by_item: dict[str, AnswerColumn], request: TableRequest, coding: Coding
) -> tuple[AnswerRounds, Coding, list[str]]:
    """Return the rounds, how they were coded, and notes. New rows are too few to be judged."""
    yes = request.values("yes")
    columns = list(by_item.values())
    if request.earlier is None:
        check_yes_occurs(columns, yes)
        if not request.blank_is_no:
            check_no_tick_box(columns, yes)
        elif not yes:
            boxes = tick_boxes(by_item)
            coding = replace(coding, tick_boxes=boxes, only_tick_boxes=len(boxes) == len(columns))
    rounds = answer_rounds(by_item, yes, coding, blank_is_no=request.blank_is_no)
    return rounds, coding, notes_on_answers(columns, yes)


def _in_used_rows(values: np.ndarray, used: Bools) -> np.ndarray:
    """Return the values in the rows that are used, without a copy if all of them are."""
    return values if used.all() else values[used]


def _covariate_texts(
    sheet: Sheet, scan: Scan, missing: MissingCodes
) -> dict[str, list[CovariateText]]:
    """Return the covariates by role, in every row and still as the table spells them."""
    layout = sheet.layout
    by_role: dict[str, list[CovariateText]] = {}
    for named in layout.covariates:
        codes, texts = scan.texts[named.column]
        covariate = CovariateText(
            name=named.name,
            column=DistinctTexts(codes, missing.blanked(named.column, texts)),
            is_category=named.is_category or named.column in sheet.categorical,
            decimal_point=sheet.decimal_point,
            transform=named.transform,
        )
        by_role.setdefault(named.role, []).append(covariate)
    return by_role


def _names(
    layout: TableLayout, scan: Scan, missing: MissingCodes, used: Bools, place: Place
) -> tuple[dict[str, Coded], list[str]]:
    """Return the columns of names by role, and the notes on them."""
    names = {}
    notes = []
    for role in NAME_ROLES:
        for column in layout.roles.get(role, ()):
            codes, texts = scan.texts[column]
            in_used_rows = DistinctTexts(_in_used_rows(codes, used), missing.blanked(column, texts))
            names[role], new_notes = read_names(role, layout.header[column], in_used_rows, place)
            notes.extend(new_notes)
    return names, notes


def _take_numbers(layout: TableLayout, scan: Scan, used: Bools) -> dict[str, Any]:
    """Take the counts out of the scan, one at a time, so that they are never all held twice."""
    numbers: dict[str, Any] = {"tosses": layout.constant_tosses}
    for role in list(scan.counts):
        values = _in_used_rows(scan.counts.pop(role), used)
        if values.ndim == 2:  # a wide table's, and negative where an item was not measured
            values = np.ma.masked_less(values, 0, copy=False)
        numbers[role] = values
    return numbers


def _note_on_overlooked_count(request: TableRequest, layout: TableLayout) -> str | None:
    name = request.overlooked_count(layout)
    if name is None:
        return None
    return (
        f"The column {name!r} was not used. If it says how many times each row occurred, "
        f"give --count {name}; otherwise --count none."
    )
