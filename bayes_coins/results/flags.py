"""Flagging units at a false discovery rate."""

from typing import NamedTuple

import numpy as np

from em_baseline.arrays import Bools, Floats
from em_baseline.data.names import UNKNOWN
from em_baseline.data.patterns import Patterns


class Flags(NamedTuple):
    coin: str
    fdr: float
    by_pattern: Bools
    units: int
    expected_mistakes: float


def flagged(patterns: Patterns, probability: Floats, coin: str, fdr: float) -> Flags:
    """Take the longest list of unlabelled units whose expected share of mistakes is within `fdr`.

    Units with the same probability go in or stay out together.
    """
    open_to_it = (patterns.label == UNKNOWN) & ~np.isnan(probability)
    doubt, place = np.unique(1 - probability[open_to_it], return_inverse=True)
    units = np.bincount(place, patterns.counts[open_to_it], doubt.size)
    within = np.flatnonzero(np.cumsum(units * doubt) <= fdr * np.cumsum(units))
    n_taken = int(within.max(initial=-1)) + 1
    by_pattern = np.zeros(len(patterns), dtype=bool)
    by_pattern[open_to_it] = place < n_taken
    return Flags(
        coin, fdr, by_pattern, int(units[:n_taken].sum()), float((units * doubt)[:n_taken].sum())
    )
