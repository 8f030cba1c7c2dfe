"""The input's rows with the answers beside them.

An answer is all that a fit says about one distinct row. Millions of rows may have only a few
answers, so these are worked out once, and are repeated only as the rows are written.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
import pyarrow as pa

from bayes_coins import progress
from bayes_coins.findings.base import Finding
from bayes_coins.findings.rows import strays_in_words
from bayes_coins.results.base import SCHEMA, Result, plain
from bayes_coins.results.input_columns import (
    as_numbers,
    columns_of,
    null_where_negative,
    renamed_apart,
)
from bayes_coins.results.panel import majority_vote
from bayes_coins.results.rows import Rows
from bayes_coins.tables.origin import Origin, origin_of
from bayes_coins.tables.writing import as_cells, joined, write_csv
from bayes_coins.wording import Vocabulary
from em_baseline.arrays import Codes, Floats, Ints, blocks

if TYPE_CHECKING:
    import pandas as pd

IMPOSSIBLE = "impossible"  # the likeliest coin of a row that no coin can have made
_NO_ANSWER = -1  # for a row that was left out, or whose group has no fit
_ROWS_IN_A_BATCH = 50_000  # this bounds the memory that writing takes

type _Columns = dict[str, pa.Array]


@dataclass(frozen=True, eq=False, repr=False)
class Labels(Result):
    """Which coin made each row of a table, as a result that can be printed or saved.

    Attributes
    ----------
    parts : sequence of pairs
        For each fit, the rows that it answers for, or None for all; and its answers.
    origin : Origin or None
        The table that the rows were read from, if any.
    """

    parts: Sequence[tuple[Ints | None, Rows]]
    origin: Origin | None

    @classmethod
    def of(cls, rows: Rows) -> Labels:
        """Return the labels where one fit, with the answers `rows`, answers for every row."""
        return cls([(None, rows)], origin_of(rows.rounds))

    @property
    def _fits(self) -> list[Rows]:
        return [fit for _, fit in self.parts]

    @cached_property
    def coins(self) -> tuple[str, ...]:
        """The names of all the fits' coins, in order."""
        coins = [fit.problem.coins for fit in self._fits]
        if len(coins) == 1:
            return coins[0].names
        pairs = {pair for of in coins for pair in zip(of.fitted_names, of.names, strict=True)}
        return tuple(name for _, name in sorted(pairs))

    @property
    def methods(self) -> list[str]:
        """Those of "em" and "posterior" that were run."""
        if not self.parts:
            return []
        return list(self._fits[0].fits)

    @cached_property
    def answer_of_row(self) -> Codes:
        """Each row's place among all the fits' answers; -1 in a group that has no fit."""
        if len(self.parts) == 1:
            rows, fit = self.parts[0]
            if rows is None:
                return fit.distinct.of_row
        assert self.origin is not None
        answer_of_row = np.full(self.origin.lines.size, _NO_ANSWER, dtype=np.int32)
        n_earlier_answers = 0
        for rows, fit in self.parts:
            answer_of_row[rows] = fit.distinct.of_row + n_earlier_answers
            n_earlier_answers += len(fit.distinct)
        return answer_of_row

    def probabilities(self, method: str) -> Floats:
        """Return the label probabilities (answer, coin) by a `method`.

        A coin that a group lacks has a probability of 0, and an impossible row has NaN throughout.
        """
        tables = []
        for fit in self._fits:
            of_its_coins = fit.probabilities[method][fit.distinct.pattern]
            places = [self.coins.index(name) for name in fit.problem.coins.names]
            table = np.zeros((len(of_its_coins), len(self.coins)))
            table[np.isnan(of_its_coins[:, 0])] = np.nan
            table[:, places] = of_its_coins
            tables.append(table)
        return np.concatenate(tables)

    def by_row(self, method: str) -> Floats:
        """Return the label probabilities (row, coin) by a `method`, for rows that are rounds."""
        by_row = self.probabilities(method)[self.answer_of_row]
        by_row[self.answer_of_row == _NO_ANSWER] = np.nan
        return by_row

    @property
    def findings(self) -> list[Finding]:
        """For each fit, the rows that fit none of its coins."""
        messages = [
            strays_in_words(fit.rounds, fit.strays, Vocabulary.of(fit.rounds).coin)
            for fit in self._fits
        ]
        return [Finding("rows_fit_no_coin", message) for message in messages if message]

    # The three forms of the table

    def frame(self) -> pd.DataFrame:
        """Return the table that the CSV holds, as a DataFrame."""
        answers = self._answer_columns()
        header = self._header(answers)
        batches = []
        for input_columns, answer_of_row in self._batches():
            answer_columns = [column.take(answer_of_row) for column in answers.values()]
            batches.append(pa.record_batch([*input_columns, *answer_columns], names=header))
        columns = pa.Table.from_batches(batches).columns
        for place in range(len(header) - len(answers)):  # the input's own may have been text
            columns[place] = as_numbers(columns[place])
        frame: pd.DataFrame = pa.table(columns, names=header).to_pandas()
        return frame

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the one table, as "labels"."""
        return {"labels": self.frame()}

    def write_csv(self, file: BinaryIO) -> None:
        """Write the input's own columns and then the answers to `file`, which is open for bytes."""
        answers = self._answer_columns()
        write_csv(file, self._header(answers), self._csv_batches(list(answers.values())))

    def _csv_batches(self, answers: list[pa.Array]) -> Iterator[list[pa.Array]]:
        """Yield batches of the input's cells, with each row's answers joined into one last cell."""
        # Turning numbers into text is slow, so where rows repeat it is done once for each answer.
        text_of_answer = None
        if answers and len(answers[0]) < self.answer_of_row.size / 2:
            text_of_answer = _as_text(answers)
        empty_answer = "," * (len(answers) - 1)

        for input_columns, answer_of_row in self._batches():
            cells = [as_cells(column) for column in input_columns]
            if text_of_answer is not None:
                cells.append(text_of_answer.take(answer_of_row).fill_null(empty_answer))
            elif answers:
                cells.append(_as_text([column.take(answer_of_row) for column in answers]))
            yield cells

    def to_dict(self) -> dict[str, Any]:
        """Return what `classify --json` prints: a list over the rows for each kind of answer."""
        record: dict[str, Any] = {"schema": SCHEMA, "coins": self.coins}
        if self.origin:
            record["columns"] = self.origin.columns
            record["lines"] = self.origin.lines
        answer_of_row = null_where_negative(self.answer_of_row)
        for method in self.methods:
            likeliest = self._likeliest_coins(self.probabilities(method))
            record[method] = {
                "label_probabilities": self.by_row(method),
                "coin": likeliest.take(answer_of_row).to_pylist(),
            }
        columns = self._majority_column() | self._rate_columns() | self._flag_columns()
        for name, column in columns.items():
            record[name] = column.take(answer_of_row).to_pylist()
        record["findings"] = self.findings
        return dict(plain(record))

    # Columns with a value for each answer

    def _answer_columns(self) -> _Columns:
        """Return the label probabilities, the likeliest coins, the rates and any flags."""
        tables = {method: self.probabilities(method) for method in self.methods}
        later_columns = {
            f"{method}_coin": self._likeliest_coins(table) for method, table in tables.items()
        }
        later_columns |= self._majority_column()
        later_columns |= self._rate_columns()
        later_columns |= self._flag_columns()

        probability_columns = {}
        for method, table in tables.items():
            for place, coin in enumerate(self.coins):
                name = f"{method}_{coin}"
                if name in later_columns:  # the coin is called "coin" or "rate"
                    name += "_probability"
                probability_columns[name] = _null_where_nan(table[:, place])
        return probability_columns | later_columns

    def _likeliest_coins(self, probabilities: Floats) -> pa.Array:
        names = [*self.coins, IMPOSSIBLE]
        likeliest = probabilities.argmax(axis=1)
        likeliest[np.isnan(probabilities[:, 0])] = len(names) - 1
        return pa.array(names).take(likeliest)

    def _majority_column(self) -> _Columns:
        if not any(fit.problem.mixture.raters for fit in self._fits):
            return {}
        by_fit = [
            pa.array(majority_vote(fit.problem), pa.string()).take(fit.distinct.pattern)
            for fit in self._fits
        ]
        return {"majority": pa.concat_arrays(by_fit)}

    def _rate_columns(self) -> _Columns:
        """Return the rates and what follows from them; null where a fit lacks a column."""
        rates_by_fit = [
            fit.rate_columns() | fit.rank_columns() | fit.prediction_columns() for fit in self._fits
        ]
        names = dict.fromkeys(name for rates in rates_by_fit for name in rates)
        columns = {}
        for name in names:
            pieces = [
                rates.get(name, np.full(len(fit.distinct), np.nan))
                for fit, rates in zip(self._fits, rates_by_fit, strict=True)
            ]
            columns[name] = _null_where_nan(np.concatenate(pieces))
        return columns

    def _flag_columns(self) -> _Columns:
        """Return the columns `flagged` and `q_value`, or nothing if no flags were asked for."""
        flags = [(fit.flags, fit.distinct.pattern) for fit in self._fits if fit.flags is not None]
        if not flags:
            return {}
        flagged = np.concatenate([of_fit.by_pattern[pattern] for of_fit, pattern in flags])
        q_value = np.concatenate([of_fit.q_value[pattern] for of_fit, pattern in flags])
        return {"flagged": pa.array(flagged), "q_value": _null_where_nan(q_value)}

    # The input beside them

    def _header(self, answers: _Columns) -> list[str]:
        if self.origin and self.origin.cells:
            input_names = list(self.origin.cells.header)
        else:
            input_names = list(columns_of(self._fits[0].rounds, rows=slice(0)))
        answer_names = list(answers)
        return renamed_apart(input_names, answer_names) + answer_names

    def _batches(self) -> Iterator[tuple[list[pa.Array], pa.Array]]:
        """Yield batches of the input's own columns, with the place of each row's answer or null."""
        if not (self.origin and self.origin.cells):
            for rows in blocks(self.answer_of_row.size, 1, _ROWS_IN_A_BATCH):
                columns = columns_of(self._fits[0].rounds, rows)
                yield list(columns.values()), pa.array(self.answer_of_row[rows])
            return

        # The table also has the rows that were left out, which are not among the rounds.
        cells = self.origin.cells
        n_rows_done = 0
        n_rounds_done = 0
        for input_columns in cells.batches():
            progress.say("Writing the labels", n_rows_done / cells.used.size)
            n_rows = len(input_columns[0])
            is_round = cells.used[n_rows_done : n_rows_done + n_rows]
            n_rounds = int(np.count_nonzero(is_round))
            answer_of_row = np.full(n_rows, _NO_ANSWER, dtype=np.int32)
            answer_of_row[is_round] = self.answer_of_row[n_rounds_done : n_rounds_done + n_rounds]
            yield input_columns, null_where_negative(answer_of_row)
            n_rows_done += n_rows
            n_rounds_done += n_rounds


def _null_where_nan(values: Floats) -> pa.Array:
    return pa.array(values, mask=np.isnan(values))


def _as_text(columns: list[pa.Array]) -> pa.Array:
    """Join each row's values into the text that a CSV has for them."""
    return joined([as_cells(column) for column in columns])
