"""The encounter histories of Program MARK: lines such as `00101 12;`, and /* comments */."""

import re
from collections.abc import Iterable

from bayes_coins.tables.roles import TableRequest
from bayes_coins.tables.sheet import Batch, Sheet
from em_baseline.checks import InputError

_COMMENT = re.compile(r"/\*.*?(\*/|\Z)", re.DOTALL)
_RECORD = re.compile(r"(?P<history>[\w.-]{2,})(?P<numbers>(\s+-?\d*\.?\d+)+)\s*(?P<end>;?)")
_HISTORY = re.compile(r"[01.]+")
_SHORTEST_UNMARKED = 4  # without its semicolon, a shorter history may well be a count
_WAY_TO_A_TABLE = (
    "Make a table with the header sequence,count,group and a row for each history and group; "
    "then give --by group or --weight-covariates group."
)


def is_mark_file(top_lines: list[str]) -> bool:
    """Say whether most lines are a history of 0 and 1, with one or more numbers after it."""
    lines = [line for _, line in _records(top_lines)]
    records = [record for line in lines if (record := _RECORD.fullmatch(line))]
    if 2 * len(records) <= len(lines):
        return False
    if all(_is_spaced_sequence(record) for record in records):
        return False
    if all(record["end"] for record in records):
        return True
    return len(records) > 2 and all(map(_is_history_and_frequency, records))


def _is_spaced_sequence(record: re.Match[str]) -> bool:
    """Say whether a line is tosses in equal groups, as in "10010 01101;"."""
    groups = [record["history"], *record["numbers"].split()]
    return len(set(map(len, groups))) == 1 and all(map(_HISTORY.fullmatch, groups))


def _is_history_and_frequency(record: re.Match[str]) -> bool:
    history = record["history"]
    is_history = len(history) >= _SHORTEST_UNMARKED and _HISTORY.fullmatch(history)
    return bool(is_history and re.fullmatch(r"[1-9]\d{0,2}", record["numbers"].strip()))


def mark_sheet(lines: Iterable[str], request: TableRequest) -> Sheet:
    """Open histories with one frequency each, as the columns "sequence" and "count"."""
    rows = []
    line_numbers = []
    for number, line in _records(lines):
        record = _RECORD.fullmatch(line)
        if record is None:
            raise _refusal(number, "is not a history, a frequency and a semicolon.")
        if not record["end"]:
            raise _refusal(
                number,
                "has no semicolon. End each line with one; "
                "or if the last digits are tosses too, remove the space before them.",
            )
        frequency, *others = record["numbers"].split()
        if others:
            raise _refusal(
                number,
                "has several numbers, and the file does not say which are the frequencies of "
                f"groups and which are covariates. {_WAY_TO_A_TABLE}",
            )
        if frequency.startswith("-"):
            raise _refusal(
                number,
                "has a negative frequency, for a loss on capture. Make it positive, write a dot "
                "for each occasion after the loss, and give --missing '.'.",
            )
        rows.append((record["history"], frequency))
        line_numbers.append(number)
    batches = iter([Batch.of_rows(rows, line_numbers)])
    return Sheet(request.layout(["sequence", "count"]), batches, line_word="line")


def _records(lines: Iterable[str]) -> list[tuple[int, str]]:
    """Return what is left of each line without the comments, with its number from 1."""
    text = _COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), "".join(lines))
    numbered = enumerate(map(str.strip, text.split("\n")), start=1)
    return [(number, line) for number, line in numbered if line]


def _refusal(line: int, fault: str) -> InputError:
    return InputError(f"This looks like a MARK file of capture histories, but line {line} {fault}")
