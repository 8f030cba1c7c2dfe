"""Columns that theta or the weights depend on, and how they become terms with a slope each.

A column of numbers x makes one term, (x - reference) / scale. By default the reference is the
mean and the scale is the standard deviation, but a column of 0 and 1 stays as it is. A category
makes an indicator for each of its levels except the reference, which by default is the first.
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from em_baseline.arrays import Bools, Codes, Floats, distinct_rows
from em_baseline.checks import MAX_TERMS, InputError, and_others, listing
from em_baseline.data.counts import Place
from em_baseline.data.names import UNKNOWN, Coded, as_name, encode, lookalikes

type Column = Floats | Coded

_CATEGORY = re.compile(r"C\((.+)\)", re.DOTALL)
_MAX_LEVELS = MAX_TERMS + 1  # the reference level has no slope
_REDUNDANT = 1e-7  # a term of which no greater share is new differs from others only by rounding


@dataclass(frozen=True, eq=False)
class Covariates:
    """The distinct rows of some columns, and which of them each row of the data has."""

    distinct: dict[str, Column]
    of_row: Codes  # (row,); or (row, item) if a column has a value for each item

    def __bool__(self) -> bool:
        return bool(self.distinct)

    def by_row(self) -> dict[str, Column]:
        """Return the columns with a value for each row of the data."""
        return {name: column[self.of_row] for name, column in self.distinct.items()}


def renumbered(covariates: Covariates | None, of_row: Codes) -> Covariates:
    """Return the same columns, or none, with equal rows kept apart wherever `of_row` differs."""
    if covariates and covariates.of_row.ndim == 2:  # each of a row's items stays apart too
        example, of_cell = distinct_rows(of_row[:, None], covariates.of_row)
        settings = covariates.of_row.flat[example]
        distinct = {name: column[settings] for name, column in covariates.distinct.items()}
        return Covariates(distinct, of_cell)
    _, first_row = np.unique(of_row, return_index=True)
    columns = covariates.by_row() if covariates else {}
    return Covariates({name: column[first_row] for name, column in columns.items()}, of_row)


@dataclass(frozen=True)
class Term:
    """What one slope multiplies: a level of a category, or a number less its reference."""

    column: str
    level: str | None  # None for a column of numbers
    reference: str | float
    scale: float  # the step, in the column's own units, that the prior speaks of

    @property
    def name(self) -> str:
        """The term as reports call it: "dose", or "site=north"."""
        return self.column if self.level is None else f"{self.column}={self.level}"


def split_category(name: str) -> tuple[str, bool]:
    """Return a column's name, and whether it was written `C(name)`. Nothing is evaluated."""
    match = _CATEGORY.fullmatch(name.strip())
    if match:
        return match[1].strip(), True
    return name, False


def values_of(column: Column) -> np.ndarray:
    """Return a column's numbers or, for a category, the codes of its levels."""
    return column.codes if isinstance(column, Coded) else column


def checked_covariates(argument: str, given: Any, n_rows: int, place: Place) -> Covariates | None:
    """Check the columns that a user gave by name, and merge their equal rows."""
    if given is None:
        return None
    is_series = getattr(given, "ndim", 2) != 2  # which has keys too
    if not hasattr(given, "keys") or is_series:
        raise InputError(f"{argument} must map names to columns, as in {{'dose': [0, 1, 2]}}.")

    columns: dict[str, Column] = {}
    for key, values in given.items():
        name, is_category = split_category(str(key))
        if name in columns:
            raise InputError(f"{argument} names {name!r} twice.")
        if is_category or isinstance(values, Coded) or not _holds_numbers(name, values, place):
            columns[name] = _as_category(name, values)
        else:
            columns[name] = _as_floats(values)
        _check_filled(name, columns[name], n_rows, place)
    if not columns:
        return None

    example, of_row = distinct_rows(*map(values_of, columns.values()))
    return Covariates({name: column[example] for name, column in columns.items()}, of_row)


def checked_by_item(given: Any, measured: Bools, place: Place) -> Covariates | None:
    """Check a wide table's covariates, of which some may have a value for each row and item.

    Only the values of the cells that were `measured` matter.
    """
    columns = dict(given.items()) if isinstance(given, Mapping) else {}
    if all(np.ndim(values_of(values)) < 2 for values in columns.values()):
        return checked_covariates("covariates", given, len(measured), place)
    rows, items = np.nonzero(measured)
    in_cells = {}
    for name, values in columns.items():
        shape = np.shape(values_of(values))
        if shape not in (measured.shape, measured.shape[:1]):
            raise InputError(f"heads is {measured.shape} in shape and {name!r} is {shape}.")
        if str(getattr(values, "dtype", "")) == "category":
            values = encode(name, values)
        column = values if isinstance(values, Coded) else np.asanyarray(values)
        in_cells[name] = column[measured] if len(shape) == 2 else column[rows]
    flat = checked_covariates("covariates", in_cells, rows.size, lambda cell: place(rows[cell]))
    assert flat is not None
    of_cell = np.zeros(measured.shape, dtype=np.int32)
    of_cell[rows, items] = flat.of_row
    return Covariates(flat.distinct, of_cell)


