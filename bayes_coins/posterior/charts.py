"""Coordinates in which the ridges of a mixture with coins to spare are straight.

A chart joins the coins pair by pair into a tree. Its coordinates are the logit of the overall mean
and, for each join, the logit of the upper side's share and the log of the standard deviation
between the two sides. What the data pins down, a cluster's weight and mean, is then apart from what
it leaves loose, the split inside the cluster.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from em_baseline.arrays import Floats, Ints
from em_baseline.model.space import Space


def has_charts(space: Space) -> bool:
    """They need one free theta and a free weight for each coin. Other values pass through."""
    return space.theta.width == 1 and bool(space.coins.free_theta.all()) and space.free_weights


def _theta_and_weights(space: Space, free: Floats) -> tuple[Floats, Floats]:
    parameters = space.constrain(space.unpack(free))
    return parameters["theta"].reshape(len(free), -1), parameters["weights"]


@dataclass(frozen=True, eq=False)
class Chart:
    """A join's upper coin goes on to stand for both."""

    space: Space
    joins: Ints  # (join, 2): the upper and the lower coin

    def of_free(self, free: Floats) -> tuple[Floats, Floats]:
        """Return the coordinates, and the log of d(coordinates) / d(free). NaN is off the chart."""
        theta, weights = _theta_and_weights(self.space, free)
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
            others = free[:, len(columns) + 1 :]
            log_stretch -= np.log(mean * (1 - mean))
            return np.column_stack([*columns, logit(mean), others]), log_stretch

    def to_free(self, coordinates: Floats) -> Floats:
        """Return NaN for a point whose thetas would leave the range from 0 to 1."""
        theta, weights = np.ones((2, len(coordinates), len(self.joins) + 1))
        theta[:, self.joins[-1, 0]] = expit(coordinates[:, 2 * len(self.joins)])
        with np.errstate(all="ignore"):
            for join, (upper, lower) in reversed(list(enumerate(self.joins))):
                share, rest = expit(coordinates[:, 2 * join]), expit(-coordinates[:, 2 * join])
                gap = np.exp(coordinates[:, 2 * join + 1]) / np.sqrt(share * rest)
                theta[:, lower] = theta[:, upper] - share * gap
                theta[:, upper] += rest * gap
                weights[:, lower] = weights[:, upper] * rest
                weights[:, upper] *= share
            ratios = np.log(weights[:, :-1] / weights[:, -1:])
            free = np.hstack([logit(theta), ratios, coordinates[:, 2 * len(self.joins) + 1 :]])
        return np.where(np.isfinite(free).all(axis=1, keepdims=True), free, np.nan)


def natural_joins(space: Space, free: Floats) -> Ints:
    """Join each draw's coins (draw, join, 2), always the two whose merging loses least variance."""
    theta, weights = _theta_and_weights(space, free)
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
