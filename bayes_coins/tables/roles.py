"""Giving the columns of a header their roles: first as the options say, then by their names."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from bayes_coins.tables.covariates import TRANSFORMS
from bayes_coins.tables.layout import (
    COVARIATE_ROLES,
    HEADS_ROLES,
    NAME_ROLES,
    ROUND_ROLES,
    USUAL_NAMES,
    CovariateColumn,
    Roles,
    TableLayout,
    columns_in,
)
from bayes_coins.tables.matching import (
    columns_called,
    columns_like,
    is_pattern,
    listed_names,
    names_in_option,
    not_found,
    the_column_called,
)
from bayes_coins.tables.options import OFF, GivenOptions, ReadOptions, flag
from bayes_coins.tables.origin import Coding, Origin
from bayes_coins.tables.wide import columns_by_item, is_wide, wide_slots
from em_baseline.checks import MAX_TOSSES, InputError, whole_number
from em_baseline.data.covariates import split_category

_SINGLE_ROLES = ("count", *NAME_ROLES, "id")  # of the row as a whole, and of one column each
_ALL_ROLES = (*ROUND_ROLES, *_SINGLE_ROLES, *COVARIATE_ROLES)
_WHOLE_ROUND_ROLES = ("answers", "faces")  # each gives the tosses too, and takes no other counts
# A table whose heads had to be named is not in our terms, so its "coin" may mean anything.
_ONLY_WITH_USUAL_HEADS = ("heads", "sequence", "count", "label")
_TRANSFORMED = re.compile(rf"(?P<transform>{'|'.join(TRANSFORMS)})\((?P<column>.+)\)", re.DOTALL)
_WHOLE_NUMBER = re.compile(r"-?\d{1,30}")


@dataclass(frozen=True)
class TableRequest:
    """The user's options, and those of an earlier fit, which apply where the table suits them."""

    options: ReadOptions
    earlier: Origin | None = None

    @property
    def inherited(self) -> GivenOptions:
        """The earlier fit's options."""
        return self.earlier.options if self.earlier else {}

    @cached_property
    def coding(self) -> Coding:
        """What the earlier fit's table settled."""
        return self.earlier.coding if self.earlier else Coding()

    def values(self, option: str) -> list[str]:
        """Return the cells' values that an option names: the user's, or else the earlier fit's."""
        values = (self.inherited | self.options.given()).get(option)
        return values if isinstance(values, list) else []

    @property
    def blank_is_no(self) -> bool:
        """Whether the user or the earlier fit takes an empty answer for a no."""
        return self.options.blank_is_no or "blank_is_no" in self.inherited

    def layout(self, cells: Sequence[str], n_row_names: int = 0) -> TableLayout:
        """Give the columns of this header their roles, or say what is missing.

        The first `n_row_names` columns hold the names of the rows, and no pattern takes them.
        """
        header = tuple(cell.strip() for cell in cells)
        asked = self._asked(header)
        constant_tosses = _constant_tosses(header, asked)
        if constant_tosses is not None:
            del asked["tosses"]
        given = {role: name for role, name in asked.items() if name.lower() != OFF}

        roles = _one_column_each(header, given, _SINGLE_ROLES)
        covariates = _covariates(header, given)
        for covariate in covariates:
            roles.setdefault(covariate.role, []).extend(covariate.columns)
        if is_wide(header, given):
            taken = columns_in(roles).union(range(n_row_names))
            items, slots = wide_slots(header, given, taken, bare_numbers=self.coding.bare_numbers)
        else:
            items = ()
            slots = [_one_column_each(header, given, ROUND_ROLES)]
        covariates = tuple(_matched_to_items(header, named, items, slots) for named in covariates)
        _add_usual_columns(header, asked, slots, roles, covariates)
        _check_counts_differ(header, slots, roles)
        _check_complete(header, slots[0], constant_tosses)

        described = _described(header, slots[0] | roles, given if items else {})
        if constant_tosses is not None:
            described.setdefault("tosses", constant_tosses)
        return TableLayout(
            header=header,
            slots=slots,
            items=items,
            constant_tosses=constant_tosses,
            roles=roles,
            covariates=covariates,
            described=described,
        )

    def speaks_of_count(self, layout: TableLayout) -> bool:
        """Say whether the table has a count, or --count turned it off."""
        return "count" in layout.roles or "count" in self._asked(layout.header)

    def _asked(self, header: Sequence[str]) -> dict[str, str]:
        """Return what is asked for each role: by the user, or else by the earlier fit."""
        options = self.options.given()
        asked = {role: str(text) for role, text in options.items() if role in _ALL_ROLES}
        has_own_heads = any(asked.get(role, OFF) != OFF for role in HEADS_ROLES)
        is_whole = any(role in asked for role in _WHOLE_ROUND_ROLES)
        for role, text in self.inherited.items():
            if role not in _ALL_ROLES or role in asked:
                continue
            if (has_own_heads and role in HEADS_ROLES) or (is_whole and role in ROUND_ROLES):
                continue
            if suited := _suited_to(header, role, str(text)):
                asked[role] = suited
        return asked


