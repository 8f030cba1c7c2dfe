"""Writing CSV quickly, and so that a spreadsheet takes users' text for text."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_coins.tables.cells import bytes_of
from em_baseline.arrays import blocks
from em_baseline.simulation import Simulation

if TYPE_CHECKING:
    import pandas as pd

_STARTS_A_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_PLAIN_NUMBER = r"^[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?$"
_NEEDS_QUOTES = r'[",;\t\r\n]'
_WORTH_A_LOOK = np.isin(np.arange(256), list(b'=+-@",;\t\r\n'))


def as_cells(column: pa.Array) -> pa.Array:
    """Return a column of any type as CSV cells."""
    text = column.cast(pa.string()).fill_null("")
    if pa.types.is_primitive(column.type) or not _WORTH_A_LOOK[bytes_of(text)].any():
        return text
    formula = pc.and_not(
        pc.match_substring_regex(text, _STARTS_A_FORMULA),
        pc.match_substring_regex(text, _PLAIN_NUMBER),
    )
    text = pc.if_else(formula, pc.binary_join_element_wise("'", text, ""), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, _NEEDS_QUOTES), quoted, text)


def joined(cells: Sequence[pa.Array]) -> pa.Array:
    return pc.binary_join_element_wise(*cells, ",")


def write_csv(file: BinaryIO, header: Sequence[str], batches: Iterable[Sequence[pa.Array]]) -> None:
    """Write batches of columns that have been through `as_cells`."""
    file.write((",".join(as_cells(pa.array(header, pa.string())).to_pylist()) + "\n").encode())
    for cells in batches:
        file.write(bytes_of(pc.binary_join_element_wise(joined(cells), "", "\n")).data)


def write_frame(file: BinaryIO, frame: "pd.DataFrame") -> None:
    batches = pa.Table.from_pandas(frame, preserve_index=False).to_batches()
    write_csv(file, list(frame.columns), ([*map(as_cells, batch.columns)] for batch in batches))


def write_simulation(file: BinaryIO, drawn: Simulation) -> None:
    """The true labels' column is not called `coin`, which would be read back as known labels."""
    items, coins = drawn.space.items, as_cells(pa.array(drawn.coins))
    suffixes = [f"_{item}" for item in items] or [""]
    heads, tosses = (table.reshape(len(table), -1) for table in (drawn.heads, drawn.tosses))

    def cells(rows: slice) -> list[pa.Array]:
        unmeasured = (tosses[rows] == 0) & bool(items)
        counts = [
            pa.array(side[rows, slot], mask=unmeasured[:, slot])
            for slot in range(len(suffixes))
            for side in (heads, tosses)
        ]
        columns = counts + [pa.array(column[rows]) for column in drawn.columns.values()]
        return [*map(as_cells, columns), coins.take(drawn.true_labels[rows])]

    header = [f"{side}{suffix}" for suffix in suffixes for side in ("heads", "tosses")]
    write_csv(file, [*header, *drawn.columns, "true_coin"], map(cells, blocks(len(heads), 1)))
