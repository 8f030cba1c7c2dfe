"""The beta-binomial: no discrete coins, but a theta of its own for every unit.

It is described by the mean of those thetas and the correlation of two tosses in one unit. A
correlation of 0 is one coin.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, gammaln, logit, xlog1py, xlogy

from em_baseline.arrays import Floats, Ints, blocks, ranks
from em_baseline.checks import InputError
from em_baseline.data.patterns import Patterns
from em_baseline.data.rounds import Rounds

_STIRLING_FROM = 1e3
_LOGIT_RANGE = (-40.0, 25.0)


@dataclass(frozen=True)
class BetaBinomialFit:
    mean: float
    correlation: float
    log_likelihood: float

    @property
    def alpha(self) -> float:
        return self.mean * (1 / self.correlation - 1)

    @property
    def beta(self) -> float:
        return (1 - self.mean) * (1 / self.correlation - 1)


class BetaBinomial:
    """The likelihood of some patterns, at points (point, 2) of logit mean and logit correlation."""

    def __init__(self, patterns: Patterns) -> None:
        self.patterns = patterns
        # Heads, tails and tosses enter separately, so each distinct value is worked out once.
        self._sides = [
            ranks(side)
            for side in (patterns.heads, (patterns.tosses - patterns.heads), patterns.tosses)
        ]
        self._counts = [np.bincount(rank, patterns.counts) for _, rank in self._sides]

    def by_pattern(self, points: Floats) -> Floats:
        """Return one unit's log likelihood: (point, pattern)."""
        parts = zip(self._parts(points), self._sides, strict=True)
        return np.asarray(self.patterns.log_coefficient + sum(p[:, rank] for p, (_, rank) in parts))

    def total(self, points: Floats) -> Floats:
        total = np.full(len(points), self.patterns.counts @ self.patterns.log_coefficient)
        for block in blocks(len(points), self._counts[2].size):
            for part, counts in zip(self._parts(points[block]), self._counts, strict=True):
                total[block] += part @ counts
        return total

    def _parts(self, points: Floats) -> tuple[Floats, Floats, Floats]:
        logits = np.clip(points, -200, 200)
        mean, rest, size = expit(logits[:, :1]), expit(-logits[:, :1]), np.exp(-logits[:, 1:])
        heads, tails, tosses = (values for values, _ in self._sides)
        return (
            xlogy(heads, mean) + _log_rise(mean * size, heads),
            xlogy(tails, rest) + _log_rise(rest * size, tails),
            -_log_rise(size, tosses),
        )

    def peak(self, *, flat_prior: bool = False) -> Floats:
        """Return the point of highest likelihood, or of highest posterior density in logits."""
        from scipy.optimize import minimize  # slow to import, and EM does without it

        def height(points: Floats) -> Floats:
            return self.total(points) + (log_flat_prior(points) if flat_prior else 0)

        patterns = self.patterns
        rate = (patterns.counts @ patterns.heads + 0.5) / (patterns.counts @ patterns.tosses + 1)
        grid = np.column_stack([np.full(66, logit(rate)), np.linspace(*_LOGIT_RANGE, 66)])
        start = grid[height(grid).argmax()]
        found = minimize(
            lambda point: -height(point[None])[0],
            start,
            method="Nelder-Mead",
            options={
                "initial_simplex": start + np.array([[0, 0], [0.2, 0], [0, 0.5]]),
                "xatol": 1e-6,
                "fatol": 1e-9,
                "maxiter": 600,
            },
        )
        return np.asarray(np.clip(found.x, *_LOGIT_RANGE))


def log_flat_prior(points: Floats) -> Floats:
    """Return the log density, in logits, of flat priors on the mean and the correlation."""
    return np.asarray(-(np.logaddexp(0, points) + np.logaddexp(0, -points)).sum(axis=-1))


def fit_beta_binomial(rounds: Rounds) -> BetaBinomialFit:
    """Estimate the beta-binomial by maximum likelihood."""
    if rounds.label_names:
        raise InputError("The beta-binomial has no coins, so it cannot explain known labels.")
    model = BetaBinomial(rounds.patterns)
    peak = model.peak()
    mean, correlation = expit(peak).tolist()
    return BetaBinomialFit(mean, correlation, float(model.total(peak[None])[0]))


def _log_rise(base: Floats, steps: Ints) -> Floats:
    """Return log of the product of (1 + i / base) for i below steps.

    For a large base the log-gammas cancel to noise, so Stirling's series takes over.
    """
    direct = gammaln(base + steps) - gammaln(base) - steps * np.log(base)
    if base.max() < _STIRLING_FROM:
        return np.asarray(direct)
    series = (
        xlog1py(base + steps - 0.5, steps / base) - steps - steps / (12 * base * (base + steps))
    )
    return np.asarray(np.where(base < _STIRLING_FROM, direct, series))
