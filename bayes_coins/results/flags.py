"""Flagging units at a false discovery rate.

    expected share of mistakes = the mean, over the flagged units, of 1 - P(the coin made the unit)

Units are flagged from the surest down, for as long as that share stays within the rate. This is the
direct posterior probability approach of Newton, Noueiry, Sarkar and Ahlquist (2004).
"""

from typing import NamedTuple

import numpy as np

from em_baseline.arrays import Bools, Floats
from em_baseline.data.names import UNKNOWN
from em_baseline.data.patterns import Patterns


class Flags(NamedTuple):
    """The units that are flagged as one coin's."""

    coin: str
    fdr: float  # the false discovery rate that was asked for
    by_pattern: Bools  # whether each pattern's units are flagged
    units: int  # how many are
    expected_mistakes: float  # among them


def flagged(patterns: Patterns, probability: Floats, coin: str, fdr: float) -> Flags:
    """Take the longest list of unlabelled units whose expected share of mistakes is within `fdr`.

    `probability` is each pattern's chance of being the coin's. Units with the same probability go
    in or stay out together.
    """
    eligible = (patterns.label == UNKNOWN) & ~np.isnan(probability)
    # A rank holds all units with the same chance of being a mistake, and the surest come first.
    chance_of_mistake, rank = np.unique(1 - probability[eligible], return_inverse=True)
    units = np.bincount(rank, patterns.counts[eligible], chance_of_mistake.size)
    mistakes = units * chance_of_mistake

    ranks_within_rate = np.flatnonzero(np.cumsum(mistakes) <= fdr * np.cumsum(units))
    n_ranks_taken = int(ranks_within_rate.max(initial=-1)) + 1
    by_pattern = np.zeros(len(patterns), dtype=bool)
    by_pattern[eligible] = rank < n_ranks_taken
    return Flags(
        coin=coin,
        fdr=fdr,
        by_pattern=by_pattern,
        units=int(units[:n_ranks_taken].sum()),
        expected_mistakes=float(mistakes[:n_ranks_taken].sum()),
    )
