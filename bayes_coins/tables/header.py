"""Finding the header, and the part that each column plays."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from bayes_coins.tables.options import OFF, ReadOptions, flag
from em_baseline.checks import MAX_TOSSES, InputError, listing, whole_number

ROWS_SEARCHED = 50
COUNT_ROLES = ("heads", "tosses", "tails", "count")
NAME_ROLES = ("label", "same_coin", "by")
_USUAL = {
    "heads": ("heads", "successes"),
    "tosses": ("tosses", "trials"),
    "tails": ("tails", "failures"),
    "sequence": ("sequence",),
    "count": ("count",),
    "label": ("coin",),
    "same_coin": (),
    "by": (),
}
_ONLY_WITH_USUAL_NAMES = ("sequence", "count", "label")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d*)?")


@dataclass(frozen=True)
class Layout:
    header: tuple[str, ...]
    roles: dict[str, list[int]]  # where several columns play a role, they must agree
    constant_tosses: int | None

    @property
    def count_columns(self) -> list[int]:
        """The columns that hold counts, and play no other role."""
        named = [c for role in ("sequence", *NAME_ROLES) for c in self.roles.get(role, ())]
        return [c for role in COUNT_ROLES for c in self.roles.get(role, ()) if c not in named]

    def columns_used(self) -> dict[str, str | int]:
        used: dict[str, str | int] = {r: self.header[c[0]] for r, c in self.roles.items()}
        if self.constant_tosses is not None:
            used.setdefault("tosses", self.constant_tosses)
        return used


@dataclass(frozen=True)
class Wanted:
    """The user's options, and those of an earlier fit, which apply where the table suits them."""

    options: ReadOptions
    inherited: Mapping[str, str | bool]

    def layout(self, cells: Sequence[str]) -> Layout:
        """Give the columns of this header their roles, or say what is missing."""
        header = tuple(cell.strip() for cell in cells)
        asked = self._asked(header)
        constant = None
        if _is_constant(asked.get("tosses", ""), header):
            constant = whole_number("tosses", int(asked.pop("tosses")), 0, MAX_TOSSES)
        roles = {role: [_find(header, role, n)] for role, n in asked.items() if n.lower() != OFF}
        taken = [columns[0] for columns in roles.values()]
        counting = [c[0] for role, c in roles.items() if role in COUNT_ROLES]
        if len(set(counting)) < len(counting):
            twice = max(counting, key=counting.count)
            raise InputError(f"The column {header[twice]!r} is given for two different counts.")
        own_names = "heads" in roles or "sequence" in roles
        for role, usual in _USUAL.items():
            if role not in asked and not (own_names and role in _ONLY_WITH_USUAL_NAMES):
                found = [_find(header, role, name) for name in usual if _matches(header, name)]
                if unclaimed := [column for column in found if column not in taken]:
                    roles[role] = unclaimed
        if "sequence" not in roles:
            if "heads" not in roles:
                raise _not_found(header, "No column of heads", "--heads, or --sequence for HTTH")
            if constant is None and "tosses" not in roles and "tails" not in roles:
                raise _not_found(
                    header, "No column of tosses", "--tosses (a column or a number) or --tails"
                )
        return Layout(header, {role: roles[role] for role in _USUAL if role in roles}, constant)

    def find_header(self, readings: Sequence[Sequence[Sequence[str]]]) -> tuple[int, int, Layout]:
        """Return the reading, the row and the layout of the first header in a table's top rows.

        A reading is the top rows split in one way, as by commas or by semicolons.
        """
        for row in range(max(map(len, readings))):
            found = []
            for reading, rows in enumerate(readings):
                try:
                    found.append((reading, row, self.layout(rows[row] if row < len(rows) else [])))
                except InputError:
                    continue
            if found:
                reading, _, layout = best = max(found, key=lambda f: len(f[2].header))
                _check_only_titles(readings[reading][:row], layout)
                return best
        # Explain the failure from the row that looks most like a header.
        rows = [cells for rows in readings for cells in rows if any(map(str.strip, cells))]
        if not rows:
            raise InputError("There are no rounds: the table is empty.")
        self.layout(max(rows, key=self._likeness_to_header))
        raise AssertionError("a header that was refused has been accepted")

    def _likeness_to_header(self, cells: Sequence[str]) -> tuple[int, int]:
        known = [*map(str, self.options.given().values()), *sum(_USUAL.values(), ())]
        filled = [cell for cell in cells if cell.strip()]
        return sum(bool(_matches(filled, name)) for name in known), len(filled)

    def _asked(self, header: Sequence[str]) -> dict[str, str]:
        asked = {role: str(name) for role, name in self.options.given().items() if role in _USUAL}
        has_sizes = any(_matches(header, name) for name in _USUAL["tosses"] + _USUAL["tails"])
        for role, name in self.inherited.items():
            constant = role == "tosses" and str(name).isdecimal() and not has_sizes
            if role in _USUAL and (constant or name == OFF or _matches(header, str(name))):
                asked.setdefault(role, str(name))
        return asked


def _plain(name: str) -> str:
    return " ".join(name.casefold().split())


def _matches(header: Sequence[str], name: str) -> list[int]:
    return [column for column, cell in enumerate(header) if _plain(cell) == _plain(name)]


def _is_constant(tosses: str, header: Sequence[str]) -> bool:
    return bool(re.fullmatch(r"-?\d{1,30}", tosses)) and not _matches(header, tosses)


def _find(header: Sequence[str], role: str, name: str) -> int:
    found = _matches(header, name)
    if not found:
        raise _not_found(header, f"No column {name!r}", flag(role))
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are called {name!r}; rename or remove all but one.")
    return found[0]


def _not_found(header: Iterable[str], what: str, options: str) -> InputError:
    present = listing(repr(name[:40]) for name in header if name)
    return InputError(f"{what} was found among {present}; name it with {options}.")


def _check_only_titles(rows: Sequence[Sequence[str]], layout: Layout) -> None:
    """Refuse to pass over rows above the header that could be rounds."""
    columns = [c[0] for role, c in layout.roles.items() if role in COUNT_ROLES]
    for cells in rows:
        numbers = [c < len(cells) and _NUMBER.fullmatch(cells[c].strip()) for c in columns]
        if numbers and all(numbers):
            raise InputError(
                f"The row {listing(cells, 6)} looks like a round but stands above the header; "
                "move it below, or remove it."
            )
