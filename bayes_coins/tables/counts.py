"""Reading each row's heads, tosses and count from its cells, and noticing every bad cell.

A table may say a thing twice, as with heads, tails and tosses, or with heads and a sequence. Every
column that says it is read, and they must agree.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bayes_coins.tables import cells
from bayes_coins.tables.advice import advice_on_cell, advice_on_more_header
from bayes_coins.tables.layout import COUNTING_ROLES, Roles
from bayes_coins.tables.missing import MissingCodes
from bayes_coins.tables.more_header import MOST_HEADER_ROWS
from bayes_coins.tables.options import ReadOptions, flag
from bayes_coins.tables.sentinels import looks_like_a_code, option_for
from bayes_coins.tables.sheet import Batch, Sheet
from bayes_coins.tables.spellings import ERROR_VALUE, TRUTH_VALUES, UNCALCULATED
from em_baseline.arrays import Bools, Ints
from em_baseline.checks import MAX_ROUNDS, MAX_TOSSES, InputError, and_others

_LONGEST_CELL_SHOWN = 40  # so that a message stays short
_LEAST_CODE = 77  # a smaller count that is too large is more likely a slip
_ADVICE = {
    cells.EMPTY: "fill it in, or leave such rows out with --skip-missing",
    cells.NOT_A_COUNT: "expected a whole number, 0 or more",
    cells.NOT_WHOLE: "expected a whole number, 0 or more (a percentage goes in --percent)",
    cells.AMBIGUOUS: "the mark could be for thousands or for decimals, so leave it out",
    cells.TOO_LARGE: "the limit is {limit:,}",
    cells.NOT_A_SEQUENCE: "expected H and T, or 1 and 0 (--sequence none ignores the column)",
    cells.NOT_A_PERCENTAGE: "no whole number of heads is that percentage of the tosses",
    cells.TOO_COARSE: "so few digits fit several numbers of heads; give the heads themselves",
}

# The "heads" of each row and, where columns give them, its "tosses" and its "count". In a wide
# table the heads and tosses are (row, item). A value is negative where the cell holds none.
type RowCounts = dict[str, np.ndarray]


class _Statement(NamedTuple):
    """What one column, or the option --tosses, says of a count in each row of a batch."""

    values: Ints  # negative where the cell holds no count, and then one of the reasons in `cells`
    column: int | None  # None for the option
    includes_heads: bool = False  # whether these are tosses, got by adding the heads to its tails


class CountReader:
    """Reads the counts of one batch after another. It counts the bad cells, and words the first."""

    def __init__(self, sheet: Sheet, missing: MissingCodes, options: ReadOptions) -> None:
        self._n_skipped_rows = options.n_skipped_rows or 0
        self._is_first_batch = True
        self._missing = missing
        self._sheet = sheet
        self._layout = sheet.layout
        self._lowest_accepted = cells.EMPTY if options.skip_missing else 0
        self._n_faults = 0
        self._first_fault: str | None = None
        self._first_line = 0

    def read(self, batch: Batch, checked: Bools) -> tuple[RowCounts, Bools]:
        """Return a batch's counts, and which rows have all that they need.

        Faults are noted only in the rows that are to be `checked`.
        """
        counts: RowCounts = {}
        is_complete = np.ones(batch.n_rows, dtype=bool)
        if not self._layout.has_answers:
            counts, is_complete = self._read_rounds(batch, checked)
        for column in self._layout.roles.get("count", ()):
            count = self._parse(batch, "count", column)
            self._check_cells(batch, "count", count, checked)
            counts["count"] = count.values.astype(np.int64)
            is_complete &= count.values >= 0
        self._is_first_batch = False
        return counts, is_complete

    def raise_first_fault(self) -> None:
        """Refuse the table if it had a bad cell, naming the first and counting the others."""
        if self._first_fault is not None:
            where = f"{self._sheet.line_word} {self._first_line}"
            others = and_others(self._n_faults - 1, "cell")
            raise InputError(f"In {where}, {self._first_fault}{others}.")

    def _read_rounds(self, batch: Batch, checked: Bools) -> tuple[RowCounts, Bools]:
        heads_by_slot = []
        tosses_by_slot = []
        is_complete = np.ones(batch.n_rows, dtype=bool)
        for slot in self._layout.slots:
            heads, tosses, has_counts = self._read_slot(batch, slot, checked)
            heads_by_slot.append(heads)
            tosses_by_slot.append(tosses)
            is_complete &= has_counts

        counts = {"heads": self._side_by_side(heads_by_slot)}
        has_tosses_column = "tosses" in self._layout.slots[0] or self._layout.sequence_columns
        if self._layout.constant_tosses is None or has_tosses_column:
            counts["tosses"] = self._side_by_side(tosses_by_slot)
        return counts, is_complete

    def _side_by_side(self, by_slot: list[Ints]) -> np.ndarray:
        """Return (row, item) for a wide table and else (row,), in 32 bits to save memory."""
        columns = [values.astype(np.int32, copy=False) for values in by_slot]
        return np.column_stack(columns) if self._layout.items else columns[0]

    def _read_slot(self, batch: Batch, slot: Roles, checked: Bools) -> tuple[Ints, Ints, Bools]:
        """Return one round's heads and tosses in each row, and which rows have what they need."""
        statements = self._statements(batch, slot)
        heads, *other_heads = statements["heads"]
        # In a wide table an item with no heads was not measured, and its row is none the worse.
        is_unmeasured = np.zeros(batch.n_rows, dtype=bool)
        if self._layout.items:
            is_unmeasured = heads.values == cells.EMPTY

        is_sound = checked.copy()
        for role, statement in _one_for_each_column(statements):
            self._check_cells(batch, role, statement, checked & ~is_unmeasured)
            is_sound &= statement.values >= 0
        has_counts = is_sound | is_unmeasured

        sums = [
            _Statement(
                values=heads.values.astype(np.int64) + tails.values,
                column=tails.column,
                includes_heads=True,
            )
            for tails in statements["tails"]
        ]
        tosses, *other_tosses = statements["tosses"] + sums
        for other in other_heads:
            is_sound &= self._check_agreement(batch, heads, other, heads, is_sound)
        for other in other_tosses:
            is_sound &= self._check_agreement(batch, tosses, other, heads, is_sound)

        # Under a constant --tosses, too many heads may mark a row of totals, so Rounds checks that.
        if tosses.column is not None:
            self._check_heads_within_tosses(batch, heads, tosses, is_sound)
        if sums:
            too_many = is_sound & (tosses.values > MAX_TOSSES)
            if too_many.any():
                fault = f"heads and tails sum to more than the limit of {MAX_TOSSES:,}"
                self._note_fault(batch, too_many, fault)
        return heads.values, tosses.values, has_counts

    def _statements(self, batch: Batch, slot: Roles) -> dict[str, list[_Statement]]:
        """Return all that is said of one round's heads, of its tosses and of its tails."""
        statements = {
            role: [self._parse(batch, role, column) for column in slot.get(role, ())]
            for role in COUNTING_ROLES
        }
        for column in slot.get("faces", ()):
            throws = self._parse(batch, "faces", column)
            statements["heads"].append(throws)
            statements["tosses"].append(throws)
        for column in slot.get("sequence", ()):
            if column in self._sheet.numeric:
                raise InputError(
                    f"The column {self._layout.header[column]!r} is stored as numbers, "
                    "which lose their leading zeros; "
                    "store sequences as text, or ignore it with --sequence none."
                )
            heads, tosses = cells.parse_sequences(
                self._cells(batch, column), self._missing.marks(column)
            )
            statements["heads"].append(_Statement(heads, column))
            statements["tosses"].append(_Statement(tosses, column))
        if self._layout.constant_tosses is not None:
            tosses = np.full(batch.n_rows, self._layout.constant_tosses)
            statements["tosses"].append(_Statement(tosses, column=None))
        for column in slot.get("percent", ()):
            tosses = statements["tosses"][0].values
            heads = cells.parse_percentages(self._cells(batch, column), tosses)
            statements["heads"].append(_Statement(heads, column))
        return statements

    def _cells(self, batch: Batch, column: int) -> pa.Array:
        return self._missing.blanked(column, batch.columns[column])

    def _parse(self, batch: Batch, role: str, column: int) -> _Statement:
        values = cells.parse_counts(
            self._cells(batch, column),
            limit=_limit(role),
            decimal_point=self._sheet.decimal_point,
            truths=role == "heads",
            at_most=self._layout.constant_tosses if role == "heads" else None,
        )
        return _Statement(values, column)

    def _check_cells(self, batch: Batch, role: str, statement: _Statement, checked: Bools) -> None:
        """Note the cells that hold no count."""
        is_bad = checked & (statement.values < self._lowest_accepted)
        if not is_bad.any():
            return
        fault = ""
        if self._would_be_first(batch, is_bad):  # advice takes a look at all of a role's columns
            advice = self._advice(batch, role, statement, int(is_bad.argmax()))
            fault = f"{self._quote(batch, statement, is_bad)}; {advice}"
        self._note_fault(batch, is_bad, fault)

    def _advice(self, batch: Batch, role: str, statement: _Statement, row: int) -> str:
        """Say what to do about a cell that holds no count."""
        assert statement.column is not None
        text = _text(batch, statement.column, row)
        if text == UNCALCULATED:
            return "open the workbook in a spreadsheet program and save it"
        reason = statement.values[row]
        usual_advice = _ADVICE[reason].format(limit=_limit(role))
        n_header_rows = self._n_header_rows(batch)
        if row < n_header_rows:
            return f"{usual_advice}; {advice_on_more_header(self._n_skipped_rows + n_header_rows)}"
        if reason in (cells.EMPTY, cells.AMBIGUOUS) or re.fullmatch(ERROR_VALUE, text):
            return usual_advice
        role, columns = self._layout.columns_beside(statement.column)
        values = set().union(*(_distinct(self._cells(batch, column)) for column in columns))
        return advice_on_cell(role, statement.column, text, values, self._layout) or usual_advice

    def _n_header_rows(self, batch: Batch) -> int:
        """Count the top rows that have no counts at all, but words that no later row has."""
        if not self._is_first_batch or self._layout.has_answers:
            return 0
        columns = self._layout.round_columns
        n_top_rows = min(MOST_HEADER_ROWS, batch.n_rows - 1)
        for row in range(n_top_rows):
            texts = {column: text for column in columns if (text := _text(batch, column, row))}
            are_headings = [
                _is_heading(text) and text not in _distinct(batch.columns[column][n_top_rows:])
                for column, text in texts.items()
            ]
            if not texts or not all(are_headings):
                return row
        return 0

    def _check_agreement(
        self, batch: Batch, first: _Statement, other: _Statement, heads: _Statement, checked: Bools
    ) -> Bools:
        """Note the rows where two statements of one count differ, and return where they agree."""
        agree: Bools = first.values == other.values
        is_bad = checked & ~agree
        if is_bad.any():
            involved = [first, other]
            if other.includes_heads:
                involved.append(heads)
            said = " and ".join(self._quote(batch, statement, is_bad) for statement in involved)
            self._note_fault(batch, is_bad, f"{said}, which do not agree")
        return agree

    def _check_heads_within_tosses(
        self, batch: Batch, heads: _Statement, tosses: _Statement, checked: Bools
    ) -> None:
        is_bad = checked & (heads.values > tosses.values)
        if is_bad.any():
            said = f"{self._quote(batch, heads, is_bad)} but {self._quote(batch, tosses, is_bad)}"
            advice = "there cannot be more heads than tosses"
            value = int(heads.values[is_bad.argmax()])
            if heads.column is not None and value >= _LEAST_CODE and looks_like_a_code(value):
                option = option_for([str(value)], self._layout.header[heads.column])
                advice += f", but if {value} means not measured, give {option}"
            self._note_fault(batch, is_bad, f"{said}; {advice}")

    def _note_fault(self, batch: Batch, is_bad: Bools, fault: str) -> None:
        """Count some bad rows. `fault` describes the first, and is kept if none came before it."""
        self._n_faults += int(is_bad.sum())
        if self._would_be_first(batch, is_bad):
            self._first_fault = fault
            self._first_line = int(batch.lines[is_bad.argmax()])

    def _would_be_first(self, batch: Batch, is_bad: Bools) -> bool:
        return self._first_fault is None or int(batch.lines[is_bad.argmax()]) < self._first_line

    def _quote(self, batch: Batch, statement: _Statement, is_bad: Bools) -> str:
        """Say what stands in the first bad row, as in "column 'heads' is 'x'"."""
        row = int(is_bad.argmax())
        if statement.column is None:
            return f"{flag('tosses')} is {statement.values[row]}"
        name = self._layout.header[statement.column]
        text = _text(batch, statement.column, row)
        if not text:
            return f"column {name!r} is empty"
        if len(text) > _LONGEST_CELL_SHOWN:
            text = text[: _LONGEST_CELL_SHOWN - 1] + "…"
        return f"column {name!r} is {text!r}"


def _text(batch: Batch, column: int, row: int) -> str:
    return str(batch.columns[column][row].as_py()).strip()


def _distinct(column: pa.Array) -> set[str]:
    return {str(cell).strip() for cell in column.unique().to_pylist()}


def _is_heading(text: str) -> bool:
    """Say whether a text is words, and not a count, a toss or a mark."""
    is_value = text.lower() in TRUTH_VALUES or re.fullmatch(r"[HT\s]+", text, re.IGNORECASE)
    return not is_value and bool(re.search(r"[^\W\d]", text)) and len(text) > 1


def _one_for_each_column(
    statements: dict[str, list[_Statement]],
) -> Iterable[tuple[str, _Statement]]:
    """Give one role and statement for each column, so that a bad sequence is one fault, not two."""
    by_column = {}
    for role, of_role in statements.items():
        for statement in of_role:
            by_column[statement.column] = (role, statement)
    return by_column.values()


def _limit(role: str) -> int:
    return MAX_ROUNDS if role == "count" else MAX_TOSSES
