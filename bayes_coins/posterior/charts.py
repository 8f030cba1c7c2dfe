"""Coordinates in which the ridges of a mixture with coins to spare are straight.

A chart joins the coins pair by pair into a tree. Its coordinates are the logit of the overall mean
and, for each join, the logit of the upper side's share and the log of the standard deviation
between the two sides. What the data pins down, a cluster's weight and mean, is then apart from what
it leaves loose, the split inside the cluster.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from bayes_coins.engines.base import from_free, to_free
from em_baseline.arrays import Floats, Ints
from em_baseline.model.mixture import Coins


@dataclass(frozen=True, eq=False)
class Chart:
    """For a mixture with nothing fixed. A join's upper coin goes on to stand for both."""

    coins: Coins
    joins: Ints  # (join, 2): the upper and the lower coin

    def of_free(self, free: Floats) -> tuple[Floats, Floats]:
        """Return the coordinates, and the log of d(coordinates) / d(free). NaN is off the chart."""
        theta, weights = from_free(free, self.coins)
        columns = []
        with np.errstate(all="ignore"):
            log_stretch = np.log(theta * (1 - theta) * weights).sum(axis=1)
            for upper, lower in self.joins:
                total = weights[:, upper] + weights[:, lower]
                share, rest = weights[:, upper] / total, weights[:, lower] / total
                gap = theta[:, upper] - theta[:, lower]
                columns += [np.log(share / rest), np.log(gap * np.sqrt(share * rest))]
                log_stretch -= np.log(total * share * rest * gap)
                theta[:, upper], weights[:, upper] = theta[:, lower] + share * gap, total
            mean = theta[:, self.joins[-1, 0]]
            return np.column_stack([*columns, logit(mean)]), log_stretch - np.log(mean * (1 - mean))

    def to_free(self, coordinates: Floats) -> Floats:
        """Return NaN for a point whose thetas would leave the range from 0 to 1."""
        theta, weights = np.ones((2, len(coordinates), len(self.coins)))
        theta[:, self.joins[-1, 0]] = expit(coordinates[:, -1])
        with np.errstate(all="ignore"):
            for join, (upper, lower) in reversed(list(enumerate(self.joins))):
                share, rest = expit(coordinates[:, 2 * join]), expit(-coordinates[:, 2 * join])
                gap = np.exp(coordinates[:, 2 * join + 1]) / np.sqrt(share * rest)
                theta[:, lower] = theta[:, upper] - share * gap
                theta[:, upper] += rest * gap
                weights[:, lower] = weights[:, upper] * rest
                weights[:, upper] *= share
        possible = ((theta > 0) & (theta < 1) & (weights > 0)).all(axis=1, keepdims=True)
        return np.where(possible, to_free(theta, weights, self.coins), np.nan)


def natural_joins(free: Floats, coins: Coins) -> Ints:
    """Join each draw's coins (draw, join, 2), always the two whose merging loses least variance."""
    theta, weights = from_free(free, coins)
    n_draws, n_coins = theta.shape
    draw = np.arange(n_draws)
    merged = np.zeros(theta.shape, dtype=bool)
    joins = np.empty((n_draws, n_coins - 1, 2), dtype=np.int64)
    for join in range(n_coins - 1):
        gap = theta[:, :, None] - theta[:, None, :]
        total = weights[:, :, None] + weights[:, None, :] + 1e-300
        loss = gap**2 * weights[:, :, None] * weights[:, None, :] / total
        loss[(gap < 0) | merged[:, :, None] | merged[:, None, :] | np.eye(n_coins, dtype=bool)] = (
            np.inf
        )
        upper, lower = np.divmod(loss.reshape(n_draws, -1).argmin(axis=1), n_coins)
        joins[:, join] = np.column_stack([upper, lower])
        theta[draw, upper] -= (gap * weights[:, None, :] / total)[draw, upper, lower]
        weights[draw, upper], merged[draw, lower] = total[draw, upper, lower], True
    return joins
