"""What a result remembers of the table that its rounds came from."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bayes_coins.tables.kept import KeptTable
from bayes_coins.tables.options import GivenOptions
from em_baseline.arrays import Codes, Ints
from em_baseline.data.rounds import Rounds


@dataclass(frozen=True)
class Coding:
    """What was settled by looking at a table, and must be the same for new rows to classify."""

    tick_boxes: tuple[str, ...] = ()  # the items in which an empty cell is an answer
    categories: tuple[str, ...] = ()  # the covariates that are, though new rows may look numeric
    only_tick_boxes: bool = False  # so that the rounds are plain tosses
    more_header: tuple[int, ...] = ()  # a checksum of each row that --skip-rows passed over
    bare_numbers: bool = False  # whether 'q*' calls its items "1" and "2", as old results have them


@dataclass(frozen=True, eq=False)
class Origin:
    """The table that some rounds were read from, and how. It is their `source`."""

    name: str  # the file's, without its folder; empty for a DataFrame
    columns: dict[str, str | int]  # for each role, the column that was used
    options: GivenOptions  # as the user gave them
    notes: tuple[str, ...]  # what was left out, and what looked doubtful
    line_word: str  # "line" in a text file, and "row" elsewhere
    lines: Codes  # for each round's row
    cells: KeptTable | None  # None for one group of a table, or where the table must not travel
    path: Path | None = None  # kept only in memory, so that `save` cannot replace the input
    typed_path: str | None = None  # as the user gave it; only in memory too
    coding: Coding = Coding()

    def place(self, row: int) -> str:
        """Say where a row of the rounds stands in the table, as in "line 7"."""
        return f"{self.line_word} {self.lines[row]}"

    def row_names(self, rows: Ints) -> tuple[str | None, list[str]]:
        """Return the column that names rows, if there is one, and what it says in these rows.

        Without one, a row goes by its place among the table's rows, as in the labels file.
        """
        if self.cells is None:
            return None, _numbered_from_one(rows)
        table_rows = np.flatnonzero(self.cells.used)[rows]
        column = self.columns.get("id", self.columns.get("same_coin"))
        if not column:
            return None, _numbered_from_one(table_rows)
        return str(column), self.cells.column(str(column)).take(table_rows).to_pylist()

    def of_rows(self, rows: Ints) -> Origin:
        """Return the origin of one group's rows. The table and its notes stay with the whole."""
        return replace(self, lines=self.lines[rows], cells=None, notes=())


def _numbered_from_one(rows: Ints) -> list[str]:
    return [f"{row + 1:,}" for row in rows.tolist()]


def origin_of(rounds: Rounds) -> Origin | None:
    """Return the table that the rounds were read from, or None if they were made from arrays."""
    return rounds.source if isinstance(rounds.source, Origin) else None


def without_table(rounds: Rounds) -> Rounds:
    """Return the rounds for sending elsewhere: the table's other columns must not travel."""
    origin = origin_of(rounds)
    if origin is None:
        return rounds
    return rounds.read_from(replace(origin, cells=None, path=None, typed_path=None))
