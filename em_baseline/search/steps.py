"""One step uphill, for many points at once: EM's M-step, and Newton's step."""

from dataclasses import dataclass

import numpy as np

from em_baseline.arrays import Bools, Floats, Ints
from em_baseline.model.likelihood import Objective
from em_baseline.model.mixture import Coins

_TINY = 1e-300
_FLAT = 1e-11  # relative curvature below which a direction counts as flat
_LONGEST_STEP = 3.0  # in logits


@dataclass(frozen=True, eq=False)
class Points:
    """Points in the parameters, with what may move at each. All arrays are (point, coin)."""

    theta: Floats
    weights: Floats
    free_theta: Bools
    free_weights: Bools  # these share what the others leave
    ordered: tuple[Ints, ...] = ()  # runs of coins whose thetas may not rise

    @classmethod
    def of(cls, coins: Coins, theta: Floats, weights: Floats) -> "Points":
        """Make points of a mixture, putting in whatever it fixes."""
        theta = np.where(coins.free_theta, np.atleast_2d(theta), coins.fixed_theta)
        everywhere = np.ones(theta.shape, dtype=bool)
        return cls(
            theta,
            everywhere * (weights if coins.fixed_weights is None else coins.fixed_weights),
            everywhere & coins.free_theta,
            everywhere & coins.free_weights,
        )

    def __len__(self) -> int:
        return len(self.theta)

    def __getitem__(self, which: slice | list[int] | np.ndarray) -> "Points":
        return Points(
            self.theta[which],
            self.weights[which],
            self.free_theta[which],
            self.free_weights[which],
            self.ordered,
        )

    def moved(self, theta: Floats, shares: Floats) -> "Points":
        """Move what is free, scaling the free shares to fill what the other weights leave."""
        shares = shares * self.free_weights
        total = shares.sum(axis=1, keepdims=True)
        held = np.where(self.free_weights, 0, self.weights).sum(axis=1, keepdims=True)
        scaled = shares / np.maximum(total, _TINY) * np.maximum(1 - held, 0)
        return Points(
            np.where(self.free_theta, theta, self.theta),
            np.where(self.free_weights & (total > _TINY), scaled, self.weights),
            self.free_theta,
            self.free_weights,
            self.ordered,
        )


def m_step(points: Points, totals: Floats) -> Points:
    """Return the best parameters for the expected heads, tails and units (point, coin, 3)."""
    heads, tosses = totals[..., 0], totals[..., 0] + totals[..., 1]
    # A coin with no share of the tosses has no estimate, so it keeps its theta.
    theta = np.divide(heads, tosses, out=points.theta.copy(), where=tosses > _TINY)
    for run in points.ordered:
        theta[:, run] = _falling_fit(theta[:, run], tosses[:, run])
    return points.moved(keep_order(points, theta), totals[..., 2])


def em_step(objective: Objective, points: Points) -> Points:
    return m_step(points, objective.expect(points.theta, points.weights).totals)


def keep_order(points: Points, theta: Floats) -> Floats:
    """Stop new thetas from passing a held theta in their run."""
    for run in points.ordered:
        theta = theta.copy()
        free, held = points.free_theta[:, run], points.theta[:, run]
        ceiling = np.minimum.accumulate(np.where(free, 1, held), axis=1)
        floor = np.maximum.accumulate(np.where(free, 0, held)[:, ::-1], axis=1)[:, ::-1]
        theta[:, run] = np.minimum(np.maximum(theta[:, run], floor), ceiling)
    return theta


def _falling_fit(rates: Floats, tosses: Floats) -> Floats:
    """Pool neighbours until no row rises: weighted isotonic regression, row by row."""
    rates, tosses = rates.copy(), np.maximum(tosses, 1e-30)
    pool = np.broadcast_to(np.arange(rates.shape[1]), rates.shape).copy()
    heads = rates * tosses
    while (rising := rates[:, 1:] > rates[:, :-1]).any():
        pool[:, 1:] = np.cumsum((pool[:, 1:] != pool[:, :-1]) & ~rising, axis=1)
        together = pool[:, :, None] == pool[:, None, :]
        rates = (together * heads[:, None]).sum(axis=2) / (together * tosses[:, None]).sum(axis=2)
    return rates


