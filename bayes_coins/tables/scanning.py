"""One pass over a sheet: counts out of text, and every bad cell noticed."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from bayes_coins.tables import cells
from bayes_coins.tables.header import COUNT_ROLES, NAME_ROLES
from bayes_coins.tables.options import ReadOptions, flag
from bayes_coins.tables.origin import Cells, CellWriter
from bayes_coins.tables.sheet import Batch, Sheet
from em_baseline.arrays import Bools, Ints
from em_baseline.checks import MAX_ROUNDS, MAX_ROWS, MAX_TOSSES, InputError, and_others

_ADVICE = {
    cells.EMPTY: "fill it in, or leave such rows out with --skip-missing",
    cells.NOT_A_COUNT: "expected a whole number, 0 or more",
    cells.AMBIGUOUS: "the mark could be for thousands or for decimals, so leave it out",
    cells.TOO_LARGE: "the limit is {limit:,}",
    cells.NOT_A_SEQUENCE: "expected H and T, or 1 and 0 (--sequence none ignores the column)",
}


@dataclass(frozen=True, eq=False)
class Scan:
    """The rows that are rounds. `numbers` has heads, tosses, lines, and count if there is one."""

    numbers: dict[str, np.ndarray]
    names: dict[str, list[pa.Array]]
    cells: Cells


@dataclass(frozen=True, eq=False)
class _Reading:
    """What one column, or the option --tosses, says of a quantity in each row of a batch."""

    values: Ints
    column: int | None


def scan(sheet: Sheet, options: ReadOptions) -> Scan:
    numbers: dict[str, list[np.ndarray]] = defaultdict(list)
    names: dict[str, list[pa.Array]] = defaultdict(list)
    used: list[Bools] = []
    faults = _Faults(sheet)
    with CellWriter() as writer:
        for whole in sheet.batches:
            if whole.lines[-1] > MAX_ROWS:
                raise InputError(f"The table has more rows than the limit of {MAX_ROWS:,}.")
            batch, readings = _without_empty_rows(sheet, whole)
            if not batch.lines.size:
                continue
            writer.add(batch.columns)
            complete = faults.check_cells(batch, readings, options.skip_missing)
            found = faults.reconcile(batch, readings, complete) | {"lines": batch.lines}
            used.append(complete)
            kept = batch if complete.all() else batch.where(complete)
            for quantity, values in found.items():
                narrow = values.astype(np.int64 if quantity == "count" else np.int32, copy=False)
                numbers[quantity].append(narrow if kept is batch else narrow[complete])
            for role in NAME_ROLES:
                for column in sheet.layout.roles.get(role, ()):
                    names[role].append(kept.columns[column])
        faults.raise_first()
        if not any(part.any() for part in used):
            raise InputError("There are no rounds below the header.")
        stored = Cells(sheet.layout.header, writer.finish(), np.concatenate(used))
    joined = {quantity: np.concatenate(numbers.pop(quantity)) for quantity in list(numbers)}
    return Scan(joined, names, stored)


def _limit(role: str) -> int:
    return MAX_ROUNDS if role == "count" else MAX_TOSSES


def _read(sheet: Sheet, batch: Batch) -> dict[str, list[_Reading]]:
    layout = sheet.layout
    readings = {
        role: [
            _Reading(cells.parse_counts(batch.columns[c], _limit(role), sheet.decimal_point), c)
            for c in layout.roles.get(role, ())
        ]
        for role in COUNT_ROLES
    }
    for column in layout.roles.get("sequence", ()):
        if column in sheet.numeric:
            raise InputError(
                f"The column {layout.header[column]!r} is stored as numbers, which lose their "
                "leading zeros; store sequences as text, or ignore it with --sequence none."
            )
        heads, tosses = cells.parse_sequences(batch.columns[column])
        readings["heads"].append(_Reading(heads, column))
        readings["tosses"].append(_Reading(tosses, column))
    if layout.constant_tosses is not None:
        readings["tosses"].append(_Reading(np.full(batch.lines.size, layout.constant_tosses), None))
    return readings


def _without_empty_rows(sheet: Sheet, batch: Batch) -> tuple[Batch, dict[str, list[_Reading]]]:
    readings = _read(sheet, batch)
    empty = readings["heads"][0].values == cells.EMPTY
    if sheet.keeps_empty_rows or not empty.any():
        return batch, readings
    for column in batch.columns:
        empty &= cells.is_blank(column)
    return batch.where(~empty), {
        role: [_Reading(reading.values[~empty], reading.column) for reading in found]
        for role, found in readings.items()
    }


class _Faults:
    """Counts the bad cells, and words the first."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.n_bad = 0
        self.first: tuple[int, str] | None = None

    def check_cells(
        self, batch: Batch, readings: dict[str, list[_Reading]], skip_missing: bool
    ) -> Bools:
        """Return which rows have a count in every cell that needs one."""
        complete = np.ones(batch.lines.size, dtype=bool)
        by_column = {r.column: (role, r) for role, found in readings.items() for r in found}
        for role, reading in by_column.values():
            complete &= reading.values >= 0
            bad = reading.values < (cells.EMPTY if skip_missing else 0)
            if bad.any():
                row = int(bad.argmax())
                advice = _ADVICE[reading.values[row]].format(limit=_limit(role))
                self._add(batch, bad, f"{self._cell(batch, reading, row)}; {advice}")
        return complete

    def reconcile(
        self, batch: Batch, readings: dict[str, list[_Reading]], complete: Bools
    ) -> dict[str, Ints]:
        """Return heads, tosses and counts, once all that speaks of them agrees."""
        heads = readings["heads"][0]
        sums = [
            _Reading(heads.values.astype(np.int64) + tails.values, tails.column)
            for tails in readings["tails"]
        ]
        tosses = (readings["tosses"] + sums)[0]
        sound = complete.copy()
        for first, others in ((heads, readings["heads"]), (tosses, readings["tosses"] + sums)):
            for other in others[1:]:
                if (bad := sound & (other.values != first.values)).any():
                    row = int(bad.argmax())
                    about = [first, other, *([heads] if other in sums else [])]
                    said = " and ".join(self._cell(batch, reading, row) for reading in about)
                    self._add(batch, bad, f"{said}, which do not agree")
                    sound &= ~bad
        # A totals row under a constant --tosses is left for the check that knows it by name.
        over = sound & (heads.values > tosses.values) & (tosses.column is not None)
        if over.any():
            row = int(over.argmax())
            said = f"{self._cell(batch, heads, row)} but {self._cell(batch, tosses, row)}"
            self._add(batch, over, f"{said}; there cannot be more heads than tosses")
        if (large := sound & (tosses.values > MAX_TOSSES)).any():
            self._add(batch, large, f"heads and tails sum to more than the limit of {MAX_TOSSES:,}")
        counts = {"count": readings["count"][0].values} if readings["count"] else {}
        return {"heads": heads.values, "tosses": tosses.values} | counts

    def raise_first(self) -> None:
        if self.first:
            line, fault = self.first
            others = and_others(self.n_bad - 1, "cell")
            raise InputError(f"In {self.sheet.line_word} {line}, {fault}{others}.")

    def _add(self, batch: Batch, bad: Bools, fault: str) -> None:
        self.n_bad += int(bad.sum())
        line = int(batch.lines[bad.argmax()])
        if self.first is None or line < self.first[0]:
            self.first = line, fault

    def _cell(self, batch: Batch, reading: _Reading, row: int) -> str:
        if reading.column is None:
            return f"{flag('tosses')} is {reading.values[row]}"
        text = str(batch.columns[reading.column][row].as_py()).strip()
        shown = repr(text if len(text) <= 40 else text[:39] + "…") if text else "empty"
        return f"column {self.sheet.layout.header[reading.column]!r} is {shown}"
