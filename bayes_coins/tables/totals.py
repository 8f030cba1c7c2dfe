"""Recognising a last row that only sums the rows above it."""

import re

import numpy as np

from bayes_coins.tables.cells import is_blank
from bayes_coins.tables.header import Layout
from bayes_coins.tables.scanning import Scan

_NAMES_A_TOTAL = re.compile(
    r"\b((sub)?total[a-z]{0,4}|sum(s|m[ae])?|som(me|a)|suma|all|overall|gesamt\w*|totaal|итого|всего)\b"
    r"|合計|合计|总计|Σ",
    re.IGNORECASE,
)


def ends_in_totals(scan: Scan, layout: Layout) -> bool:
    """Whether the last round equals the sums above, and is named a total or lacks their text."""
    if not _equals_sums(scan.numbers, layout):
        return False
    others = [column for column in range(len(layout.header)) if column not in layout.count_columns]
    n_blank, last_row, done = dict.fromkeys(others, 0), {}, 0
    for columns in scan.cells.batches():
        used = scan.cells.used[done : done + len(columns[0])]
        done += used.size
        for column in others if used.any() else ():
            n_blank[column] += int(is_blank(columns[column])[used].sum())
            last_row[column] = columns[column][np.flatnonzero(used)[-1]].as_py().strip()
    if any(_NAMES_A_TOTAL.search(text) for text in last_row.values()):
        return True
    n_above = scan.numbers["heads"].size - 1
    # Zeros equal their sum, and one row equals itself, by chance too often to go by a blank alone.
    telling = n_above > 1 and (scan.numbers["heads"][-1] > 0 or layout.constant_tosses is None)
    return bool(telling) and any(
        not text and n_blank[column] < n_above + 1 for column, text in last_row.items()
    )


def _equals_sums(numbers: dict[str, np.ndarray], layout: Layout) -> bool:
    if numbers["heads"].size < 2:
        return False
    summed = ["heads"] if layout.constant_tosses is not None else ["heads", "tosses"]
    if all(numbers[name][-1] == numbers[name][:-1].sum() for name in summed):
        return True
    return "count" in numbers and all(
        numbers[name][-1] == numbers[name][:-1] @ numbers["count"][:-1].astype(float)
        for name in summed
    )
