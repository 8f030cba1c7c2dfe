"""Mixtures of Beta distributions, and the intervals that they give for a rate or for heads.

    P(rate < x) = Σ share[j] · BetaCDF(x | a[j], b[j])        heads ~ Binomial(tosses, rate)

Each component is held as its mean m and variance v, from which a + b = m · (1 - m) / v - 1. Where
a and b are both large, the Beta's CDF comes from Paulson's (1942) cube-root approximation.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc, betaln, ndtr

from em_baseline.arrays import Floats, Ints, blocks
from em_baseline.data.patterns import log_choose

_NEGLIGIBLE = 1e-6  # a component's share, which could not move an interval's end
_NEARLY_NORMAL = 50  # from here on, Paulson's approximation to a Beta is good to 1e-4
_MOST_HEADS_LISTED = 1000  # past this, one head more or less does not show in an interval
_AS_GOOD_AS_BINOMIAL = 1e6  # a + b over the tosses; any higher, and betaln loses its digits


class Betas(NamedTuple):
    """A mixture for each cell. All three arrays are (…, component)."""

    share: Floats
    mean: Floats
    variance: Floats

    @property
    def overall(self) -> Floats:
        """The mean of each whole mixture."""
        return np.asarray((self.share * self.mean).sum(axis=-1))

    def take(self, cells: np.ndarray) -> Betas:
        """Return the mixtures of some cells."""
        return Betas(self.share[cells], self.mean[cells], self.variance[cells])

    def with_own_counts(self, rows: np.ndarray, heads: Ints, tosses: Ints) -> Betas:
        """Give these rows' cells the Beta that their own counts give, from a flat prior."""
        if not heads.size:
            return self
        share, mean, variance = (table.copy() for table in self)
        own_mean = ((heads + 1) / (tosses + 2))[..., None]
        share[rows] = 1 / share.shape[-1]
        mean[rows] = own_mean
        variance[rows] = own_mean * (1 - own_mean) / (tosses[..., None] + 3)
        return Betas(share, mean, variance)

    def flattened(self) -> Betas:
        """Return the same mixtures as tables (cell, component)."""
        shape = (-1, self.share.shape[-1])
        return Betas(
            share=self.share.reshape(shape),
            mean=self.mean.reshape(shape),
            variance=self.variance.reshape(shape),
        )

    def shape_parameters(self) -> tuple[Floats, Floats]:
        """Return each component's a and b, kept positive and finite."""
        mean = np.clip(self.mean, 1e-100, 1 - 1e-16)
        total = np.clip(mean * (1 - mean) / (self.variance + 1e-300) - 1, 1e-6, 1e18)
        return mean * total, (1 - mean) * total


def rate_quantiles(betas: Betas, level: float) -> Floats:
    """Return the ends (2, …) of each mixture's equal-tailed interval; NaN where it is NaN."""
    from scipy.optimize.elementwise import find_root  # slow to import

    tail = (1 - level) / 2
    cell_shape = betas.share.shape[:-1]
    betas = Betas(*(np.nan_to_num(table) for table in betas.flattened()))
    a, b = betas.shape_parameters()
    low, high = _bracket(betas, tail)
    width = high - low

    def cdf_less_wanted(position: Floats, cell: Ints, wanted: Floats) -> Floats:
        """The position runs from 0 to 1 across the bracket, whose ends count as holding all."""
        rate = low[cell] + position * width[cell]
        cdf = _mixture_cdf(betas.share[cell], a[cell], b[cell], rate)
        cdf[position == 0] = 0
        cdf[position == 1] = 1
        return cdf - wanted

    ends = np.empty((2, low.size))
    tolerances = {"fatol": tail / 500, "xatol": 1e-9}
    for batch in blocks(low.size, 1):
        cells = np.arange(low.size)[batch]
        cell_of_end = np.tile(cells, 2)
        wanted = np.repeat([tail, 1 - tail], cells.size)
        root = find_root(
            cdf_less_wanted, (0.0, 1.0), args=(cell_of_end, wanted), tolerances=tolerances
        )
        ends[:, batch] = low[batch] + root.x.reshape(2, -1) * width[batch]
    is_possible = betas.share.any(axis=1)
    return np.where(is_possible, ends, np.nan).reshape(2, *cell_shape)


