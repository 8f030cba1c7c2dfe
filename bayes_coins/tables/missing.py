"""The values that --missing names, and the columns in which each means "not measured"."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_coins.tables.arrow_text import is_among
from bayes_coins.tables.layout import COVARIATE_ROLES, TableLayout
from bayes_coins.tables.matching import columns_like, not_found
from bayes_coins.tables.spellings import comparable
from em_baseline.arrays import Bools
from em_baseline.checks import InputError

_BETWEEN_VALUES = re.compile(r",(?!\s+[^\W\d])")  # any comma but that of "No, never"


@dataclass(frozen=True)
class MissingCodes:
    """For each column, the values that stand for no value."""

    by_column: dict[int, set[str]]

    @classmethod
    def of(cls, entries: Sequence[str], layout: TableLayout, *, lenient: bool) -> MissingCodes:
        """Take entries such as "99,-9" and "depth=0". The values after COLUMN= are for it alone.

        If `lenient`, as for an earlier fit's entries, one that suits no column is passed over.
        """
        by_column: dict[int, set[str]] = defaultdict(set)
        for entry in entries:
            columns = coded_columns(layout)
            for value in _BETWEEN_VALUES.split(entry):
                name, equals, rest = value.partition("=")
                if equals and (named := columns_like(layout.header, name)):
                    columns = set(named)
                    value = rest
                elif name and rest and lenient and not layout.has_answers:
                    break
                elif name and rest and not layout.has_answers:  # an answer may be "9=refused"
                    raise not_found(layout.header, f"No column {name!r}", "--missing COLUMN=VALUE")
                if not columns and not lenient:
                    raise InputError(
                        f"A count of {value} may be real, so say in which column it means "
                        f"not measured: --missing COLUMN={value}."
                    )
                for column in columns:
                    by_column[column].add(comparable(value))
        return cls(dict(by_column))

    def among(self, column: int, cells: pa.Array) -> Bools:
        """Return which of these cells of a column hold one of its codes."""
        codes = self.by_column.get(column)
        if not codes:
            return np.zeros(len(cells), dtype=bool)
        texts = cells.cast(pa.string())
        spellings = [text for text in texts.unique().to_pylist() if comparable(text) in codes]
        return is_among(texts, ("", *spellings)) & ~is_among(texts, ("",))

    def blanked(self, column: int, cells: pa.Array) -> pa.Array:
        """Return these cells of a column with its codes made empty."""
        if column not in self.by_column:
            return cells
        return pc.if_else(self.among(column, cells), "", cells.cast(pa.string()))

    def marks(self, column: int) -> list[str]:
        """Return the codes that can stand for one toss within a sequence."""
        return [code for code in self.by_column.get(column, ()) if len(code) == 1]


def coded_columns(layout: TableLayout) -> set[int]:
    """Return the columns to which a bare --missing applies: those that hold no real counts."""
    columns = {*layout.answer_columns, *layout.sequence_columns}
    for role in COVARIATE_ROLES:
        columns.update(layout.roles.get(role, ()))
    if layout.constant_tosses == 1:
        columns.update(layout.round_columns)
    return columns
