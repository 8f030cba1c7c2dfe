"""PSIS leave-one-out by unit, worked out once for each pattern."""

import math
from dataclasses import dataclass, replace

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import logsumexp

from bayes_coins import progress
from em_baseline.arrays import Floats
from em_baseline.model.density import unit_log_likelihoods
from em_baseline.model.problem import Problem

_PATTERNS_IN_A_PART = 512
_ALWAYS_SMOOTHED = 200  # patterns
_NO_FIT = 99.0  # Pareto k where one weight dwarfs the rest
_HARMLESS_RANGE = 1.0  # weights within a factor of e have no tail to smooth


@dataclass(frozen=True, eq=False)
class Loo:
    by_pattern: Floats  # one unit's expected log predictive density
    counts: Floats
    worst_pareto_k: float | None  # None where no weights had a tail
    n_unreliable: int  # units whose Pareto k is above the limit

    @property
    def elpd(self) -> float:
        return float(self.counts @ self.by_pattern)

    def standard_error(self, against: "Loo | None" = None) -> float:
        """Return that of the elpd, or of its difference from another model's."""
        values = self.by_pattern - (0 if against is None else against.by_pattern)
        return math.sqrt(self.counts @ (values - np.average(values, weights=self.counts)) ** 2)


def psis_loo(problem: Problem, points: Floats) -> Loo:
    """`points` are draws from the posterior: (draw, coin, column)."""
    patterns = problem.patterns.tossed
    elpd, pareto_k = np.empty(len(patterns)), np.full(len(patterns), -np.inf)
    for first in range(0, len(patterns), _PATTERNS_IN_A_PART):
        progress.say("Leaving one out", first / len(patterns))
        part = slice(first, first + _PATTERNS_IN_A_PART)
        values = unit_log_likelihoods(replace(problem, patterns=patterns[part]), points)
        lowest = values.min(axis=0)
        elpd[part] = lowest - np.log(np.exp(lowest - values).mean(axis=0))
        harmless = 1e-9 if len(patterns) <= _ALWAYS_SMOOTHED else _HARMLESS_RANGE
        tailed = np.flatnonzero(values.max(axis=0) - lowest > harmless)
        if tailed.size:
            rows = np.ascontiguousarray(values[:, tailed].T)
            with np.errstate(all="ignore"):
                log_weights, pareto_k[first + tailed] = array_stats.psislw(rows)
            elpd[first + tailed] = logsumexp(log_weights + rows, axis=1)
    pareto_k = np.nan_to_num(pareto_k, nan=_NO_FIT, posinf=_NO_FIT, neginf=-np.inf)
    limit = min(1 - 1 / math.log10(len(values)), 0.7)
    worst = float(pareto_k.max())
    return Loo(
        elpd,
        patterns.counts.astype(float),
        worst if math.isfinite(worst) else None,
        int(patterns.counts[pareto_k > limit].sum()),
    )
