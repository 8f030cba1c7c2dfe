"""The input's own columns, which come before the answers in a table of labels."""

import contextlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from em_baseline.arrays import Codes
from em_baseline.data.answers import Answers
from em_baseline.data.covariates import Column
from em_baseline.data.names import Coded
from em_baseline.data.rounds import Rounds


def columns_of(rounds: Rounds, rows: slice) -> dict[str, pa.Array]:
    """Write out some rows of rounds that came from no table, or whose table was not kept."""
    columns = _heads_and_tosses(rounds, rows)
    if (rounds.counts != 1).any():
        columns["count"] = pa.array(rounds.counts[rows])
    if rounds.same_coin is not None:
        columns["unit"] = null_where_negative(rounds.same_coin.codes[rows])
    for name, column in _descriptions(rounds, rows).items():
        if column is not None and name not in columns:
            columns[name] = _as_array(column)
    return columns


def _heads_and_tosses(rounds: Rounds, rows: slice) -> dict[str, pa.Array]:
    if rounds.answers is not None:
        return _answers(rounds, rounds.answers, rows)
    counts = {"heads": rounds.heads[rows], "tosses": rounds.tosses[rows]}
    if not rounds.wide:
        return {name: pa.array(values) for name, values in counts.items()}
    return {
        f"{name}_{item}": pa.array(values[:, slot], mask=~rounds.measured[rows, slot])
        for name, values in counts.items()
        for slot, item in enumerate(rounds.item_names)
    }


def _answers(rounds: Rounds, answers: Answers, rows: slice) -> dict[str, pa.Array]:
    """Write a column for each item or each face of a die; or in a long table, just one."""
    items = rounds.item_names
    codes = answers.codes[rows]
    if rounds.wide and codes.shape[1] > len(items):
        faces = answers.names[items[0]]
        return {face: pa.array(rounds.heads[rows, slot]) for slot, face in enumerate(faces)}
    every_answer = pa.array([answer for item in items for answer in answers.names[item]])
    starts = answers.starts(items)[:-1]
    if not rounds.wide and rounds.items is not None:
        starts = starts[rounds.items.codes[rows]]
    index = np.where(rounds.heads[rows] > 0, starts + codes, -1)
    if not rounds.wide:
        return {"answer": every_answer.take(null_where_negative(index))}
    return {
        item: every_answer.take(null_where_negative(index[:, slot]))
        for slot, item in enumerate(items)
    }


def _descriptions(rounds: Rounds, rows: slice) -> dict[str, Column | None]:
    """Return the rows' labels, items and covariates; None for what the rounds lack."""
    columns: dict[str, Column | None] = {"coin": None, "item": None}
    if rounds.labels is not None:
        columns["coin"] = rounds.labels[rows]
    if rounds.items is not None and not rounds.wide:
        columns["item"] = rounds.items[rows]
    for covariates in (rounds.covariates, rounds.weight_covariates):
        if covariates is not None:
            for name, distinct_values in covariates.distinct.items():
                if covariates.of_row.ndim == 1:
                    columns[name] = distinct_values[covariates.of_row[rows]]
                    continue
                for item, of_row in zip(rounds.item_names, covariates.of_row.T, strict=True):
                    columns[f"{name}_{item}"] = distinct_values[of_row[rows]]
    return columns


def _as_array(column: Column) -> pa.Array:
    if isinstance(column, Coded):
        return pa.array(column.names, pa.string()).take(null_where_negative(column.codes))
    return pa.array(column)


def null_where_negative(index: Codes) -> pa.Array:
    """Return an index by which `take` gives null wherever it was negative."""
    return pa.array(index, mask=index < 0)


def renamed_apart(header: Sequence[str], taken: Sequence[str]) -> list[str]:
    """Prefix each of the input's names that is taken with "input_", until nothing else has it."""
    names = list(header)
    for place, name in enumerate(header):
        if name in taken:
            while name in taken or name in names:
                name = f"input_{name}"
            names[place] = name
    return names


def as_numbers(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Turn text back into numbers where that loses nothing, as it would in an id of 007."""
    if not pa.types.is_string(column.type):
        return column
    text = pc.if_else(pc.equal(column, ""), None, column)
    for number_type in (pa.int64(), pa.float64()):
        with contextlib.suppress(pa.ArrowInvalid):  # the text is not of this type
            numbers = text.cast(number_type)
            if numbers.cast(pa.string()).equals(text):
                return numbers
    return column