def _holds_numbers(name: str, values: Any, place: Place) -> bool:
    """Say whether a column holds numbers or text, and refuse one that holds both."""
    if isinstance(values, str) or np.ndim(values) != 1:
        raise InputError(f"The covariate {name!r} must have one value for each row.")
    if str(getattr(values, "dtype", "")) == "category":
        return False
    if np.asarray(values).dtype.kind in "biuf":
        return True
    filled = [(row, value) for row, value in enumerate(values) if as_name(value)]
    texts = [(row, value) for row, value in filled if not isinstance(value, Real | np.bool_)]
    if 0 < len(texts) < len(filled):
        row, text = texts[0]
        raise mixed_column(name, place(row), text)
    return not texts


def mixed_column(name: str, place: str, text: object) -> InputError:
    """Return the error for text in a column of numbers."""
    return InputError(
        f"In {place}, the covariate {name!r} is {text!r}, but it holds numbers elsewhere; "
        f"correct that, or write C({name}) to make it a category."
    )


def _as_category(name: str, values: Any) -> Coded:
    column = _in_sorted_order(encode(name, values))
    # Too many levels are refused later, and with better advice.
    if len(column.names) <= _MAX_LEVELS and (pair := lookalikes(column.names)):
        raise InputError(
            f"The levels {pair[0]!r} and {pair[1]!r} of {name!r} differ only by case or spaces; "
            "spell them alike if they are one level, or rename one."
        )
    return column


def _in_sorted_order(column: Coded) -> Coded:
    """Sort the levels: as numbers if they all are, so that 2 comes before 10, or else as text."""
    try:
        return column.tidied(lambda name: (float(name), name))
    except ValueError:
        return column.tidied()


def _as_floats(values: Any) -> Floats:
    """Return a copy of a column of numbers, with NaN for a gap."""
    array = np.asarray(values)
    if array.dtype.kind == "O" or np.ma.is_masked(values):
        array = np.array([value if as_name(value) else np.nan for value in values])
    floats: Floats = array.astype(float)
    return floats + 0.0  # adding 0 turns -0 into 0


def _check_filled(name: str, column: Column, n_rows: int, place: Place) -> None:
    """Refuse a column that lacks a usable value for some row."""
    is_missing = column.codes == UNKNOWN if isinstance(column, Coded) else ~np.isfinite(column)
    if is_missing.shape != (n_rows,):
        raise InputError(
            f"The lengths differ: heads has {n_rows:,} rows and {name!r} has {is_missing.size:,}."
        )
    rows = np.flatnonzero(is_missing)
    if rows.size:
        raise InputError(
            f"In {place(int(rows[0]))}, the covariate {name!r} is missing or infinite; "
            f"fill it in, or leave such rows out{and_others(rows.size - 1)}."
        )


def terms_of(
    covariates: Covariates, counts: Floats, references: Mapping[str, str | float]
) -> tuple[Term, ...]:
    """Choose the scales, and references where none is given. `counts` go by distinct row."""
    terms: list[Term] = []
    for name, column in covariates.distinct.items():
        values_in_use = np.unique(values_of(column)[counts > 0])
        if values_in_use.size < 2:
            raise InputError(
                f"The covariate {name!r} is the same in every round, so it has no slope; "
                "leave it out."
            )
        if isinstance(column, Coded):
            terms.extend(_terms_of_category(name, column.names, references.get(name)))
        else:
            terms.append(_term_of_numbers(name, column, counts, references.get(name)))
    if len(terms) > MAX_TERMS:
        raise InputError(f"The covariates need {len(terms):,} slopes; the limit is {MAX_TERMS}.")
    return tuple(terms)


def _terms_of_category(name: str, levels: Sequence[str], reference: object) -> list[Term]:
    if len(levels) > _MAX_LEVELS:
        raise InputError(
            f"The category {name!r} has {len(levels):,} levels, "
            f"and the limit is {MAX_TERMS} slopes. "
            "Merge levels; or if it only says which rounds share a coin, use --same-coin."
        )
    base = levels[0] if reference is None else as_name(reference)
    if base not in levels:
        known = listing(map(repr, levels))
        raise InputError(f"The reference for {name!r} is {base!r}, but its levels are {known}.")
    return [
        Term(
            column=name,
            level=level,
            reference=base,
            scale=1.0,
        )
        for level in levels
        if level != base
    ]


