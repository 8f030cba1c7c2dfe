"""Wide tables, in which a row is a unit, and each item has a column of heads."""

import re
from collections.abc import Mapping, Sequence

from bayes_coins.tables.layout import Roles
from bayes_coins.tables.matching import (
    columns_called,
    columns_like,
    is_pattern,
    listed_names,
    names_in_option,
    not_found,
    the_column_called,
)
from bayes_coins.tables.options import flag
from em_baseline.checks import MAX_ITEMS, InputError, listing

_BETWEEN_WORDS = " ._-"
_AS_SAVED = "heads_*"  # how `save` writes a wide table's columns, which are read back as they were


def is_wide(header: Sequence[str], given: Mapping[str, str]) -> bool:
    """Say whether the heads are given as a list or a pattern, and not as one column's name.

    Even one column of answers is an item, unless another column names each row's item.
    """
    role = _heads_role(given)
    if role == "faces" or (role == "answers" and "item" not in given):
        return True
    text = given.get(role, "")
    return ("*" in text or "," in text) and not columns_called(header, text)


def wide_slots(
    header: Sequence[str], given: Mapping[str, str], taken: set[int], *, bare_numbers: bool
) -> tuple[tuple[str, ...], list[Roles]]:
    """Return the items, and the columns of each. No pattern takes a column that is `taken`.

    An item is called by what the star stands for. If that is only a number, it keeps its column's
    whole name, unless `bare_numbers` are wanted.
    """
    heads_role = _heads_role(given)
    names_by_role = {
        role: listed_names(header, given[role]) for role in ("tosses", "tails") if role in given
    }
    other_names = [name for names in names_by_role.values() for name in names]

    item_of_column: dict[int, str] = {}
    for name in names_in_option(header, given[heads_role], heads_role):
        if is_pattern(header, name):
            item_of_column |= _items_like(header, name, heads_role, other_names, taken)
        else:
            column = the_column_called(header, name, heads_role)
            item_of_column[column] = header[column]
    keeps_numbers = bare_numbers or given[heads_role] == _AS_SAVED
    items = tuple(
        header[column] if part.isdecimal() and not keeps_numbers else part
        for column, part in item_of_column.items()
    )
    _check_items(items, heads_role)

    slots: list[Roles] = [{heads_role: [column]} for column in item_of_column]
    for role, names in names_by_role.items():
        columns = _column_for_each_item(header, names, role, tuple(item_of_column.values()))
        for slot, column in zip(slots, columns, strict=True):
            slot[role] = [column]
    return items, slots


def _heads_role(given: Mapping[str, str]) -> str:
    return next((role for role in ("answers", "faces", "percent") if role in given), "heads")


def _items_like(
    header: Sequence[str], pattern: str, role: str, other_names: Sequence[str], taken: set[int]
) -> dict[int, str]:
    """Return the columns of heads that a pattern stands for, each with its item's name."""
    # Where two patterns fit a column, it belongs to the one that spells out more of it.
    excluded = set(taken)
    for name in other_names:
        if "*" not in name or len(name) > len(pattern):
            excluded.update(columns_like(header, name))
    item_of_column = {
        column: item
        for column, item in columns_like(header, pattern).items()
        if column not in excluded
    }
    if not item_of_column:
        raise not_found(header, f"No column like {pattern!r}", flag(role))
    return item_of_column


def _check_items(items: tuple[str, ...], role: str) -> None:
    if len(items) > MAX_ITEMS:
        raise InputError(f"{flag(role)} names {len(items):,} items; the limit is {MAX_ITEMS:,}.")
    if len(set(items)) < len(items):
        repeated = max(items, key=items.count)
        raise InputError(f"Several columns stand for the item {repeated!r}; rename all but one.")


def _column_for_each_item(
    header: Sequence[str], names: list[str], role: str, items: tuple[str, ...]
) -> list[int]:
    """Return the columns of tosses or tails. A star in a name stands for the item's name."""
    if len(names) == 1:
        names = names * len(items)
    if len(names) != len(items):
        raise InputError(
            f"{flag(role)} names {len(names)} columns for {len(items)} items; "
            "give one, or one for each."
        )
    columns = []
    for name, item in zip(names, items, strict=True):
        if is_pattern(header, name):
            name = name.replace("*", item, 1)
        columns.append(the_column_called(header, name, role))
    return columns


def columns_by_item(header: Sequence[str], pattern: str, slots: Sequence[Roles]) -> tuple[int, ...]:
    """Return a covariate's column for each item: "wind.2" goes with "seen.2" or with "2_alt"."""
    part_of_column = {
        column: part.strip(_BETWEEN_WORDS) for column, part in columns_like(header, pattern).items()
    }
    columns = []
    for slot in slots:
        name = header[next(iter(slot.values()))[0]]
        fitting = [column for column, part in part_of_column.items() if _has_part(name, part)]
        if len(fitting) != 1:
            known = listing((repr(header[column]) for column in part_of_column), 6)
            raise InputError(
                f"The covariate {pattern!r} needs one column for each item, but {len(fitting)} of "
                f"{known} go with {name!r}; end their names as the items' names end."
            )
        columns += fitting
    return tuple(columns)


def _has_part(name: str, part: str) -> bool:
    """Say whether a name starts or ends with this whole word or number."""
    alike = r"\d" if part.isdecimal() else r"[^\W_]"
    escaped = re.escape(part)
    return bool(re.search(rf"(?<!{alike}){escaped}$|^{escaped}(?!{alike})", name, re.IGNORECASE))
