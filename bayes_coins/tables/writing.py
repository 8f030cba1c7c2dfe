"""Writing CSV quickly, and so that a spreadsheet takes users' text for text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_coins.tables.arrow_text import bytes_of
from em_baseline.answer_simulation import AnswerSimulation
from em_baseline.arrays import blocks
from em_baseline.simulation import Simulation

if TYPE_CHECKING:
    import pandas as pd

_STARTS_A_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_PLAIN_NUMBER = r"^[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?$"  # such as -2, which is no formula
_NEEDS_QUOTES = r'[",;\t\r\n]'  # some spreadsheets split at semicolons and tabs too
# For each byte, whether it could start a formula or need quotes. Most columns have no such byte.
_IS_SPECIAL = np.isin(np.arange(256), list(b'=+-@",;\t\r\n'))


def as_cells(column: pa.Array) -> pa.Array:
    """Return a column of any type as CSV cells."""
    texts = column.cast(pa.string()).fill_null("")
    if pa.types.is_primitive(column.type) or not _IS_SPECIAL[bytes_of(texts)].any():
        return texts
    return _quoted_where_needed(_without_formulas(texts))


def _without_formulas(texts: pa.Array) -> pa.Array:
    """Put an apostrophe before any text that a spreadsheet would run as a formula."""
    is_formula = pc.and_not(
        pc.match_substring_regex(texts, _STARTS_A_FORMULA),
        pc.match_substring_regex(texts, _PLAIN_NUMBER),
    )
    return pc.if_else(is_formula, _concatenated("'", texts), texts)


def _quoted_where_needed(texts: pa.Array) -> pa.Array:
    quoted = _concatenated('"', pc.replace_substring(texts, '"', '""'), '"')
    return pc.if_else(pc.match_substring_regex(texts, _NEEDS_QUOTES), quoted, texts)


def _concatenated(*pieces: pa.Array | str, separator: str = "") -> pa.Array:
    """Join columns of text row by row. A plain string stands in every row."""
    return pc.binary_join_element_wise(*pieces, separator)


def joined(cells: Sequence[pa.Array]) -> pa.Array:
    """Join columns of CSV cells with commas, row by row."""
    return _concatenated(*cells, separator=",")


def write_csv(file: BinaryIO, header: Sequence[str], batches: Iterable[Sequence[pa.Array]]) -> None:
    """Write batches of columns that have been through `as_cells`."""
    header_cells = as_cells(pa.array(header, pa.string())).to_pylist()
    header_line = ",".join(header_cells) + "\n"
    file.write(header_line.encode())
    for cells in batches:
        lines = _concatenated(joined(cells), "\n")
        file.write(bytes_of(lines).data)


def write_frame(file: BinaryIO, frame: pd.DataFrame) -> None:
    """Write a DataFrame without its index."""
    parts = pa.Table.from_pandas(frame, preserve_index=False).to_batches()
    batches = ([as_cells(column) for column in part.columns] for part in parts)
    write_csv(file, list(frame.columns), batches)


def write_answers(file: BinaryIO, drawn: AnswerSimulation) -> None:
    """Write simulated answers, with a column for each item and then the true labels."""
    columns = [pa.array(answers, pa.string()) for answers in drawn.answers.values()]
    columns.append(pa.array(drawn.coins).take(drawn.true_labels))
    write_csv(file, [*drawn.answers, "true_coin"], [[as_cells(column) for column in columns]])


def write_simulation(file: BinaryIO, drawn: Simulation) -> None:
    """Write simulated rounds as a table that can be read back.

    The true labels' column is not called `coin`, which would be read back as known labels.
    """
    items = drawn.space.items
    suffixes = [f"_{item}" for item in items] if items else [""]
    header = []
    for suffix in suffixes:
        header.extend([f"heads{suffix}", f"tosses{suffix}"])
    header.extend(drawn.columns)
    header.append("true_coin")

    n_rows = len(drawn.heads)
    heads = drawn.heads.reshape(n_rows, -1)
    tosses = drawn.tosses.reshape(n_rows, -1)
    coin_cells = as_cells(pa.array(drawn.coins))

    def cells_of(rows: slice) -> list[pa.Array]:
        columns = []
        for slot in range(len(suffixes)):
            is_unmeasured = tosses[rows, slot] == 0 if items else None
            columns.append(pa.array(heads[rows, slot], mask=is_unmeasured))
            columns.append(pa.array(tosses[rows, slot], mask=is_unmeasured))
        columns.extend(pa.array(covariate[rows]) for covariate in drawn.columns.values())
        cells = [as_cells(column) for column in columns]
        cells.append(coin_cells.take(drawn.true_labels[rows]))
        return cells

    write_csv(file, header, map(cells_of, blocks(n_rows, width=1)))