def _suited_to(header: Sequence[str], role: str, text: str) -> str | None:
    """Return as much of an earlier fit's option as applies to a table with this header."""
    if text == OFF or role in COVARIATE_ROLES:  # the fit cannot do without its covariates
        return text
    if role == "tosses" and text.isdecimal():
        usual_names = USUAL_NAMES["tosses"] + USUAL_NAMES["tails"]
        if not any(columns_called(header, name) for name in usual_names):
            return text
    # New units may lack some items, so any of a list's columns will do.
    present = [name for name in listed_names(header, text) if columns_like(header, name)]
    if not present:
        return text if role in _WHOLE_ROUND_ROLES else None  # nothing else could stand in
    suited = ",".join(present)
    if "," in text and not columns_called(header, text):
        suited += ","  # so that a list of which one name is left still makes a wide table
    return suited


def _constant_tosses(header: Sequence[str], asked: Mapping[str, str]) -> int | None:
    """Return the number that --tosses gives, if it gives one.

    A column with that name wins, unless the columns are items, which may well be numbered.
    """
    text = asked.get("tosses", "")
    if not _WHOLE_NUMBER.fullmatch(text):
        return None
    if columns_called(header, text) and not is_wide(header, asked):
        return None
    return whole_number("tosses", int(text), 0, MAX_TOSSES)


def _one_column_each(
    header: Sequence[str], given: Mapping[str, str], roles: Sequence[str]
) -> Roles:
    return {role: [the_column_called(header, given[role], role)] for role in roles if role in given}


def _covariates(header: Sequence[str], given: Mapping[str, str]) -> tuple[CovariateColumn, ...]:
    covariates = []
    for role in COVARIATE_ROLES:
        if role not in given:
            continue
        of_role = [
            _covariate(header, name, role) for name in names_in_option(header, given[role], role)
        ]
        if len({covariate.name for covariate in of_role}) < len(of_role):
            raise InputError(f"{flag(role)} names a column twice, so one of the two is redundant.")
        covariates += of_role
    return tuple(covariates)


def _covariate(header: Sequence[str], name: str, role: str) -> CovariateColumn:
    """A column that is itself called "C(x)" or "log(x)" wins. Nothing is evaluated."""
    column_name = name
    is_category = False
    transform = None
    if not columns_called(header, name):
        if call := _TRANSFORMED.fullmatch(name):
            column_name = call["column"]
            transform = call["transform"]
        else:
            column_name, is_category = split_category(name)

    by_item = tuple(columns_like(header, column_name)) if is_pattern(header, column_name) else ()
    column = by_item[0] if by_item else the_column_called(header, column_name, role)
    if not transform:
        name = column_name if by_item else header[column]
    return CovariateColumn(
        role=role,
        name=name,
        column=column,
        is_category=is_category,
        transform=transform,
        by_item=by_item,
    )


