"""What follows from the parameters: differences between coins, and curves over covariates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from em_baseline.arrays import Floats
from em_baseline.data.covariates import Covariates, Term, term_matrix, values_of
from em_baseline.data.names import Coded
from em_baseline.model.blocks import Parameters
from em_baseline.model.space import Space

_POINTS_ON_A_CURVE = 60


@dataclass(frozen=True)
class Contrast:
    """One coin's theta less another's. For sorted coins `probability` would be 1, and is None."""

    coin: str
    other: str
    item: str | None
    em: float | None
    mean: float | None = None
    median: float | None = None
    lower: float | None = None
    upper: float | None = None
    probability: float | None = None  # that the difference is above 0
    sorted: bool = False


def contrasts(
    space: Space, em: Parameters | None, draws: Parameters | None, level: float
) -> list[Contrast]:
    coins, found = space.coins, []
    shape = len(coins), space.theta.width
    unnamed = {pair for members in coins.exchangeable for pair in combinations(members.tolist(), 2)}
    for first, second in combinations(range(len(coins)), 2):
        by_order = (first, second) in unnamed and space.theta.width == 1
        for place, item in enumerate(space.items or [None]):
            estimate, posterior = None, {}
            if em is not None:
                estimate = float(np.subtract(*em["theta"].reshape(shape)[[first, second], place]))
            if draws is not None:
                gap = np.subtract(*draws["theta"].reshape(-1, *shape)[:, [first, second], place].T)
                ends = np.quantile(gap, [0.5, (1 - level) / 2, (1 + level) / 2]).tolist()
                posterior = dict(zip(("median", "lower", "upper"), ends, strict=True))
                posterior |= {
                    "mean": float(gap.mean()),
                    "probability": None if by_order else float((gap > 0).mean()),
                }
            found.append(
                Contrast(
                    coins.names[first],
                    coins.names[second],
                    item,
                    estimate,
                    sorted=by_order,
                    **posterior,
                )
            )
    return found


class Curve(NamedTuple):
    """Each coin's rate or weight along one column, with the others at their reference."""

    column: str
    along: Floats  # the column's values, or the numbers of its levels
    levels: tuple[str, ...]  # empty for a number with many values
    em: Floats | None  # (coin, place)
    posterior: Floats | None  # (3, coin, place): the median, and the interval's ends


def rate_curves(
    space: Space, covariates: Covariates, em: Floats | None, draws: Floats | None, level: float
) -> list[Curve]:
    """With items, these are for the first."""

    def rates(points: Floats, rows: Floats) -> Floats:
        return space.rates(points, np.zeros(len(rows), dtype=np.int64), rows)

    return _curves(rates, space.terms, covariates, em, draws, level)


def weight_curves(
    space: Space, covariates: Covariates, em: Floats | None, draws: Floats | None, level: float
) -> list[Curve]:
    def weights(points: Floats, rows: Floats) -> Floats:
        return np.exp(space.log_weights(points, rows))

    return _curves(weights, space.weight_terms, covariates, em, draws, level)


def _curves(
    value: Callable[[Floats, Floats], Floats],
    terms: Sequence[Term],
    covariates: Covariates,
    em: Floats | None,
    draws: Floats | None,
    level: float,
) -> list[Curve]:
    curves = []
    for name, column in covariates.distinct.items():
        seen, own = np.unique(values_of(column)), [term.column == name for term in terms]
        levels = (
            column.names if isinstance(column, Coded) else ("0", "1") * (seen.tolist() == [0, 1])
        )
        along = seen if levels else np.linspace(seen[0], seen[-1], _POINTS_ON_A_CURVE)
        rows = np.zeros((along.size, len(terms)))
        places = Coded(along.astype(np.int32), levels) if isinstance(column, Coded) else along
        rows[:, own] = term_matrix([term for term in terms if term.column == name], {name: places})
        ends = [0.5, (1 - level) / 2, (1 + level) / 2]
        posterior = None if draws is None else np.quantile(value(draws, rows), ends, axis=0)
        curves.append(
            Curve(name, along, levels, None if em is None else value(em, rows), posterior)
        )
    return curves
