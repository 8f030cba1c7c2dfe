"""Coordinates in which the ridges of a mixture with coins to spare are straight.

A chart joins the coins pair by pair into a tree. Where an upper and a lower side are joined,

    share = upper weight / (upper weight + lower weight)        gap = upper theta - lower theta

and the two are replaced by one coin with their total weight and their mean theta. Each join gives
two coordinates: logit(share), and the log of the standard deviation between the two sides,
gap · √(share · (1 - share)). One more is the logit of the overall mean. What the data pins down, a
cluster's weight and mean, is then apart from what it leaves loose, the split inside the cluster.

The coins are joined in the order of Ward's (1963) hierarchical clustering.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from em_baseline.arrays import Floats, Ints
from em_baseline.model.space import Space


def has_charts(space: Space) -> bool:
    """Say whether each coin has one free theta and a free weight, as a chart needs."""
    has_one_theta = space.theta.n_values == 1
    return has_one_theta and bool(space.theta.estimated.all()) and space.free_weights


@dataclass(frozen=True, eq=False)
class Chart:
    """One order of joining the coins. After a join, its upper coin stands for both.

    The coordinates are two for each join, then the overall mean. They take the places of theta and
    the weights in the free vector, and the values of any other blocks pass through unchanged.
    """

    space: Space
    joins: Ints  # (join, 2): the upper and the lower coin

    @property
    def _root(self) -> int:
        """The coin that stands for all of them after the last join."""
        return int(self.joins[-1, 0])

    @property
    def _mean_column(self) -> int:
        """The place of the overall mean among the coordinates."""
        return 2 * len(self.joins)

    def from_free(self, free: Floats) -> tuple[Floats, Floats]:
        """Return the free vectors' coordinates, and the log of d(coordinates) / d(free).

        Both hold NaN for a point off the chart, where an upper theta is below its lower one.
        """
        theta, weights = _theta_and_weights(self.space, free)
        columns = []
        with np.errstate(all="ignore"):
            log_jacobian = np.log(theta * (1 - theta) * weights).sum(axis=1)
            for upper, lower in self.joins:
                total = weights[:, upper] + weights[:, lower]
                upper_share = weights[:, upper] / total
                lower_share = weights[:, lower] / total
                gap = theta[:, upper] - theta[:, lower]
                columns.append(np.log(upper_share / lower_share))
                columns.append(np.log(gap * np.sqrt(upper_share * lower_share)))
                log_jacobian -= np.log(total * upper_share * lower_share * gap)
                theta[:, upper] = theta[:, lower] + upper_share * gap
                weights[:, upper] = total
            mean = theta[:, self._root]
            columns.append(logit(mean))
            log_jacobian -= np.log(mean * (1 - mean))
        other_blocks = free[:, self._mean_column + 1 :]
        return np.column_stack([*columns, other_blocks]), log_jacobian

    def to_free(self, coordinates: Floats) -> Floats:
        """Undo the joins, the last first. A point whose thetas leave the range 0 to 1 gets NaN."""
        shape = (len(coordinates), len(self.joins) + 1)
        theta = np.ones(shape)
        weights = np.ones(shape)
        theta[:, self._root] = expit(coordinates[:, self._mean_column])
        other_blocks = coordinates[:, self._mean_column + 1 :]
        with np.errstate(all="ignore"):
            for join in reversed(range(len(self.joins))):
                upper, lower = self.joins[join]
                log_odds = coordinates[:, 2 * join]
                log_sd = coordinates[:, 2 * join + 1]
                upper_share = expit(log_odds)
                lower_share = expit(-log_odds)
                gap = np.exp(log_sd) / np.sqrt(upper_share * lower_share)
                theta[:, lower] = theta[:, upper] - upper_share * gap
                theta[:, upper] += lower_share * gap
                weights[:, lower] = weights[:, upper] * lower_share
                weights[:, upper] *= upper_share
            log_weight_ratios = np.log(weights[:, :-1] / weights[:, -1:])
            free = np.hstack([logit(theta), log_weight_ratios, other_blocks])
        return np.where(np.isfinite(free).all(axis=1, keepdims=True), free, np.nan)


def natural_joins(space: Space, free: Floats) -> Ints:
    """Join each draw's coins (draw, join, 2), always the two whose merging loses least variance."""
    theta, weights = _theta_and_weights(space, free)
    n_draws, n_coins = theta.shape
    draw = np.arange(n_draws)
    merged = np.zeros(theta.shape, dtype=bool)
    same_coin = np.eye(n_coins, dtype=bool)
    joins = np.empty((n_draws, n_coins - 1, 2), dtype=np.int64)
    for join in range(n_coins - 1):
        # These tables are (draw, upper, lower).
        gap = theta[:, :, None] - theta[:, None, :]
        upper_weight = weights[:, :, None]
        lower_weight = weights[:, None, :]
        total = upper_weight + lower_weight + 1e-300
        lost_variance = gap**2 * upper_weight * lower_weight / total
        ruled_out = (gap < 0) | merged[:, :, None] | merged[:, None, :] | same_coin
        lost_variance[ruled_out] = np.inf

        upper, lower = np.divmod(lost_variance.reshape(n_draws, -1).argmin(axis=1), n_coins)
        joins[:, join] = np.column_stack([upper, lower])
        theta[draw, upper] -= (gap * lower_weight / total)[draw, upper, lower]
        weights[draw, upper] = total[draw, upper, lower]
        merged[draw, lower] = True
    return joins


def _theta_and_weights(space: Space, free: Floats) -> tuple[Floats, Floats]:
    """Return both as new arrays (point, coin), which the caller may overwrite."""
    parameters = space.constrain(space.unpack(free))
    return parameters["theta"].reshape(len(free), -1), parameters["weights"]
