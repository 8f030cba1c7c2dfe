"""The part that each column of a header plays."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from bayes_coins.tables.options import OFF, ReadOptions, flag
from em_baseline.checks import MAX_ITEMS, MAX_TOSSES, InputError, listing, whole_number
from em_baseline.data.covariates import split_category

ROUND_ROLES = ("heads", "percent", "sequence", "tosses", "tails")  # a wide table has many of each
NAME_ROLES = ("label", "same_coin", "item", "by")
COVARIATE_ROLES = ("covariates", "weight_covariates")
USUAL = {
    "heads": ("heads", "successes"),
    "tosses": ("tosses", "trials"),
    "tails": ("tails", "failures"),
    "sequence": ("sequence",),
    "count": ("count",),
    "label": ("coin",),
}
_ONLY_WITH_USUAL_NAMES = ("heads", "sequence", "count", "label")
_SINGLE_ROLES = ("count", *NAME_ROLES, "id")

type Roles = dict[str, list[int]]


@dataclass(frozen=True)
class TableLayout:
    header: tuple[str, ...]
    # One for each round of a row. Where several columns play a role, they must agree.
    slots: list[Roles]
    items: tuple[str, ...]  # of the slots; empty unless the table is wide
    constant_tosses: int | None
    roles: Roles  # of the row as a whole
    categories: frozenset[tuple[str, int]]  # the covariates that were written C(name)
    described: dict[str, str | int]  # for each role, the columns as a user would name them

    @property
    def count_columns(self) -> list[int]:
        """The columns that hold counts, and play no other role."""
        named = {c for role, columns in self.roles.items() if role != "count" for c in columns}
        own = [
            c
            for slot in self.slots
            for role in ("heads", "tosses", "tails")
            for c in slot.get(role, ())
        ]
        return [c for c in dict.fromkeys(own + self.roles.get("count", [])) if c not in named]

    @property
    def round_columns(self) -> set[int]:
        return {column for slot in self.slots for columns in slot.values() for column in columns}

    @property
    def used_columns(self) -> tuple[int, ...]:
        return tuple(sorted(self.round_columns.union(*self.roles.values())))


@dataclass(frozen=True)
class TableRequest:
    """The user's options, and those of an earlier fit, which apply where the table suits them."""

    options: ReadOptions
    inherited: Mapping[str, str | bool]

    def layout(self, cells: Sequence[str], n_row_names: int = 0) -> TableLayout:
        """Give the columns of this header their roles, or say what is missing."""
        header = tuple(cell.strip() for cell in cells)
        asked, constant = self._asked(header), None
        if _is_constant(asked.get("tosses", ""), header, wide=_is_wide(asked, header)):
            constant = whole_number("tosses", int(asked.pop("tosses")), 0, MAX_TOSSES)
        given = {role: name for role, name in asked.items() if name.lower() != OFF}
        roles = {
            role: [_find(header, role, given[role])] for role in _SINGLE_ROLES if role in given
        }
        categories = set()
        for role in filter(given.__contains__, COVARIATE_ROLES):
            for name in _listed(given[role], header):
                column, is_category = (
                    (name, False) if matches(header, name) else split_category(name)
                )
                roles.setdefault(role, []).append(_find(header, role, column))
                categories |= {(role, roles[role][-1])} if is_category else set()
            if len(set(roles[role])) < len(roles[role]):
                raise InputError(
                    f"{flag(role)} names a column twice, so one of the two is redundant."
                )
        items: tuple[str, ...] = ()
        if _is_wide(given, header):
            taken = {*range(n_row_names)}.union(*roles.values())
            items, slots = _wide_slots(header, given, taken)
        else:
            slots = [{r: [_find(header, r, given[r])] for r in ROUND_ROLES if r in given}]
        _add_usual(header, asked, slots, roles)
        _check_complete(header, slots, roles, constant)
        described: dict[str, str | int] = {
            role: given[role] if items and role in given else header[columns[0]]
            for role, columns in slots[0].items()
        }
        described |= {role: ",".join(header[c] for c in columns) for role, columns in roles.items()}
        if constant is not None:
            described.setdefault("tosses", constant)
        return TableLayout(header, slots, items, constant, roles, frozenset(categories), described)

    def overlooked_count(self, layout: TableLayout) -> str | None:
        """Name a column that looks like the count, unless it has a role or --count was given."""
        if "count" in self._asked(layout.header):
            return None
        usual = (column for name in USUAL["count"] for column in matches(layout.header, name))
        return next((layout.header[c] for c in usual if c not in layout.used_columns), None)

    def _asked(self, header: Sequence[str]) -> dict[str, str]:
        every = (*ROUND_ROLES, *_SINGLE_ROLES, *COVARIATE_ROLES)
        asked = {role: str(name) for role, name in self.options.given().items() if role in every}
        has_sizes = any(matches(header, name) for name in USUAL["tosses"] + USUAL["tails"])
        for role, text in self.inherited.items():
            if role not in every or (
                role in ("heads", "percent") and {"heads", "percent"} & set(asked)
            ):
                continue
            # New units may lack some items, so any of a list's columns will do.
            present = [name for name in _listed(str(text), header) if _matching(header, name)]
            if (
                text == OFF
                or role in COVARIATE_ROLES
                or (role == "tosses" and str(text).isdecimal() and not has_sizes)
            ):
                asked.setdefault(role, str(text))
            elif present:
                asked.setdefault(
                    role,
                    ",".join(present) + "," * ("," in str(text) and not matches(header, str(text))),
                )
        return asked


