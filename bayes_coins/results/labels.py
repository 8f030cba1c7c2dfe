"""Label probabilities for each input row, kept by pattern until they are asked for."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_coins import progress
from bayes_coins.results.base import SCHEMA, Result, plain
from bayes_coins.tables.origin import Origin, origin_of
from bayes_coins.tables.writing import as_cells, joined, write_csv
from em_baseline.arrays import Codes, Floats, Ints
from em_baseline.data.rounds import Rounds

if TYPE_CHECKING:
    import pandas as pd

IMPOSSIBLE = "impossible"
_NO_RESULT = -1
_ROWS_IN_A_BATCH = 50_000


@dataclass(frozen=True, eq=False, repr=False)
class Labels(Result):
    """Each method's probabilities (pattern, coin); NaN where it finds no coin possible."""

    coins: tuple[str, ...]
    probabilities: Mapping[str, Floats]
    pattern_of_row: Codes  # _NO_RESULT for the rows of a group that has no fit
    origin: Origin | None
    rounds: Rounds | None  # None for groups

    @classmethod
    def of(cls, rounds: Rounds, coins: tuple[str, ...], found: Mapping[str, Floats]) -> "Labels":
        return cls(coins, found, rounds.pattern_of_row, origin_of(rounds), rounds)

    @classmethod
    def of_groups(cls, parts: Sequence[tuple[Ints, "Labels"]], origin: Origin) -> "Labels":
        """Join each group's rows and labels. A coin that a group lacks has probability 0."""
        coins = tuple(sorted({name for _, labels in parts for name in labels.coins}))
        pattern_of_row = np.full(origin.lines.size, _NO_RESULT, dtype=np.int32)
        tables: dict[str, list[Floats]] = {}
        n_patterns = 0
        for rows, labels in parts:
            pattern_of_row[rows] = labels.pattern_of_row + n_patterns
            for method, table in labels.probabilities.items():
                wide = table[:, :1] * np.zeros(len(coins))
                wide[:, [coins.index(name) for name in labels.coins]] = table
                tables.setdefault(method, []).append(wide)
            n_patterns += len(table)
        probabilities = {method: np.concatenate(found) for method, found in tables.items()}
        return cls(coins, probabilities, pattern_of_row, origin, None)

    def by_row(self, method: str) -> Floats:
        """Return (row, coin) for the rows that are rounds."""
        table = self.probabilities[method]
        return np.vstack([table, np.full(len(self.coins), np.nan)])[self.pattern_of_row]

    def most_telling(self, most: int) -> Ints:
        """Return all rows if they are few. Else return rows of distinct patterns: those where the
        methods differ most or, for one method, where it is least sure."""
        if self.pattern_of_row.size <= most or not self.probabilities:
            return np.arange(min(most, self.pattern_of_row.size))
        first, *second = self.probabilities.values()
        interest = np.abs(first - second[0]).max(axis=1) if second else -first.max(axis=1)
        patterns = np.argsort(-np.nan_to_num(interest, nan=1), kind="stable")[:most]
        return np.array([np.argmax(self.pattern_of_row == pattern) for pattern in patterns])

    def frame(self) -> "pd.DataFrame":
        """Return what the CSV holds."""
        results = self._by_pattern()
        header = self._header(list(results))
        batches = [
            pa.record_batch([*own, *(c.take(pattern) for c in results.values())], names=header)
            for own, pattern in self._batches()
        ]
        table = pa.Table.from_batches(batches)
        columns = [_as_numbers(column) for column in table.columns[: -len(results) or None]]
        columns += table.columns[len(columns) :]
        frame: pd.DataFrame = pa.table(columns, names=table.column_names).to_pandas()
        return frame

    def write_csv(self, file: BinaryIO) -> None:
        by_pattern = self._by_pattern()
        results = [as_cells(column) for column in by_pattern.values()]
        # A pattern's results are worded once, however many rows have it.
        worded, nothing = joined(results) if results else None, "," * (len(results) - 1)
        batches = (
            [*map(as_cells, own), *([worded.take(pattern).fill_null(nothing)] if worded else [])]
            for own, pattern in self._batches()
        )
        write_csv(file, self._header(list(by_pattern)), batches)

    def to_dict(self) -> dict[str, Any]:
        record: dict[str, Any] = {"schema": SCHEMA, "coins": self.coins}
        if self.origin:
            record |= {"columns": self.origin.columns, "lines": self.origin.lines}
        for method in self.probabilities:
            record[method] = {
                "label_probabilities": self.by_row(method),
                "coin": self._likeliest(method).take(_nullable(self.pattern_of_row)).to_pylist(),
            }
        return dict(plain(record))

    def _likeliest(self, method: str) -> pa.Array:
        table = self.probabilities[method]
        best = np.where(np.isnan(table[:, 0]), len(self.coins), table.argmax(axis=1))
        return pa.array([*self.coins, IMPOSSIBLE]).take(best)

    def _by_pattern(self) -> dict[str, pa.Array]:
        columns = {
            f"{method}_{name}": pa.array(table[:, coin], mask=np.isnan(table[:, coin]))
            for method, table in self.probabilities.items()
            for coin, name in enumerate(self.coins)
        }
        for method in self.probabilities:
            if "coin" in self.coins:  # a coin's own column would have the name of the likeliest's
                columns[f"{method}_coin_probability"] = columns.pop(f"{method}_coin")
            columns[f"{method}_coin"] = self._likeliest(method)
        return columns

    def _header(self, results: list[str]) -> list[str]:
        own = list(self.origin.cells.header if self.origin and self.origin.cells else self._own())
        for column, name in enumerate(own):
            while name in results or (name != own[column] and name in own):
                name = f"input_{name}"
            own[column] = name
        return own + results

    def _own(self, rows: slice = slice(0)) -> dict[str, pa.Array]:
        rounds = self.rounds
        assert rounds is not None
        own = {"heads": pa.array(rounds.heads[rows]), "tosses": pa.array(rounds.tosses[rows])}
        if (rounds.counts != 1).any():
            own["count"] = pa.array(rounds.counts[rows])
        if rounds.labels:
            names = pa.array(rounds.labels.names, pa.string())
            own["coin"] = names.take(_nullable(rounds.labels.codes[rows]))
        return own

    def _batches(self) -> Iterator[tuple[list[pa.Array], pa.Array]]:
        """Yield the input's own columns, with each row's pattern or null."""
        if not (self.origin and self.origin.cells):
            for first in range(0, self.pattern_of_row.size, _ROWS_IN_A_BATCH):
                rows = slice(first, first + _ROWS_IN_A_BATCH)
                yield list(self._own(rows).values()), pa.array(self.pattern_of_row[rows])
            return
        cells, rows_done, rounds_done = self.origin.cells, 0, 0
        for columns in cells.batches():
            progress.say("Writing the labels", rows_done / cells.used.size)
            used = cells.used[rows_done : rows_done + len(columns[0])]
            pattern = np.full(used.size, _NO_RESULT, dtype=np.int32)
            pattern[used] = self.pattern_of_row[rounds_done : rounds_done + used.sum()]
            rows_done, rounds_done = rows_done + used.size, rounds_done + int(used.sum())
            yield columns, _nullable(pattern)


def _nullable(index: Codes) -> pa.Array:
    return pa.array(index, mask=index < 0)


def _as_numbers(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Turn text back into numbers where that loses nothing, unlike an id of 007."""
    if pa.types.is_string(column.type):
        filled = pc.if_else(pc.equal(column, ""), None, column)
        for kind in (pa.int64(), pa.float64()):
            with contextlib.suppress(pa.ArrowInvalid):
                if (numbers := filled.cast(kind)).cast(pa.string()).equals(filled):
                    return numbers
    return column
