"""The parts that a table's columns can play, and which column plays which."""

from dataclasses import dataclass
from typing import NamedTuple

# A role has the name of the option that names its column.
COUNTING_ROLES = ("heads", "tosses", "tails")  # a round's counts, as plain numbers
HEADS_ROLES = ("heads", "percent", "sequence", "answers", "faces")  # each says what a round showed
ROUND_ROLES = (*HEADS_ROLES, "tosses", "tails")  # a wide table has many of each
NAME_ROLES = ("label", "same_coin", "item", "by")  # their cells are names
COVARIATE_ROLES = ("covariates", "weight_covariates")  # each takes a list of columns

# The names under which a role's column is found without being asked for.
USUAL_NAMES = {
    "heads": ("heads", "successes"),
    "tosses": ("tosses", "trials"),
    "tails": ("tails", "failures"),
    "sequence": ("sequence",),
    "count": ("count",),
    "label": ("coin",),
}

type Roles = dict[str, list[int]]  # for each role, the places of its columns in the header


class CovariateColumn(NamedTuple):
    """One covariate as an option names it: "dose", "C(arm)" or "log(dose)"."""

    role: str
    name: str
    column: int
    is_category: bool = False
    transform: str | None = None
    by_item: tuple[int, ...] = ()  # the column for each item, if the name is a pattern

    @property
    def columns(self) -> tuple[int, ...]:
        """All the columns that hold its values."""
        return self.by_item or (self.column,)


@dataclass(frozen=True)
class TableLayout:
    """A header, with the roles of its columns."""

    header: tuple[str, ...]
    # One for each round of a row. Where several columns play a role, they must agree.
    slots: list[Roles]
    items: tuple[str, ...]  # of the slots; empty unless the table is wide
    constant_tosses: int | None  # if --tosses is a number
    roles: Roles  # of the row as a whole
    covariates: tuple[CovariateColumn, ...]
    described: dict[str, str | int]  # for each role, the columns as a user would name them

    @property
    def count_columns(self) -> set[int]:
        """The columns that hold counts and play no other role, so that their text is not needed."""
        counts: set[int] = set()
        for slot in self.slots:
            for role in (*COUNTING_ROLES, "faces"):
                counts.update(slot.get(role, ()))
        counts.update(self.roles.get("count", ()))
        other_roles = {role: columns for role, columns in self.roles.items() if role != "count"}
        return counts - columns_in(other_roles)

    @property
    def round_columns(self) -> set[int]:
        """The columns from which heads and tosses are read."""
        return columns_in(*self.slots)

    @property
    def used_columns(self) -> tuple[int, ...]:
        """The columns that have any role, in the header's order."""
        return tuple(sorted(columns_in(self.roles, *self.slots)))

    def columns_beside(self, column: int) -> tuple[str, list[int]]:
        """Return the role of a column of counts, and all the items' columns with that role."""
        for role in ROUND_ROLES:
            columns = [other for slot in self.slots for other in slot.get(role, ())]
            if column in columns:
                return role, columns
        return "count", [column]

    @property
    def answer_columns(self) -> list[int]:
        """The columns whose cells are answers, in the order of the items."""
        return [column for slot in self.slots for column in slot.get("answers", ())]

    @property
    def has_answers(self) -> bool:
        """Whether the rounds are read from answers, and not from counts."""
        return "answers" in self.slots[0]

    @property
    def heads_option(self) -> str:
        """The name, list or pattern that the columns of heads, answers or faces go by."""
        return str(next(self.described[role] for role in HEADS_ROLES if role in self.described))

    @property
    def has_pattern(self) -> bool:
        """Whether the items were found by a star."""
        return bool(self.items) and "*" in self.heads_option

    @property
    def has_faces(self) -> bool:
        """Whether the "items" are the faces of one die."""
        return "faces" in self.slots[0]

    @property
    def sequence_columns(self) -> list[int]:
        """The column of sequences such as HTTH, if there is one."""
        return self.slots[0].get("sequence", [])


def columns_in(*assignments: Roles) -> set[int]:
    """Return every column that has a role in any of these."""
    taken: set[int] = set()
    for roles in assignments:
        for columns in roles.values():
            taken.update(columns)
    return taken
