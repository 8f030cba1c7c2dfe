"""The integral of any log density, from draws of it: the bridge sampling of Meng and Wong (1996).

Take n1 draws from the density p, whose integral Z is wanted, and n2 from a normalised reference q.
At any of these points, the chance that it came from p is

    c(x) = n1 · p(x) / Z / (n1 · p(x) / Z + n2 · q(x)).

The estimate of Z is the value at which Σ c over the reference's points equals Σ (1 - c) over the
density's draws. Its error follows Frühwirth-Schnatter (2004).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import expit

from em_baseline.arrays import Floats

_MOST_ITERATIONS = 200  # a handful do, unless the two sets of points hardly overlap
_TOLERANCE = 1e-6  # in the log integral, far below its Monte Carlo error


@dataclass(frozen=True)
class Evidence:
    """The log of an integral, and the Monte Carlo standard error of that log."""

    log_evidence: float
    error: float


class Reference(Protocol):
    """A normalised density close to the one that is integrated."""

    def draw(self, how_many: int, rng: np.random.Generator) -> Floats:
        """Return points; NaN for one that fell outside the parameters."""

    def log_density(self, points: Floats) -> Floats:
        """Return the log density at each point."""


class Bridge(NamedTuple):
    """The estimate of log Z, and the terms of the two sums that it balances."""

    log_integral: float
    draw_terms: Floats  # 1 - c at each of the density's draws
    reference_terms: Floats  # c at each of the reference's points


def integrate(
    log_density: Callable[[Floats], Floats],
    draws: Floats,
    fit_reference: Callable[[Floats], Reference],
    rng: np.random.Generator,
) -> Evidence:
    """Bridge to a reference that is fitted to the first half of the draws (chain, draw, free)."""
    n_chains, n_draws, n_free = draws.shape
    first_half = draws[:, : n_draws // 2].reshape(-1, n_free)
    second_half = draws[:, n_draws // 2 :].reshape(-1, n_free)
    reference = fit_reference(first_half)

    def log_ratios(points: Floats) -> Floats:
        possible = np.isfinite(points).all(axis=1)
        ratios = np.full(len(points), -np.inf)
        ratios[possible] = log_density(points[possible]) - reference.log_density(points[possible])
        return ratios

    at_draws = log_ratios(second_half)
    at_reference = log_ratios(reference.draw(len(second_half), rng))
    balanced = bridge(at_draws, at_reference)
    return Evidence(balanced.log_integral, _standard_error(balanced, n_chains))


def bridge(at_draws: Floats, at_reference: Floats) -> Bridge:
    """Solve for log Z, given log(p / q) at the density's draws and at the reference's points."""
    log_size_ratio = math.log(at_draws.size / at_reference.size)
    log_integral = float(np.median(at_draws))
    for _ in range(_MOST_ITERATIONS):
        reference_terms = expit(at_reference - log_integral + log_size_ratio)
        draw_terms = expit(log_integral - at_draws - log_size_ratio)
        change = math.log((reference_terms.sum() + 1e-300) / (draw_terms.sum() + 1e-300))
        log_integral += change
        if abs(change) < _TOLERANCE:
            break
    return Bridge(log_integral, draw_terms, reference_terms)


def _standard_error(balanced: Bridge, n_chains: int) -> float:
    """Add the relative variances of the two sums. Only the reference's points are independent."""
    draw_terms = balanced.draw_terms
    reference_terms = balanced.reference_terms
    if not (reference_terms.any() and draw_terms.any()):
        return math.inf
    ess = float(array_stats.ess(draw_terms.reshape(n_chains, -1), method="mean"))
    from_reference = reference_terms.var() / reference_terms.mean() ** 2 / reference_terms.size
    from_draws = draw_terms.var() / draw_terms.mean() ** 2 / min(ess, draw_terms.size)
    return math.sqrt(from_reference + from_draws)
