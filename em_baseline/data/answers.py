"""Items with any number of answers.

A round is then some throws of a die that all showed one answer: usually one, or in a table of faces
as many as its cell says. Its heads and its tosses are both that number. A cell's `item` is its
answer, among all the items' answers laid end to end.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from em_baseline.arrays import Codes, Floats, Ints, distinct_rows, starts_of
from em_baseline.checks import MAX_ANSWERS, InputError, listing
from em_baseline.data.names import UNKNOWN, Coded, lookalikes
from em_baseline.data.patterns import Patterns

DIE = "die"  # the one item of a table of faces


@dataclass(frozen=True, eq=False)
class Answers:
    """Which answer each round gave."""

    codes: Codes  # in the shape of the heads: an index into its item's answers; 0 if it gave none
    names: dict[str, tuple[str, ...]]  # each item's answers

    def __getitem__(self, rows: slice | np.ndarray) -> Answers:
        return Answers(self.codes[rows], self.names)

    @classmethod
    def of_columns(cls, columns: Mapping[str, Coded], *, allow_empty: bool = False) -> Answers:
        """Take a column for each item. With `allow_empty`, one may have no answers at all."""
        tidied = {
            item: checked_answers(item, column, allow_empty=allow_empty)
            for item, column in columns.items()
        }
        codes = np.column_stack([column.codes for column in tidied.values()])
        return cls(np.maximum(codes, 0), {item: column.names for item, column in tidied.items()})

    @classmethod
    def of_rows(cls, name: str, column: Coded, items: Coded) -> Answers:
        """Take one column for all items. Each has the answers that it was ever given."""
        column = checked_answers(name, column)
        is_given = (column.codes != UNKNOWN) & (items.codes != UNKNOWN)
        occurs = np.zeros((len(items.names) + 1, len(column.names) + 1), dtype=bool)
        occurs[items.codes[is_given], column.codes[is_given]] = True
        codes = (occurs.cumsum(axis=1) - 1)[items.codes, column.codes]
        names = {
            item: tuple(column.names[code] for code in np.flatnonzero(of_item)) or column.names[:1]
            for item, of_item in zip(items.names, occurs, strict=False)
        }
        return cls(np.where(is_given, codes, 0).astype(np.int32), names)

    @classmethod
    def of_faces(cls, faces: Sequence[str], n_rows: int) -> Answers:
        """Take a column of counts for each face of one die."""
        _check_number(DIE, faces)
        codes = np.arange(len(faces), dtype=np.int32)
        return cls(np.broadcast_to(codes, (n_rows, len(faces))), {DIE: tuple(faces)})

    def starts(self, items: Sequence[str]) -> Ints:
        """Return where each of these items' answers start, when all are laid end to end."""
        return starts_of(np.array([len(self.names[item]) for item in items]))


def in_order(names: Iterable[str]) -> tuple[str, ...]:
    """Sort answers: as numbers if they all are, so that 2 comes before 10, or else as text."""
    names = set(names)
    try:
        return tuple(sorted(names, key=lambda name: (float(name), name)))
    except ValueError:
        return tuple(sorted(names))


def checked_answers(item: str, column: Coded, *, allow_empty: bool = False) -> Coded:
    """Return a column with the answers in use, in order; refuse one that holds something else."""
    column = column.tidied()
    _check_number(item, column.names)
    if not column.names and not allow_empty:
        raise InputError(f"The column {item!r} has no answers; leave it out.")
    if pair := lookalikes(column.names):
        raise InputError(
            f"The answers {pair[0]!r} and {pair[1]!r} in {item!r} differ only by case or spaces; "
            "spell them alike if they are one answer, or rename one."
        )
    return column.tidied(in_order(column.names).index)


def _check_number(item: str, answers: Sequence[str]) -> None:
    if len(answers) > MAX_ANSWERS:
        raise InputError(
            f"{item!r} has {len(answers):,} different values ({listing(map(repr, answers), 4)}), "
            f"and the limit is {MAX_ANSWERS} answers. If it is an id, free text or a measurement, "
            "leave it out or cut it into a few ranges."
        )


def log_multinomial_coefficients(patterns: Patterns, starts: Ints) -> Floats:
    """Return Σ log(throws! / Π count!) over each pattern's items."""
    cells = patterns.cells
    owner = patterns.owner
    if not owner.size:
        return np.zeros(len(patterns))
    item = np.searchsorted(starts, cells.item, side="right") - 1
    example, die = distinct_rows(owner, item)
    of_throws = np.bincount(
        owner[example], gammaln(np.bincount(die, cells.heads) + 1), len(patterns)
    )
    return np.asarray(of_throws - patterns.summed(gammaln(patterns.kinds.heads + 1)))