def _matched_to_items(
    header: Sequence[str], covariate: CovariateColumn, items: Sequence[str], slots: list[Roles]
) -> CovariateColumn:
    """Put the columns of a covariate that is a pattern in the order of the items."""
    if not covariate.by_item:
        return covariate
    if not items or covariate.role != "covariates":
        names = ",".join(header[column] for column in covariate.by_item)
        raise InputError(
            f"A pattern such as {covariate.name!r} is one covariate with a value for each item, "
            "which only --covariates in a wide table can have. "
            f"For several covariates, list them: {flag(covariate.role)} {shlex.quote(names)}."
        )
    pattern = covariate.name
    if covariate.transform:
        pattern = pattern.removeprefix(f"{covariate.transform}(").removesuffix(")")
    return covariate._replace(by_item=columns_by_item(header, pattern, slots))


def _add_usual_columns(
    header: Sequence[str],
    asked: Mapping[str, str],
    slots: list[Roles],
    roles: Roles,
    covariates: Sequence[CovariateColumn],
) -> None:
    """Give each role that no option speaks of to the free columns that have its usual names."""
    taken = columns_in(roles, *slots)
    if logged := {c.column for c in covariates if c.transform}:  # as in log(tosses)
        taken -= logged - columns_in(*slots)
    heads_were_named = any(role in slots[0] for role in HEADS_ROLES)
    is_whole = any(role in slots[0] for role in _WHOLE_ROUND_ROLES)
    for role, usual_names in USUAL_NAMES.items():
        if role in asked or (heads_were_named and role in _ONLY_WITH_USUAL_HEADS):
            continue
        if is_whole and role in ROUND_ROLES:
            continue
        present = [name for name in usual_names if columns_called(header, name)]
        columns = [the_column_called(header, name, role) for name in present]
        free_columns = [column for column in columns if column not in taken]
        if not free_columns:
            continue
        if role in ROUND_ROLES:
            for slot in slots:
                slot[role] = free_columns
        else:
            roles[role] = free_columns


def _check_counts_differ(header: Sequence[str], slots: list[Roles], roles: Roles) -> None:
    """Refuse one column for two of a round's counts, such as both its heads and its tosses."""
    for slot in slots:
        counting = [columns[0] for columns in slot.values()] + roles.get("count", [])
        if len(set(counting)) < len(counting):
            repeated = max(counting, key=counting.count)
            raise InputError(f"The column {header[repeated]!r} is given for two different counts.")


def _check_complete(header: Sequence[str], slot: Roles, constant_tosses: int | None) -> None:
    """Refuse columns from which a round's heads or its tosses cannot be known."""
    if any(role in slot for role in ("sequence", *_WHOLE_ROUND_ROLES)):
        return
    if "heads" not in slot and "percent" not in slot:
        raise not_found(
            header,
            "No column of heads",
            "--heads, or --sequence for HTTH, or --answers for a survey",
        )
    has_tosses = constant_tosses is not None or "tosses" in slot
    # Tails give the tosses only with the heads, and a percentage needs the tosses first.
    tails_suffice = "tails" in slot and "percent" not in slot
    if not (has_tosses or tails_suffice):
        raise not_found(
            header,
            "No column of tosses",
            "--tosses (a column or a number) or --tails; if the cells are answers, give --answers",
        )


def _described(
    header: Sequence[str], roles: Roles, given_for_items: Mapping[str, str]
) -> dict[str, str | int]:
    """Name each role's columns as a user would: a wide table's by the list or pattern given."""
    described: dict[str, str | int] = {}
    for role, columns in roles.items():
        if role not in ROUND_ROLES:
            described[role] = ",".join(header[column] for column in columns)
        elif role in given_for_items:
            described[role] = given_for_items[role]
        else:
            described[role] = header[columns[0]]
    return described
