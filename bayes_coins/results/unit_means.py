"""Under a unit effect, each coin's mean rate over all its units.

Theta is the rate of the typical unit. The mean lies nearer to one half, and is what a sensitivity,
or a coin's share of heads in the long run, means.
"""

from typing import NamedTuple

import numpy as np

from bayes_coins.posterior.marginals import median_and_ends
from em_baseline.arrays import Floats
from em_baseline.model.deviation import mean_rates
from em_baseline.model.space import Space


class UnitMeans(NamedTuple):
    """Arrays have the shape of theta. A method that was not run has None."""

    em: Floats | None
    posterior: dict[str, Floats] | None  # its "mean", "sd", "median", "lower" and "upper"


def mean_thetas(space: Space, points: Floats) -> Floats:
    """Return them at each point, as (…, coin, item). With no unit effect they are the thetas."""
    sd = space.unit_sd(points)
    if sd is None:
        return space.theta.values(points)
    return mean_rates(space.theta.of(points), sd)


def unit_means(
    space: Space, estimate: Floats | None, draws: Floats | None, level: float
) -> UnitMeans:
    shape = space.theta.fixed.shape if space.items else (len(space.coins),)
    em = None if estimate is None else mean_thetas(space, estimate).reshape(shape)
    if draws is None:
        return UnitMeans(em, None)
    values = mean_thetas(space, draws).reshape(-1, *shape)
    median, lower, upper = np.quantile(values, median_and_ends(level), axis=0)
    summary = {"mean": values.mean(axis=0), "sd": values.std(axis=0), "median": median}
    return UnitMeans(em, summary | {"lower": lower, "upper": upper})
