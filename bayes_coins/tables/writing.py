"""Writing CSV quickly, and so that a spreadsheet takes users' text for text."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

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
    if pa.types.is_primitive(column.type) or not _WORTH_A_LOOK[_bytes_of(text)].any():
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
        file.write(_bytes_of(pc.binary_join_element_wise(joined(cells), "", "\n")).data)


def write_frame(file: BinaryIO, frame: "pd.DataFrame") -> None:
    batches = pa.Table.from_pandas(frame, preserve_index=False).to_batches()
    write_csv(file, list(frame.columns), ([*map(as_cells, batch.columns)] for batch in batches))


def write_simulation(file: BinaryIO, drawn: Simulation) -> None:
    """The true labels' column is not called `coin`, which would be read back as known labels."""
    coins = as_cells(pa.array(drawn.coins))
    batches = (
        [
            *(as_cells(pa.array(c[rows])) for c in (drawn.heads, drawn.tosses)),
            coins.take(drawn.true_labels[rows]),
        ]
        for rows in blocks(drawn.heads.size, 1)
    )
    write_csv(file, ["heads", "tosses", "true_coin"], batches)


def _bytes_of(text: pa.Array) -> np.ndarray:
    _, offsets, data = text.buffers()
    ends = np.frombuffer(offsets, dtype=np.int32)[[text.offset, text.offset + len(text)]]
    return np.frombuffer(data or b"", dtype=np.uint8)[ends[0] : ends[1]]
