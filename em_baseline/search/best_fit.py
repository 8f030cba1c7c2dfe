"""The best fit: the search's winner, finished to full precision and named."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from em_baseline.arrays import Floats, Ints
from em_baseline.model.naming import estimate_order, log_prior_by_name
from em_baseline.model.objective import Objective
from em_baseline.model.space import Estimates, Parameters, Space
from em_baseline.model.transforms import LOG_ZERO
from em_baseline.search.climb import climb
from em_baseline.search.optima import BEST_FIT, LocalOptimum, find_optima, swappable
from em_baseline.search.starts import without

FULL_PRECISION = 1e-13
_NEARLY_FREE = 1e-3  # a simplification that costs more than this is not tried
_MOST_TRIED_ALONE = 20  # thetas near a boundary


@dataclass(frozen=True, eq=False)
class Optimum(Estimates):
    """A point where the objective is highest in its neighbourhood."""

    parameters: Parameters
    log_likelihood: float
    log_prior: float = 0.0  # up to a constant; 0 for maximum likelihood

    @property
    def height(self) -> float:
        return self.log_likelihood + self.log_prior


@dataclass(frozen=True, eq=False)
class Path(Estimates):
    """The steps from one start, the start included. Every array starts with (step,)."""

    parameters: Parameters
    log_likelihood: Floats
    log_prior: Floats
    converged: bool

    @classmethod
    def named(
        cls, objective: Objective, points: Floats, converged: bool, sets: Iterable[Ints]
    ) -> "Path":
        """Make a path of points, with the coins in these sets named by where it ends."""
        space, prior = objective.space, objective.prior
        points = points[:, estimate_order(space, points[-1], sets)]
        log_prior = prior.by_coin(points).sum(axis=1) if prior else np.zeros(len(points))
        return cls(
            space.constrain(points), objective.value(points) - log_prior, log_prior, converged
        )

    def __len__(self) -> int:
        return self.log_likelihood.size

    def __getitem__(self, step: int) -> Optimum:
        parameters = {name: values[step] for name, values in self.parameters.items()}
        return Optimum(parameters, float(self.log_likelihood[step]), float(self.log_prior[step]))


def best_fit(
    objective: Objective, seed: int = 0, hints: Floats | None = None
) -> tuple[Path, list[Optimum]]:
    """Return the winning start's path and the distinct optima, the best first."""
    space, sets = objective.space, swappable(objective)
    found = find_optima(objective, BEST_FIT, seed, hints)
    tie = 10 * (BEST_FIT.tolerance + objective.rounding)
    tied = [optimum for optimum in found if optimum.value > found[0].value - tie]
    paths = [Path.named(objective, *_finished(objective, optimum), sets) for optimum in tied]
    paths.sort(key=lambda path: _preference(space, path[-1]), reverse=True)
    optima = {tuple(path[-1].theta.round(6).flat): path[-1] for path in reversed(paths)}
    others = [
        Path.named(objective, optimum.point[None], True, sets)[0]
        for optimum in found[len(tied) :]
        if optimum.converged
    ]
    return paths[0], sorted(optima.values(), key=lambda o: _preference(space, o))[::-1] + others


def _preference(space: Space, optimum: Optimum) -> tuple[float, ...]:
    density = np.trace(log_prior_by_name(space, space.unconstrain(optimum.parameters)))
    return (round(float(density), 4), *optimum.theta.round(6).flat)


def _finished(objective: Objective, optimum: LocalOptimum) -> tuple[Floats, bool]:
    """Climb to full precision, then land on any boundary that the climb was only nearing."""
    space = objective.space
    ascent = climb(objective, optimum.point[None], FULL_PRECISION, max_steps=2000)
    path = [*optimum.path(), *ascent.path(0)[1:]]
    value, converged = ascent.value[0], bool(ascent.converged[0])
    while simpler := list(_simplifications(objective, path[-1])):
        points = space.conformed(np.array(simpler))
        points = points[objective.value(points) > value - _NEARLY_FREE]
        if not len(points):
            break
        ascent = climb(objective, points, FULL_PRECISION)
        if not (free := np.flatnonzero(ascent.value >= value - objective.rounding)).size:
            break
        path.append(ascent.points[free[0]])
        converged = bool(ascent.converged[free[0]])
    path[-1] = _with_idle_coins_tidied(space, path[-1])
    return np.array(path), converged


def _simplifications(objective: Objective, point: Floats) -> Iterator[Floats]:
    """Yield the point with one coin dropped, or with thetas or spreads at 0 or 1."""
    space = objective.space
    weights = point[:, space.weight_column]
    in_use = weights > LOG_ZERO / 2
    if space.free_weights and in_use.sum() > 1:
        for coin in np.argsort(weights)[(~in_use).sum() :]:
            merged = without(space, coin, point)
            if space.coins.labelled[coin]:  # it is still needed for the rounds that name it
                merged[:, space.theta_columns] = point[:, space.theta_columns]
            yield merged
    edge = np.where(point < 0, LOG_ZERO, -LOG_ZERO)
    off_edge = space.estimated & in_use[:, None] & (np.abs(point) < -LOG_ZERO / 2)
    sums = objective.expect(point[None])
    # A theta is nearing 0 if hardly any heads hold it up, and 1 if hardly any tails hold it down.
    nearing = off_edge & (np.where(point < 0, sums.up[0], sums.down[0]) < _NEARLY_FREE)
    nearing[:, space.theta_columns.stop :] = False
    if nearing.sum() > 1:
        yield np.where(nearing, edge, point)
    for tie in space.tie[nearing][:_MOST_TRIED_ALONE]:
        yield np.where(space.tie == tie, edge, point)
    if (column := space.spread_column) is not None:
        for tie in np.unique(space.tie[off_edge[:, column], column]):
            yield np.where(space.tie == tie, LOG_ZERO, point)
            yield np.where(space.tie == tie, -LOG_ZERO, point)


def _with_idle_coins_tidied(space: Space, point: Floats) -> Floats:
    """A coin of no weight has no theta; one that repeats another's does not look like a finding."""
    idle = point[:, space.weight_column] < LOG_ZERO / 2
    if not (idle & ~space.coins.labelled).any():
        return point
    lowest = np.where(idle, np.inf, point[:, space.theta_columns].mean(axis=1)).argmin()
    copied = (idle & ~space.coins.labelled)[:, None] & space.estimated & space.estimated[lowest]
    copied[:, space.weight_column] = False
    copied[idle, space.theta_columns] |= ~space.coins.labelled[idle, None]
    return space.conformed(np.where(copied, point[lowest], point))
