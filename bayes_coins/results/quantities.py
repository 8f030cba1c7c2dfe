"""Numbers that follow from the parameters, such as a predictive value, by both methods."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bayes_coins.posterior.marginals import Marginal
from em_baseline.arrays import Floats
from em_baseline.fitting import objective_of
from em_baseline.uncertainty.derived import Function, derived_ends

if TYPE_CHECKING:
    from bayes_coins.results.comparison import Comparison

_MOST_WORK = 50_000_000  # draws times the values that each takes; past it the draws are thinned


@dataclass(frozen=True)
class Quantity:
    """One such number. A method that was not run leaves its fields at None."""

    em: float | None = None
    em_interval: tuple[float, float] | None = None
    posterior: Marginal | None = None
    above_zero: float | None = None  # the posterior probability

    @property
    def value(self) -> float:
        """The posterior's median, or else EM's estimate."""
        if self.posterior:
            return self.posterior.median
        assert self.em is not None
        return self.em

    @property
    def interval(self) -> tuple[float, float]:
        """The posterior's interval, or else EM's."""
        if self.posterior:
            return self.posterior.lower, self.posterior.upper
        assert self.em_interval is not None
        return self.em_interval

    def as_row(self) -> dict[str, float]:
        """Return its numbers under the names that `summary` has for them."""
        row: dict[str, float] = {}
        if self.em is not None and self.em_interval:
            lower, upper = self.em_interval
            row |= {"em": self.em, "em_lower": lower, "em_upper": upper}
        if self.posterior:
            for name in ("mean", "sd", "lower", "upper", "median"):
                row[name] = getattr(self.posterior, name)
        return row


def quantities(
    comparison: Comparison, function: Function, *, is_chance: bool = True, cost: int = 1
) -> list[Quantity]:
    """Return each value of a function of the points. `cost` is its work for one point."""
    by_em = _by_em(comparison, function, is_chance=is_chance)
    by_posterior = _by_posterior(comparison, function, cost)
    n_values = max(len(by_em), len(by_posterior))
    return [
        Quantity(*of_em, *of_posterior)
        for of_em, of_posterior in zip(
            by_em or [(None, None)] * n_values,
            by_posterior or [(None, None)] * n_values,
            strict=True,
        )
    ]


def _by_em(
    comparison: Comparison, function: Function, *, is_chance: bool
) -> list[tuple[float | None, tuple[float, float] | None]]:
    fit = comparison.em
    if fit is None:
        return []
    values = function(fit.point[None])[0]
    objective = objective_of(fit.problem, fit.estimate)
    ends = derived_ends(objective, fit.point, function, comparison.level, is_chance=is_chance)
    return [
        (value, tuple(pair)) for value, pair in zip(values.tolist(), ends.tolist(), strict=True)
    ]


def _by_posterior(
    comparison: Comparison, function: Function, cost: int
) -> list[tuple[Marginal | None, float | None]]:
    if comparison.tree is None:
        return []
    from bayes_coins.posterior.own_variables import marginals_of_chains

    points = comparison.points()
    n_chains, n_draws = points.shape[:2]
    points = points[:, :: math.ceil(n_chains * n_draws * cost / _MOST_WORK)]
    values = np.stack([function(chain) for chain in points]).transpose(2, 0, 1)
    marginals = marginals_of_chains(values, comparison.level)
    return list(zip(marginals, (values > 0).mean(axis=(1, 2)).tolist(), strict=True))


def side_by_side(tables: Iterable[Floats]) -> Floats:
    """Join tables (point, …) into the values (point, quantity) that `quantities` wants."""
    return np.concatenate([table.reshape(len(table), -1) for table in tables], axis=1)
