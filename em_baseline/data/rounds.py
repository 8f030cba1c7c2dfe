"""The data: rounds of tosses, checked once and merged into patterns."""

from collections.abc import Callable, Iterable
from numbers import Real
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from em_baseline.arrays import Codes, Floats, Ints, ranks
from em_baseline.checks import MAX_ROUNDS, MAX_TOSSES, MAX_TOTAL_TOSSES, InputError
from em_baseline.data.names import Coded, check_coin_names, encode
from em_baseline.data.patterns import UNKNOWN, Patterns, log_choose, merge_units


class Source(Protocol):
    """Where the rounds were read from."""

    def place(self, row: int) -> str:
        """Say where a row stands, as in "line 7"."""


class Rounds:
    """Rounds of tosses, one a row.

    Parameters
    ----------
    heads : heads in each round.
    tosses : tosses in each round, or one number for all.
    counts : how many identical rounds each row stands for; 1 by default.
    labels : the coin that made each round, where it is known; else None or "".
    same_coin : rounds with equal values were made by one coin; None or "" stands alone.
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
        labels: Iterable[object] | Coded | None = None,
        same_coin: Iterable[object] | Coded | None = None,
        source: Source | None = None,
    ) -> None:
        self.source = source
        self.heads = _whole_numbers("heads", heads, MAX_TOSSES, self.place)
        if self.heads.ndim == 0:
            raise InputError(f"heads is {self.heads}; expected a list, one value for each round.")
        self.tosses = self._per_row("tosses", tosses, MAX_TOSSES)
        self.counts = self._per_row("counts", 1 if counts is None else counts, MAX_ROUNDS)
        self.counts = self.counts.astype(np.int64, copy=False)
        self.labels = None if labels is None else self._coded("labels", labels).tidied()
        self.same_coin = None if same_coin is None else self._coded("same_coin", same_coin)
        self._check_totals()
        check_coin_names(self.label_names)
        self.n_rounds = int(self.counts.sum())
        self.patterns, self.pattern_of_row = self._merge()
        self.total_heads = int(self.patterns.counts @ self.patterns.heads)
        self.total_tosses = int(self.patterns.counts @ self.patterns.tosses)

    def __len__(self) -> int:
        return self.heads.size

    def __repr__(self) -> str:
        return (
            f"Rounds({self.n_rounds:,} rounds, {self.total_heads:,} heads in "
            f"{self.total_tosses:,} tosses, {len(self.patterns):,} patterns)"
        )

    @property
    def label_names(self) -> tuple[str, ...]:
        return () if self.labels is None else self.labels.names

    def place(self, row: int) -> str:
        return f"round {row + 1}" if self.source is None else self.source.place(row)

    def number_units(self) -> tuple[Codes, Ints]:
        """Return the unit of each round, counts written out, and the pattern of each unit."""
        unit = np.arange(self.n_rounds, dtype=np.int32)
        if self.same_coin is not None:
            shared = np.repeat(self.same_coin.codes, self.counts).astype(np.int64)
            unit = ranks(np.where(shared == UNKNOWN, unit + shared.max() + 1, shared))[1]
        pattern = np.empty(unit.max() + 1, dtype=np.int64)
        pattern[unit] = np.repeat(self.pattern_of_row, self.counts)
        return unit, pattern

    def units(self) -> Patterns:
        """Return each unit as a pattern of its own, in the order of `number_units`."""
        unit, pattern = self.number_units()
        merged = self.patterns[pattern]
        coefficient = np.repeat(log_choose(self.tosses, self.heads), self.counts)
        summed: Floats = np.bincount(unit, coefficient).astype(float)
        return Patterns(merged.heads, merged.tosses, np.ones_like(pattern), merged.label, summed)

    def _per_row(self, name: str, values: ArrayLike, limit: int) -> Ints:
        numbers = _whole_numbers(name, values, limit, self.place)
        if numbers.ndim:
            self._check_length(name, numbers.size)
        return np.broadcast_to(numbers, self.heads.shape)

    def _coded(self, name: str, values: Iterable[object] | Coded) -> Coded:
        coded = encode(name, values)
        self._check_length(name, len(coded))
        return coded

    def _check_length(self, name: str, length: int) -> None:
        if length != len(self):
            raise InputError(
                f"The lengths differ: heads has {len(self):,} values and {name} has {length:,}."
            )

    def _check_totals(self) -> None:
        if not self.counts.any():
            raise InputError("There are no rounds.")
        too_many = np.flatnonzero(self.heads > self.tosses)
        if too_many.size:
            row = int(too_many[0])
            raise InputError(
                f"In {self.place(row)}, heads is {self.heads[row]} but tosses is only "
                f"{self.tosses[row]}{and_others(too_many.size - 1)}."
            )
        # Summed as floats, which cannot wrap round; within the limits integers cannot either.
        if float(self.counts.max()) * int(self.tosses.max(initial=1)) * len(self) <= MAX_ROUNDS:
            return
        for name, total, limit in (
            ("rounds", self.counts.sum(dtype=float), MAX_ROUNDS),
            ("tosses", np.einsum("i,i", self.counts, self.tosses, dtype=float), MAX_TOTAL_TOSSES),
        ):
            if total > limit:
                raise InputError(f"There are {total:,.0f} {name} in all; the limit is {limit:,}.")

    def _merge(self) -> tuple[Patterns, Codes]:
        label = None if self.labels is None else self.labels.codes
        if self.same_coin is None:
            return merge_units(self.heads, self.tosses, self.counts, label)
        shared = self.same_coin.codes
        alone = shared == UNKNOWN
        unit = ranks(np.where(alone, np.cumsum(alone) + shared.max(), shared))[1]
        # A counted row that stands alone is many units; in a shared unit it is many rounds.
        repeats = np.where(alone, 1, self.counts)
        counts = np.zeros(unit.max() + 1, dtype=np.int64)
        np.maximum.at(counts, unit, np.where(alone, self.counts, self.counts > 0))
        patterns, pattern_of_unit = merge_units(
            np.bincount(unit, repeats * self.heads).astype(np.int64),
            np.bincount(unit, repeats * self.tosses).astype(np.int64),
            counts,
            None if label is None else self._label_of_unit(unit, label),
            np.bincount(unit, repeats * log_choose(self.tosses, self.heads)).astype(float),
        )
        return patterns, pattern_of_unit[unit]

    def _label_of_unit(self, unit: Codes, label: Codes) -> Codes:
        of_unit = np.full(unit.max() + 1, UNKNOWN, dtype=np.int32)
        np.maximum.at(of_unit, unit, label)
        clashes = np.flatnonzero((label != UNKNOWN) & (label != of_unit[unit]))
        if clashes.size:
            row = int(clashes[0])
            other = int(np.argmax((unit == unit[row]) & (label == of_unit[unit[row]])))
            raise InputError(
                f"The same coin made {self.place(row)} and {self.place(other)}, but they are "
                f"labelled {self.label_names[label[row]]!r} and {self.label_names[label[other]]!r}."
            )
        return of_unit


def and_others(n_others: int, noun: str = "row") -> str:
    """Return the tail of a message about the first of several bad rows or cells."""
    return f" (and {n_others:,} more bad {noun}{'s' * (n_others > 1)})" if n_others else ""


def _whole_numbers(name: str, values: ArrayLike, limit: int, place: Callable[[int], str]) -> Ints:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} must be a flat list of whole numbers.") from None
    if array.ndim > 1:
        raise InputError(f"{name} has shape {array.shape}; expected one value for each round.")
    numbers = array
    if np.ma.is_masked(values):
        array = numbers = np.ma.filled(np.ma.asarray(values).astype(float), np.nan)
    elif array.dtype.kind not in "biuf":
        array = np.asarray(values, dtype=object)
        numbers = np.array([cell if isinstance(cell, Real) else np.nan for cell in array.flat])
        numbers = numbers.astype(float).reshape(array.shape)
    whole = numbers.dtype.kind != "f" or numbers == np.floor(numbers)
    if not (np.all(whole) and numbers.min(initial=0) >= 0 and numbers.max(initial=0) <= limit):
        bad = np.flatnonzero(~((numbers >= 0) & (numbers <= limit) & whole))
        where = f"In {place(int(bad[0]))}, " if array.ndim else ""
        raise InputError(
            f"{where}{name} is {array.item(bad[0])!r}; expected a whole number from 0 to the "
            f"limit of {limit:,}{and_others(bad.size - 1)}."
        )
    if numbers.dtype == np.int32 and not numbers.flags.writeable:
        return numbers  # a long table's column, in half the memory; all sums are taken in 64 bits
    # Copy what the caller could still change, since the patterns would not follow.
    return numbers.astype(np.int64, copy=numbers.flags.writeable)
