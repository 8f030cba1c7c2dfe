"""The integral of any log density, from draws of it: Meng and Wong's bridge sampling."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import expit

from em_baseline.arrays import Floats


@dataclass(frozen=True)
class Evidence:
    log_evidence: float
    error: float  # Monte Carlo standard error


class Reference(Protocol):
    """A normalised density close to the one that is integrated."""

    def draw(self, how_many: int, rng: np.random.Generator) -> Floats:
        """Return points; NaN for one that fell outside the parameters."""

    def log_density(self, points: Floats) -> Floats: ...


def integrate(
    log_density: Callable[[Floats], Floats],
    draws: Floats,
    fit_reference: Callable[[Floats], Reference],
    rng: np.random.Generator,
) -> Evidence:
    """Bridge to a reference that is fitted to the first half of the draws (chain, draw, free)."""
    halves = np.split(draws, [draws.shape[1] // 2], axis=1)
    fitting, held_out = (half.reshape(-1, draws.shape[2]) for half in halves)
    reference = fit_reference(fitting)

    def log_ratios(points: Floats) -> Floats:
        ratios, possible = np.full(len(points), -np.inf), np.isfinite(points).all(axis=1)
        ratios[possible] = log_density(points[possible]) - reference.log_density(points[possible])
        return ratios

    estimate, back, towards = bridge(
        log_ratios(held_out), log_ratios(reference.draw(len(held_out), rng))
    )
    if not (towards.any() and back.any()):
        return Evidence(estimate, math.inf)
    ess = float(array_stats.ess(back.reshape(len(draws), -1), method="mean"))
    variance = towards.var() / towards.mean() ** 2 / towards.size
    variance += back.var() / back.mean() ** 2 / min(ess, back.size)
    return Evidence(estimate, math.sqrt(variance))


def bridge(at_draws: Floats, at_reference: Floats) -> tuple[float, Floats, Floats]:
    """From log ratios of density to reference, return the log integral and the bridge's terms."""
    estimate, odds = float(np.median(at_draws)), math.log(at_draws.size / at_reference.size)
    for _ in range(200):
        towards, back = expit(at_reference - estimate + odds), expit(estimate - at_draws - odds)
        estimate += (change := math.log((towards.sum() + 1e-300) / (back.sum() + 1e-300)))
        if abs(change) < 1e-6:
            break
    return estimate, back, towards
