"""Columns that theta or the weights depend on, and how they become terms with a slope each."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from em_baseline.arrays import Codes, Floats, distinct_rows
from em_baseline.checks import MAX_TERMS, InputError, and_others, listing
from em_baseline.data.counts import Place
from em_baseline.data.names import UNKNOWN, Coded, as_name, encode, lookalikes

type Column = Floats | Coded

_CATEGORY = re.compile(r"C\((.+)\)", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Covariates:
    """The distinct rows of some columns, and which of them each row of the data has."""

    distinct: dict[str, Column]
    of_row: Codes

    def by_row(self) -> dict[str, Column]:
        return {name: column[self.of_row] for name, column in self.distinct.items()}


@dataclass(frozen=True)
class Term:
    """What one slope multiplies: a level of a category, or a number less its reference."""

    column: str
    level: str | None
    reference: str | float
    scale: float  # the step, in the column's own units, that the prior speaks of

    @property
    def name(self) -> str:
        return self.column if self.level is None else f"{self.column}={self.level}"


def split_category(name: str) -> tuple[str, bool]:
    """Return a column's name, and whether it was written `C(name)`. Nothing is evaluated."""
    found = _CATEGORY.fullmatch(name.strip())
    return (found[1].strip(), True) if found else (name, False)


def checked_covariates(argument: str, given: Any, n_rows: int, place: Place) -> Covariates | None:
    if given is None:
        return None
    if not hasattr(given, "keys") or getattr(given, "ndim", 2) != 2:
        raise InputError(f"{argument} must map names to columns, as in {{'dose': [0, 1, 2]}}.")
    columns: dict[str, Column] = {}
    for key, values in given.items():
        name, is_category = split_category(str(key))
        if name in columns:
            raise InputError(f"{argument} names {name!r} twice.")
        columns[name] = _column(name, values, is_category, n_rows, place)
    if not columns:
        return None
    example, of_row = distinct_rows(*map(values_of, columns.values()))
    return Covariates({name: column[example] for name, column in columns.items()}, of_row)


def values_of(column: Column) -> np.ndarray:
    return column.codes if isinstance(column, Coded) else column


def _column(name: str, values: Any, is_category: bool, n_rows: int, place: Place) -> Column:
    column: Column
    if isinstance(values, Coded) or is_category or not _holds_numbers(name, values, place):
        column = _in_sorted_order(encode(name, values))
        missing = column.codes == UNKNOWN
        if len(column.names) <= MAX_TERMS + 1 and (pair := lookalikes(column.names)):
            raise InputError(
                f"The levels {pair[0]!r} and {pair[1]!r} of {name!r} differ only by case or "
                "spaces; spell them alike if they are one level, or rename one."
            )
    else:
        array = np.asarray(values)
        if array.dtype.kind == "O" or np.ma.is_masked(values):
            array = np.array([cell if as_name(cell) else np.nan for cell in values])
        column = array.astype(float) + 0.0  # a copy, in which -0 is 0
        missing = ~np.isfinite(column)
    if missing.shape != (n_rows,):
        raise InputError(
            f"The lengths differ: heads has {n_rows:,} rows and {name!r} has {missing.size:,}."
        )
    if (rows := np.flatnonzero(missing)).size:
        raise InputError(
            f"In {place(int(rows[0]))}, the covariate {name!r} is missing or infinite; fill it "
            f"in, or leave such rows out{and_others(rows.size - 1)}."
        )
    return column


def _holds_numbers(name: str, values: Any, place: Place) -> bool:
    if isinstance(values, str) or np.ndim(values) != 1:
        raise InputError(f"The covariate {name!r} must have one value for each row.")
    if str(getattr(values, "dtype", "")) == "category":
        return False
    if np.asarray(values).dtype.kind in "biuf":
        return True
    filled = [(row, cell) for row, cell in enumerate(values) if as_name(cell)]
    texts = [(row, cell) for row, cell in filled if not isinstance(cell, Real | np.bool_)]
    if 0 < len(texts) < len(filled):
        raise mixed_column(name, place(texts[0][0]), texts[0][1])
    return not texts


def mixed_column(name: str, place: str, text: object) -> InputError:
    return InputError(
        f"In {place}, the covariate {name!r} is {text!r}, but it holds numbers elsewhere; correct "
        f"that, or write C({name}) to make it a category."
    )


def _in_sorted_order(column: Coded) -> Coded:
    """Levels that are all numbers sort as numbers, so that 2 comes before 10."""
    try:
        return column.tidied(lambda name: (float(name), name))
    except ValueError:
        return column.tidied()


