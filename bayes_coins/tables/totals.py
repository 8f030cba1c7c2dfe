"""Recognising rows that only sum or average other rows.

Such a row calls itself a total or a mean; or it equals the sum of its neighbours, and is blank
where they have text or has a word such as "all" there. A sum alone happens by chance in most
tables.
"""

import re
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_coins.tables.cells import could_match, is_blank
from bayes_coins.tables.roles import TableLayout
from bayes_coins.tables.sheet import Batch
from em_baseline.arrays import Bools, Ints

_WORDS = (
    r"(?:sub-?|grand ?)?total(?:s|e|es|en|t)?|totaux|totaal|sum(?:s|me|ma|a)?|somme|"
    r"gesamt(?:summe|ergebnis)?|zwischensumme|итого|всего|合計|合计|总计|小计|Σ|"
    r"mean|average|avg|median|mittelwert|durchschnitt|moyenne|promedio|平均"
)
_QUALIFIERS = r"grand|overall|all|of|for|the|weighted|général|general|groups?|rows?|\(.*\)"
# The whole cell, but for what spreadsheets put before it: "Total:", "Grand total", "North Total".
_CALLS_ITSELF = (
    rf"^\W*(?:.*\s)?(?:{_WORDS})(?:[\s:]+(?:{_QUALIFIERS}))*[\s:.*)=-]*$"
    r"|^\s*(?:sub-?)?totals?\s*(?::|for |of |- )"
)
_HINTS = rf"{_WORDS}|all|overall"
_HAS_A_HINT = rf"(?:^|[^\pL])(?:{_HINTS})(?:$|[^\pL])"


def calls_itself_a_total(text: str) -> bool:
    return bool(re.search(_CALLS_ITSELF, text, re.IGNORECASE))


class Totals:
    """Notes, batch by batch, what the text of each row says."""

    def __init__(self, layout: TableLayout) -> None:
        self.layout, self.n_rows = layout, 0
        counting = layout.round_columns.union(layout.roles.get("count", ()))
        self.columns = [column for column in range(len(layout.header)) if column not in counting]
        self.named: list[Ints] = []
        self.suspect: dict[int, list[Ints]] = defaultdict(list)  # blank, or with a hint

    def note(self, batch: Batch) -> Bools:
        """Return the rows that call themselves totals."""
        named = np.zeros(batch.lines.size, dtype=bool)
        for column in self.columns:
            text = batch.columns[column]
            suspect = is_blank(text)
            if could_match(text, _HINTS):
                own = _matches(text, _CALLS_ITSELF)
                if not own.all() or own.size == 1:  # a word that every row has is their category
                    named |= own
                    self.named.append(np.flatnonzero(own) + self.n_rows)
                suspect |= _matches(text, _HAS_A_HINT)
            if not suspect.all() or suspect.size == 1:
                self.suspect[column].append(np.flatnonzero(suspect).astype(np.int32) + self.n_rows)
        self.n_rows += batch.lines.size
        return named

    def rows(self, numbers: dict[str, np.ndarray]) -> Ints:
        """Return all rows of totals. `numbers` has every row's counts, negative where empty."""
        named = np.unique(np.concatenate([np.empty(0, np.int64), *self.named]))
        found = [named]
        suspects = [rows for parts in self.suspect.values() if (rows := np.concatenate(parts)).size]
        if not suspects:
            return named
        sides = ["heads", "tosses"][: 1 + (self.layout.constant_tosses is None)]
        counts = np.column_stack(
            [np.maximum(numbers[side], 0).reshape(self.n_rows, -1).sum(axis=1) for side in sides]
        )
        for repeats in (
            (1, np.maximum(numbers["count"], 0)[:, None]) if "count" in numbers else (1,)
        ):
            added = counts * 1.0 * repeats
            added[named] = 0
            found += [self._summing(rows, counts, added) for rows in suspects]
        return np.unique(np.concatenate(found))

    def _summing(self, rows: Ints, counts: np.ndarray, added: np.ndarray) -> Ints:
        """Return those of one column's suspect rows that equal a sum of two or more others."""
        before = np.vstack([np.zeros(counts.shape[1]), np.cumsum(added, axis=0)])
        own, edges = counts[rows], np.concatenate([[-1], rows, [self.n_rows]])

        def equals(sums: np.ndarray, n_rows: np.ndarray | int) -> Bools:
            return np.asarray((own == sums).all(axis=1) & (n_rows > 1) & own.any(axis=1))

        everything = equals(before[-1] - added[rows], self.n_rows - 1) & np.isin(
            rows, [0, self.n_rows - 1]
        )
        runs, lengths = before[edges[1:]] - before[edges[:-1] + 1], np.diff(edges) - 1
        local = equals(runs[:-1], lengths[:-1]) | equals(runs[1:], lengths[1:])
        local |= equals(runs.sum(axis=0), self.n_rows - rows.size)
        if (tosses := self.layout.constant_tosses) is not None:
            local &= own[:, 0] > tosses
        # Among many gaps in a column, a few stand by a matching run by chance.
        return np.asarray(rows[everything | (local & (2 * local.sum() >= rows.size))])


def _matches(text: pa.Array, pattern: str) -> Bools:
    return np.asarray(
        pc.match_substring_regex(text, pattern, ignore_case=True).to_numpy(zero_copy_only=False)
    )
