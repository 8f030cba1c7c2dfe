"""The data beside what the fit predicts for units of the same sizes, by simulation."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from bayes_coins.results.comparison import Comparison
from em_baseline.arrays import Floats, Ints, evenly_spaced
from em_baseline.data.patterns import Patterns
from em_baseline.model.generating import replicate, some_units
from em_baseline.model.tossing import Chances

_MOST_TOSSES_BY_HEADS = 60
_MOST_CELLS_REPLICATED, _CELLS_IN_ALL = 40_000, 2_000_000
_REPLICATES = (100, 400)  # the fewest that make a band, and the most that are worth it
_MOST_FOR_A_CURVE, _CELLS_IN_A_CURVE = 2000, 60_000  # few units need more to look smooth
_WIDE_RANGE = 12.0  # of the tosses, past which a histogram of rates is only a tangle of spikes
_FUNNEL_SIZES, _FUNNEL_DRAWS = 40, 4000


@dataclass(frozen=True, eq=False)
class Histogram:
    edges: Floats  # of the bins, as shares of heads
    tosses: int | None  # set if all have this many, and each bin is one number of heads
    by_unit: bool  # whether whole units are counted, or their cells
    observed: Floats  # (bin,)
    expected: Floats  # (coin, bin), at EM's estimate or else averaged over the posterior
    band: Floats | None  # (2, bin): the posterior predictive interval


@dataclass(frozen=True, eq=False)
class Funnel:
    tosses: Ints  # (size,)
    rate: Floats  # (coin,)
    ends: Floats  # (2, coin, size): of the shares of heads that each coin makes


def suits_a_funnel(comparison: Comparison) -> bool:
    space, patterns = comparison.problem.space, comparison.problem.patterns.tossed
    if space.items or space.terms or len(patterns) < 30:
        return False
    few, many = np.quantile(
        patterns.tosses, [0.05, 0.95], weights=patterns.counts, method="inverted_cdf"
    )
    return bool(many > _WIDE_RANGE * few)


def funnel(comparison: Comparison) -> Funnel:
    space, point, tosses = (
        comparison.problem.space,
        comparison.centre(),
        comparison.problem.patterns.tossed.tosses,
    )
    sizes = np.unique(
        np.geomspace(tosses.min(), tosses.max(), _FUNNEL_SIZES).round().astype(np.int64)
    )
    shape, tail = (_FUNNEL_DRAWS, len(point), sizes.size), (1 - comparison.level) / 2
    chances = Chances(
        law=space.cell_law,
        weights=np.eye(len(point)),
        log_odds=space.theta.of(point),
        dispersion=space.dispersion(point),
        owner=np.arange(sizes.size),
        tosses=sizes,
    )
    _, coin, cell = np.indices(shape)
    heads = chances.toss(coin, cell, np.random.default_rng(comparison.seed))
    return Funnel(sizes, expit(point[:, 0]), np.quantile(heads / sizes, [tail, 1 - tail], axis=0))


def histogram(comparison: Comparison) -> Histogram:
    problem = comparison.problem.as_simulated()
    patterns = problem.patterns.tossed
    # Yes-or-no answers have no rate of their own, so there a unit's total is shown.
    by_unit = patterns.kinds.tosses.max() == 1 or patterns.lengths.max() == 1
    heads, tosses, counts = (
        (patterns.heads, patterns.tosses, patterns.counts)
        if by_unit
        else (
            column[patterns.kind_counts > 0]
            for column in (*patterns.kinds[:2], patterns.kind_counts)
        )
    )
    edges, size = _bins(heads, tosses, float(counts.sum()))
    units = some_units(patterns, max(1, int(_MOST_CELLS_REPLICATED / patterns.lengths.mean())))
    n_replicates = min(_REPLICATES[1], _CELLS_IN_ALL // units.members.size + 1)
    rng, scale = np.random.default_rng(comparison.seed), patterns.n_units / len(units)

    def replicated(points: Floats) -> Floats:
        return np.array(
            [
                _binned(units, *replicate(problem, units, p, rng), edges, by_unit, len(p))
                for p in points
            ]
        )

    band = None
    if comparison.tree is not None:
        points = comparison.points().reshape(-1, *problem.space.shape)
        tables = replicated(
            points[np.resize(evenly_spaced(len(points), n_replicates), n_replicates)]
        )
        if scale == 1 and n_replicates >= _REPLICATES[0] // 2:
            tail = (1 - comparison.level) / 2
            band = np.quantile(tables.sum(axis=1), [tail, 1 - tail], axis=0)
    if comparison.em:
        n_replicates = max(n_replicates, min(_MOST_FOR_A_CURVE, _CELLS_IN_A_CURVE // len(units)))
        tables = replicated(np.array([comparison.em.point] * n_replicates))
    observed = np.histogram(heads / tosses, edges, weights=counts)[0].astype(float)
    return Histogram(edges, size, bool(by_unit), observed, tables.mean(axis=0) * scale, band)


def _binned(
    units: Patterns, coin: Ints, heads: Ints, edges: Floats, by_unit: bool, n_coins: int
) -> Floats:
    owner, tosses = units.owner, units.kinds.tosses[units.members]
    rate = np.bincount(owner, heads) / units.tosses if by_unit else heads / np.maximum(tosses, 1)
    place = (coin if by_unit else coin[owner]) * (edges.size + 1) + np.searchsorted(edges, rate)
    return (
        np.bincount(place, minlength=n_coins * (edges.size + 1))
        .reshape(n_coins, -1)[:, 1:-1]
        .astype(float)
    )


def _bins(heads: np.ndarray, tosses: np.ndarray, n_values: float) -> tuple[Floats, int | None]:
    size = int(tosses.max())
    if tosses.min() == size <= _MOST_TOSSES_BY_HEADS:
        return (np.arange(size + 2) - 0.5) / size, size
    rate = heads / tosses
    margin = 0.1 * np.ptp(rate) + 1 / size
    low, high = max(0, rate.min() - margin), min(1, rate.max() + margin)
    # No narrower than a head in a typical round, or the bars would beat against the fractions.
    n_bins = int(np.clip(min(2 * np.sqrt(n_values), (high - low) * np.median(tosses) + 1), 6, 50))
    if tosses.min() == size:  # whole numbers of heads in each bin
        width = np.ceil((high - low) * size / n_bins)
        return (np.arange(np.floor(low * size), high * size + width + 1, width) - 0.5) / size, None
    # The small shift keeps edges off simple fractions, where rounding would pick the bin.
    edges = np.linspace(low, high, n_bins + 1) - 1.234567e-10 * (high - low)
    edges[-1] += 3e-10 * (high - low)
    return edges, None
