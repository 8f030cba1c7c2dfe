"""One step uphill, for many points at once: EM's M-step, and Newton's step."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from em_baseline.arrays import Bools, Floats, Ints
from em_baseline.model.likelihood import Sums
from em_baseline.model.objective import Objective, Slope
from em_baseline.model.space import NOT_FREE, Space
from em_baseline.model.transforms import LOG_ZERO, LogOdds, log_total

_FLAT = 1e-11  # relative curvature below which a direction counts as flat
_LONGEST_STEP = 3.0  # on the link scale
_LONGEST_STRIDE = 16.0  # in EM steps
_SATURATED = 700.0  # log odds past which a chance underflows


@dataclass(frozen=True, eq=False)
class Constraints:
    """What a profile adds to the model's own rules."""

    held: Bools | None = None  # (point, coin, column): values that may not move
    ordered: tuple[Ints, ...] = ()  # runs of coins whose thetas may not rise

    def __getitem__(self, which: slice | np.ndarray) -> "Constraints":
        return self if self.held is None else Constraints(self.held[which], self.ordered)

    def free(self, space: Space) -> Bools:
        return space.estimated if self.held is None else space.estimated & ~self.held


UNCONSTRAINED = Constraints()


def moved(space: Space, points: Floats, to: Floats, constraints: Constraints) -> Floats:
    """Move what is free. Free weights are scaled to fill what any held one leaves."""
    free = constraints.free(space)
    new = np.where(free, to, points)
    weights = new[..., space.weight_column]
    if space.free_weights and constraints.held is None:
        weights -= log_total(weights)
    elif space.free_weights:
        loose = free[..., space.weight_column]
        with np.errstate(divide="ignore"):
            room = np.log(-np.expm1(log_total(np.where(loose, LOG_ZERO, weights))))
        weights += loose * (
            np.maximum(room, LOG_ZERO) - log_total(np.where(loose, weights, LOG_ZERO))
        )
    for run in constraints.ordered:  # no theta may pass a held one
        loose, theta = free[..., run, 0], new[:, run, 0]
        ceiling = np.minimum.accumulate(np.where(loose, np.inf, theta), axis=1)
        floor = np.maximum.accumulate(np.where(loose, -np.inf, theta)[:, ::-1], axis=1)[:, ::-1]
        new[:, run, 0] = np.minimum(np.maximum(theta, floor), ceiling)
    return new


def m_step(
    space: Space, points: Floats, sums: Sums, constraints: Constraints = UNCONSTRAINED
) -> Floats:
    """Scale each theta's odds and each weight by the ratio of what pulls it up and down.

    For plain coins this is counting: theta becomes expected heads over expected tosses, and a
    weight its share of the units. Otherwise it has the same fixed point, and it leaves slopes and
    spreads to Newton's step.
    """
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        target = np.clip(points, -_SATURATED, _SATURATED) + np.log(sums.up / sums.down)
    # A coin with no share of the tosses has no estimate, so it keeps its theta.
    target = np.where(np.isnan(target) | ~space.counted, points, target)
    np.clip(target, LOG_ZERO, -LOG_ZERO, out=target)
    for run in constraints.ordered:
        theta = np.clip(points[:, run, 0], -_SATURATED, _SATURATED)
        tosses = sums.up[:, run, 0] / expit(-theta) + sums.down[:, run, 0] / expit(theta)
        target[:, run, 0] = _falling_fit(target[:, run, 0], tosses)
    return moved(space, points, target, constraints)


def em_step(
    objective: Objective, points: Floats, constraints: Constraints = UNCONSTRAINED
) -> Floats:
    return m_step(objective.space, points, objective.expect(points), constraints)


def squared_em_step(objective: Objective, points: Floats) -> tuple[Floats, Floats]:
    """Take two EM steps, extrapolate along them, and take a third from there if that is higher.

    This is SQUAREM (Varadhan and Roland, 2008). Also return the objective one step before the end.
    """
    space = objective.space
    first = em_step(objective, points)
    at_first = objective.expect(first)
    second = m_step(space, first, at_first)

    step = np.clip(first - points, -_SATURATED, _SATURATED)
    change = np.clip(second - first, -_SATURATED, _SATURATED) - step
    information = (at_first.up + at_first.down) * space.counted
    step_size = (information * step**2).sum(axis=(1, 2), keepdims=True)
    change_size = (information * change**2).sum(axis=(1, 2), keepdims=True)
    stride = np.sqrt(np.clip(step_size / (change_size + 1e-200), 1, _LONGEST_STRIDE**2))
    beyond = 2 * (stride - 1) * step + (stride**2 - 1) * change
    leap = moved(space, second, second + np.clip(beyond, -2, 2), UNCONSTRAINED)

    at_leap = objective.expect(leap)
    higher = at_leap.value > at_first.value
    ends = np.where(higher[:, None, None], m_step(space, leap, at_leap), second)
    return ends, np.maximum(at_leap.value, at_first.value)


