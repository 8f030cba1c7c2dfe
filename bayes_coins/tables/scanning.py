"""One pass over a sheet: counts out of text, and every bad cell noticed."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_coins.tables import cells
from bayes_coins.tables.options import ReadOptions, flag
from bayes_coins.tables.origin import CellWriter
from bayes_coins.tables.roles import Roles
from bayes_coins.tables.sheet import Batch, Sheet
from bayes_coins.tables.totals import Totals
from em_baseline.arrays import Bools, Ints
from em_baseline.checks import MAX_CELLS, MAX_ROUNDS, MAX_ROWS, MAX_TOSSES, InputError, and_others

_SPREADSHEET_ERROR = rf"^(#N/A|{cells.ERROR_VALUE})$"
_ADVICE = {
    cells.EMPTY: "fill it in, or leave such rows out with --skip-missing",
    cells.NOT_A_COUNT: "expected a whole number, 0 or more",
    cells.NOT_WHOLE: "expected a whole number, 0 or more (a percentage goes in --percent)",
    cells.AMBIGUOUS: "the mark could be for thousands or for decimals, so leave it out",
    cells.TOO_LARGE: "the limit is {limit:,}",
    cells.NOT_A_SEQUENCE: "expected H and T, or 1 and 0 (--sequence none ignores the column)",
    cells.NOT_A_PERCENTAGE: "no whole number of heads is that percentage of the tosses",
    cells.TOO_COARSE: "so few digits fit several numbers of heads; give the heads themselves",
}


@dataclass(frozen=True, eq=False)
class Scan:
    """Every row that is not empty."""

    # lines, heads and tosses (row,) or (row, item), and any count; negative where there is none
    numbers: dict[str, np.ndarray]
    complete: Bools  # whether a row has every count that it needs
    totals: Ints  # the rows that look like totals
    texts: dict[int, list[pa.Array]]  # of the columns with names or covariates
    parts: tuple[bytes, ...]  # of `KeptTable`


class _Reading(NamedTuple):
    """What one column, or the option --tosses, says of a quantity in each row of a batch."""

    values: Ints
    column: int | None


def scan(sheet: Sheet, options: ReadOptions) -> Scan:
    layout, faults, totals = (
        sheet.layout,
        _Faults(sheet, options.skip_missing),
        Totals(sheet.layout),
    )
    numbers: dict[str, list[np.ndarray]] = defaultdict(list)
    texts = {
        c: list[pa.Array]()
        for role, own in layout.roles.items()
        if role not in ("count", "id")
        for c in own
    }
    with CellWriter() as writer:
        for whole in sheet.batches:
            if whole.lines[-1] > min(MAX_ROWS, 2 * MAX_CELLS // len(layout.slots)):
                raise InputError(f"The table has more rounds than the limit of {MAX_ROWS:,}.")
            batch = whole if sheet.keeps_empty_rows else _without_empty_rows(whole)
            if not batch.lines.size:
                continue
            writer.add(batch.columns)
            named = (
                totals.note(batch) if options.totals != "keep" else np.zeros(batch.lines.size, bool)
            )
            for quantity, values in faults.counts_of(batch, ~named).items():
                numbers[quantity].append(values)
            for column, parts in texts.items():
                parts.append(batch.columns[column])
        faults.raise_first()
        if not numbers:
            raise InputError("There are no rounds below the header.")
        stored = writer.finish()
    joined = {quantity: np.concatenate(numbers.pop(quantity)) for quantity in list(numbers)}
    complete = joined.pop("complete")
    return Scan(joined, complete, totals.rows(joined), texts, stored)


def _limit(role: str) -> int:
    return MAX_ROUNDS if role == "count" else MAX_TOSSES


def _without_empty_rows(batch: Batch) -> Batch:
    empty = np.ones(batch.lines.size, dtype=bool)
    for column in sorted(batch.columns, key=lambda column: column.type == pa.string()):
        if not (empty := empty & cells.is_blank(column)).any():
            return batch
    return batch.where(~empty)


class _Faults:
    """Reads each batch's counts. It counts the bad cells, and words the first."""

    def __init__(self, sheet: Sheet, skip_missing: bool) -> None:
        self.sheet, self.skip_missing = sheet, skip_missing
        self.n_bad = self.n_rows = 0
        self.first: tuple[int, str] | None = None
        self.commented: list[Ints] = []  # lines

    def counts_of(self, batch: Batch, checked: Bools) -> dict[str, np.ndarray]:
        layout = self.sheet.layout
        self._note_comments(batch)
        heads, tosses, complete = zip(
            *(self._slot(batch, slot, checked) for slot in layout.slots), strict=True
        )
        found = {"lines": batch.lines, "complete": np.logical_and.reduce(complete)}
        for side, slots in (("heads", heads), ("tosses", tosses)):
            narrow = [values.astype(np.int32, copy=False) for values in slots]
            found[side] = np.column_stack(narrow) if layout.items else narrow[0]
        if layout.constant_tosses is not None and not {"tosses", "sequence"} & set(layout.slots[0]):
            del found["tosses"]
        for column in layout.roles.get("count", ()):
            count = self._read(batch, "count", column)
            found["count"] = count.values.astype(np.int64)
            found["complete"] &= self._check_cells(batch, "count", count, checked)
        return found

    def raise_first(self) -> None:
        lines = np.concatenate([np.empty(0, np.int32), *self.commented])
        if 0 < 2 * lines.size < self.n_rows:  # where most rows start so, they are numbered
            raise InputError(
                f"In line {lines[0]}, the row starts with # as if it were commented out; remove "
                "the "
                f"row, or the # if it is a round{and_others(lines.size - 1)}."
            )
        if self.first:
            line, fault = self.first
            others = and_others(self.n_bad - 1, "cell")
            raise InputError(f"In {self.sheet.line_word} {line}, {fault}{others}.")

    def _note_comments(self, batch: Batch) -> None:
        self.n_rows += batch.lines.size
        if self.sheet.line_word == "line" and batch.columns[0].type == pa.string():
            marked = pc.starts_with(batch.columns[0], "#")
            is_value = pc.match_substring_regex(batch.columns[0].filter(marked), _SPREADSHEET_ERROR)
            lines = batch.lines[marked.to_numpy(zero_copy_only=False)]
            self.commented.append(lines[~is_value.to_numpy(zero_copy_only=False)])

    def _read(self, batch: Batch, role: str, column: int) -> _Reading:
        text, decimal_point = batch.columns[column], self.sheet.decimal_point
        return _Reading(
            cells.parse_counts(text, _limit(role), decimal_point, truths=role == "heads"), column
        )

    def _readings(self, batch: Batch, slot: Roles) -> dict[str, list[_Reading]]:
        layout = self.sheet.layout
        readings = {
            role: [self._read(batch, role, c) for c in slot.get(role, ())]
            for role in ("heads", "tosses", "tails")
        }
        for column in slot.get("sequence", ()):
            if column in self.sheet.numeric:
                raise InputError(
                    f"The column {layout.header[column]!r} is stored as numbers, which lose their "
                    "leading zeros; store sequences as text, or ignore it with --sequence none."
                )
            heads, tosses = cells.parse_sequences(batch.columns[column])
            readings["heads"].append(_Reading(heads, column))
            readings["tosses"].append(_Reading(tosses, column))
        if layout.constant_tosses is not None:
            readings["tosses"].append(
                _Reading(np.full(batch.lines.size, layout.constant_tosses), None)
            )
        for column in slot.get("percent", ()):
            heads = cells.parse_percentages(batch.columns[column], readings["tosses"][0].values)
            readings["heads"].append(_Reading(heads, column))
        return readings

    def _slot(self, batch: Batch, slot: Roles, checked: Bools) -> tuple[Ints, Ints, Bools]:
        """Return heads and tosses, if every column agrees on them, and which rows have them."""
        readings = self._readings(batch, slot)
        heads, sound = readings["heads"][0], checked.copy()
        # In a wide table an item with no heads was not measured, and its row is none the worse.
        unmeasured = (heads.values == cells.EMPTY) & bool(self.sheet.layout.items)
        for role, reading in {
            r.column: (role, r) for role, found in readings.items() for r in found
        }.values():
            sound &= self._check_cells(batch, role, reading, checked & ~unmeasured)
        complete = sound | unmeasured
        sums = [
            _Reading(heads.values.astype(np.int64) + tails.values, tails.column)
            for tails in readings["tails"]
        ]
        tosses = (readings["tosses"] + sums)[0]
        for first, others in ((heads, readings["heads"]), (tosses, readings["tosses"] + sums)):
            for other in others[1:]:
                if (bad := sound & (other.values != first.values)).any():
                    about = [
                        first,
                        other,
                        *([heads] if any(other is each for each in sums) else []),
                    ]
                    said = " and ".join(self._cell(batch, reading, bad) for reading in about)
                    self._add(batch, bad, f"{said}, which do not agree")
                    sound &= ~bad
        # Under a constant --tosses a row that has too many may be a total, so that check comes
        # later.
        if tosses.column is not None and (over := sound & (heads.values > tosses.values)).any():
            said = f"{self._cell(batch, heads, over)} but {self._cell(batch, tosses, over)}"
            self._add(batch, over, f"{said}; there cannot be more heads than tosses")
        if sums and (large := sound & (tosses.values > MAX_TOSSES)).any():
            self._add(batch, large, f"heads and tails sum to more than the limit of {MAX_TOSSES:,}")
        return heads.values, tosses.values, complete

    def _check_cells(self, batch: Batch, role: str, reading: _Reading, checked: Bools) -> Bools:
        """Return which rows have a count in this cell."""
        if (bad := checked & (reading.values < (cells.EMPTY if self.skip_missing else 0))).any():
            advice = _ADVICE[reading.values[bad.argmax()]].format(limit=_limit(role))
            if cells.UNCALCULATED in (said := self._cell(batch, reading, bad)):
                advice = "open the workbook in a spreadsheet program and save it"
            self._add(batch, bad, f"{said}; {advice}")
        return np.asarray(reading.values >= 0)

    def _add(self, batch: Batch, bad: Bools, fault: str) -> None:
        self.n_bad += int(bad.sum())
        line = int(batch.lines[bad.argmax()])
        if self.first is None or line < self.first[0]:
            self.first = line, fault

    def _cell(self, batch: Batch, reading: _Reading, bad: Bools) -> str:
        row = int(bad.argmax())
        if reading.column is None:
            return f"{flag('tosses')} is {reading.values[row]}"
        text = str(batch.columns[reading.column][row].as_py()).strip()
        shown = repr(text if len(text) <= 40 else text[:39] + "…") if text else "empty"
        return f"column {self.sheet.layout.header[reading.column]!r} is {shown}"