def matches(header: Sequence[str], name: str) -> list[int]:
    return [column for column, cell in enumerate(header) if _plain(cell) == _plain(name)]


def not_found(header: Iterable[str], what: str, options: str) -> InputError:
    present = listing(repr(name[:40]) for name in header if name)
    return InputError(f"{what} was found among {present}; name it with {options}.")


def _plain(name: str) -> str:
    return " ".join(name.casefold().split())


def _find(header: Sequence[str], role: str, name: str) -> int:
    found = matches(header, name)
    if not found:
        raise not_found(header, f"No column {name!r}", flag(role))
    if len(found) > 1:
        raise InputError(f"{len(found)} columns are called {name!r}; rename or remove all but one.")
    return found[0]


def _listed(text: str, header: Sequence[str]) -> list[str]:
    """Split at commas, except those inside the name of a column."""
    parts, names = text.split(","), []
    known = {_plain(cell) for cell in header if "," in cell}
    while parts:
        joins = range(len(parts) if known else 1, 1, -1)
        length = next(
            (n for n in joins if _plain(split_category(",".join(parts[:n]))[0]) in known), 1
        )
        names.append(",".join(parts[:length]).strip())
        del parts[:length]
    return [name for name in names if name]


def _matching(header: Sequence[str], pattern: str) -> dict[int, str]:
    """Return the columns that a name or a pattern stands for, each with its item's name."""
    if "*" not in pattern or matches(header, pattern):
        return {column: header[column] for column in matches(header, pattern)}
    before, _, after = map(re.escape, pattern.partition("*"))
    found = (
        re.fullmatch(f"{before}(.+){after}", cell, re.IGNORECASE | re.DOTALL) for cell in header
    )
    return {column: match[1].strip() for column, match in enumerate(found) if match}


def _is_wide(given: Mapping[str, str], header: Sequence[str]) -> bool:
    text = given.get("heads", given.get("percent", ""))
    return ("*" in text or "," in text) and not matches(header, text)


def _is_constant(tosses: str, header: Sequence[str], *, wide: bool) -> bool:
    """A column with that name wins, unless the columns are items, which may well be numbered."""
    return bool(re.fullmatch(r"-?\d{1,30}", tosses)) and (wide or not matches(header, tosses))


def _wide_slots(
    header: Sequence[str], given: Mapping[str, str], taken: set[int]
) -> tuple[tuple[str, ...], list[Roles]]:
    lead = "heads" if "heads" in given else "percent"
    sizes = {role: _listed(given[role], header) for role in ("tosses", "tails") if role in given}
    found: dict[int, str] = {}
    for pattern in _listed(given[lead], header):
        if "*" not in pattern or matches(header, pattern):
            column = _find(header, lead, pattern)
            found[column] = header[column]
            continue
        # Where two patterns fit a column, it belongs to the one that spells out more of it.
        closer = [
            other
            for names in sizes.values()
            for other in names
            if "*" not in other or len(other) > len(pattern)
        ]
        others = taken.union(*(_matching(header, other) for other in closer))
        if not (
            own := {c: item for c, item in _matching(header, pattern).items() if c not in others}
        ):
            raise not_found(header, f"No column like {pattern!r}", flag(lead))
        found |= own
    items = tuple(found.values())
    if len(items) > MAX_ITEMS:
        raise InputError(f"{flag(lead)} names {len(items):,} items; the limit is {MAX_ITEMS:,}.")
    if len(set(items)) < len(items):
        raise InputError(
            f"Several columns stand for the item {max(items, key=items.count)!r}; rename all but "
            "one."
        )
    slots: list[Roles] = [{lead: [column]} for column in found]
    for role, names in sizes.items():
        if len(names) not in (1, len(items)):
            raise InputError(
                f"{flag(role)} names {len(names)} columns for {len(items)} items; give one, or one "
                "for each."
            )
        for slot, item, name in zip(slots, items, names * len(items), strict=False):
            slot[role] = [
                _find(header, role, name if matches(header, name) else name.replace("*", item, 1))
            ]
    return items, slots


def _add_usual(
    header: Sequence[str], asked: Mapping[str, str], slots: list[Roles], roles: Roles
) -> None:
    """Once heads are named, no count, coin or sequence column is taken unasked."""
    taken = {column for own in (*slots, roles) for columns in own.values() for column in columns}
    own_names = bool({"heads", "percent", "sequence"} & set(slots[0]))
    for role, usual in USUAL.items():
        if role not in asked and not (own_names and role in _ONLY_WITH_USUAL_NAMES):
            found = [_find(header, role, name) for name in usual if matches(header, name)]
            if unclaimed := [column for column in found if column not in taken]:
                for own in slots if role in ROUND_ROLES else [roles]:
                    own[role] = unclaimed


def _check_complete(
    header: Sequence[str], slots: list[Roles], roles: Roles, constant: int | None
) -> None:
    for slot in slots:
        counting = [c[0] for role, c in (slot | roles).items() if role in (*ROUND_ROLES, "count")]
        if len(set(counting)) < len(counting):
            twice = max(counting, key=counting.count)
            raise InputError(f"The column {header[twice]!r} is given for two different counts.")
    slot = slots[0]
    if "sequence" in slot:
        return
    if "heads" not in slot and "percent" not in slot:
        raise not_found(header, "No column of heads", "--heads, or --sequence for HTTH")
    if constant is None and "tosses" not in slot and ("tails" not in slot or "percent" in slot):
        raise not_found(header, "No column of tosses", "--tosses (a column or a number) or --tails")
