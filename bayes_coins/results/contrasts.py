"""The differences between the coins' thetas, by EM and over the posterior's draws."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from bayes_coins.posterior.marginals import median_and_ends
from em_baseline.arrays import Floats
from em_baseline.model.blocks import Entry, Parameters
from em_baseline.model.space import Space


@dataclass(frozen=True)
class Contrast:
    """One coin's theta less another's. A method that was not run leaves its numbers at None.

    Attributes
    ----------
    coin, other : str
        The names of the two coins.
    item : str or None
        The item in which they are compared, if there are items.
    em : float or None
        The difference between EM's estimates.
    mean, median, lower, upper : float or None
        The posterior of the difference, with the ends of its equal-tailed interval.
    probability : float or None
        The posterior probability that the difference is above 0; None for sorted coins.
    sorted : bool
        Whether only their order tells the coins apart, so that the first is higher by construction.
    """

    coin: str
    other: str
    item: str | None
    em: float | None = None
    mean: float | None = None
    median: float | None = None
    lower: float | None = None
    upper: float | None = None
    probability: float | None = None
    sorted: bool = False


def contrasts(
    space: Space, em: Parameters | None, draws: Parameters | None, level: float
) -> list[Contrast]:
    """Return a contrast for each pair of coins in each item."""
    results = []
    for coin, other in combinations(range(len(space.coins)), 2):
        for place in range(len(space.theta.labels) if space.items else 1):
            first = Entry(space.theta, coin, place)
            second = Entry(space.theta, other, place)
            contrast = Contrast(
                coin=space.coins.names[coin],
                other=space.coins.names[other],
                item=first.label,
                sorted=_are_sorted(space, coin, other),
            )
            if em is not None:
                contrast = replace(contrast, em=float(first.of(em) - second.of(em)))
            if draws is not None:
                differences = (first.of(draws) - second.of(draws)).ravel()
                contrast = _with_posterior(contrast, differences, level)
            results.append(contrast)
    return results


def _are_sorted(space: Space, coin: int, other: int) -> bool:
    """Say whether two coins are exchangeable, and have a single theta each to be ordered by."""
    exchangeable = any(coin in members and other in members for members in space.coins.exchangeable)
    return exchangeable and space.theta.width == 1 and not space.dice


def _with_posterior(contrast: Contrast, differences: Floats, level: float) -> Contrast:
    median, lower, upper = np.quantile(differences, median_and_ends(level)).tolist()
    return replace(
        contrast,
        mean=float(differences.mean()),
        median=median,
        lower=lower,
        upper=upper,
        probability=None if contrast.sorted else float((differences > 0).mean()),
    )