def heads_quantiles(betas: Betas, tosses: Ints, level: float) -> Floats:
    """Return the ends (2, cell) of the interval for each cell's heads in so many further tosses."""
    tail = (1 - level) / 2

    # Many heads are as good as continuous, and their share of the tosses as good as a Beta.
    n = np.maximum(tosses, 1)[:, None]
    variance_of_share = (betas.mean * (1 - betas.mean) + betas.variance * (n - 1)) / n
    share_of_heads = betas._replace(variance=variance_of_share)
    ends = np.round(rate_quantiles(share_of_heads, level) * tosses)

    # Where the heads are few, their chances are added up one by one instead.
    _, highest_share = _bracket(share_of_heads, tail)
    most_heads = np.ceil(highest_share * tosses)
    with_few = np.flatnonzero((most_heads <= _MOST_HEADS_LISTED) & ~np.isnan(ends[0]))
    heads = np.arange(most_heads[with_few].max(initial=0) + 1)
    n_components = betas.share.shape[1]
    for batch in blocks(with_few.size, heads.size * n_components):
        cells = with_few[batch]
        cdf = _beta_binomial_chances(betas.take(cells), tosses[cells], heads).cumsum(axis=1)
        lower = np.count_nonzero(cdf < tail, axis=1)
        upper = np.count_nonzero(cdf < 1 - tail, axis=1)
        ends[:, cells] = np.minimum([lower, upper], tosses[cells])
    return ends


def _beta_binomial_chances(betas: Betas, tosses: Ints, heads: np.ndarray) -> Floats:
    """Return each cell's chance of each of these numbers of heads: (cell, heads)."""
    # These arrays are (cell, component, heads).
    a, b = betas.shape_parameters()
    a = a[..., None]
    b = b[..., None]
    n = tosses[:, None, None]
    k = np.minimum(heads, n)

    shrink = np.minimum(1, _AS_GOOD_AS_BINOMIAL * (n + 1) / (a + b))
    a = a * shrink
    b = b * shrink
    log_chances = log_choose(n, k) + betaln(a + k, b + n - k) - betaln(a, b)
    chances = np.where(heads <= n, np.exp(log_chances), 0)
    return np.asarray(np.einsum("cj,cjh->ch", betas.share, chances))


def _bracket(betas: Betas, tail: float) -> tuple[Floats, Floats]:
    """Return a range that holds both of each mixture's quantiles, by Chebyshev's inequality."""
    reach = np.sqrt(betas.variance / tail)
    matters = betas.share > _NEGLIGIBLE
    low = np.where(matters, betas.mean - reach, 1).min(axis=-1)
    high = np.where(matters, betas.mean + reach, 0).max(axis=-1)
    return np.maximum(low, 0), np.minimum(high, 1)


def _mixture_cdf(shares: Floats, a: Floats, b: Floats, rate: Floats) -> Floats:
    """Return each mixture's mass below its `rate`. The other arrays are (cell, component)."""
    cdf = np.zeros(rate.size)
    for component in range(shares.shape[1]):
        cells = np.flatnonzero(shares[:, component] > _NEGLIGIBLE)
        below = _beta_cdf(a[cells, component], b[cells, component], rate[cells])
        cdf[cells] += shares[cells, component] * below
    return cdf


def _beta_cdf(a: Floats, b: Floats, rate: Floats) -> Floats:
    """Return the mass of Beta(a, b) below each rate. SciPy's own is slow where both are large."""
    # A Beta's scaled odds follow an F distribution, whose cube root is nearly normal.
    cube_root = np.cbrt(rate * b / (np.maximum(1 - rate, 1e-100) * a))
    variance_from_a = 1 / (9 * a)
    variance_from_b = 1 / (9 * b)
    distance = (1 - variance_from_b) * cube_root - 1 + variance_from_a
    cdf = ndtr(distance / np.sqrt(variance_from_b * cube_root**2 + variance_from_a))

    skewed = np.minimum(a, b) < _NEARLY_NORMAL
    cdf[skewed] = betainc(a[skewed], b[skewed], rate[skewed])
    return np.asarray(cdf)
