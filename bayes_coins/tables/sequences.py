"""Text files with no header and one sequence of tosses on each line, as HTTH or 1001."""

import re
from collections.abc import Iterator
from itertools import islice

import pyarrow as pa

from bayes_coins.tables.options import ReadOptions
from bayes_coins.tables.roles import TableRequest
from bayes_coins.tables.sheet import Batch, Sheet

# Digits take no commas or tabs between them: that would be a table of counts with no header.
_SEQUENCE_LINE = re.compile(r'"?([HT][HT\s,;]*|[01][01 ]*)"?[\s,;]*', re.IGNORECASE)
_HISTORY = re.compile(r"[01.?x*-]{3,}", re.IGNORECASE)  # with a mark for each missed visit
_MISSED = re.compile(r"[^01]")
_PADDING = ' \t\n",;'  # what a spreadsheet may save round a sequence
_LINES_IN_A_BATCH = 100_000  # so that only some of the lines are ever held as Python's strings
_DIGITS_IN_A_COUNT = 3  # a first group that is no longer may well be a number of heads


def lists_sequences(top_lines: list[str], options: ReadOptions) -> bool:
    """Say whether at least half of the top lines are sequences, and no option says otherwise."""
    if options.heads or options.percent or options.answers or options.faces:
        return False
    lines = [line.strip() for line in top_lines if line.strip()]
    lines = [_MISSED.sub("0", line) if _HISTORY.fullmatch(line) else line for line in lines]
    sequences = [line for line in lines if _SEQUENCE_LINE.fullmatch(line)]
    if not sequences or 2 * len(sequences) < len(lines):
        return False
    return not _are_counts([line.split() for line in lines if line[0].isdigit()])


def _are_counts(rows: list[list[str]]) -> bool:
    """Say whether groups of digits, such as "1 10", are a table's counts and not tosses.

    Tosses are spaced one by one or in equal groups, of which the last may be shorter. Columns of
    counts have no such rhythm.
    """
    if not rows:
        return False
    group_lengths = {len(group) for groups in rows for group in groups[:-1]}
    if len(group_lengths) > 1:
        return True
    for groups in rows:
        if len(groups) > 1 and len(groups[-1]) > len(groups[0]):
            return True
    return all(len(groups) == 2 and len(groups[0]) <= _DIGITS_IN_A_COUNT for groups in rows)


def sequence_sheet(lines: Iterator[str], request: TableRequest) -> Sheet:
    """Open a list of sequences as a table with the one column "sequence"."""
    return Sheet(request.layout(["sequence"]), _batches(lines), line_word="line")


def _batches(lines: Iterator[str]) -> Iterator[Batch]:
    lines_done = 0
    while sequences := [line.strip(_PADDING) for line in islice(lines, _LINES_IN_A_BATCH)]:
        yield Batch.of_columns([pa.array(sequences, pa.string())], lines_before=lines_done)
        lines_done += len(sequences)
