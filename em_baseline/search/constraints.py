"""What a profile likelihood adds to the model's own rules: values that are held, and an order."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from em_baseline.arrays import Bools, Floats, Ints
from em_baseline.model.laws import Expectation
from em_baseline.model.space import NOT_FREE, Space
from em_baseline.model.transforms import LOG_ZERO, LogOdds, log_total

SATURATED = 700.0  # log odds past which a chance underflows


@dataclass(frozen=True, eq=False)
class Constraints:
    held: Bools | None = None  # (point, coin, column): values that may not move
    ordered: tuple[Ints, ...] = ()  # runs of coins whose thetas may not rise

    def __getitem__(self, points: slice | np.ndarray) -> Constraints:
        return self if self.held is None else Constraints(self.held[points], self.ordered)

    def free(self, space: Space) -> Bools:
        return space.estimated if self.held is None else space.estimated & ~self.held

    def moved(self, space: Space, points: Floats, to: Floats) -> Floats:
        """Move what is free. Free weights are scaled to fill what any held one leaves."""
        free = self.free(space)
        moved = np.where(free, to, points)
        if space.free_weights:
            self._fill_the_weights(space, moved)
        for run in self.ordered:  # no theta may pass a held one
            is_free, theta = free[..., run, 0], moved[:, run, 0]
            ceiling = np.minimum.accumulate(np.where(is_free, np.inf, theta), axis=1)
            from_below = np.where(is_free, -np.inf, theta)[:, ::-1]
            floor = np.maximum.accumulate(from_below, axis=1)[:, ::-1]
            moved[:, run, 0] = np.minimum(np.maximum(theta, floor), ceiling)
        return moved

    def put_in_order(self, points: Floats, expectation: Expectation, updated: Floats) -> None:
        """Where an M-step made thetas cross, pool them: the best M-step that keeps their order."""
        for run in self.ordered:
            log_odds = np.clip(points[:, run, 0], -SATURATED, SATURATED)
            heads = expectation.up[:, run, 0] / expit(-log_odds)
            tails = expectation.down[:, run, 0] / expit(log_odds)
            updated[:, run, 0] = _falling_fit(updated[:, run, 0], heads + tails)

    def projection(self, space: Space, points: Floats) -> Floats | None:
        """Return how each value answers to a push on each other one; None if only to its own.

        Shared values and pooled thetas move as one, and not at all if one of them is held.
        """
        if self.held is None:
            return space.projection
        tie = np.broadcast_to(space.tie, points.shape).copy()
        for run in self.ordered:
            theta = points[:, run, 0]
            first_equal = (theta[:, :, None] == theta[:, None]).argmax(axis=2)
            tie[:, run, 0] = space.tie[run, 0][first_equal]
        tie = tie.reshape(len(points), -1)
        together = (tie[:, :, None] == tie[:, None]) & (tie != NOT_FREE)[:, None]
        with_a_held_one = (together & self.held.reshape(len(points), 1, -1)).any(axis=2)
        together &= ~with_a_held_one[..., None]
        projection = together / np.maximum(together.sum(axis=2, keepdims=True), 1)

        is_free, share = self._free_weights(space, points)
        _among_weights(space, projection)[...] -= is_free[..., None] * share[:, None]
        return np.asarray(projection)

    def add_curvature(
        self, space: Space, points: Floats, gradient: Floats, information: Floats
    ) -> None:
        """Add to the information what comes of free weights' having to share a fixed total."""
        if self.held is None:
            return
        is_free, share = self._free_weights(space, points)
        by_weight = space.log_weight(gradient.reshape(points.shape))
        multiplier = (by_weight * is_free).sum(axis=1)
        covariance = share[..., None] * (np.eye(share.shape[1]) - share[:, None])
        _among_weights(space, information)[...] += multiplier[:, None, None] * covariance

    def _fill_the_weights(self, space: Space, points: Floats) -> None:
        log_weight = space.log_weight(points)
        if self.held is None:
            log_weight -= log_total(log_weight)
            return
        is_free = self.free(space)[..., space.weights.columns.start]
        log_held = log_total(np.where(is_free, LOG_ZERO, log_weight))
        log_free = log_total(np.where(is_free, log_weight, LOG_ZERO))
        with np.errstate(divide="ignore"):
            log_left = np.maximum(np.log(-np.expm1(log_held)), LOG_ZERO)
        log_weight += np.where(is_free, log_left - log_free, 0)

    def _free_weights(self, space: Space, points: Floats) -> tuple[Bools, Floats]:
        """Return which weights (point, coin) are free, and each one's share of those."""
        is_free = self.free(space)[..., space.weights.columns.start]
        logs = np.where(is_free, space.log_weight(points), LOG_ZERO)
        return is_free, np.exp(logs - log_total(logs)) * is_free


UNCONSTRAINED = Constraints()


def _among_weights(space: Space, matrices: Floats) -> Floats:
    """Return a view (point, coin, coin) of matrices (point, entry, entry)."""
    weights = slice(space.weights.columns.start, None, space.shape[1])
    return matrices[:, weights, weights]


def _falling_fit(log_odds: Floats, tosses: Floats) -> Floats:
    """Pool adjacent violators until no row rises: isotonic regression (Ayer and others, 1955)."""
    if not (log_odds[:, 1:] > log_odds[:, :-1]).any():
        return log_odds
    rates = expit(log_odds)
    tosses = np.maximum(tosses, 1e-30)
    heads = rates * tosses
    pool = np.broadcast_to(np.arange(rates.shape[1]), rates.shape).copy()
    is_pooled = np.zeros(rates.shape, dtype=bool)
    while (rising := rates[:, 1:] > rates[:, :-1]).any():
        pool[:, 1:] = np.cumsum((pool[:, 1:] != pool[:, :-1]) & ~rising, axis=1)
        together = pool[:, :, None] == pool[:, None, :]
        rates = (together * heads[:, None]).sum(axis=2) / (together * tosses[:, None]).sum(axis=2)
        is_pooled = together.sum(axis=2) > 1
    return np.where(is_pooled, LogOdds().link(rates), log_odds)