@dataclass(frozen=True, eq=False)
class Slope:
    """The objective near each point, in the coordinates (logit theta, log weight).

    Gradient and information are divided by `scale`, about the information that known labels would
    give. In these units EM's step is close to the gradient, and curvature is at most about 1.
    """

    value: Floats  # (point,)
    gradient: Floats  # (point, 2 coin)
    information: Floats  # (point, 2 coin, 2 coin)
    scale: Floats  # (point, 2 coin)

    def __getitem__(self, which: np.ndarray) -> "Slope":
        return Slope(*(part[which] for part in vars(self).values()))

    def newton(self, damping: Floats) -> tuple[Floats, Floats]:
        """Return a damped step, and the gain left before the nearby optimum is reached."""
        curvature, axes = np.linalg.eigh(self.information)
        # Absolute curvature makes a saddle repel, where plain Newton would go to it.
        curvature = np.abs(curvature) + _FLAT
        along = (self.gradient[:, None, :] @ axes)[:, 0]
        step = (axes @ (along / (curvature + damping[:, None]))[..., None])[..., 0] / self.scale
        step = np.minimum(np.maximum(step, -_LONGEST_STEP), _LONGEST_STEP)
        return step, (along * along / curvature).sum(axis=1) / 2


def slope_at(objective: Objective, points: Points) -> Slope:
    """Return the gradient and, by Louis's identity, the observed information."""
    n_points, n_coins = points.theta.shape
    theta, free = points.theta, points.free_weights
    expectation = objective.expect(theta, points.weights, spread=True)
    assert expectation.missing_information is not None
    heads, tails, units = expectation.totals.transpose(2, 0, 1)
    share = points.weights * free
    share /= np.maximum(share.sum(axis=1, keepdims=True), _TINY)
    expected_units = (units * free).sum(axis=1, keepdims=True) * share

    # How logit theta and log weight answer to a move of each free coordinate.
    identity = np.eye(n_coins)
    answer = np.zeros((n_points, 2 * n_coins, 2 * n_coins))
    answer[:, :n_coins, :n_coins] = _moving_together(points, identity)
    answer[:, n_coins:, n_coins:] = free[:, :, None] * (identity - share[:, None, :])
    coin = np.arange(n_coins)
    known = (heads + tails) * theta * (1 - theta)
    information = -expectation.missing_information
    information[:, coin, coin] += known
    information = answer.transpose(0, 2, 1) @ information @ answer
    information[:, n_coins:, n_coins:] += expected_units[:, :, None] * (identity - share[:, None])
    score = np.concatenate([heads * (1 - theta) - tails * theta, units], axis=1)
    gradient = (score[:, None, :] @ answer)[:, 0]
    scale = np.sqrt(np.concatenate([known, expected_units], axis=1) + np.abs(gradient) + 1e-14)
    information /= scale[:, :, None] * scale[:, None, :]
    return Slope(expectation.value, gradient / scale, information, scale)


def _moving_together(points: Points, identity: Floats) -> Floats:
    """Return how each theta answers to the others: pooled coins move as one, or not at all."""
    if not points.ordered:
        return identity * points.free_theta[:, :, None]
    same_run = identity.astype(bool)
    for run in points.ordered:
        same_run[run[:, None], run] = True
    pooled = same_run & (points.theta[:, :, None] == points.theta[:, None, :])
    movable = ~(pooled & ~points.free_theta[:, None, :]).any(axis=2, keepdims=True)
    return np.asarray(pooled * movable / pooled.sum(axis=2, keepdims=True))


def shifted(points: Points, step: Floats) -> Points:
    """Move by a step in (logit theta, log weight). Values of exactly 0 or 1 stay."""
    n_coins = points.theta.shape[1]
    factor = np.exp(step)
    raised = points.theta * factor[:, :n_coins]
    theta = raised / (1 - points.theta + raised)
    return points.moved(keep_order(points, theta), points.weights * factor[:, n_coins:])