def _term_of_numbers(name: str, column: Floats, counts: Floats, reference: Any) -> Term:
    centre, scale = _centre_and_scale(column, counts)
    return Term(
        column=name,
        level=None,
        reference=centre if reference is None else _checked_reference(name, reference),
        scale=scale,
    )


def _centre_and_scale(column: Floats, counts: Floats) -> tuple[float, float]:
    """Return the mean and standard deviation, or 0 and 1 for a column that is an indicator."""
    if np.unique(column[counts > 0]).tolist() == [0, 1]:
        return 0.0, 1.0
    largest = np.abs(column).max()
    shrunk = column / largest  # so that squares cannot overflow
    mean = np.average(shrunk, weights=counts)
    variance = np.average((shrunk - mean) ** 2, weights=counts)
    return float(mean * largest), float(np.sqrt(variance) * largest)


def _checked_reference(name: str, reference: Any) -> float:
    try:
        value = float(reference)
    except TypeError, ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"The reference for {name!r} is {reference!r}; expected a number.")
    return value


def coded(terms: Sequence[Term], covariates: Covariates | None, place: Place) -> Floats:
    """Return each distinct row's distance from the reference, in each term's scale.

    The terms may come from a fit to other rounds, so the covariates are first checked against them.
    """
    columns = covariates.distinct if covariates else {}
    needed = dict.fromkeys(term.column for term in terms)
    lacking = [name for name in needed if name not in columns]
    if lacking:
        names = listing(map(repr, lacking))
        raise InputError(f"The fit depends on {names}, which the rounds lack.")
    if covariates is None:
        return np.empty((1, 0))
    if not columns:
        return np.empty((covariates.of_row.max() + 1, 0))
    for name in needed:
        terms_of_column = [term for term in terms if term.column == name]
        _check_known(name, terms_of_column, covariates, place)
    return term_matrix(terms, columns)


def term_matrix(terms: Sequence[Term], columns: Mapping[str, Column]) -> Floats:
    """Return the design matrix (row, term), which has no column for an intercept."""
    any_column = next(iter(columns.values()))
    matrix = np.empty((len(any_column), len(terms)))
    for index, term in enumerate(terms):
        column = columns[term.column]
        if term.level is None:
            matrix[:, index] = (values_of(column) - float(term.reference)) / term.scale
        else:
            levels = encode(term.column, column)
            is_the_level = np.array([name == term.level for name in levels.names])
            matrix[:, index] = is_the_level[levels.codes]
    return matrix


def _check_known(name: str, terms: Sequence[Term], covariates: Covariates, place: Place) -> None:
    """Refuse a column that holds values for which its terms have no slope."""
    column = covariates.distinct[name]
    if terms[0].level is None:
        if isinstance(column, Coded):
            raise InputError(f"The covariate {name!r} holds text, but was numbers in the fit.")
        return
    known = [terms[0].reference, *(term.level for term in terms)]
    levels = encode(name, column)
    for code, level in enumerate(levels.names):
        if level not in known:
            row = int(np.nonzero(levels.codes[covariates.of_row] == code)[0][0])
            raise InputError(
                f"In {place(row)}, {name!r} is {level!r}, a level that the fit never saw; "
                f"it knows {listing(map(repr, known))}."
            )


def check_independent(terms: Sequence[Term], rows: Floats, group: np.ndarray) -> None:
    """Refuse a term that follows from earlier ones and from a level for each group of rows.

    Centring the design matrix `rows` within each group takes out those levels. In the QR
    decomposition of the rest, R's diagonal is what each term adds to the ones before it.
    """
    group_sizes = np.maximum(np.bincount(group), 1)
    group_means = np.column_stack([np.bincount(group, column) / group_sizes for column in rows.T])
    padding = np.zeros((len(terms), len(terms)))  # so that R is square, however few the rows
    centred = np.vstack([rows - group_means[group], padding])
    added = np.abs(np.diag(np.linalg.qr(centred, mode="r")))
    redundant = np.flatnonzero(added <= _REDUNDANT * np.linalg.norm(rows, axis=0))
    if not redundant.size:
        return

    first = redundant[0]
    earlier = [repr(term.name) for term in terms[:first]]
    if group_sizes.size > 1:
        earlier.append("the items")
    if not earlier:
        earlier.append("the reference")
    raise InputError(
        f"The covariate {terms[first].name!r} is redundant: it adds nothing to {listing(earlier)}, "
        "so it has no slope of its own. Leave it out."
    )
