"""What every engine is given, and what it returns."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logit, softmax

from em_baseline.arrays import Floats, Ints
from em_baseline.model.likelihood import Objective
from em_baseline.model.mixture import Coins, Problem
from em_baseline.model.naming import falling_order
from em_baseline.search.optima import ALL_MODES, Summit, find_optima

_NEGLIGIBLE_MASS = 1e-7


@dataclass(frozen=True)
class Request:
    draws: int
    chains: int
    seed: int
    effort: int = 0  # how many times the engine has already failed

    def seeds(self, how_many: int) -> list[np.random.SeedSequence]:
        return np.random.SeedSequence([self.seed, self.effort]).spawn(how_many)


@dataclass(frozen=True, eq=False)
class Draws:
    theta: Floats  # (chain, draw, coin)
    weights: Floats  # (chain, draw, coin)
    divergences: Ints | None = None  # (chain, draw): since the draw before
    steps_per_draw: int = 1
    log_evidence: float | None = None
    free: Floats | None = None  # the same draws as `to_free` would give, without its rounding
    can_work_harder: bool = True


@dataclass(frozen=True, eq=False)
class Modes:
    """Laplace's approximation at each of the posterior's optima, the heaviest first."""

    theta: Floats  # (mode, coin), named
    weights: Floats  # (mode, coin)
    centre: Floats  # (mode, free), in `to_free`'s coordinates
    covariance: Floats  # (mode, free, free)
    mass: Floats  # (mode,), sums to 1

    def __len__(self) -> int:
        return self.mass.size


@dataclass(frozen=True, eq=False)
class Target:
    """A posterior to be sampled."""

    problem: Problem

    @property
    def coins(self) -> Coins:
        return self.problem.coins

    @property
    def cells(self) -> int:
        """The size of one evaluation of the density."""
        return len(self.problem.patterns) * len(self.coins)

    @cached_property
    def objective(self) -> Objective:
        """The log density in logits, where a Beta(a, b) prior acts as a heads and b tails."""
        return Objective.of(self.problem).with_prior_counts(self.coins.prior_counts)

    @cached_property
    def modes(self) -> Modes:
        coins = self.coins
        summits = find_optima(self.objective, coins, ALL_MODES)
        theta, weights, covariance = map(
            np.array, zip(*(_laplace(summit, coins) for summit in summits), strict=True)
        )
        mass = softmax([s.value for s in summits] + np.linalg.slogdet(covariance)[1] / 2)
        kept = np.argsort(-mass, kind="stable")[: np.count_nonzero(mass > _NEGLIGIBLE_MASS)]
        theta, weights = theta[kept], weights[kept]
        mass = mass[kept] / mass[kept].sum()
        return Modes(theta, weights, to_free(theta, weights, coins), covariance[kept], mass)


def off_the_edges(theta: Floats, coins: Coins) -> Floats:
    """A free theta is never exactly 0 or 1, though a draw can round to it."""
    return np.where(coins.free_theta, np.clip(theta, 1e-300, 1 - 2e-16), theta)


def to_free(theta: Floats, weights: Floats, coins: Coins) -> Floats:
    """Return the free coordinates: logit thetas, then log ratios of weights to the last one."""
    parts = [logit(off_the_edges(theta, coins)[..., coins.free_theta])]
    if coins.fixed_weights is None:
        log_weights = np.log(np.maximum(weights, 1e-300))
        parts.append(log_weights[..., :-1] - log_weights[..., -1:])
    return np.concatenate(parts, axis=-1)


def from_free(free: Floats, coins: Coins) -> tuple[Floats, Floats]:
    shape = (*free.shape[:-1], len(coins))
    n_theta = int(coins.free_theta.sum())
    theta = np.broadcast_to(coins.fixed_theta, shape).copy()
    theta[..., coins.free_theta] = expit(free[..., :n_theta])
    if coins.fixed_weights is not None:
        return theta, np.broadcast_to(coins.fixed_weights, shape).copy()
    weights = np.zeros(shape)
    weights[..., :-1] = free[..., n_theta:]
    return theta, softmax(weights, axis=-1)


def _laplace(summit: Summit, coins: Coins) -> tuple[Floats, Floats, Floats]:
    order = falling_order(summit.theta, coins.exchangeable)
    slope = summit.ascent.slope
    scale = slope.scale[summit.start]
    information = slope.information[summit.start] * np.outer(scale, scale)
    free = np.concatenate(
        [order[coins.free_theta], len(coins) + order[:-1][coins.free_weights[:-1]]]
    )
    curvature, axes = np.linalg.eigh(information[np.ix_(free, free)])
    # On a ridge the curvature vanishes, but the prior still limits the spread.
    least = 0.05 * min(1.0, coins.prior.min(), coins.weight_prior.min()) ** 2
    covariance = (axes / np.maximum(np.abs(curvature), least)) @ axes.T
    return summit.theta[order], summit.weights[order], covariance
