"""The data: rounds of tosses, checked once and merged into patterns."""

import zlib
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from em_baseline.arrays import Bools, Codes, Ints
from em_baseline.checks import (
    MAX_ITEMS,
    MAX_ROUNDS,
    MAX_TOSSES,
    MAX_TOTAL_TOSSES,
    InputError,
    and_others,
    counted,
    listing,
)
from em_baseline.data.answers import Answers, log_multinomial_coefficients
from em_baseline.data.counts import whole_numbers
from em_baseline.data.covariates import (
    Covariates,
    checked_by_item,
    checked_covariates,
    renumbered,
    values_of,
)
from em_baseline.data.merging import (
    merge,
    number_units,
    units_of_rows,
    units_of_separate_rounds,
    units_sharing,
)
from em_baseline.data.names import UNKNOWN, Coded, check_coin_names, encode, lookalikes
from em_baseline.data.patterns import Cells, Patterns, log_choose
from em_baseline.data.picking import picked_rows

type Names = Iterable[object] | Coded


class RowSource(Protocol):
    """Where the rounds were read from."""

    def place(self, row: int) -> str:
        """Say where a row stands, as in "line 7"."""


class Rounds:
    """Rounds of tosses: the data that every fit takes.

    A round is some heads out of some tosses, all made by one coin. There is one round in each row
    or, in a wide table, one for each row and item. A unit is all that shares one hidden coin: a
    row, or the rows with equal values of `same_coin`.

    The input is checked and copied. Equal units are then merged into patterns, so that the cost of
    a fit follows the number of distinct units, and not the number of rounds.

    Parameters
    ----------
    heads : array_like of int, shape (row,) or (row, item)
        The heads in each round. A wide table has NaN, None or a mask where an item was not
        measured.
    tosses : int or array_like of int
        The tosses in each round, or one number for all. With a wide table, the shape is that of
        `heads`, or (row, 1) for one number in each row.
    counts : int or array_like of int, shape (row,), optional
        How many identical rows each row stands for; 1 by default.
    labels : iterable, optional
        The name of the coin that made each row, with None, NaN or "" where it is not known.
    same_coin : iterable, optional
        A value for each row. Rows with equal values were made by one coin, and a row with None,
        NaN or "" stands alone.
    items : iterable, optional
        Each row's sample, test or rater, for which a coin has a theta of its own; this needs
        `same_coin`. With a wide table, the names of its columns, which by default are those of a
        DataFrame, or else 1, 2 and so on.
    covariates : mapping or DataFrame, optional
        Columns by name, on which theta depends. A column of text, or one whose name is written
        "C(name)", is a category. With a wide table, one may have the shape of `heads`.
    weight_covariates : mapping or DataFrame, optional
        Columns in the same form, on which the weights depend. They cannot vary within a unit.
    source : object, optional
        Where the rows came from. Its method `place(row)` names a row in messages, as in "line 7".
    answers : Answers, optional
        Which answer each round gave. `from_answers` and `read_rounds` make it.

    Attributes
    ----------
    heads, tosses : ndarray of int, shape (row,) or (row, item)
        The heads and tosses of each round. Both are 0 where an item was not measured.
    measured : ndarray of bool, in the shape of `heads`
        Which rounds were measured. Only a wide table can lack some.
    counts : ndarray of int, shape (row,)
        How many identical rows each row stands for.
    n_rounds, total_heads, total_tosses : int
        The totals over all rows, each taken as often as its count says.
    wide : bool
        Whether the table has a column for each item.
    label_names, item_names : tuple of str
        The coins that the labels name, in sorted order, and the items. Either may be empty.
    labels, same_coin, items : Coded or None
        Those arguments as integer `codes`, with -1 for unknown, and the `names` that they index.
    covariates, weight_covariates : Covariates or None
        Those arguments as their distinct rows. Their method `by_row` gives the columns back.
    patterns : Patterns
        The distinct units, and how often each occurs.
    pattern_of_row : ndarray of int, shape (row,)
        The pattern of each row's unit.
    kind_of_round : ndarray of int, shape (row, 1) or (row, item)
        The cell that each round went into, as an index into `patterns.kinds`.
    apart : bool
        Whether each round is a cell of its own, though it shares a coin. See `merged`.
    source : object or None
        Where the rows came from. After `read_rounds`, it has the `columns` that were used, and
        `notes` on what was left out.

    Raises
    ------
    InputError
        If a value is no count, heads exceed tosses, the lengths differ or a limit is passed. The
        message names the first row at fault.

    See Also
    --------
    bayes_coins.read_rounds : Read rounds from a file or a DataFrame.
    simulate : Draw rounds from known coins.

    Examples
    --------
    >>> Rounds(heads=[5, 9, 8, 4, 7], tosses=10)
    Rounds(5 rounds, 33 heads in 50 tosses, 5 patterns)

    Three people took two tests, but the last of them missed one:

    >>> tests = Rounds([[1, 0], [1, 0], [1, None]], tosses=1, items=["scan", "culture"])
    >>> tests
    Rounds(5 rounds, 3 heads in 5 tosses, 2 patterns)
    >>> tests.item_names
    ('scan', 'culture')
    """

    def __init__(
        self,
        heads: ArrayLike,
        tosses: ArrayLike,
        *,
        counts: ArrayLike | None = None,
        labels: Names | None = None,
        same_coin: Names | None = None,
        items: Names | None = None,
        covariates: Mapping[str, Any] | None = None,
        weight_covariates: Mapping[str, Any] | None = None,
        source: RowSource | None = None,
        answers: Answers | None = None,
    ) -> None:
        self.source = source
        self.answers = answers
        self.heads, self.measured = whole_numbers("heads", heads, MAX_TOSSES, self.place)
        if self.heads.ndim == 0:
            raise InputError(f"heads is {self.heads}; expected a list, one value for each round.")
        self.tosses = self._checked_tosses(tosses)
        self.counts = self._checked_counts(1 if counts is None else counts)
        self.labels = None if labels is None else self._coded("labels", labels).tidied()
        self.same_coin = None if same_coin is None else self._coded("same_coin", same_coin)
        if items is None:
            items = getattr(heads, "columns", None)  # a DataFrame's
        self.items = self._checked_items(items)
        if self.wide:
            self.covariates = checked_by_item(covariates, self.measured, self.place)
        else:
            self.covariates = checked_covariates("covariates", covariates, len(self), self.place)
        self.weight_covariates = checked_covariates(
            "weight_covariates", weight_covariates, len(self), self.place
        )
        if not self.counts.any():
            raise InputError("There are no rounds.")
        self._check_heads_within_tosses()
        self._check_totals()
        check_coin_names(self.label_names)

        self.apart = False
        self.patterns, self.pattern_of_row, self.kind_of_round = self._merge()
        if self.wide:
            self.n_rounds = int(self.counts @ self.measured.sum(axis=1))
        else:
            self.n_rounds = int(self.counts.sum())
        self.total_heads = int(self.patterns.counts @ self.patterns.heads)
        self.total_tosses = int(self.patterns.counts @ self.patterns.tosses)

    @classmethod
    def from_answers(cls, answers: Mapping[str, Names], **options: Any) -> Rounds:
        """Make rounds from items with any number of answers, as in a survey.

        Parameters
        ----------
        answers : mapping or DataFrame
            For each item, every row's answer as text or a number; None if it was not measured.
        **options
            `counts`, `labels`, `same_coin` and `weight_covariates`, as for `Rounds`.

        Examples
        --------
        >>> Rounds.from_answers({"tea": ["often", "never", None], "cake": [1, 2, 3]})
        Rounds(5 answers to 2 items, 3 patterns)
        """
        if not hasattr(answers, "keys") or not len(answers.keys()):
            raise InputError("answers must map each item's name to its column.")
        columns = {str(item): encode(str(item), values) for item, values in answers.items()}
        if len({len(column) for column in columns.values()}) > 1:
            raise InputError("The lengths differ: each item needs a value for every row.")
        is_blank = np.column_stack([column.codes == UNKNOWN for column in columns.values()])
        throws = np.ma.masked_array(np.ones(is_blank.shape, dtype=np.int32), is_blank)
        return cls(throws, 1, items=list(columns), answers=Answers.of_columns(columns), **options)

    def __len__(self) -> int:
        """Return the number of rows, whatever their counts."""
        return len(self.heads)

    def __getitem__(self, units: int | slice | ArrayLike) -> Rounds:
        """Return some units, as for cross-validation. A counted row is as many units as its count.

        Parameters
        ----------
        units : int, slice, or array of int or bool
            Which units, in the order of their first rows; there are `n_units`. A mask may instead
            have a value for each row, the same for all rows of a unit. A unit that is picked twice
            counts twice.

        Examples
        --------
        >>> Rounds(heads=[5, 9, 8, 4, 7], tosses=10)[:2]
        Rounds(2 rounds, 14 heads in 20 tosses, 2 patterns)
        """
        rows, counts, unit_of_row = picked_rows(self.same_coin, self.counts, units)

        def taken(covariates: Covariates | None) -> dict[str, Any] | None:
            if covariates is None:
                return None
            return {name: column[rows] for name, column in covariates.by_row().items()}

        heads = self.heads[rows]
        return Rounds(
            np.ma.masked_array(heads, ~self.measured[rows]) if self.wide else heads,
            self.tosses[rows],
            counts=counts,
            labels=None if self.labels is None else self.labels[rows],
            same_coin=None if self.same_coin is None else Coded(unit_of_row),
            items=self.items if self.wide or self.items is None else self.items[rows],
            covariates=taken(self.covariates),
            weight_covariates=taken(self.weight_covariates),
            answers=None if self.answers is None else self.answers[rows],
        )

    def __repr__(self) -> str:
        if self.answers is not None:
            return (
                f"Rounds({self.total_tosses:,} answers to {counted(len(self.item_names), 'item')}, "
                f"{len(self.patterns):,} patterns)"
            )
        return (
            f"Rounds({self.n_rounds:,} rounds, {self.total_heads:,} heads in "
            f"{self.total_tosses:,} tosses, {len(self.patterns):,} patterns)"
        )

    @property
    def n_units(self) -> int:
        """How many units there are, each counted row taken as often as its count says."""
        return self.patterns.n_units

    @property
    def wide(self) -> bool:
        """Whether the table has a column for each item."""
        return self.heads.ndim == 2

    @property
    def label_names(self) -> tuple[str, ...]:
        """The coins that the labels name, in sorted order."""
        return () if self.labels is None else self.labels.names

    @property
    def item_names(self) -> tuple[str, ...]:
        """The samples, tests or raters, if the rounds have any."""
        return () if self.items is None else self.items.names

    @property
    def unit_word(self) -> str:
        """What has one hidden coin: a "round", or a "unit" of several."""
        return "round" if self.same_coin is None and not self.wide else "unit"

    def place(self, row: int) -> str:
        """Say where a row stands, for a message: "line 7" of a file, or else "round 6"."""
        if self.source is not None:
            return self.source.place(row)
        is_wide = hasattr(self, "heads") and self.wide  # the check of the heads asks too
        word = "row" if is_wide else "round"
        return f"{word} {row + 1}"

    @cached_property
    def has_repeats(self) -> bool:
        """Whether a unit has several rounds with the same item and covariates."""
        if self.same_coin is None or self.answers is not None:
            return False
        n_tossed_rounds = self.counts @ self._by_slot(self.tosses > 0).sum(axis=1)
        n_cells = self.patterns.counts @ self.patterns.lengths
        return bool(n_tossed_rounds > n_cells)

    def merged(self, *, apart: bool) -> Rounds:
        """Return the same rounds, with a unit's repeats kept apart or summed into one cell."""
        if self.has_repeats and apart != self.apart:
            return self._merged_the_other_way
        return self

    @cached_property
    def _merged_the_other_way(self) -> Rounds:
        other = copy(self)
        other.apart = not self.apart
        other.patterns, other.pattern_of_row, other.kind_of_round = other._merge()
        return other

    def told_apart(self, *, rounds_too: bool) -> Rounds:
        """Return the rounds with no two units in a pattern and, if asked, no two rows in a cell.

        Copies of a counted row stay together. Each unit gets a stratum, and each row a setting, of
        its own.
        """
        other = copy(self)
        vars(other).pop("_merged_the_other_way", None)
        vars(other).pop("has_repeats", None)
        rows = np.arange(len(self), dtype=np.int32)
        units = rows if self.same_coin is None else number_units(self.same_coin.codes)
        other.weight_covariates = renumbered(self.weight_covariates, units)
        if rounds_too:
            other.covariates = renumbered(self.covariates, rows)
        other.patterns, other.pattern_of_row, other.kind_of_round = other._merge()
        return other

    def read_from(self, source: RowSource) -> Rounds:
        """Return the same rounds with another source."""
        other = copy(self)
        other.source = source
        vars(other).pop("_merged_the_other_way", None)  # it holds the old source
        return other

    def written_out(self) -> tuple[Codes, Ints]:
        """With counted rows written out, return each row's unit and each unit's pattern."""
        rows = np.repeat(np.arange(len(self)), self.counts)
        if self.same_coin is None:
            unit_of_row = np.arange(rows.size, dtype=np.int32)
        else:
            unit_of_row = number_units(self.same_coin.codes[rows])
        pattern_of_unit = np.empty(unit_of_row.max() + 1, dtype=np.int64)
        pattern_of_unit[unit_of_row] = self.pattern_of_row[rows]
        return unit_of_row, pattern_of_unit

    def units(self, patterns: Patterns) -> Patterns:
        """Return each unit as a pattern of its own. `patterns` are these rounds', however coded."""
        unit_of_row, pattern_of_unit = self.written_out()
        # A pattern holds only the mean of its units' binomial coefficients.
        by_row = self._by_slot(log_choose(self.tosses, self.heads)).sum(axis=1)
        by_unit = np.bincount(unit_of_row, weights=np.repeat(by_row, self.counts))
        if self.answers is not None:
            by_unit = patterns.log_coefficient[pattern_of_unit]
        return replace(
            patterns[pattern_of_unit],
            counts=np.ones_like(pattern_of_unit),
            log_coefficient=by_unit.astype(float),
        )

    def checksum(self) -> int:
        """Return a number that rounds share only if they hold the same data, in any order."""
        patterns = self.merged(apart=False).patterns
        arrays: list[np.ndarray] = [
            *patterns.kinds,
            patterns.members,
            patterns.starts,
            patterns.counts,
            patterns.label,
            patterns.stratum,
        ]
        for covariates in (self.covariates, self.weight_covariates):
            if covariates is not None:
                arrays.extend(map(values_of, covariates.distinct.values()))
        checksum = zlib.crc32(repr(self.label_names).encode())
        for array in arrays:
            checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
        return checksum >> 8  # few enough bits for any float

    def first_row(self, patterns: Bools) -> tuple[int, int]:
        """Return the first row that has one of these patterns, and how many more do."""
        rows = np.flatnonzero(patterns[self.pattern_of_row])
        return int(rows[0]), rows.size - 1

    def _by_slot(self, values: np.ndarray) -> np.ndarray:
        """Shape a value for each round as (row, slot). Only a wide table has several slots."""
        return values.reshape(len(self), -1)

    def _checked_tosses(self, values: ArrayLike) -> Ints:
        """Return the tosses in the shape of the heads, with 0 where nothing was measured."""
        tosses, has_tosses = whole_numbers("tosses", values, MAX_TOSSES, self.place)
        if tosses.ndim:
            self._check_shape_of_tosses(tosses.shape)
        if self.measured.all() and has_tosses.all():
            return np.broadcast_to(tosses, self.heads.shape)
        rows = np.flatnonzero((self.measured & ~has_tosses).any(axis=1))
        if rows.size:
            where = self.place(int(rows[0]))
            others = and_others(rows.size - 1)
            raise InputError(f"In {where}, an item has heads but no tosses{others}.")
        return np.where(self.measured, tosses, 0)

    def _check_shape_of_tosses(self, shape: tuple[int, ...]) -> None:
        if not self.wide:
            self._check_length("tosses", shape)
        elif shape not in (self.heads.shape, (len(self), 1)):
            raise InputError(
                f"heads is {self.heads.shape} in shape and tosses {shape}; they must match."
            )

    def _checked_counts(self, values: ArrayLike) -> Ints:
        counts, _ = whole_numbers("counts", values, MAX_ROUNDS, self.place)
        if counts.ndim:
            self._check_length("counts", counts.shape)
        return np.broadcast_to(counts, (len(self),))

    def _checked_items(self, names: Names | None) -> Coded | None:
        """Return a code for each row or, in a wide table, for each column."""
        if self.wide:
            return self._items_of_columns(names)
        if names is None:
            return None
        return self._items_of_rows(names)

    def _items_of_columns(self, names: Names | None) -> Coded:
        width = self.heads.shape[1]
        if self.answers is not None and len(self.answers.names) == 1:  # the faces of one die
            return Coded(np.zeros(width, dtype=np.int32), tuple(self.answers.names))
        if names is None:
            names = range(1, width + 1)
        items = encode("items", names)
        if not width or len(items) != width or len(items.tidied().names) != width:
            raise InputError(f"items must give each of the {width} columns a name of its own.")
        _check_n_items(items.names)
        return items

    def _items_of_rows(self, names: Names) -> Coded:
        if self.same_coin is None:
            raise InputError(
                "Items need --same-coin too, to say which rounds are measurements of one unit."
            )
        items = self._coded("items", names).tidied(key=None)
        rows = np.flatnonzero(items.codes == UNKNOWN)
        if rows.size:
            where = self.place(int(rows[0]))
            raise InputError(f"In {where}, the item is missing{and_others(rows.size - 1)}.")
        _check_n_items(items.names)
        if pair := lookalikes(items.names):
            raise InputError(
                f"The items {pair[0]!r} and {pair[1]!r} differ only by case or spaces; "
                "spell them alike if they are one item, or rename one."
            )
        return items

    def _coded(self, name: str, values: Names) -> Coded:
        coded = encode(name, values)
        self._check_length(name, coded.codes.shape)
        return coded

    def _check_length(self, name: str, shape: tuple[int, ...]) -> None:
        if shape != (len(self),):
            size = f"{shape[0]:,}" if len(shape) == 1 else f"the shape {shape}"
            raise InputError(
                f"The lengths differ: heads has {len(self):,} values and {name} has {size}."
            )

    def _check_heads_within_tosses(self) -> None:
        too_many = np.argwhere(self.heads > self.tosses)
        if not too_many.size:
            return
        first = tuple(too_many[0])  # its row and, in a wide table, its item
        for_item = f" for {self.item_names[first[1]]!r}" if self.wide else ""
        raise InputError(
            f"In {self.place(int(first[0]))}, heads is {self.heads[first]}{for_item} "
            f"but tosses is only {self.tosses[first]}{and_others(len(too_many) - 1)}."
        )

    def _check_totals(self) -> None:
        # Summed as floats, which cannot wrap round; within the limits integers cannot either.
        upper_bound = float(self.counts.max()) * int(self.tosses.max(initial=1)) * self.heads.size
        if upper_bound <= MAX_ROUNDS:
            return
        tosses_of_row = self._by_slot(self.tosses).sum(axis=1, dtype=float)
        _check_total("rounds", self.counts.sum(dtype=float), MAX_ROUNDS)
        _check_total("tosses", self.counts @ tosses_of_row, MAX_TOTAL_TOSSES)

    def _merge(self) -> tuple[Patterns, Codes, Codes]:
        """Return the patterns, the pattern of each row, and the kind of each round's cell."""
        patterns, pattern_of_row, kind_of_round = self._merge_cells(self._as_cells())
        if self.answers is not None:
            starts = self.answers.starts(self.item_names)
            coefficients = log_multinomial_coefficients(patterns, starts)
            patterns = replace(patterns, log_coefficient=coefficients)
        return patterns, pattern_of_row, kind_of_round

    def _merge_cells(self, rounds: Cells) -> tuple[Patterns, Codes, Codes]:
        if self.same_coin is None:
            label = None if self.labels is None else self.labels.codes
            stratum = None if self.weight_covariates is None else self.weight_covariates.of_row
            units, kind_of_round = units_of_rows(rounds, self.counts)
            patterns, pattern_of_row = merge(units, label, stratum)
            return patterns, pattern_of_row, kind_of_round

        unit_of_row = number_units(self.same_coin.codes)
        is_alone = self.same_coin.codes == UNKNOWN
        gather = units_of_separate_rounds if self.apart else units_sharing
        units, kind_of_round = gather(rounds, self.counts, unit_of_row, is_alone)
        label = self._label_of_unit(unit_of_row)
        stratum = self._stratum_of_unit(unit_of_row)
        patterns, pattern_of_unit = merge(units, label, stratum)
        return patterns, pattern_of_unit[unit_of_row], kind_of_round

    def _as_cells(self) -> Cells:
        """Return each round as a cell, in columns that broadcast to (row, slot)."""
        all_zero = np.zeros((1, 1), dtype=np.int32)
        if self.items is None:
            item = all_zero
        elif self.wide:
            item = self.items.codes[None, :]
        else:
            item = self.items.codes[:, None]
        if self.answers is not None:
            item = self.answers.starts(self.item_names)[item] + self._by_slot(self.answers.codes)
        return Cells(
            heads=self._by_slot(self.heads),
            tosses=self._by_slot(self.tosses),
            item=item,
            setting=all_zero if self.covariates is None else self._by_slot(self.covariates.of_row),
        )

    def _label_of_unit(self, unit_of_row: Codes) -> Codes | None:
        """Return each unit's label, which any one of its rows may give."""
        if self.labels is None:
            return None
        label_of_unit, clash = _one_for_each_unit(unit_of_row, self.labels.codes)
        if clash:
            row, other_row = clash
            label = self.label_names[self.labels.codes[row]]
            other_label = self.label_names[self.labels.codes[other_row]]
            raise InputError(
                f"The same coin made {self.place(row)} and {self.place(other_row)}, "
                f"but they are labelled {label!r} and {other_label!r}."
            )
        return label_of_unit

    def _stratum_of_unit(self, unit_of_row: Codes) -> Codes | None:
        """Return which distinct row of the weight covariates each unit has."""
        if self.weight_covariates is None:
            return None
        stratum_of_unit, clash = _one_for_each_unit(unit_of_row, self.weight_covariates.of_row)
        if clash:
            row, other_row = clash
            name = _first_difference(self.weight_covariates, row, other_row)
            raise InputError(
                f"The same coin made {self.place(row)} and {self.place(other_row)}, "
                f"but they differ in {name!r}. "
                "A weight covariate must be constant within a unit; "
                "one that varies belongs in --covariates."
            )
        return stratum_of_unit


