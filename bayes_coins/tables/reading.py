"""The one path from a user's table to rounds."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_coins import progress
from bayes_coins.tables.cells import (
    ERROR_VALUE,
    MISSING_NAMES,
    UNCALCULATED,
    UNKNOWN_MARKS,
    distinct_texts,
)
from bayes_coins.tables.covariates import CovariateText
from bayes_coins.tables.keywords import with_keywords_of
from bayes_coins.tables.opening import TableSource, opened
from bayes_coins.tables.options import ReadOptions
from bayes_coins.tables.origin import KeptTable, Origin
from bayes_coins.tables.roles import COVARIATE_ROLES, NAME_ROLES, TableRequest
from bayes_coins.tables.scanning import Scan, scan
from bayes_coins.tables.sheet import Sheet
from em_baseline.arrays import Bools, Ints
from em_baseline.checks import InputError, and_others, counted, listing
from em_baseline.data.counts import Place
from em_baseline.data.covariates import Column
from em_baseline.data.names import UNKNOWN, Coded, lookalikes
from em_baseline.data.rounds import Rounds

__all__ = ["RoundsTable", "TableSource", "read_rounds", "read_table"]


@dataclass(frozen=True, eq=False)
class RoundsTable:
    """A table's rounds, column by column, before they are merged into patterns."""

    numbers: dict[str, Any]  # heads, tosses and any counts; in a wide table, masked if not measured
    names: dict[str, Coded]  # by role
    covariates: dict[str, dict[str, Column]]  # by role, then by column
    items: tuple[str, ...]  # of a wide table
    origin: Origin

    @property
    def groups(self) -> Coded | None:
        return self.names.get("by")

    def rounds(self, rows: Ints | None = None) -> Rounds:
        chosen = slice(None) if rows is None else rows
        numbers = {name: v[chosen] if np.ndim(v) else v for name, v in self.numbers.items()}
        names = {role: coded[chosen] for role, coded in self.names.items()}
        covariates: dict[str, Any] = {
            role: {name: column[chosen] for name, column in columns.items()}
            for role, columns in self.covariates.items()
        }
        return Rounds(
            numbers["heads"],
            numbers["tosses"],
            counts=numbers.get("count"),
            labels=names.get("label"),
            same_coin=names.get("same_coin"),
            items=self.items or names.get("item"),
            source=self.origin if rows is None else self.origin.of_rows(rows),
            **covariates,
        )


