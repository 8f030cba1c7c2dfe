"""The data against the fit, item by item, where each item is a yes or a no, or has answers.

An item's own totals say little, since the fit matches them however wrong it is. So the units are
put into strata by their *other* items, and each answer's share within each stratum is set beside
its share in replicates of the data. Items that depend on each other within a coin show up here.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayes_coins.results.comparison import Comparison
from em_baseline.arrays import Floats, evenly_spaced
from em_baseline.data.patterns import Patterns
from em_baseline.model.dice import Dice
from em_baseline.model.generating import redrawn, some_units

_MOST_CELLS = 40_000  # past this the check is made on an even sample of the units
_CELLS_IN_ALL_REPLICATES = 3_000_000  # the budget of one figure
_MOST_REPLICATES = 400  # more would not move a band's ends visibly
_MOST_STRATA = 8  # with more items than this, neighbouring totals are put together
_SMALLEST_CHANCE = 1e-12  # so that an answer which a coin never gives has a logarithm

# From units to the counts of an outcome and of its trials: (2, stratum, item or answer).
type _Tally = Callable[[Patterns], Floats]


@dataclass(frozen=True, eq=False)
class ItemFit:
    """Shares of heads in each item, or of each answer, within strata. NaN where one is empty."""

    strata: tuple[str, ...]
    observed: Floats  # (stratum, item or answer)
    expected: Floats  # likewise, over all the replicates
    band: Floats  # (2, stratum, item or answer): the central interval of the replicates


def fit_of_items(comparison: Comparison) -> ItemFit:
    """Check yes-or-no items, with the units in strata by their heads in the other items."""
    n_items = len(comparison.problem.space.items)
    patterns = comparison.problem.patterns.tossed
    n_totals = int(patterns.tosses.max())  # the other items hold from 0 to one fewer than this
    n_strata = min(n_totals, _MOST_STRATA)
    stratum_of_total = np.arange(n_totals) * n_strata // n_totals

    def tally(units: Patterns) -> Floats:
        cells = units.cells
        tossed = cells.tosses > 0
        totals = np.bincount(units.owner, cells.heads, len(units)).astype(np.int64)
        other_heads = (totals[units.owner] - cells.heads)[tossed]
        slot = stratum_of_total[other_heads] * n_items + cells.item[tossed]
        heads = np.bincount(slot, cells.heads[tossed], n_strata * n_items)
        tosses = np.bincount(slot, minlength=n_strata * n_items)
        return np.reshape([heads, tosses], (2, n_strata, n_items))

    strata = []
    for stratum in range(n_strata):
        first, last = np.flatnonzero(stratum_of_total == stratum)[[0, -1]]
        strata.append(str(first) if first == last else f"{first}-{last}")
    return _checked(comparison, tally, tuple(strata))


def fit_of_answers(comparison: Comparison, dice: Dice) -> ItemFit:
    """Check each item's answers, with the units in strata by the coin that the others point to."""
    chances = comparison.problem.space.theta.values(comparison.centre())
    log_chances = np.log(np.maximum(chances, _SMALLEST_CHANCE))  # (coin, answer)
    log_weights = np.log(np.maximum(comparison.sample_weights(), _SMALLEST_CHANCE))
    n_coins, n_answers = chances.shape

    def tally(units: Patterns) -> Floats:
        owner, answer, count = dice.as_answers(units)
        _, die = np.unique(owner * len(dice.items) + dice.item[answer], return_inverse=True)
        by_other_items = [
            log_weight + np.bincount(owner, logs)[owner] - np.bincount(die, logs)[die]
            for log_weight, logs in zip(log_weights, count * log_chances[:, answer], strict=True)
        ]
        slot = np.argmax(by_other_items, axis=0) * n_answers + answer
        counts = np.bincount(slot, count, n_coins * n_answers).reshape(n_coins, n_answers)
        throws = np.add.reduceat(counts, dice.starts[:-1], axis=1)
        return np.array([counts, throws[:, dice.item]])

    return _checked(comparison, tally, comparison.coins)


def _checked(comparison: Comparison, tally: _Tally, strata: tuple[str, ...]) -> ItemFit:
    """Tally the data, and replicates of it at the posterior's draws or else at EM's estimate."""
    problem = comparison.problem
    if comparison.tree is None:
        points = comparison.centre()[None]
    else:
        problem, draws = comparison.sampled()
        points = draws.reshape(-1, *problem.space.shape)
    problem = problem.as_simulated()
    patterns = problem.patterns.tossed
    units = some_units(patterns, max(1, int(_MOST_CELLS / patterns.lengths.mean())))
    n_replicates = min(_MOST_REPLICATES, _CELLS_IN_ALL_REPLICATES // units.members.size + 1)
    chosen = np.resize(evenly_spaced(len(points), n_replicates), n_replicates)  # may repeat

    rng = np.random.default_rng(comparison.seed)
    tallies = [tally(redrawn(problem, units, point, rng)[1]) for point in points[chosen]]
    counts, trials = np.stack(tallies, axis=1)  # each is (replicate, stratum, item or answer)
    observed = _shares(*tally(units))
    expected = _shares(counts.sum(axis=0), trials.sum(axis=0))
    expected[np.isnan(observed)] = np.nan  # an empty stratum has nothing to check
    ever_seen = ~np.isnan(expected)
    tail = (1 - comparison.level) / 2
    band = np.full((2, *expected.shape), np.nan)
    replicated = _shares(counts, trials)[:, ever_seen]
    band[:, ever_seen] = np.nanquantile(replicated, [tail, 1 - tail], axis=0)
    return ItemFit(
        strata=strata,
        observed=observed,
        expected=expected,
        band=band,
    )


def _shares(counts: Floats, trials: Floats) -> Floats:
    return np.asarray(counts / np.where(trials > 0, trials, np.nan))
