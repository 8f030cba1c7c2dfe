"""From the scan of a table to the columns of its rounds."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from bayes_coins.tables.advice import advice_on_cell, advice_on_more_header, note_on_ones_and_twos
from bayes_coins.tables.answers import (
    AnswerColumn,
    answer_rounds,
    check_no_tick_box,
    check_yes_occurs,
    notes_on_answers,
    tick_boxes,
)
from bayes_coins.tables.arrow_text import DistinctTexts, distinct_texts, is_among
from bayes_coins.tables.covariates import CovariateText
from bayes_coins.tables.layout import NAME_ROLES, CovariateColumn
from bayes_coins.tables.missing import MissingCodes
from bayes_coins.tables.names import read_names
from bayes_coins.tables.roles import TableRequest
from bayes_coins.tables.rows import note_on_skipped, note_on_totals, rows_to_use
from bayes_coins.tables.scanning import Scan
from bayes_coins.tables.sheet import Sheet
from bayes_coins.tables.spellings import MISSING_NAMES
from bayes_coins.tables.strays import n_header_rows
from em_baseline.arrays import Bools, starts_of
from em_baseline.checks import InputError, and_others, counted
from em_baseline.data.answers import Answers
from em_baseline.data.covariates import Column
from em_baseline.data.names import Coded

_CELLS_TO_MISS_A_ZERO = 20  # in fewer, two tosses may well never be both tails


class UsedRows:
    """The rows that become rounds. As their columns are taken, it gathers `notes` and `coding`."""

    def __init__(
        self, sheet: Sheet, scan: Scan, request: TableRequest, missing: MissingCodes
    ) -> None:
        self._sheet = sheet
        self._layout = sheet.layout
        self._scan = scan
        self._request = request
        self._missing = missing
        self.coding = replace(request.coding, more_header=scan.more_header)
        if self._layout.has_answers and request.options.skip_rows is None:
            self._check_no_more_header()

        self._covariates = {named: self._covariate_text(named) for named in self._layout.covariates}
        self.used = rows_to_use(
            scan=scan,
            covariates=list(self._covariates.values()),
            measured=self._measured_cells(),
            options=request.options,
            line_word=sheet.line_word,
        )
        self.lines = self._in_used_rows(scan.lines)
        self.notes = [
            note_on_skipped(scan, self.used, has_covariates=bool(self._covariates)),
            note_on_totals(scan, sheet.line_word),
        ]

    def place(self, row: int) -> str:
        """Say where one of the used rows stands, as in "line 7"."""
        return f"{self._sheet.line_word} {self.lines[row]}"

    def names(self) -> dict[str, Coded]:
        """Return the columns of names by role."""
        names = {}
        for role in NAME_ROLES:
            for column in self._layout.roles.get(role, ()):
                codes, texts = self._without_codes(column)
                cells = DistinctTexts(self._in_used_rows(codes), texts)
                names[role], notes = read_names(
                    role, self._layout.header[column], cells, self.place
                )
                self.notes += notes
        return names

    def rounds(self, item_of_row: Coded | None) -> tuple[dict[str, Any], Answers | None]:
        """Return the heads, the tosses and any count; and the answers, if the rounds have them."""
        numbers = self._take_numbers()
        if self._layout.has_faces:
            return numbers, Answers.of_faces(self._layout.items, self.lines.size)
        if not self._layout.has_answers:
            self._check_against_constant_tosses(numbers["heads"])
            return numbers, None

        by_item = self._answer_columns()
        yes = self._request.values("yes")
        is_new = self._request.earlier is not None
        if not is_new:  # new rows for a fit may be too few to judge
            self._settle_coding(by_item, yes)
        self.notes += notes_on_answers(list(by_item.values()), yes)
        rounds = answer_rounds(by_item, yes, self.coding, blank_is_no=self._request.blank_is_no)
        numbers |= rounds.numbers(wide=bool(self._layout.items))
        return numbers, rounds.answers(item_of_row, is_new=is_new)

    def covariates(self, numbers: dict[str, Any]) -> dict[str, dict[str, Column]]:
        """Return the covariates by role. A cell that lacks its own value is masked in `numbers`."""
        by_item = [text for text in self._covariates.values() if text.is_by_item]
        for text in by_item:
            is_lost = self._in_used_rows(text.missing) & ~np.ma.getmaskarray(numbers["heads"])
            if is_lost.any():
                numbers["heads"] = np.ma.masked_where(is_lost, numbers["heads"])
                cells = counted(int(is_lost.sum()), "cell")
                self.notes.append(f"Left out {cells} with no value of {text.name!r}.")

        by_role: dict[str, dict[str, Column]] = {}
        for named, text in self._covariates.items():
            if text.is_by_item:
                column = text.by_item(self.used, ~np.ma.getmaskarray(numbers["heads"]), self.place)
            else:
                column = text.column(self.used, self.place)
            by_role.setdefault(named.role, {})[named.name] = column
            self.notes.append(text.note_on_codes(self.used))
        categories = tuple(text.name for text in self._covariates.values() if text.is_category)
        self.coding = replace(self.coding, categories=categories)
        return by_role

    def _in_used_rows(self, values: np.ndarray) -> np.ndarray:
        """Return the values in the rows that are used, without a copy if all of them are."""
        return values if self.used.all() else values[self.used]

    def _without_codes(self, column: int) -> DistinctTexts:
        """Return a column's text in every row, with what --missing names made empty."""
        codes, texts = self._scan.texts[column]
        return DistinctTexts(codes, self._missing.blanked(column, texts))

    def _covariate_text(self, named: CovariateColumn) -> CovariateText:
        columns = [self._without_codes(column) for column in named.columns]
        is_category = named.is_category or named.name in self.coding.categories
        return CovariateText(
            name=named.name,
            column=_side_by_side(columns) if named.by_item else columns[0],
            is_category=is_category or named.column in self._sheet.categorical,
            decimal_point=self._sheet.decimal_point,
            decimal_comma=self._sheet.decimal_comma,
            transform=named.transform,
        )

    def _measured_cells(self) -> Bools:
        """Return which cells of every row were measured, if a covariate goes by cell."""
        if not any(named.by_item for named in self._layout.covariates):
            return np.ones((1, 1), dtype=bool)
        if not self._layout.has_answers:
            return np.asarray(self._scan.counts["heads"] >= 0)
        if self._request.blank_is_no:
            return np.ones((1, 1), dtype=bool)
        codes, texts = _side_by_side(list(map(self._without_codes, self._layout.answer_columns)))
        return ~is_among(texts, ("", *MISSING_NAMES))[codes]

    def _take_numbers(self) -> dict[str, Any]:
        """Take the counts out of the scan, one at a time, so that they are never all held twice."""
        numbers: dict[str, Any] = {"tosses": self._layout.constant_tosses}
        for role in list(self._scan.counts):
            values = self._in_used_rows(self._scan.counts.pop(role))
            if values.ndim == 2:  # a wide table's, and negative where an item was not measured
                values = np.ma.masked_less(values, 0, copy=False)
            numbers[role] = values
        return numbers

    def _check_against_constant_tosses(self, heads: np.ndarray) -> None:
        """Refuse more heads than --tosses allows, which are often codes and no counts at all."""
        tosses = self._layout.constant_tosses
        if tosses is None or "heads" not in self._layout.slots[0]:
            return
        by_slot = np.ma.getdata(heads).reshape(len(heads), -1)
        if by_slot.max() <= tosses:
            has_no_zero = tosses == 2 and by_slot.all() and (by_slot == 1).any()
            if has_no_zero and by_slot.size >= _CELLS_TO_MISS_A_ZERO:
                self.notes.append(note_on_ones_and_twos(self._layout))
            return
        too_many = np.argwhere(by_slot > tosses)
        row, slot = too_many[0]
        column = self._layout.slots[slot]["heads"][0]
        text = str(by_slot[row, slot])
        values = [str(value) for value in np.unique(by_slot) if value >= 0]
        advice = advice_on_cell("heads", column, text, values, self._layout)
        raise InputError(
            f"In {self.place(row)}, column {self._layout.header[column]!r} is {text} "
            f"but tosses is only {tosses}{and_others(len(too_many) - 1, 'cell')}; "
            f"{advice or 'there cannot be more heads than tosses'}."
        )

    def _check_no_more_header(self) -> None:
        columns = [self._scan.texts[column] for column in self._layout.answer_columns]
        if n_rows := n_header_rows(columns):
            raise InputError(
                f"In {self._sheet.line_word} {self._scan.lines[0]}, the answers are words that no "
                f"later row has; {advice_on_more_header(n_rows)}, or else --skip-rows 0."
            )

    def _answer_columns(self) -> dict[str, AnswerColumn]:
        """Return each item's answers or, in a long table, the one column under its own name."""
        by_item = {}
        for slot, column in enumerate(self._layout.answer_columns):
            name = self._layout.header[column]
            item = self._layout.items[slot] if self._layout.items else name
            codes, texts = self._scan.texts[column]
            cells = DistinctTexts(self._in_used_rows(codes), texts)
            by_item[item] = AnswerColumn.read(
                name, cells, self._missing.among(column, texts), self.place
            )
        return by_item

    def _settle_coding(self, by_item: dict[str, AnswerColumn], yes: list[str]) -> None:
        """Check the options against the answers, and find the tick boxes."""
        columns = list(by_item.values())
        check_yes_occurs(columns, yes)
        if not self._request.blank_is_no:
            check_no_tick_box(columns, yes)
        elif not yes:
            boxes = tick_boxes(by_item)
            are_all = len(boxes) == len(columns)
            self.coding = replace(self.coding, tick_boxes=boxes, only_tick_boxes=are_all)


def _side_by_side(columns: list[DistinctTexts]) -> DistinctTexts:
    """Join a column for each item into one whose codes are (row, item)."""
    new_codes, texts = distinct_texts([pa.concat_arrays([column.texts for column in columns])])
    starts = starts_of(np.array([len(column.texts) for column in columns]))
    codes = np.column_stack([column.codes for column in columns]) + starts[:-1]
    return DistinctTexts(new_codes[codes], texts)
