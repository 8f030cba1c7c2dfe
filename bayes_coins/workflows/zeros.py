"""Allowing, in a choice, for coins that are simply absent from some items.

A clone has next to no reads in the samples that lack it. Under a flat prior each such theta costs a
coin the log of its tosses in evidence, so adding samples would hide a small clone. So where many
cells have no heads, models are compared under a prior that learns how common such thetas are:

    theta ~ (1 - share) · Beta(1, 1) + share · Beta(1, scale)        share ~ Uniform(0, 1)

with the scale one of 100, 1,000 and 10,000. Its evidence over the flat prior's is worked out theta
by theta: from the draws or, before there are any, from each coin's expected heads and tails.
"""

import numpy as np
from scipy.special import betaln, logsumexp, xlog1py

from em_baseline.arrays import Floats
from em_baseline.fitting import Fit
from em_baseline.model.coins import FLAT
from em_baseline.model.mixture import AUTO, Mixture

_SCALES = np.array([1e2, 1e3, 1e4])
_SHARES = (np.arange(100) + 0.5) / 100
_DEEP = 20  # tosses, from which no heads at all is a sign of absence
_MANY_ZEROS = 0.1  # of the cells


def log_odds_for_zeros(fit: Fit, asked: Mixture) -> float:
    """Return what that prior adds to the log evidence; 0 where it does not apply."""
    problem = fit.problem
    patterns = problem.patterns
    is_zero = (patterns.kinds.heads == 0) & (patterns.kinds.tosses >= _DEEP)
    has_many_zeros = patterns.kind_counts @ is_zero > _MANY_ZEROS * patterns.kind_counts.sum()
    is_flat_by_default = asked.prior == AUTO and (problem.coins.prior == FLAT).all()
    if problem.space.dice or len(fit.items) < 2 or not has_many_zeros or not is_flat_by_default:
        return 0.0

    cells = patterns.cells
    units = (np.nan_to_num(fit.pattern_probabilities).T * patterns.counts)[:, patterns.owner]

    def by_item(values: np.ndarray) -> np.ndarray:
        return np.ravel([np.bincount(cells.item, made * values, len(fit.items)) for made in units])

    heads = by_item(cells.heads)[:, None]
    tails = by_item(cells.tosses - cells.heads)[:, None]
    log_ratio = np.log(_SCALES) + betaln(heads + 1, tails + _SCALES) - betaln(heads + 1, tails + 1)
    return _over_the_shares(log_ratio)


def log_odds_for_zeros_in(theta: Floats) -> float:
    """Return the same from draws (chain, draw, coin, item), where the prior applies."""
    draws = theta.reshape(-1, theta[0, 0].size)[..., None]
    log_density = np.log(_SCALES) + xlog1py(_SCALES - 1, -draws)
    return _over_the_shares(logsumexp(log_density, axis=0) - np.log(len(draws)))


def _over_the_shares(log_ratio: Floats) -> float:
    """`log_ratio` (theta, scale) is what one theta gains under Beta(1, scale)."""
    by_theta = np.logaddexp(np.log1p(-_SHARES), np.log(_SHARES) + log_ratio[..., None])
    return float(logsumexp(by_theta.sum(axis=0)) - np.log(_SCALES.size * _SHARES.size))
