"""Textbook EM from one start, step by step."""

import numpy as np

from em_baseline.checks import MAX_STEPS, InputError, listing
from em_baseline.model.likelihood import IMPOSSIBLE, Objective
from em_baseline.model.mixture import Coins, PerCoin, theta_by_coin
from em_baseline.search.best_fit import FULL_PRECISION, Path
from em_baseline.search.steps import Points, m_step, slope_at

_MOST_CELLS = 3 * 10**9  # patterns times coins times steps, when no number of steps is asked for


def starting_point(coins: Coins, start: PerCoin[float]) -> Points:
    theta = theta_by_coin("start", start, coins.names)
    for name, given, fixed in zip(coins.names, theta, coins.fixed_theta, strict=True):
        if np.isnan(given) and np.isnan(fixed):
            raise InputError(
                f"start has no theta for {name}; the coins are {listing(coins.names)}."
            )
        if abs(given - fixed) > 0:
            raise InputError(
                f"start gives {name} a theta of {given:g}, but it is fixed at {fixed:g}."
            )
    return Points.of(coins, theta, np.full(len(coins), 1 / len(coins)))


def plain_em(objective: Objective, coins: Coins, point: Points, steps: int | None) -> Path:
    """Take EM steps until the optimum is near, or `steps` have been taken."""
    if steps is None:
        steps = min(MAX_STEPS, _MOST_CELLS // (1 + objective.counts.size * len(coins)))
    rows: list[np.ndarray] = []
    while True:
        expectation = objective.expect(point.theta, point.weights)
        value = float(expectation.value[0])
        if value < IMPOSSIBLE:
            raise InputError("Some rounds are impossible at this start; move it off 0 and 1.")
        gain = value - rows[-1][-1] if rows else np.inf
        rows.append(np.concatenate([point.theta[0], point.weights[0], [value]]))
        # On a flat ridge a small step is no sign of arrival, so ask how much is left to gain.
        tolerance = FULL_PRECISION + objective.rounding
        converged = gain < tolerance and bool(
            slope_at(objective, point).newton(np.zeros(1))[1][0] < 1e3 * tolerance
        )
        if converged or len(rows) > steps:
            return Path.named(np.array(rows), converged, coins)
        point = m_step(point, expectation.totals)