def _check_n_items(names: tuple[str, ...]) -> None:
    if len(names) > MAX_ITEMS:
        raise InputError(
            f"There are {len(names):,} items ({listing(names, 5)}); the limit is {MAX_ITEMS:,}."
        )


def _check_total(noun: str, total: float, limit: int) -> None:
    if total > limit:
        raise InputError(f"There are {total:,.0f} {noun} in all; the limit is {limit:,}.")


def _one_for_each_unit(unit_of_row: Codes, codes: Codes) -> tuple[Codes, tuple[int, int] | None]:
    """Return each unit's code, and two rows of one unit whose known codes differ, if any do."""
    code_of_unit = np.full(unit_of_row.max() + 1, UNKNOWN, dtype=np.int32)
    np.maximum.at(code_of_unit, unit_of_row, codes)
    clashes = np.flatnonzero((codes != UNKNOWN) & (codes != code_of_unit[unit_of_row]))
    if not clashes.size:
        return code_of_unit, None
    row = int(clashes[0])
    unit = unit_of_row[row]
    other_row = int(np.argmax((unit_of_row == unit) & (codes == code_of_unit[unit])))
    return code_of_unit, (row, other_row)


def _first_difference(covariates: Covariates, row: int, other_row: int) -> str:
    """Return the name of the first covariate in which two rows differ."""
    setting = covariates.of_row[row]
    other_setting = covariates.of_row[other_row]
    return next(
        name
        for name, column in covariates.distinct.items()
        if values_of(column)[setting] != values_of(column)[other_setting]
    )