def _falling_fit(log_odds: Floats, tosses: Floats) -> Floats:
    """Pool neighbours until no row rises: weighted isotonic regression, row by row."""
    if not (log_odds[:, 1:] > log_odds[:, :-1]).any():
        return log_odds
    rates, tosses = expit(log_odds), np.maximum(tosses, 1e-30)
    pool = np.broadcast_to(np.arange(rates.shape[1]), rates.shape).copy()
    heads, pooled = rates * tosses, np.zeros(rates.shape, dtype=bool)
    while (rising := rates[:, 1:] > rates[:, :-1]).any():
        pool[:, 1:] = np.cumsum((pool[:, 1:] != pool[:, :-1]) & ~rising, axis=1)
        together = pool[:, :, None] == pool[:, None, :]
        rates = (together * heads[:, None]).sum(axis=2) / (together * tosses[:, None]).sum(axis=2)
        pooled = together.sum(axis=2) > 1
    return np.where(pooled, LogOdds().link(rates), log_odds)


class Quadratic(NamedTuple):
    """The objective near each point, along the axes of its curvature.

    It is in units of about the information that known labels would give. There EM's step is close
    to the gradient, and the curvature is at most about 1.
    """

    value: Floats  # (point,)
    gradient: Floats  # (point, axis)
    curvature: Floats  # (point, axis); its size only, so that a saddle repels
    axes: Floats  # (point, entry, axis): how the point moves along each

    @classmethod
    def at(
        cls, objective: Objective, points: Floats, constraints: Constraints = UNCONSTRAINED
    ) -> "Quadratic":
        slope = objective.slope(points)
        gradient, information, known = slope.gradient, slope.information, np.abs(slope.known)
        if (mixing := _mixing(objective.space, points, constraints)) is not None:
            gradient = (gradient[:, None] @ mixing)[:, 0]
            information = mixing.swapaxes(-1, -2) @ information @ mixing
            _bend_held_weights(objective.space, points, constraints, slope, information)
        unit = 1 / np.sqrt(known + np.abs(gradient) + 1e-14)[..., None]
        curvature, axes = np.linalg.eigh(information * unit * unit.swapaxes(1, 2))
        axes *= unit
        along = (gradient[:, None] @ axes)[:, 0]
        axes = axes if mixing is None else mixing @ axes
        return cls(slope.value, along, np.abs(curvature) + _FLAT, axes)

    @property
    def gain_left(self) -> Floats:
        """How much higher the nearby optimum is."""
        return np.asarray((self.gradient**2 / self.curvature).sum(axis=1) / 2)

    def take(self, which: np.ndarray) -> "Quadratic":
        return Quadratic(*(part[which] for part in self))

    def step(self, damping: Floats) -> Floats:
        lengths = self.gradient / (self.curvature + damping[:, None])
        step = (self.axes @ lengths[..., None])[..., 0]
        return np.minimum(np.maximum(step, -_LONGEST_STEP), _LONGEST_STEP)


def _mixing(space: Space, points: Floats, constraints: Constraints) -> Floats | None:
    """Return how each value answers to a push on each other one; None if only to its own.

    Shared values and pooled thetas move as one, and not at all if one of them is held.
    """
    if constraints.held is None:
        return space.mixing
    tie = np.broadcast_to(space.tie, points.shape).copy()
    for run in constraints.ordered:
        theta = points[:, run, 0]
        tie[:, run, 0] = space.tie[run, 0][(theta[:, :, None] == theta[:, None]).argmax(axis=2)]
    tie = tie.reshape(len(points), -1)
    together = (tie[:, :, None] == tie[:, None]) & (tie != NOT_FREE)[:, None]
    together &= ~(together & constraints.held.reshape(len(points), 1, -1)).any(axis=2)[..., None]
    mixing = together / np.maximum(together.sum(axis=2, keepdims=True), 1)
    loose, share = _loose_weights(space, points, constraints)
    _among_weights(space, mixing)[...] -= loose[..., None] * share[:, None]
    return np.asarray(mixing)


def _bend_held_weights(
    space: Space, points: Floats, constraints: Constraints, slope: Slope, information: Floats
) -> None:
    """Add the curvature that comes of free weights having to share what a held one leaves."""
    if constraints.held is not None:
        loose, share = _loose_weights(space, points, constraints)
        pull = (slope.gradient.reshape(points.shape)[..., space.weight_column] * loose).sum(axis=1)
        variance = share[..., None] * (np.eye(share.shape[1]) - share[:, None])
        _among_weights(space, information)[...] += pull[:, None, None] * variance


def _loose_weights(space: Space, points: Floats, constraints: Constraints) -> tuple[Bools, Floats]:
    loose = constraints.free(space)[..., space.weight_column]
    logs = np.where(loose, points[..., space.weight_column], LOG_ZERO)
    return loose, np.exp(logs - log_total(logs)) * loose


def _among_weights(space: Space, matrices: Floats) -> Floats:
    weights = slice(space.weight_column, None, space.shape[1])
    return matrices[:, weights, weights]
