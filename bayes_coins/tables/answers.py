"""Turning columns of answers into rounds: throws of a die or, with --yes, tosses of a coin."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bayes_coins.tables.arrow_text import DistinctTexts
from bayes_coins.tables.names import check_not_broken, note_on_near_twins
from bayes_coins.tables.origin import Coding
from bayes_coins.tables.sentinels import far_codes, option_for
from bayes_coins.tables.spellings import (
    MISSING_NAMES,
    UNKNOWN_MARKS,
    comparable,
    number_in,
    plainly_spelled,
)
from em_baseline.arrays import Bools
from em_baseline.checks import InputError, listing
from em_baseline.data.answers import Answers, in_order
from em_baseline.data.counts import Place
from em_baseline.data.names import UNKNOWN, Coded

_UNTICKED = "no"  # what an empty tick box is called, beside items with more answers
_UNTICKED_BESIDE_NO = "blank"  # if its tick is itself spelled "no"
_ANSWERS_LISTED = 8  # in a message
_COLUMNS_LISTED = 3  # in a note
_ROWS_TO_TELL_AN_ID = 10  # in fewer, real answers may all differ
_NOT_ANSWERS = ("count", "freq", "frequency", "weight", "id")  # names that '*' takes by mistake


@dataclass(frozen=True, eq=False)
class AnswerColumn:
    """One column's answers, each in one spelling."""

    name: str
    answers: Coded
    is_blank: Bools  # by row. A value that --missing names is no answer, but is not blank either.

    @classmethod
    def read(cls, name: str, cells: DistinctTexts, is_code: Bools, place: Place) -> AnswerColumn:
        """Take a column's cells. `is_code` says which of its texts --missing names."""
        check_not_broken(name, cells, place)
        texts = [plainly_spelled(text) for text in cells.texts.to_pylist()]
        is_blank = np.isin(texts, ("", *MISSING_NAMES))
        is_mark = np.isin(texts, UNKNOWN_MARKS)
        occurs = np.bincount(cells.codes, minlength=len(texts)) > 0
        others = [texts[code] for code in np.flatnonzero(occurs & ~(is_blank | is_mark | is_code))]
        if others and all(number_in(text) is not None for text in others):
            is_blank |= is_mark  # only among words can "None" be an answer
        names, code_of_text = np.unique(texts, return_inverse=True)
        code_of_text[is_blank | is_code] = UNKNOWN
        answers = Coded(code_of_text.astype(np.int32)[cells.codes], tuple(names.tolist()))
        return cls(name, answers.tidied(), (is_blank & ~is_code)[cells.codes])

    @property
    def is_given(self) -> Bools:
        """Which rows have an answer."""
        return np.asarray(self.answers.codes != UNKNOWN)

    def is_one_of(self, values: set[str]) -> Bools:
        """Return which rows have one of these answers, in any letter case."""
        matches = [comparable(name) in values for name in self.answers.names]
        return np.array([*matches, False])[self.answers.codes]  # the last is for UNKNOWN

    def with_blank_as_an_answer(self) -> Coded:
        """Return a tick box's answers, of which the empty box is one."""
        is_taken = _UNTICKED in map(comparable, self.answers.names)
        names = (*self.answers.names, _UNTICKED_BESIDE_NO if is_taken else _UNTICKED)
        return Coded(np.where(self.is_blank, len(names) - 1, self.answers.codes), names)


@dataclass(frozen=True, eq=False)
class AnswerRounds:
    """The rounds that some columns of answers come to, as (row, column)."""

    heads: Bools
    measured: Bools
    columns: dict[str, Coded] | None  # by item; None if the rounds are plain tosses

    def numbers(self, *, wide: bool) -> dict[str, object]:
        """Return the heads and tosses. What was not measured is masked, or else 0 of 0."""
        heads = (self.heads & self.measured).astype(np.int32)
        if wide:
            return {"heads": np.ma.masked_array(heads, ~self.measured), "tosses": 1}
        return {"heads": heads[:, 0], "tosses": self.measured[:, 0].astype(np.int32)}

    def answers(self, item_of_row: Coded | None, *, is_new: bool) -> Answers | None:
        """Return which answer each round gave. New rows for a fit may leave an item unanswered."""
        if self.columns is None:
            return None
        if item_of_row is None:
            return Answers.of_columns(self.columns, allow_empty=is_new)
        [(name, column)] = self.columns.items()
        return Answers.of_rows(name, column, item_of_row)


