"""A small stand-in for an objective with many patterns, on which starts are cheap to try."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from em_baseline.arrays import distinct_rows, starts_of
from em_baseline.data.patterns import Cells, Patterns
from em_baseline.model.objective import Objective

_MOST_BINS = 200
_BINNING_ERROR = 0.005  # in log likelihood, for each unit
_FEWEST_SAMPLED, _SAMPLED_PER_COLUMN = 1000, 50  # patterns


class Coarse(NamedTuple):
    objective: Objective  # the full one itself, if that is small
    error: float  # a generous bound on how far one optimum's value is shifted against another's
    faithful: bool  # whether it is close enough to tell a likely point from an unlikely one


def coarsen(objective: Objective) -> Coarse:
    problem, patterns, n_columns = objective.problem, objective.patterns, objective.space.shape[1]
    space, n_units = problem.space, objective.totals[2]
    if not (space.items or space.terms or space.weight_terms or problem.floor):
        if len(patterns) <= 2 * _MOST_BINS:
            return Coarse(objective, 0.0, True)
        fewer, error, faithful = _binned(patterns.tossed), _BINNING_ERROR, True
    else:
        size = max(_FEWEST_SAMPLED, _SAMPLED_PER_COLUMN * n_columns)
        if len(patterns) <= 2 * size:
            return Coarse(objective, 0.0, True)
        fewer, error, faithful = _sampled(patterns, size), 2 * n_columns / size, False
    coarse = Objective(replace(problem, patterns=fewer)).with_prior(objective.prior)
    coarse.constant = objective.constant
    return Coarse(coarse, 10 + error * float(n_units), faithful)


def _binned(patterns: Patterns) -> Patterns:
    """Bin patterns of like size and rate. Each bin becomes two that keep its totals and variance.

    Rounds of all heads or all tails have bins of their own, so that optima at a theta of 0 or 1
    survive.
    """
    heads, tosses, counts = patterns.heads, patterns.tosses, patterns.counts * 1.0
    size = np.log2(tosses).astype(np.int64)
    # On this scale a round's standard deviation is about 1, whatever its rate.
    position = 2 * np.arcsin(np.sqrt(heads / tosses)) * np.sqrt(2.0**size)
    kind = distinct_rows(patterns.label + 1, 3 * size + (heads == 0) + 2 * (heads == tosses))[1]
    most, width = max(_MOST_BINS, 2 * int(kind.max())), 0.5
    while True:
        example, bin_of = distinct_rows((position / width).astype(np.int64), kind)
        if example.size <= most:
            break
        width *= max(1.25, np.sqrt(example.size / most))
    units = np.bincount(bin_of, counts)
    mean, typical = (np.bincount(bin_of, counts * values) / units for values in (heads, tosses))
    surplus = heads - tosses * (mean / typical)[bin_of]
    sd = np.sqrt(np.bincount(bin_of, counts * surplus**2) / units)
    sd = np.minimum(sd, 0.9 * np.minimum(mean, typical - mean))
    none = np.zeros(2 * example.size, dtype=np.int64)
    return replace(
        patterns,
        kinds=Cells(np.concatenate([mean + sd, mean - sd]), np.tile(typical, 2), none, none),
        members=np.arange(none.size, dtype=np.int32),
        starts=starts_of(none + 1),
        counts=np.tile(units / 2, 2),
        label=np.tile(patterns.label[example], 2),
        stratum=none,
        log_coefficient=np.zeros(none.size),
    )


def _sampled(patterns: Patterns, size: int) -> Patterns:
    """Take a weighted sample that favours unusual patterns, so that small clusters are in it."""
    cells, seen = patterns.kinds, patterns.kind_counts
    heads, tosses = (np.bincount(cells.item, seen * side) for side in (cells.heads, cells.tosses))
    rate = ((heads + 0.5) / (tosses + 1))[cells.item]
    sides = (cells.heads, rate), (cells.tosses - cells.heads, 1 - rate)
    expected = np.maximum(cells.tosses, 1)
    deviance = patterns.summed(sum(xlogy(side, side / (expected * p)) for side, p in sides))  # type: ignore[arg-type]
    interest = patterns.counts * (
        1 + deviance / np.average(deviance + 1e-9, weights=patterns.counts)
    )
    chance = np.minimum(size * interest / interest.sum(), 1)
    # Evenly through the patterns, which are sorted, so that like ones are not left out together.
    taken = np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0) > 0
    return replace(patterns[taken], counts=patterns.counts[taken] / chance[taken])
