"""The data beside what the fit predicts for units of the same sizes, by simulation.

A histogram's band is a posterior predictive check (Gelman, Meng and Stern, 1996): the data is drawn
again at each of many posterior draws, and the band holds the central share of the counts in each
bin. Where the tosses range widely, a funnel plot (Spiegelhalter, 2005) takes its place.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from bayes_coins.results.comparison import Comparison
from em_baseline.arrays import Bools, Floats, Ints, evenly_spaced
from em_baseline.data.patterns import Cells, Patterns
from em_baseline.model.blocks import Role
from em_baseline.model.generating import replicate, some_units
from em_baseline.model.part import Shortcut
from em_baseline.model.problem import Problem
from em_baseline.model.tossing import Chances

_FEWEST_IN_A_FUNNEL = 30  # patterns; fewer points show no shape
_WIDE_RANGE = 12.0  # of the tosses, past which a histogram of rates is only a tangle of spikes
_FUNNEL_SIZES = 40  # numbers of tosses at which the bands are worked out, enough to look smooth
_FUNNEL_DRAWS = 4000  # at each of them, which leaves a hundred in each tail

_MOST_TOSSES_BY_HEADS = 60  # up to here, a bar for each number of heads is still legible
_FEWEST_BINS = 6  # fewer could not show two humps
_MOST_BINS = 50  # more would be too thin to see

_MOST_CELLS_IN_A_REPLICATE = 40_000  # past this a sample of the units is drawn, and scaled up
_CELLS_IN_ALL_REPLICATES = 2_000_000  # the budget of one figure
_FEWEST_REPLICATES_FOR_A_BAND = 50  # with fewer, its ends would be single extremes
_MOST_REPLICATES_FOR_A_BAND = 400  # more would not move its ends visibly
_CELLS_IN_A_CURVE = 60_000  # few units need more replicates for their mean to look smooth
_MOST_REPLICATES_FOR_A_CURVE = 2000  # each takes a turn of a loop


# The funnel


@dataclass(frozen=True, eq=False)
class Funnel:
    """The shares of heads that each coin makes, in rounds of different sizes."""

    tosses: Ints  # (size,)
    rate: Floats  # (coin,)
    ends: Floats  # (2, coin, size): of the central interval of those shares


def suits_a_funnel(comparison: Comparison) -> bool:
    """Say whether each coin has one rate for all units, and the units' tosses range widely."""
    problem = comparison.problem
    if len(problem.space.items) > 1 or problem.space.dice:
        return False
    patterns = problem.patterns.tossed
    # A funnel shows each coin alone, so what acts on the weights does not matter to it.
    rates_are_alike = all(
        Shortcut.ALIKE_UNITS in part.shortcuts
        for block, part in problem.space.owners.items()
        if block.role != Role.WEIGHT
    )
    if comparison.has_own_likelihood or not rates_are_alike or len(patterns) < _FEWEST_IN_A_FUNNEL:
        return False
    few, many = np.quantile(
        patterns.tosses, [0.05, 0.95], weights=patterns.counts, method="inverted_cdf"
    )
    return bool(many > _WIDE_RANGE * few)


def funnel(comparison: Comparison) -> Funnel:
    """Toss each coin at the fit's centre, in rounds that span the data's sizes."""
    space = comparison.problem.space
    n_coins = len(space.coins)
    point = comparison.centre()
    log_odds = space.theta.of(point)
    tosses = comparison.problem.patterns.tossed.tosses
    spanning = np.geomspace(tosses.min(), tosses.max(), _FUNNEL_SIZES)
    sizes = np.unique(spanning.round().astype(np.int64))

    chances = Chances(
        law=space.cell_law,
        weights=np.eye(n_coins),
        log_odds=log_odds,
        dispersion=space.dispersion(point),
        owner=np.arange(sizes.size),
        tosses=sizes,
        unit_sd=space.unit_sd(point),
    )
    _, coin, cell = np.indices((_FUNNEL_DRAWS, n_coins, sizes.size))
    rng = np.random.default_rng(comparison.seed)
    heads = chances.toss(coin, cell, rng, deviation=chances.draw_deviations(coin, coin, rng))
    ends = _central_interval(heads / sizes, comparison.level)
    return Funnel(tosses=sizes, rate=expit(log_odds[:, 0]), ends=ends)


def _central_interval(replicates: Floats, level: float) -> Floats:
    tail = (1 - level) / 2
    return np.quantile(replicates, [tail, 1 - tail], axis=0)


# The histogram


@dataclass(frozen=True, eq=False)
class Histogram:
    """How many units or cells have each share of heads, in the data and under the fit."""

    edges: Floats  # of the bins, as shares of heads
    tosses: int | None  # set if all have this many, and each bin is one number of heads
    by_unit: bool  # whether whole units are counted, or their cells
    observed: Floats  # (bin,)
    expected: Floats  # (coin, bin), at EM's estimate or else averaged over the posterior
    at_estimate: bool  # which of those
    band: Floats | None  # (2, bin): the posterior predictive interval


