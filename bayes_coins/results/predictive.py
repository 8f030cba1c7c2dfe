"""The rounds' rates beside those that the fit predicts for rounds of the same sizes."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincc

from bayes_coins.posterior.assignment import thinned
from bayes_coins.results.comparison import Comparison
from em_baseline.arrays import Floats, Ints
from em_baseline.data.names import UNKNOWN
from em_baseline.data.patterns import Patterns

_MOST_TOSSES_BY_HEADS = 60
_MOST_SIZES, _EXACT_BELOW, _SIZE_STEP = 400, 200, 1.03
_CELLS, _REPLICATES = 5e5, 400


@dataclass(frozen=True, eq=False)
class Predictive:
    edges: Floats  # of the bins, as shares of heads
    tosses: int | None  # set if all units have this many, and each bin is one number of heads
    observed: Floats  # (bin,)
    expected: Floats  # (coin, bin), at EM's estimate or else averaged over the posterior
    band: Floats | None  # (2, bin): the posterior predictive interval


def predictive(comparison: Comparison) -> Predictive:
    patterns = comparison.problem.patterns.tossed
    edges, tosses = _bins(patterns)
    rate = patterns.heads / patterns.tosses
    observed = np.histogram(rate, edges, weights=patterns.counts)[0].astype(float)
    sizes, label, counts = _kinds_of_unit(patterns)
    # A bin's edge as the most heads that fall below it.
    below = np.ceil(edges * sizes[:, None]) - 1
    coins = comparison.problem.coins

    def chances(theta: Floats, weights: Floats) -> Floats:
        """Return each kind's chance of each coin and bin: (kind, coin, bin)."""
        most, size = below[:, None, :], sizes[:, None, None]
        inner = betaincc(np.maximum(most + 1, 1), np.maximum(size - most, 1), theta[:, None])
        cumulative = np.where(most < 0, 0, np.where(most >= size, 1, inner))
        share = np.where(
            label[:, None] == UNKNOWN, weights, label[:, None] == np.arange(len(coins))
        )
        return np.asarray(np.maximum(np.diff(cumulative), 0) * share[..., None])

    band, expected = None, np.zeros((len(coins), observed.size))
    if comparison.tree is not None:
        n_draws = int(np.clip(_CELLS / below.size / len(coins), 10, _REPLICATES))
        draws = list(zip(*thinned(*comparison.draws(), coins, n_draws), strict=True))
        rng, replicates = np.random.default_rng(comparison.seed), []
        for theta, weights in draws:
            chance = chances(theta, weights)
            expected += np.tensordot(counts, chance, 1) / len(draws)
            # A last bin takes what falls outside the others.
            by_bin = np.pad(chance.sum(axis=1) * (1 - 1e-9), ((0, 0), (0, 1)))
            size = (-(-_REPLICATES // len(draws)), counts.size)
            replicates.append(rng.multinomial(counts, by_bin, size).sum(axis=1)[:, :-1])
        tail = (1 - comparison.level) / 2
        band = np.quantile(np.concatenate(replicates), [tail, 1 - tail], axis=0)
    if comparison.em:
        expected = np.tensordot(counts, chances(comparison.em.theta, comparison.em.weights), 1)
    return Predictive(edges, tosses, observed, expected, band)


def _bins(patterns: Patterns) -> tuple[Floats, int | None]:
    size = int(patterns.tosses.max())
    if patterns.tosses.min() == size <= _MOST_TOSSES_BY_HEADS:
        return (np.arange(size + 2) - 0.5) / size, size
    rate = patterns.heads / patterns.tosses
    margin = 0.1 * np.ptp(rate) + 1 / size
    low, high = max(0, rate.min() - margin), min(1, rate.max() + margin)
    n_bins = int(np.clip(2 * np.sqrt(patterns.n_units), 8, 50))
    if patterns.tosses.min() == size:  # whole numbers of heads in each bin, or the bars would beat
        width = np.ceil((high - low) * size / n_bins)
        return (np.arange(np.floor(low * size), high * size + width + 1, width) - 0.5) / size, None
    # The small shift keeps edges off simple fractions, where rounding would pick the bin.
    edges = np.linspace(low, high, n_bins + 1) - 1.234567e-10
    edges[-1] += 3e-10
    return edges, None


def _kinds_of_unit(patterns: Patterns) -> tuple[Ints, Ints, Ints]:
    """Return the distinct tosses and labels, with counts. Many large sizes are rounded a little."""
    sizes = patterns.tosses
    if np.unique(sizes).size > _MOST_SIZES:
        rounded = _SIZE_STEP ** np.round(np.log(sizes) / np.log(_SIZE_STEP))
        sizes = np.where(sizes < _EXACT_BELOW, sizes, rounded.round().astype(np.int64))
    kinds, kind = np.unique(np.column_stack([sizes, patterns.label]), axis=0, return_inverse=True)
    return kinds[:, 0], kinds[:, 1], np.bincount(kind, patterns.counts).astype(np.int64)
