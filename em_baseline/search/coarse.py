"""A small stand-in for an objective with many patterns, on which starts are cheap to try."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from em_baseline.arrays import Codes, distinct_rows, starts_of
from em_baseline.data.patterns import Cells, Patterns
from em_baseline.model.objective import Objective
from em_baseline.model.part import Shortcut

_MOST_BINS = 200
_BINNING_ERROR = 0.005  # in log likelihood, for each unit
_FEWEST_SAMPLED = 1000  # patterns
_SAMPLED_PER_COLUMN = 50


class Coarse(NamedTuple):
    objective: Objective  # the full one itself, if that is small
    error: float  # a generous bound on how far one optimum's value is shifted against another's
    faithful: bool  # whether it is close enough to tell a likely point from an unlikely one


def coarsen(objective: Objective) -> Coarse:
    patterns, n_columns = objective.patterns, objective.space.shape[1]
    can_bin = objective.space.allows(Shortcut.BINNING)
    size = _MOST_BINS if can_bin else max(_FEWEST_SAMPLED, _SAMPLED_PER_COLUMN * n_columns)
    if len(patterns) <= 2 * size:
        return Coarse(objective, error=0.0, faithful=True)
    fewer = _binned(patterns.tossed) if can_bin else _sampled(patterns, size)
    error_a_unit = _BINNING_ERROR if can_bin else 2 * n_columns / size
    error = 10 + error_a_unit * objective.totals.units
    return Coarse(objective.approximated_by(fewer), error, faithful=can_bin)


def _binned(patterns: Patterns) -> Patterns:
    """Bin patterns of like size and rate. Each bin becomes two with its totals and variance."""
    heads, tosses, counts = patterns.heads, patterns.tosses, patterns.counts.astype(float)
    example, bin_of = _bins(patterns)
    units = np.bincount(bin_of, counts)
    mean_heads = np.bincount(bin_of, counts * heads) / units
    mean_tosses = np.bincount(bin_of, counts * tosses) / units
    surplus = heads - tosses * (mean_heads / mean_tosses)[bin_of]
    sd = np.sqrt(np.bincount(bin_of, counts * surplus**2) / units)
    sd = np.minimum(sd, 0.9 * np.minimum(mean_heads, mean_tosses - mean_heads))

    zeros = np.zeros(2 * example.size, dtype=np.int64)
    cells = Cells(
        heads=np.concatenate([mean_heads + sd, mean_heads - sd]),
        tosses=np.tile(mean_tosses, 2),
        item=zeros,
        setting=zeros,
    )
    return replace(
        patterns,
        kinds=cells,
        members=np.arange(zeros.size, dtype=np.int32),
        starts=starts_of(zeros + 1),
        counts=np.tile(units / 2, 2),
        label=np.tile(patterns.label[example], 2),
        stratum=zeros,
        log_coefficient=np.zeros(zeros.size),
    )


def _bins(patterns: Patterns) -> tuple[Codes, Codes]:
    """Return a pattern in each bin, and each pattern's bin.

    Rounds of all heads or all tails have bins of their own, so that optima at a theta of 0 or 1
    survive.
    """
    heads, tosses = patterns.heads, patterns.tosses
    size = np.log2(tosses).astype(np.int64)
    _, kind = distinct_rows(patterns.label + 1, size, heads == tosses, heads == 0)
    # On this scale a round's standard deviation is about 1, whatever its rate.
    position = 2 * np.arcsin(np.sqrt(heads / tosses)) * np.sqrt(2.0**size)
    most = max(_MOST_BINS, 2 * int(kind.max()))
    width = 0.5
    while True:
        example, bin_of = distinct_rows((position / width).astype(np.int64), kind)
        if example.size <= most:
            return example, bin_of
        width *= max(1.25, np.sqrt(example.size / most))


def _sampled(patterns: Patterns, size: int) -> Patterns:
    """Take a weighted sample that favours unusual patterns, so that small clusters are in it."""
    cells, counts = patterns.kinds, patterns.counts
    item_heads = np.bincount(cells.item, patterns.kind_counts * cells.heads)
    item_tosses = np.bincount(cells.item, patterns.kind_counts * cells.tosses)
    rate = ((item_heads + 0.5) / (item_tosses + 1))[cells.item]
    heads, tails, tosses = cells.heads, cells.tosses - cells.heads, np.maximum(cells.tosses, 1)
    by_cell = xlogy(heads, heads / (tosses * rate)) + xlogy(tails, tails / (tosses * (1 - rate)))
    deviance = patterns.summed(by_cell)

    interest = counts * (1 + deviance / np.average(deviance + 1e-9, weights=counts))
    chance = np.minimum(size * interest / interest.sum(), 1)
    # Evenly through the patterns, which are sorted, so that like ones are not left out together.
    taken = np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0) > 0
    return replace(patterns[taken], counts=counts[taken] / chance[taken])
