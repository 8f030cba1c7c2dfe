"""Recognising rows that only sum or average other rows.

Such a row calls itself a total or a mean. Or it is a suspect, being blank where other rows have
text or having a word such as "all" there, and it equals the sum of its neighbours. A sum alone
happens by chance in most tables.
"""

import re
from collections import defaultdict

import numpy as np

from bayes_coins.tables.arrow_text import could_match, has_match, is_blank
from bayes_coins.tables.counts import RowCounts
from bayes_coins.tables.layout import TableLayout
from bayes_coins.tables.sheet import Batch
from em_baseline.arrays import Bools, Floats, Ints

# "Total", "sum" and "mean", as the spreadsheets of several languages write them.
_WORDS = (
    r"(?:sub-?|grand ?)?total(?:s|e|es|en|t)?|totaux|totaal|sum(?:s|me|ma|a)?|somme|"
    r"gesamt(?:summe|ergebnis)?|zwischensumme|итого|всего|合計|合计|总计|小计|Σ|"
    r"mean|average|avg|median|mittelwert|durchschnitt|moyenne|promedio|平均"
)
# What may follow such a word, as in "Total of all groups" but not "Total Recall".
_QUALIFIERS = r"grand|overall|all|of|for|the|weighted|général|general|groups?|rows?|\(.*\)"
_CALLS_ITSELF = (
    # The whole cell, but for what spreadsheets put before it: "Grand total", "North Total".
    rf"^\W*(?:.*\s)?(?:{_WORDS})(?:[\s:]+(?:{_QUALIFIERS}))*[\s:.*)=-]*$"
    # Or the start of the cell: "Total: north", "Subtotal for May".
    r"|^\s*(?:sub-?)?totals?\s*(?::|for |of |- )"
)
_HINTS = rf"{_WORDS}|all|overall"
_HAS_A_HINT = rf"(?:^|[^\pL])(?:{_HINTS})(?:$|[^\pL])"  # as a whole word, anywhere in the cell


def calls_itself_a_total(text: str) -> bool:
    """Say whether a cell's text names its row as a total or a mean."""
    return bool(re.search(_CALLS_ITSELF, text, re.IGNORECASE))


class TotalsFinder:
    """Notes, batch by batch, what the text of each row says, and in the end compares the sums."""

    def __init__(self, layout: TableLayout) -> None:
        self._constant_tosses = layout.constant_tosses
        counting = layout.round_columns.union(layout.roles.get("count", ()))
        self._columns = [column for column in range(len(layout.header)) if column not in counting]
        self._n_rows = 0
        self._named: list[Ints] = [np.empty(0, np.int64)]  # the rows that call themselves totals
        self._suspects: dict[int, list[Ints]] = defaultdict(list)  # the rows, by column

    def note(self, batch: Batch) -> Bools:
        """Take note of the next batch, and return which of its rows call themselves totals."""
        is_named = np.zeros(batch.n_rows, dtype=bool)
        for column in self._columns:
            texts = batch.columns[column]
            is_suspect = is_blank(texts)
            if could_match(texts, _HINTS):
                says_total = has_match(texts, _CALLS_ITSELF, ignore_case=True)
                if _sets_rows_apart(says_total):
                    is_named |= says_total
                is_suspect |= has_match(texts, _HAS_A_HINT, ignore_case=True)
            if _sets_rows_apart(is_suspect):
                suspects = np.flatnonzero(is_suspect).astype(np.int32)
                self._suspects[column].append(self._n_rows + suspects)
        self._named.append(self._n_rows + np.flatnonzero(is_named))
        self._n_rows += batch.n_rows
        return is_named

    def rows(self, counts: RowCounts) -> Ints:
        """Return all rows of totals, given the counts of every row that was noted."""
        named = np.concatenate(self._named)
        suspects_by_column = [np.concatenate(parts) for parts in self._suspects.values()]
        suspects_by_column = [suspects for suspects in suspects_by_column if suspects.size]
        if not suspects_by_column or "heads" not in counts:  # answers have no sums
            return named

        columns = [self._sum_over_items(counts["heads"])]
        if self._constant_tosses is None:
            columns.append(self._sum_over_items(counts["tosses"]))
        stated = np.column_stack(columns)
        # A total may take each row once, or as often as its count says.
        weightings: list[Ints | int] = [1]
        if "count" in counts:
            weightings.append(np.maximum(counts["count"], 0)[:, None])

        totals = [named]
        for weights in weightings:
            summands = stated.astype(float) * weights
            summands[named] = 0
            for suspects in suspects_by_column:
                totals.append(self._sums_among(suspects, stated[suspects], summands))
        return np.unique(np.concatenate(totals))

    def _sum_over_items(self, values: np.ndarray) -> Ints:
        """Return one number for each row, taking an empty cell as 0."""
        by_item = np.maximum(values, 0).reshape(self._n_rows, -1)
        return np.asarray(by_item.sum(axis=1))

    def _sums_among(self, suspects: Ints, stated: Ints, summands: Floats) -> Ints:
        """Return those of one column's suspect rows that equal a sum of two or more others.

        `stated` holds the suspects' heads and tosses, and `summands` what every row adds to a sum.
        """

        def equals(sums: Floats, n_summed: Ints | int) -> Bools:
            return np.asarray((stated == sums).all(axis=1) & (n_summed > 1) & stated.any(axis=1))

        n_rows = self._n_rows
        sum_before = np.vstack([np.zeros(summands.shape[1]), np.cumsum(summands, axis=0)])
        sum_of_all_others = sum_before[-1] - summands[suspects]
        is_first_or_last = np.isin(suspects, [0, n_rows - 1])
        is_grand_total = is_first_or_last & equals(sum_of_all_others, n_rows - 1)

        # The suspects cut the table into runs: run i lies above suspect i, and run i + 1 below.
        run_starts = np.append(0, suspects + 1)
        run_ends = np.append(suspects, n_rows)
        run_sums = sum_before[run_ends] - sum_before[run_starts]
        run_lengths = run_ends - run_starts
        sums_the_run_above = equals(run_sums[:-1], run_lengths[:-1])
        sums_the_run_below = equals(run_sums[1:], run_lengths[1:])
        sums_every_run = equals(run_sums.sum(axis=0), n_rows - suspects.size)
        is_subtotal = sums_the_run_above | sums_the_run_below | sums_every_run
        if self._constant_tosses is not None:
            # Heads alone match too easily, so they must be more than one round can have.
            is_subtotal &= stated[:, 0] > self._constant_tosses

        # Among many gaps in a column, a few stand by a matching run by chance.
        if 2 * np.count_nonzero(is_subtotal) < suspects.size:
            return suspects[is_grand_total]
        return suspects[is_grand_total | is_subtotal]


def _sets_rows_apart(has_mark: Bools) -> bool:
    """Say whether a mark means anything. One that all of several rows have is their category."""
    return has_mark.size == 1 or not has_mark.all()
