"""Rows under the header that are more header, as survey programs write them."""

import zlib
from collections.abc import Iterator

import numpy as np

from bayes_coins.tables.roles import TableRequest
from bayes_coins.tables.sheet import Batch, Sheet

MOST_HEADER_ROWS = 4  # under the first, that an error will suggest passing over


class HeaderSkipper:
    """Passes over the rows of --skip-rows or, without it, those that an earlier fit passed over.

    A new table may lack the earlier one's extra rows, so they are known again by their checksums.
    """

    def __init__(self, sheet: Sheet, request: TableRequest) -> None:
        self._sheet = sheet
        self._n_rows = request.options.n_skipped_rows
        self._known = request.coding.more_header
        self.checksums: list[int] = []  # of the rows that were passed over

    def batches(self) -> Iterator[Batch]:
        """Go through the rows that are left."""
        batches = self._sheet.batches
        for batch in batches:
            row = 0
            while row < batch.n_rows and self._is_header(checksum := self._checksum(batch, row)):
                self.checksums.append(checksum)
                row += 1
            if row < batch.n_rows:
                yield batch.where(np.arange(batch.n_rows) >= row) if row else batch
                break
        yield from batches

    def _is_header(self, checksum: int) -> bool:
        if self._n_rows is None:
            return checksum in self._known
        return len(self.checksums) < self._n_rows

    def _checksum(self, batch: Batch, row: int) -> int:
        cells = [str(column[row].as_py()).strip() for column in batch.columns]
        return zlib.crc32(repr(cells).encode())
