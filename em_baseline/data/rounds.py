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
    listing,
)
from em_baseline.data.counts import whole_numbers
from em_baseline.data.covariates import checked_covariates, values_of
from em_baseline.data.merging import (
    merge,
    number_units,
    units_of_rows,
    units_of_separate_rounds,
    units_sharing,
)
from em_baseline.data.names import UNKNOWN, Coded, check_coin_names, encode, lookalikes
from em_baseline.data.patterns import Cells, Patterns, log_choose

type Names = Iterable[object] | Coded


class Source(Protocol):
    """Where the rounds were read from."""

    def place(self, row: int) -> str:
        """Say where a row stands, as in "line 7"."""


class Rounds:
    """Rounds of tosses: one a row or, in a wide table, one for each row and item.

    Parameters
    ----------
    heads : heads in each round; or a table (unit, item), with NaN where nothing was measured.
    tosses : tosses in each round, or one number for all.
    counts : how many identical rows each row stands for; 1 by default.
    labels : the coin that made each row, where it is known; else None or "".
    same_coin : rows with equal values were made by one coin; None or "" stands alone.
    items : each round's sample, test or rater; or the names of a table's columns.
    covariates, weight_covariates : columns by name, on which theta or the weights depend. Text,
        or a name written "C(name)", is a category.
    source : says where each row came from, for messages.

    Examples
    --------
    >>> Rounds(heads=[5, 9, 8, 4, 7], tosses=10)
    Rounds(5 rounds, 33 heads in 50 tosses, 5 patterns)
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
        source: Source | None = None,
    ) -> None:
        self.source = source
        self.heads, self.measured = whole_numbers("heads", heads, MAX_TOSSES, self.place)
        if self.heads.ndim == 0:
            raise InputError(f"heads is {self.heads}; expected a list, one value for each round.")
        self.tosses = self._checked_tosses(tosses)
        self.counts = self._checked_counts(1 if counts is None else counts)
        self.labels = None if labels is None else self._coded("labels", labels).tidied()
        self.same_coin = None if same_coin is None else self._coded("same_coin", same_coin)
        self.items = self._checked_items(
            getattr(heads, "columns", None) if items is None else items
        )
        self.covariates, self.weight_covariates = (
            checked_covariates(name, given, len(self), self.place)
            for name, given in (
                ("covariates", covariates),
                ("weight_covariates", weight_covariates),
            )
        )
        self._check_totals()
        check_coin_names(self.label_names)
        self.n_rounds = int(
            self.counts @ self.measured.sum(axis=1) if self.wide else self.counts.sum()
        )
        self.apart = False  # whether each round is a cell of its own, though it shares a coin
        # `kind_of_round` (row, slot) indexes `patterns.kinds`. Only a wide table has many slots.
        self.patterns, self.pattern_of_row, self.kind_of_round = self._merge()
        self.total_heads = int(self.patterns.counts @ self.patterns.heads)
        self.total_tosses = int(self.patterns.counts @ self.patterns.tosses)

    def __len__(self) -> int:
        return len(self.heads)

    def __repr__(self) -> str:
        return (
            f"Rounds({self.n_rounds:,} rounds, {self.total_heads:,} heads in "
            f"{self.total_tosses:,} tosses, {len(self.patterns):,} patterns)"
        )

    @property
    def wide(self) -> bool:
        return self.heads.ndim == 2

    @property
    def label_names(self) -> tuple[str, ...]:
        return () if self.labels is None else self.labels.names

    @property
    def item_names(self) -> tuple[str, ...]:
        return () if self.items is None else self.items.names

    @property
    def unit_word(self) -> str:
        """What has one hidden coin: a "round", or a "unit" of several."""
        return "round" if self.same_coin is None and not self.wide else "unit"

    def place(self, row: int) -> str:
        if self.source is not None:
            return self.source.place(row)
        return f"{'row' if getattr(self, 'heads', np.empty(0)).ndim == 2 else 'round'} {row + 1}"

    @cached_property
    def has_repeats(self) -> bool:
        """Whether a unit has several rounds with the same item and covariates."""
        if self.same_coin is None:
            return False
        tossed = (self.tosses > 0).reshape(len(self), -1).sum(axis=1)
        return bool(self.counts @ tossed > self.patterns.counts @ self.patterns.lengths)

    def merged(self, *, apart: bool) -> "Rounds":
        """Return the same rounds, with a unit's repeats kept apart or summed into one cell."""
        return self._merged_the_other_way if self.has_repeats and apart != self.apart else self

    @cached_property
    def _merged_the_other_way(self) -> "Rounds":
        other = copy(self)
        other.apart = not self.apart
        other.patterns, other.pattern_of_row, other.kind_of_round = other._merge()
        return other

    def read_from(self, source: Source) -> "Rounds":
        """Return the same rounds with another source."""
        other = copy(self)
        other.source = source
        vars(other).pop("_merged_the_other_way", None)
        return other

    def written_out(self) -> tuple[Codes, Ints]:
        """With counted rows written out, return each row's unit and each unit's pattern."""
        rows = np.repeat(np.arange(len(self)), self.counts)
        unit = np.arange(rows.size, dtype=np.int32)
        if self.same_coin is not None:
            unit = number_units(self.same_coin.codes[rows])
        pattern = np.empty(unit.max() + 1, dtype=np.int64)
        pattern[unit] = self.pattern_of_row[rows]
        return unit, pattern

    def units(self, patterns: Patterns) -> Patterns:
        """Return each unit as a pattern of its own. `patterns` are these rounds', however coded."""
        unit, pattern = self.written_out()
        coefficient = log_choose(self.tosses, self.heads).reshape(len(self), -1).sum(axis=1)
        summed = np.bincount(unit, np.repeat(coefficient, self.counts)).astype(float)
        return replace(patterns[pattern], counts=np.ones_like(pattern), log_coefficient=summed)

    def checksum(self) -> int:
        """Return a number that rounds share only if they hold the same data, in any order."""
        patterns = self.merged(apart=False).patterns
        total = zlib.crc32(repr(self.label_names).encode())
        columns = [
            values_of(column)
            for given in (self.covariates, self.weight_covariates)
            for column in (given.distinct.values() if given else ())
        ]
        own = patterns.members, patterns.starts, patterns.counts, patterns.label, patterns.stratum
        for array in (*patterns.kinds, *own, *columns):
            total = zlib.crc32(np.ascontiguousarray(array).data, total)
        return total >> 8  # few enough bits for any float

    def first_row(self, patterns: Bools) -> tuple[int, int]:
        """Return the first row that has one of these patterns, and how many more do."""
        rows = np.flatnonzero(patterns[self.pattern_of_row])
        return int(rows[0]), rows.size - 1

    def _checked_tosses(self, values: ArrayLike) -> Ints:
        tosses, present = whole_numbers("tosses", values, MAX_TOSSES, self.place)
        if self.wide and tosses.ndim and tosses.shape not in (self.heads.shape, (len(self), 1)):
            raise InputError(
                f"heads is {self.heads.shape} in shape and tosses {tosses.shape}; they must match."
            )
        if not self.wide and tosses.ndim:
            self._check_length("tosses", tosses.shape)
        if self.measured.all() and present.all():
            return np.broadcast_to(tosses, self.heads.shape)
        if (rows := np.flatnonzero((self.measured & ~present).any(axis=1))).size:
            raise InputError(
                f"In {self.place(int(rows[0]))}, an item has heads but no tosses"
                f"{and_others(rows.size - 1)}."
            )
        return np.where(self.measured, tosses, 0)

    def _checked_counts(self, values: ArrayLike) -> Ints:
        counts = whole_numbers("counts", values, MAX_ROUNDS, self.place)[0]
        if counts.ndim:
            self._check_length("counts", counts.shape)
        return np.broadcast_to(counts, (len(self),))

    def _checked_items(self, given: Names | None) -> Coded | None:
        """Return a code for each row or, in a wide table, for each column."""
        if self.wide:
            width = self.heads.shape[1]
            items = encode("items", range(1, width + 1) if given is None else given)
            if not width or len(items) != width or len(items.tidied().names) != width:
                raise InputError(f"items must give each of the {width} columns a name of its own.")
        elif given is None:
            return None
        elif self.same_coin is None:
            raise InputError(
                "Items need --same-coin too, to say which rounds are measurements of one unit."
            )
        else:
            items = self._coded("items", given).tidied(None)
            if (rows := np.flatnonzero(items.codes == UNKNOWN)).size:
                others = and_others(rows.size - 1)
                raise InputError(f"In {self.place(int(rows[0]))}, the item is missing{others}.")
        if len(items.names) > MAX_ITEMS:
            raise InputError(
                f"There are {len(items.names):,} items ({listing(items.names, 5)}); the limit is "
                f"{MAX_ITEMS:,}."
            )
        if not self.wide and (pair := lookalikes(items.names)):
            raise InputError(
                f"The items {pair[0]!r} and {pair[1]!r} differ only by case or spaces; spell "
                "them alike if they are one item, or rename one."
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

    def _check_totals(self) -> None:
        if not self.counts.any():
            raise InputError("There are no rounds.")
        if (too_many := np.argwhere(self.heads > self.tosses)).size:
            first = tuple(too_many[0])
            item = f" for {self.item_names[first[1]]!r}" if self.wide else ""
            raise InputError(
                f"In {self.place(int(first[0]))}, heads is {self.heads[first]}{item} but tosses is "
                f"only {self.tosses[first]}{and_others(len(too_many) - 1)}."
            )
        # Summed as floats, which cannot wrap round; within the limits integers cannot either.
        most = float(self.counts.max()) * int(self.tosses.max(initial=1)) * self.heads.size
        if most <= MAX_ROUNDS:
            return
        by_row = self.tosses.reshape(len(self), -1).sum(axis=1, dtype=float)
        for name, total, limit in (
            ("rounds", self.counts.sum(dtype=float), MAX_ROUNDS),
            ("tosses", self.counts @ by_row, MAX_TOTAL_TOSSES),
        ):
            if total > limit:
                raise InputError(f"There are {total:,.0f} {name} in all; the limit is {limit:,}.")

    def _merge(self) -> tuple[Patterns, Codes, Codes]:
        none = np.zeros((1, 1), dtype=np.int32)
        by_slot = (len(self), -1)
        rounds = Cells(
            self.heads.reshape(by_slot),
            self.tosses.reshape(by_slot),
            none
            if self.items is None
            else self.items.codes.reshape((1, -1) if self.wide else by_slot),
            none if self.covariates is None else self.covariates.of_row[:, None],
        )
        label = None if self.labels is None else self.labels.codes
        stratum = None if self.weight_covariates is None else self.weight_covariates.of_row
        if self.same_coin is None:
            units, kind = units_of_rows(rounds, self.counts)
            return *merge(units, label, stratum), kind
        unit = number_units(self.same_coin.codes)
        gather = units_of_separate_rounds if self.apart else units_sharing
        units, kind = gather(rounds, self.counts, unit, self.same_coin.codes == UNKNOWN)
        patterns, pattern_of_unit = merge(
            units,
            None if label is None else self._label_of_unit(unit, label),
            None if stratum is None else self._stratum_of_unit(unit, stratum),
        )
        return patterns, pattern_of_unit[unit], kind

    def _label_of_unit(self, unit: Codes, label: Codes) -> Codes:
        of_unit, clash = _one_for_each_unit(unit, label)
        if clash:
            row, other = clash
            raise InputError(
                f"The same coin made {self.place(row)} and {self.place(other)}, but they are "
                f"labelled {self.label_names[label[row]]!r} and {self.label_names[label[other]]!r}."
            )
        return of_unit

    def _stratum_of_unit(self, unit: Codes, stratum: Codes) -> Codes:
        of_unit, clash = _one_for_each_unit(unit, stratum)
        if clash and self.weight_covariates:
            columns = self.weight_covariates.distinct.items()
            name = next(n for n, c in columns if np.ptp(values_of(c)[stratum[list(clash)]]))
            raise InputError(
                f"The same coin made {self.place(clash[0])} and {self.place(clash[1])}, but they "
                f"differ in {name!r}. A weight covariate must be constant within a unit; one "
                "that varies belongs in --covariates."
            )
        return of_unit


def _one_for_each_unit(unit: Codes, codes: Codes) -> tuple[Codes, tuple[int, int] | None]:
    """Return each unit's code, and two rows of one unit whose known codes differ, if any do."""
    of_unit = np.full(unit.max() + 1, UNKNOWN, dtype=np.int32)
    np.maximum.at(of_unit, unit, codes)
    clashes = np.flatnonzero((codes != UNKNOWN) & (codes != of_unit[unit]))
    if not clashes.size:
        return of_unit, None
    row = int(clashes[0])
    return of_unit, (row, int(np.argmax((unit == unit[row]) & (codes == of_unit[unit[row]]))))