def answer_rounds(
    columns: Mapping[str, AnswerColumn], yes: Sequence[str], coding: Coding, *, blank_is_no: bool
) -> AnswerRounds:
    """Return the rounds of each item's column."""
    is_given = np.column_stack([column.is_given for column in columns.values()])
    is_blank = np.column_stack([column.is_blank for column in columns.values()])
    if yes:
        values = set(map(comparable, yes))
        heads = np.column_stack([column.is_one_of(values) for column in columns.values()])
        return AnswerRounds(heads, is_given | is_blank if blank_is_no else is_given, None)
    if coding.only_tick_boxes:
        return AnswerRounds(is_given, is_given | is_blank, None)
    answers = {
        item: column.with_blank_as_an_answer() if item in coding.tick_boxes else column.answers
        for item, column in columns.items()
    }
    measured = np.column_stack([column.codes != UNKNOWN for column in answers.values()])
    return AnswerRounds(measured, measured, answers)


def tick_boxes(columns: Mapping[str, AnswerColumn]) -> tuple[str, ...]:
    """Return the items that have one answer at most, for --blank-is-no without --yes."""
    items = tuple(item for item, column in columns.items() if len(column.answers.names) < 2)
    if not items:
        raise InputError(
            "--blank-is-no is for tick boxes, but every item has several answers; "
            "say which count as ticked with --yes."
        )
    return items


def check_yes_occurs(columns: Sequence[AnswerColumn], yes: Sequence[str]) -> None:
    """Refuse a value of --yes that no cell has, since a slip would turn its heads into tails."""
    present = _all_answers(columns)
    known = set(map(comparable, present))
    for value in yes:
        if comparable(value) not in known:
            advice = " For several, give --yes once for each." if "," in value else ""
            raise InputError(
                f"No answer is {value!r}, which --yes names; they are {_quoted(present)}.{advice}"
            )


def check_no_tick_box(columns: Sequence[AnswerColumn], yes: Sequence[str]) -> None:
    """Refuse an item with one answer and blanks, unless other items have it among several."""
    one_of_several = _all_answers([column for column in columns if len(column.answers.names) > 1])
    values = set(map(comparable, yes))
    for column in columns:
        if len(column.answers.names) != 1 or not column.is_blank.any():
            continue
        [answer] = column.answers.names
        is_tails = bool(yes) and comparable(answer) not in values
        if not is_tails and answer not in one_of_several:
            raise InputError(
                f"The column {column.name!r} has only {answer!r} and empty cells, as a tick box "
                "does. If an empty cell means no, add --blank-is-no; otherwise leave it out."
            )


def notes_on_answers(columns: Sequence[AnswerColumn], yes: Sequence[str]) -> list[str]:
    """Point out values that may be no answers, and columns that may be no items."""
    notes = []
    values = set(map(comparable, yes))
    codes_by_column = {
        column.name: codes for column in columns if (codes := _codes_among(column, values))
    }
    if codes_by_column:
        all_codes = in_order(set().union(*codes_by_column.values()))
        where = listing(map(repr, codes_by_column), _COLUMNS_LISTED)
        notes.append(
            f"In {where}, {_quoted(all_codes)} stands apart from the other answers, but "
            f"was counted as one. If it means no answer, give {option_for(all_codes)}."
        )
    tails = [answer for answer in _all_answers(columns) if comparable(answer) not in values]
    if yes and len(tails) > 1:
        notes.append(
            f"These answers all count as no: {_quoted(tails)}. "
            "Name any that means no answer with --missing."
        )
    twins = (note_on_near_twins(column.name, column.answers.names) for column in columns)
    if first_note := next(filter(None, twins), None):
        notes.append(first_note)
    for column in columns:
        all_differ = _ROWS_TO_TELL_AN_ID <= len(column.answers) == len(column.answers.names)
        if all_differ or column.name.casefold() in _NOT_ANSWERS:
            notes.append(
                f"The column {column.name!r} was read as answers. "
                "If it names or counts the rows, give it to --id or --count."
            )
    return notes


def _codes_among(column: AnswerColumn, yes: set[str]) -> list[str]:
    """Return what stands out among numbered answers: a 99 or a -9, or a lone mark or word."""
    numbers = {name: number_in(name) for name in column.answers.names}
    words = [name for name, number in numbers.items() if number is None]
    values = np.array([number for number in numbers.values() if number is not None])
    codes = [f"{code:.0f}" for code in far_codes(values)]
    if len(words) == 1 and values.size > 1 and not any(map(str.isdigit, words[0])):
        codes += words
    return [code for code in codes if comparable(code) not in yes]


def _all_answers(columns: Sequence[AnswerColumn]) -> tuple[str, ...]:
    return in_order(name for column in columns for name in column.answers.names)


def _quoted(answers: Sequence[str]) -> str:
    return listing(map(repr, answers), _ANSWERS_LISTED)
