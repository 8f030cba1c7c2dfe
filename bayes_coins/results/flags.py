"""Flagging units at a false discovery rate.

    expected share of mistakes = the mean, over the flagged units, of 1 - P(the coin made the unit)

Units are flagged from the surest down, for as long as that share stays within the rate and each
is more likely that coin's than not. This is the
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
    q_value: Floats  # (pattern,): the share of mistakes down to it; NaN for a labelled one
    units: int  # how many are
    expected_mistakes: float  # among them


def flagged(
    patterns: Patterns, probability: Floats, coin: str, fdr: float, *, only_likely: bool = True
) -> Flags:
    """Take the longest list of unlabelled units whose expected share of mistakes is within `fdr`.

    `probability` is each pattern's chance of being the coin's. Units with the same probability go
    in or stay out together.
    """
    eligible = (patterns.label == UNKNOWN) & ~np.isnan(probability)
    # A rank holds all units with the same chance of being a mistake, and the surest come first.
    chance_of_mistake, rank = np.unique(1 - probability[eligible], return_inverse=True)
    units = np.bincount(rank, patterns.counts[eligible], chance_of_mistake.size)
    mistakes = units * chance_of_mistake

    rate_so_far = np.cumsum(mistakes) / np.maximum(np.cumsum(units), 1)
    q_value = np.full(len(patterns), np.nan)
    q_value[eligible] = rate_so_far[rank]

    # The error that sure units leave unspent is no reason to flag one that is probably a mistake.
    is_likely = chance_of_mistake < 0.5 if only_likely else True
    ranks_within_rate = np.flatnonzero((rate_so_far <= fdr) & is_likely)
    n_ranks_taken = int(ranks_within_rate.max(initial=-1)) + 1
    by_pattern = np.zeros(len(patterns), dtype=bool)
    by_pattern[eligible] = rank < n_ranks_taken
    return Flags(
        coin=coin,
        fdr=fdr,
        by_pattern=by_pattern,
        q_value=q_value,
        units=int(units[:n_ranks_taken].sum()),
        expected_mistakes=float(mistakes[:n_ranks_taken].sum()),
    )
