"""Wide tables, in which a row is a unit, and each item has a column of heads."""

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
from em_baseline.checks import MAX_ITEMS, InputError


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
    header: Sequence[str], given: Mapping[str, str], taken: set[int]
) -> tuple[tuple[str, ...], list[Roles]]:
    """Return the items, and the columns of each. No pattern takes a column that is `taken`."""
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
    items = tuple(item_of_column.values())
    _check_items(items, heads_role)

    slots: list[Roles] = [{heads_role: [column]} for column in item_of_column]
    for role, names in names_by_role.items():
        columns = _column_for_each_item(header, names, role, items)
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
