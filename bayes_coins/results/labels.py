"""The input's rows with the answers beside them, kept by distinct row until they are asked for."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_coins import progress
from bayes_coins.results.base import SCHEMA, Result, plain
from bayes_coins.results.rows import Rows
from bayes_coins.tables.origin import Origin, origin_of
from bayes_coins.tables.writing import as_cells, joined, write_csv
from em_baseline.arrays import Codes, Floats, Ints, blocks, starts_of
from em_baseline.data.covariates import Column
from em_baseline.data.names import Coded

if TYPE_CHECKING:
    import pandas as pd

IMPOSSIBLE = "impossible"
_NO_RESULT = -1
_ROWS_IN_A_BATCH = 50_000


@dataclass(frozen=True, eq=False, repr=False)
class Labels(Result):
    """Each part is one fit's answers, with the rows that they are for; None for all."""

    parts: Sequence[tuple[Ints | None, Rows]]
    origin: Origin | None

    @classmethod
    def of(cls, rows: Rows) -> "Labels":
        return cls([(None, rows)], origin_of(rows.rounds))

    @cached_property
    def coins(self) -> tuple[str, ...]:
        return tuple(sorted({name for _, rows in self.parts for name in rows.problem.coins.names}))

    @property
    def methods(self) -> list[str]:
        return list(self.parts[0][1].points) if self.parts else []

    @cached_property
    def answer_of_row(self) -> Codes:
        """Index into all parts' distinct rows; _NO_RESULT in a group that has no fit."""
        if self.parts and self.parts[0][0] is None:
            return self.parts[0][1].distinct.of_row
        assert self.origin is not None
        answer = np.full(self.origin.lines.size, _NO_RESULT, dtype=np.int32)
        firsts = starts_of(
            np.array([rows.distinct.pattern.size for _, rows in self.parts], dtype=np.int64)
        )
        for (which, rows), first in zip(self.parts, firsts, strict=False):
            answer[which] = rows.distinct.of_row + first
        return answer

    def probabilities(self, method: str) -> Floats:
        """Return (answer, coin). A coin that a group lacks has probability 0."""
        tables = []
        for _, rows in self.parts:
            own = rows.probabilities[method][rows.distinct.pattern]
            tables.append(own[:, :1] * np.zeros(len(self.coins)))
            tables[-1][:, [self.coins.index(name) for name in rows.problem.coins.names]] = own
        return np.concatenate(tables)

    def by_row(self, method: str) -> Floats:
        """Return (row, coin) for the rows that are rounds."""
        return np.vstack([self.probabilities(method), np.full(len(self.coins), np.nan)])[
            self.answer_of_row
        ]

    def frame(self) -> "pd.DataFrame":
        """Return what the CSV holds."""
        results = self._results()
        header = self._header(list(results))
        batches = [
            pa.record_batch([*own, *(c.take(answer) for c in results.values())], names=header)
            for own, answer in self._batches()
        ]
        table = pa.Table.from_batches(batches)
        columns = [_as_numbers(column) for column in table.columns[: -len(results) or None]]
        columns += table.columns[len(columns) :]
        frame: pd.DataFrame = pa.table(columns, names=table.column_names).to_pandas()
        return frame

    def write_csv(self, file: BinaryIO) -> None:
        results = self._results()

        def worded(answers: pa.Array | None) -> pa.Array:
            return joined(
                [as_cells(c if answers is None else c.take(answers)) for c in results.values()]
            )

        # Where rows repeat, their results are worded once.
        repeats = results and 2 * len(next(iter(results.values()))) < self.answer_of_row.size
        once, nothing = worded(None) if repeats else None, "," * (len(results) - 1)
        batches = (
            [*map(as_cells, own)]
            + (
                [once.take(answer).fill_null(nothing) if once else worded(answer)]
                if results
                else []
            )
            for own, answer in self._batches()
        )
        write_csv(file, self._header(list(results)), batches)

    def to_dict(self) -> dict[str, Any]:
        record: dict[str, Any] = {"schema": SCHEMA, "coins": self.coins}
        if self.origin:
            record |= {"columns": self.origin.columns, "lines": self.origin.lines}
        answer = _nullable(self.answer_of_row)
        for method in self.methods:
            likeliest = self._likeliest(self.probabilities(method)).take(answer)
            record[method] = {
                "label_probabilities": self.by_row(method),
                "coin": likeliest.to_pylist(),
            }
        record |= {
            name: column.take(answer).to_pylist() for name, column in self._further().items()
        }
        return dict(plain(record))

    def _likeliest(self, table: Floats) -> pa.Array:
        best = np.where(np.isnan(table[:, 0]), len(self.coins), table.argmax(axis=1))
        return pa.array([*self.coins, IMPOSSIBLE]).take(best)

    def _results(self) -> dict[str, pa.Array]:
        tables = {method: self.probabilities(method) for method in self.methods}
        later = {
            f"{method}_coin": self._likeliest(table) for method, table in tables.items()
        } | self._further()
        chances = {}
        for method, table in tables.items():
            for coin, name in enumerate(self.coins):
                taken = f"{method}_{name}" in later  # by a coin that is called "coin" or "rate"
                chances[f"{method}_{name}{'_probability' * taken}"] = _with_gaps(table[:, coin])
        return chances | later

    def _further(self) -> dict[str, pa.Array]:
        """Return the rates, and the flags if they were asked for."""
        parts = [(rows, rows.rate_columns()) for _, rows in self.parts]
        columns = {
            name: _with_gaps(
                np.concatenate(
                    [
                        own.get(name, np.full(rows.distinct.pattern.size, np.nan))
                        for rows, own in parts
                    ]
                )
            )
            for name in {name: None for _, own in parts for name in own}
        }
        if flags := [
            rows.flags.by_pattern[rows.distinct.pattern] for rows, _ in parts if rows.flags
        ]:
            columns["flagged"] = pa.array(np.concatenate(flags))
        return columns

    def _header(self, results: list[str]) -> list[str]:
        own = list(self.origin.cells.header if self.origin and self.origin.cells else self._own())
        for column, name in enumerate(own):
            while name in results or (name != own[column] and name in own):
                name = f"input_{name}"
            own[column] = name
        return own + results

    def _own(self, rows: slice = slice(0)) -> dict[str, pa.Array]:
        """Return columns for rounds that came from no table."""
        rounds = self.parts[0][1].rounds
        own = {}
        for name, values in (("heads", rounds.heads), ("tosses", rounds.tosses)):
            if not rounds.wide:
                own[name] = pa.array(values[rows])
            for slot, item in enumerate(rounds.item_names if rounds.wide else ()):
                own[f"{name}_{item}"] = pa.array(
                    values[rows, slot], mask=~rounds.measured[rows, slot]
                )
        if (rounds.counts != 1).any():
            own["count"] = pa.array(rounds.counts[rows])
        if rounds.same_coin:
            own["unit"] = _nullable(rounds.same_coin.codes[rows])
        named: dict[str, Column | None] = {
            "coin": rounds.labels,
            "item": None if rounds.wide else rounds.items,
        }
        for given in (rounds.covariates, rounds.weight_covariates):
            named |= (
                {name: column[given.of_row[rows]] for name, column in given.distinct.items()}
                if given
                else {}
            )
        for name, column in named.items():
            if isinstance(column, Coded):
                codes = (
                    column.codes[rows] if column in (rounds.labels, rounds.items) else column.codes
                )
                own.setdefault(name, pa.array(column.names, pa.string()).take(_nullable(codes)))
            elif column is not None:
                own.setdefault(name, pa.array(column))
        return own

    def _batches(self) -> Iterator[tuple[list[pa.Array], pa.Array]]:
        """Yield the input's own columns, with each row's answer or null."""
        if not (self.origin and self.origin.cells):
            for rows in blocks(self.answer_of_row.size, 1, _ROWS_IN_A_BATCH):
                yield list(self._own(rows).values()), pa.array(self.answer_of_row[rows])
            return
        cells, rows_done, rounds_done = self.origin.cells, 0, 0
        for columns in cells.batches():
            progress.say("Writing the labels", rows_done / cells.used.size)
            used = cells.used[rows_done : rows_done + len(columns[0])]
            answer = np.full(used.size, _NO_RESULT, dtype=np.int32)
            answer[used] = self.answer_of_row[rounds_done : rounds_done + used.sum()]
            rows_done, rounds_done = rows_done + used.size, rounds_done + int(used.sum())
            yield columns, _nullable(answer)


def _nullable(index: Codes) -> pa.Array:
    return pa.array(index, mask=index < 0)


def _with_gaps(values: Floats) -> pa.Array:
    return pa.array(values, mask=np.isnan(values))


def _as_numbers(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Turn text back into numbers where that loses nothing, unlike an id of 007."""
    if pa.types.is_string(column.type):
        filled = pc.if_else(pc.equal(column, ""), None, column)
        for kind in (pa.int64(), pa.float64()):
            with contextlib.suppress(pa.ArrowInvalid):
                if (numbers := filled.cast(kind)).cast(pa.string()).equals(filled):
                    return numbers
    return column
