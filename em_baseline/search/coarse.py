"""A small stand-in for an objective with many patterns, on which starts are cheap to try."""

from dataclasses import replace

import numpy as np

from em_baseline.arrays import ranks
from em_baseline.model.likelihood import Objective

_MOST_BINS = 200


def coarsen(objective: Objective) -> Objective:
    """Bin patterns of like size and rate; return the objective itself if it is small.

    Each bin becomes two patterns that keep its totals and its spread. Rounds of all heads or all
    tails have bins of their own, so that optima at a theta of 0 or 1 survive.
    """
    if objective.counts.size <= 2 * _MOST_BINS:
        return objective
    heads, tails, _ = objective.design
    tosses, counts = heads + tails, objective.counts
    size = np.log2(tosses).astype(np.int64)
    # On this scale a round's standard deviation is about 1, whatever its rate.
    position = 2 * np.arcsin(np.sqrt(heads / tosses)) * np.sqrt(2.0**size)
    kind = 3 * size + (heads == 0) + 2 * (tails == 0)
    width = 0.5
    while True:
        bins, bin_of = ranks((position / width).astype(np.int64) * (kind.max() + 1) + kind)
        if bins.size <= _MOST_BINS:
            break
        width *= max(1.25, np.sqrt(bins.size / _MOST_BINS))
    units = np.bincount(bin_of, counts)
    mean_heads, mean_tails = (np.bincount(bin_of, counts * side) / units for side in (heads, tails))
    surplus = heads - tosses * (mean_heads / (mean_heads + mean_tails))[bin_of]
    spread = np.sqrt(np.bincount(bin_of, counts * surplus**2) / units)
    spread = np.minimum(spread, 0.9 * np.minimum(mean_heads, mean_tails))
    design = np.stack(
        [
            np.concatenate([mean_heads + spread, mean_heads - spread]),
            np.concatenate([mean_tails - spread, mean_tails + spread]),
            np.ones(2 * bins.size),
        ]
    )
    return replace(objective, design=design, counts=np.tile(units / 2, 2))


def coarse_error(objective: Objective) -> float:
    """Return a generous bound on how far binning shifts one optimum's value against another's."""
    return 10 + 0.005 * float(objective.counts.sum())
