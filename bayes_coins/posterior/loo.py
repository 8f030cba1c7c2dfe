"""Leave-one-out cross-validation by unit, worked out once for each pattern.

    elpd = Σ log p(unit | the other units)        p(unit | the others) ≈ Σ w · p(unit | draw) / Σ w

The sums are over the posterior's draws, with importance weights w = 1 / p(unit | draw).
The largest weights are smoothed by a generalised Pareto distribution, whose shape k tells whether
the estimate can be trusted. This is the PSIS-LOO of Vehtari, Gelman and Gabry (2017).
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import logsumexp

from bayes_coins import progress
from em_baseline.arrays import Floats
from em_baseline.model.density import unit_log_likelihoods
from em_baseline.model.problem import Problem

_PATTERNS_IN_A_BATCH = 512  # this bounds the memory that their log likelihoods take
_MOST_PATTERNS_ALWAYS_SMOOTHED = 200  # smoothing is slow, but so few take no time
_HARMLESS_RANGE = 1.0  # weights within a factor of e have no tail to smooth
_CONSTANT_RANGE = 1e-9  # log weights as close as this differ only by rounding
_K_OF_NO_TAIL = -np.inf  # stands for Pareto k where nothing was smoothed
_K_OF_NO_FIT = 99.0  # stands for Pareto k where one weight dwarfs the rest
_HIGHEST_RELIABLE_K = 0.7  # however many draws there are


@dataclass(frozen=True, eq=False)
class Loo:
    """How well a model predicts each unit from all the others."""

    by_pattern: Floats  # one unit's expected log predictive density
    counts: Floats  # the units of each pattern
    worst_pareto_k: float | None  # None where no weights had a tail
    n_unreliable: int  # units whose Pareto k is above the limit

    @property
    def elpd(self) -> float:
        """The expected log predictive density of all units; higher is better."""
        return float(self.counts @ self.by_pattern)

    def standard_error(self, against: Loo | None = None) -> float:
        """Return the standard error of the elpd, or of its difference from another model's."""
        values = self.by_pattern
        if against is not None:
            values = values - against.by_pattern
        mean = np.average(values, weights=self.counts)
        return math.sqrt(self.counts @ (values - mean) ** 2)


def psis_loo(problem: Problem, points: Floats) -> Loo:
    """Estimate the leave-one-out densities from the posterior's draws (draw, coin, column)."""
    patterns = problem.patterns.tossed
    n_patterns = len(patterns)
    unsmoothed_range = _HARMLESS_RANGE
    if n_patterns <= _MOST_PATTERNS_ALWAYS_SMOOTHED:
        unsmoothed_range = _CONSTANT_RANGE

    elpd = np.empty(n_patterns)
    pareto_k = np.empty(n_patterns)
    for first in range(0, n_patterns, _PATTERNS_IN_A_BATCH):
        progress.say("Leaving one out", first / n_patterns)
        batch = slice(first, first + _PATTERNS_IN_A_BATCH)
        log_likelihoods = unit_log_likelihoods(replace(problem, patterns=patterns[batch]), points)
        elpd[batch], pareto_k[batch] = _leave_one_out(log_likelihoods, unsmoothed_range)

    limit = min(1 - 1 / math.log10(len(points)), _HIGHEST_RELIABLE_K)
    worst = float(pareto_k.max())
    return Loo(
        by_pattern=elpd,
        counts=patterns.counts.astype(float),
        worst_pareto_k=None if worst == _K_OF_NO_TAIL else worst,
        n_unreliable=int(patterns.counts[pareto_k > limit].sum()),
    )


def _leave_one_out(log_likelihoods: Floats, unsmoothed_range: float) -> tuple[Floats, Floats]:
    """From log likelihoods (draw, pattern), return each pattern's elpd and Pareto k."""
    # With unsmoothed weights, the estimate is the harmonic mean of the likelihoods.
    lowest = log_likelihoods.min(axis=0)
    elpd = lowest - np.log(np.exp(lowest - log_likelihoods).mean(axis=0))
    pareto_k = np.full(elpd.size, _K_OF_NO_TAIL)

    has_tail = log_likelihoods.max(axis=0) - lowest > unsmoothed_range
    if has_tail.any():
        by_pattern = np.ascontiguousarray(log_likelihoods[:, has_tail].T)
        with np.errstate(all="ignore"):
            log_weights, fitted_k = array_stats.psislw(by_pattern)
        elpd[has_tail] = logsumexp(log_weights + by_pattern, axis=1)
        pareto_k[has_tail] = np.nan_to_num(
            fitted_k, nan=_K_OF_NO_FIT, posinf=_K_OF_NO_FIT, neginf=_K_OF_NO_TAIL
        )
    return elpd, pareto_k