def terms_of(
    covariates: Covariates, counts: Floats, references: Mapping[str, str | float]
) -> tuple[Term, ...]:
    """Choose the scales, and references where none is given. `counts` go by distinct row."""
    terms: list[Term] = []
    for name, column in covariates.distinct.items():
        if np.unique(values_of(column)[counts > 0]).size < 2:
            raise InputError(
                f"The covariate {name!r} is the same in every round, so it has no slope; leave it "
                "out."
            )
        if isinstance(column, Coded):
            terms += _terms_of_category(name, column.names, references.get(name))
        else:
            terms.append(_term_of_numbers(name, column, counts, references.get(name)))
    if len(terms) > MAX_TERMS:
        raise InputError(f"The covariates need {len(terms):,} slopes; the limit is {MAX_TERMS}.")
    return tuple(terms)


def _terms_of_category(name: str, levels: Sequence[str], reference: object) -> list[Term]:
    if len(levels) > MAX_TERMS + 1:
        raise InputError(
            f"The category {name!r} has {len(levels):,} levels, and the limit is {MAX_TERMS} "
            "slopes. Merge levels; or if it only says which rounds share a coin, use --same-coin."
        )
    base = levels[0] if reference is None else as_name(reference)
    if base not in levels:
        raise InputError(
            f"The reference for {name!r} is {base!r}, but its levels are "
            f"{listing(map(repr, levels))}."
        )
    return [Term(name, level, base, 1.0) for level in levels if level != base]


def _term_of_numbers(name: str, column: Floats, counts: Floats, reference: Any) -> Term:
    if np.unique(column[counts > 0]).tolist() == [0, 1]:
        centre, scale = 0.0, 1.0
    else:
        size = np.abs(column).max()  # so that squares cannot overflow
        mean = np.average(column / size, weights=counts)
        sd = np.sqrt(np.average((column / size - mean) ** 2, weights=counts))
        centre, scale = float(mean * size), float(sd * size)
    if reference is None:
        return Term(name, None, centre, scale)
    try:
        value = float(reference)
    except (TypeError, ValueError):
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"The reference for {name!r} is {reference!r}; expected a number.")
    return Term(name, None, value, scale)


def coded(terms: Sequence[Term], covariates: Covariates | None, place: Place) -> Floats:
    """Return each distinct row's distance from the reference, in each term's scale."""
    given = covariates.distinct if covariates else {}
    if lacking := dict.fromkeys(term.column for term in terms if term.column not in given):
        raise InputError(
            f"The fit depends on {listing(map(repr, lacking))}, which the rounds lack."
        )
    if covariates is None:
        return np.empty((1, 0))
    for name in dict.fromkeys(term.column for term in terms):
        _check_known(name, [term for term in terms if term.column == name], covariates, place)
    return term_matrix(terms, given)


def term_matrix(terms: Sequence[Term], columns: Mapping[str, Column]) -> Floats:
    matrix = np.empty((len(next(iter(columns.values()))), len(terms)))
    for index, term in enumerate(terms):
        column = columns[term.column]
        if term.level is None:
            matrix[:, index] = (values_of(column) - float(term.reference)) / term.scale
        else:
            levels = encode(term.column, column)
            matrix[:, index] = np.array([name == term.level for name in levels.names])[levels.codes]
    return matrix


def _check_known(name: str, terms: Sequence[Term], covariates: Covariates, place: Place) -> None:
    column = covariates.distinct[name]
    if terms[0].level is None:
        if isinstance(column, Coded):
            raise InputError(f"The covariate {name!r} holds text, but was numbers in the fit.")
        return
    known, levels = [terms[0].reference, *(term.level for term in terms)], encode(name, column)
    for code, level in enumerate(levels.names):
        if level not in known:
            row = int(np.argmax(levels.codes[covariates.of_row] == code))
            raise InputError(
                f"In {place(row)}, {name!r} is {level!r}, a level that the fit never saw; it "
                f"knows {listing(map(repr, known))}."
            )


def check_independent(terms: Sequence[Term], rows: Floats, group: np.ndarray) -> None:
    """Refuse a term that follows from earlier ones and from a level for each group of rows."""
    sizes = np.maximum(np.bincount(group), 1)
    means = np.column_stack([np.bincount(group, column) / sizes for column in rows.T])
    centred = np.vstack([rows - means[group], np.zeros((len(terms), len(terms)))])
    left = np.abs(np.diag(np.linalg.qr(centred, mode="r")))
    for index in np.flatnonzero(left <= 1e-7 * np.linalg.norm(rows, axis=0))[:1]:
        others = [repr(term.name) for term in terms[:index]] + ["the items"] * (sizes.size > 1)
        raise InputError(
            f"The covariate {terms[index].name!r} is redundant: it adds nothing to "
            f"{listing(others) or 'the reference'}, so it has no slope of its own. Leave it out."
        )
