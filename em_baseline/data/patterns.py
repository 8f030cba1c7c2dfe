"""Units with the same heads, tosses and label, merged so that cost never follows the rounds."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from em_baseline.arrays import Codes, Floats, Ints, ranks
from em_baseline.checks import MAX_PATTERNS, InputError

UNKNOWN = -1
_SMALL = 8192  # tosses; the key then fits 32 bits, with any label


@dataclass(frozen=True, eq=False)
class Patterns:
    """The distinct units, in an order that does not depend on the order of the rows.

    A unit is a round, or the sum of the rounds that share one coin.
    """

    heads: Ints
    tosses: Ints
    counts: Ints  # units with this pattern
    label: Ints  # index of the known coin, or UNKNOWN
    log_coefficient: Floats  # log of a unit's binomial coefficients, averaged over the pattern

    def __len__(self) -> int:
        return self.heads.size

    def __getitem__(self, which: slice | np.ndarray) -> "Patterns":
        return Patterns(*(column[which] for column in vars(self).values()))

    @property
    def tails(self) -> Ints:
        return self.tosses - self.heads

    @property
    def tossed(self) -> "Patterns":
        """The patterns that count in BIC, LOO and checks of fit."""
        return self[(self.tosses > 0) & (self.counts > 0)]

    @property
    def n_units(self) -> int:
        return int(self.counts.sum())


def log_choose(tosses: Ints, heads: Ints) -> Floats:
    return np.asarray(gammaln(tosses + 1) - gammaln(heads + 1) - gammaln(tosses - heads + 1))


def merge_units(
    heads: Ints,
    tosses: Ints,
    counts: Ints,
    label: Codes | None,
    log_coefficient: Floats | None = None,
) -> tuple[Patterns, Codes]:
    """Return the patterns and the pattern of each unit."""
    n_labels = 1 if label is None else int(label.max()) + 2
    if (n_tosses := int(tosses.max()) + 1) <= _SMALL:
        distinct_heads = distinct_tosses = np.arange(n_tosses)
        key = tosses * n_tosses
        key += heads
    else:  # ranks in place of the values keep the joint key far from overflow
        distinct_heads, heads_rank = ranks(heads)
        distinct_tosses, tosses_rank = ranks(tosses)
        key = tosses_rank * np.int64(distinct_heads.size)
        key += heads_rank
        del heads_rank, tosses_rank
    if label is not None:
        key *= n_labels
        key += label + 1
    keys, pattern_of_unit = ranks(key)
    del key
    if keys.size > MAX_PATTERNS:
        raise InputError(
            f"The data has {keys.size:,} distinct patterns of heads, tosses and label; "
            f"the limit is {MAX_PATTERNS:,}."
        )
    pair, label_rank = np.divmod(keys, n_labels)
    heads = distinct_heads[pair % distinct_heads.size].astype(np.int64)
    tosses = distinct_tosses[pair // distinct_heads.size].astype(np.int64)
    totals = np.zeros(keys.size, dtype=np.int64)
    np.add.at(totals, pattern_of_unit, counts)
    if log_coefficient is None:
        coefficient = log_choose(tosses, heads)
    else:
        coefficient = np.bincount(pattern_of_unit, counts * log_coefficient) / np.maximum(totals, 1)
    return Patterns(heads, tosses, totals, label_rank - 1, coefficient), pattern_of_unit