@with_keywords_of(ReadOptions, without={"by"})  # groups are for `compare_by`
def read_rounds(source: TableSource, **options: Any) -> Rounds:
    """Read rounds from a text table, a workbook, Parquet, a list of sequences or a DataFrame.

    A row is a round: some heads out of some tosses. Columns with the usual names are found by
    themselves, in any letter case, and the name "none" turns one of them off. Once you name the
    heads, a percentage or a sequence, no count, coin or sequence column is used unasked. The
    keywords are the command line's input options, and messages spell them as it does.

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
    """`like` is an earlier table, whose column options apply wherever they suit this one."""
    options.check()
    progress.say("Reading")
    request = TableRequest(options, like.options if like else {})
    with opened(source, request) as sheet:
        found = scan(sheet, options)
    layout, notes = sheet.layout, list[str]()
    if layout.items and "item" in layout.roles:
        raise InputError(
            "--item is for a long table, and several --heads for a wide one; give only one."
        )
    if name := request.overlooked_count(layout):
        notes.append(
            f"The column {name!r} was not used. If it says how many times each row occurred, "
            f"give --count {name}; otherwise --count none."
        )
    texts = {column: distinct_texts(found.texts.pop(column)) for column in list(found.texts)}
    covariates = {
        role: [
            CovariateText(
                layout.header[c],
                *texts[c],
                (role, c) in layout.categories or c in sheet.categorical,
                sheet.decimal_point,
            )
            for c in layout.roles[role]
        ]
        for role in COVARIATE_ROLES
        if role in layout.roles
    }
    used = _rows_used(
        sheet, found, options, [text for own in covariates.values() for text in own], notes
    )
    kept = slice(None) if used.all() else used
    lines = found.numbers.pop("lines")[kept]

    def place(row: int) -> str:
        return f"{sheet.line_word} {lines[row]}"

    names = {
        role: _names(
            role, layout.header[column], texts[column][0][kept], texts[column][1], place, notes
        )
        for role in NAME_ROLES
        for column in layout.roles.get(role, ())
    }
    numbers: dict[str, Any] = {"tosses": layout.constant_tosses}
    numbers |= {name: found.numbers.pop(name)[kept] for name in list(found.numbers)}
    if layout.items:
        numbers |= {
            side: np.ma.masked_less(numbers[side], 0, copy=False)
            for side in ("heads", "tosses")
            if np.ndim(numbers[side])
        }
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    origin = Origin(
        "" if path is None else path.name,
        layout.described,
        options.given(),
        tuple(notes),
        sheet.line_word,
        lines,
        KeptTable(layout.header, found.parts, used, layout.used_columns),
        path and Path(os.path.realpath(path)),
    )
    columns = {
        role: {text.name: text.column(used, place) for text in own}
        for role, own in covariates.items()
    }
    return RoundsTable(numbers, names, columns, layout.items, origin)


def _rows_used(
    sheet: Sheet,
    found: Scan,
    options: ReadOptions,
    covariates: list[CovariateText],
    notes: list[str],
) -> Bools:
    lines, word, is_round = (
        found.numbers["lines"],
        sheet.line_word,
        np.ones(found.complete.size, dtype=bool),
    )
    if found.totals.size:
        if options.totals is None:
            raise InputError(
                f"In {word} {lines[found.totals[0]]}, the row calls itself a total or a mean, or "
                "sums "
                "its neighbours, so it looks like a totals "
                f"row{and_others(found.totals.size - 1)}; "
                "leave such rows out with --totals skip, or count them as rounds with --totals "
                "keep."
            )
        notes.append(
            f"Left out the totals in {word}{'s' * (found.totals.size > 1)} "
            f"{listing(lines[found.totals], 10)}."
        )
        is_round[found.totals] = False
    used = found.complete & is_round
    for text in covariates:
        if (rows := np.flatnonzero(used & text.missing)).size and not options.skip_missing:
            raise InputError(
                f"In {word} {lines[rows[0]]}, the covariate {text.name!r} is missing; fill it in, "
                "or "
                f"leave such rows out with --skip-missing{and_others(rows.size - 1)}."
            )
        used[rows] = False
    if n_skipped := int(np.count_nonzero(is_round & ~used)):
        notes.insert(
            0,
            (
                f"Left out {counted(n_skipped, 'row')} with empty "
                f"counts{' or covariates' * bool(covariates)}."
            ),
        )
    if not used.any():
        raise InputError("There are no rounds below the header.")
    return used


def _names(
    role: str, column: str, codes: np.ndarray, texts: pa.Array, place: Place, notes: list[str]
) -> Coded:
    """A blank cell is unknown. So is "NA" and the like, unless it names a group or an item."""
    broken = np.flatnonzero(
        pc.match_substring_regex(texts, rf"^({ERROR_VALUE}|{UNCALCULATED})$").to_numpy(
            zero_copy_only=False
        )
    )
    if (rows := np.flatnonzero(np.isin(codes, broken)) if broken.size else broken).size:
        raise InputError(
            f"In {place(int(rows[0]))}, column {column!r} is "
            f"{texts[codes[rows[0]]].as_py()!r}{and_others(rows.size - 1)}."
        )
    spellings = ["", *(MISSING_NAMES + UNKNOWN_MARKS) * (role in ("label", "same_coin"))]
    unknown = pc.is_in(texts, pa.array(spellings)).to_numpy(zero_copy_only=False)
    if spelled := [text for text in texts.filter(unknown).to_pylist() if text]:
        notes.append(
            f"In column {column!r}, {listing(map(repr, spelled))} was taken to mean unknown."
        )
    if role in (
        "same_coin",
        "by",
    ):  # lookalike labels are an error; ids may differ by case on purpose
        known = texts.filter(~unknown)
        plain = pc.replace_substring(pc.utf8_lower(known), " ", "")
        if len(plain.unique()) < len(known) and (pair := lookalikes(known.to_pylist())):
            notes.append(
                f"{pair[0]!r} and {pair[1]!r} differ only by case or spaces, and were kept apart."
            )
    if unknown.any():
        codes = np.where(unknown[codes], np.int32(UNKNOWN), codes)
    return Coded(codes, () if role == "same_coin" else tuple(texts.to_pylist()))