@dataclass(frozen=True, eq=False)
class _Replicator:
    """Draws some units again, and counts their shares of heads in a histogram's bins."""

    problem: Problem
    units: Patterns
    edges: Floats
    by_unit: bool
    item: int | None  # if set, only this item's cells are counted
    rng: np.random.Generator

    def counts(self, points: Floats) -> Floats:
        """Return the counts (point, coin, bin) in one replicate of the data at each point."""
        return np.array([self._counts_at(point) for point in points], dtype=float)

    def _counts_at(self, point: Floats) -> Ints:
        units = self.units
        coin, heads = replicate(self.problem, units, point, self.rng)
        if self.by_unit:
            shares = np.bincount(units.owner, heads) / units.tosses
        else:
            counted = _are_counted(units.cells, self.item)
            shares = heads[counted] / units.cells.tosses[counted]
            coin = coin[units.owner[counted]]
        # Each coin has a slot for each bin, and one at either end for what lies outside them.
        n_slots = self.edges.size + 1
        slot = coin * n_slots + np.searchsorted(self.edges, shares)
        counts = np.bincount(slot, minlength=len(point) * n_slots).reshape(len(point), n_slots)
        return counts[:, 1:-1]


def _are_counted(cells: Cells, item: int | None) -> Bools:
    """Say which cells have tosses and, if an item is given, belong to it."""
    if item is None:
        return cells.tosses > 0
    return np.asarray((cells.tosses > 0) & (cells.item == item))


def histogram(comparison: Comparison, item: int | None = None) -> Histogram:
    """Count the shares of heads, in all items or in one, in the data and in replicates of it."""
    problem = comparison.problem
    if comparison.tree is not None:
        problem, draws = comparison.sampled()
    problem = problem.as_simulated()
    patterns = problem.patterns.tossed
    # Yes-or-no answers have no rate of their own, so there a unit's total is shown.
    by_unit = bool(patterns.kinds.tosses.max() == 1 or patterns.lengths.max() == 1)
    by_unit = by_unit and item is None
    heads, tosses, counts = _observations(patterns, item, by_unit=by_unit)
    edges, common_tosses = _bins(heads, tosses, float(counts.sum()))
    observed, _ = np.histogram(heads / tosses, edges, weights=counts)

    most_units = max(1, int(_MOST_CELLS_IN_A_REPLICATE / patterns.lengths.mean()))
    units = some_units(patterns, most_units)
    replicator = _Replicator(
        problem=problem,
        units=units,
        edges=edges,
        by_unit=by_unit,
        item=item,
        rng=np.random.default_rng(comparison.seed),
    )
    affordable = _CELLS_IN_ALL_REPLICATES // units.members.size + 1
    n_replicates = min(_MOST_REPLICATES_FOR_A_BAND, affordable)

    band = None
    if comparison.tree is not None:
        draws = draws.reshape(-1, *problem.space.shape)
        chosen = np.resize(evenly_spaced(len(draws), n_replicates), n_replicates)  # may repeat
        replicated = replicator.counts(draws[chosen])
        if len(units) == patterns.n_units and n_replicates >= _FEWEST_REPLICATES_FOR_A_BAND:
            band = _central_interval(replicated.sum(axis=1), comparison.level)
    at_estimate = comparison.em is not None and not comparison.has_own_likelihood
    if comparison.em is not None and at_estimate:
        for_a_smooth_curve = min(_MOST_REPLICATES_FOR_A_CURVE, _CELLS_IN_A_CURVE // len(units))
        n_replicates = max(n_replicates, for_a_smooth_curve)
        replicated = replicator.counts(np.tile(comparison.em.point, (n_replicates, 1, 1)))

    units_for_each_drawn = patterns.n_units / len(units)
    return Histogram(
        edges=edges,
        tosses=common_tosses,
        by_unit=by_unit,
        observed=observed.astype(float),
        expected=replicated.mean(axis=0) * units_for_each_drawn,
        at_estimate=at_estimate,
        band=band,
    )


def _observations(
    patterns: Patterns, item: int | None, *, by_unit: bool
) -> tuple[Ints, Ints, np.ndarray]:
    """Return the heads and tosses of the distinct units or cells, and the count of each."""
    if by_unit:
        return patterns.heads, patterns.tosses, patterns.counts
    occurs = (patterns.kind_counts > 0) & _are_counted(patterns.kinds, item)
    cells = patterns.kinds.take(occurs)
    return cells.heads, cells.tosses, patterns.kind_counts[occurs]


def _bins(heads: Ints, tosses: Ints, n_values: float) -> tuple[Floats, int | None]:
    """Return the bins' edges and, if each bin is one number of heads, the tosses that all have."""
    most_tosses = int(tosses.max())
    same_size = tosses.min() == most_tosses
    if same_size and most_tosses <= _MOST_TOSSES_BY_HEADS:
        return (np.arange(most_tosses + 2) - 0.5) / most_tosses, most_tosses

    shares = heads / tosses
    margin = 0.1 * np.ptp(shares) + 1 / most_tosses
    low = max(0, shares.min() - margin)
    high = min(1, shares.max() + margin)
    span = high - low
    # No narrower than a head in a typical round, or the bars would beat against the fractions.
    most_that_resolve = span * np.median(tosses) + 1
    n_bins = int(np.clip(min(2 * np.sqrt(n_values), most_that_resolve), _FEWEST_BINS, _MOST_BINS))

    if same_size:
        heads_in_a_bin = np.ceil(span * most_tosses / n_bins)
        fewest_heads = np.floor(low * most_tosses)
        past_the_end = high * most_tosses + heads_in_a_bin + 1
        first_in_bin = np.arange(fewest_heads, past_the_end, heads_in_a_bin)
        return (first_in_bin - 0.5) / most_tosses, None
    # The small shift keeps edges off simple fractions, where rounding would pick the bin.
    edges = np.linspace(low, high, n_bins + 1) - 1.234567e-10 * span
    edges[-1] += 3e-10 * span
    return edges, None
