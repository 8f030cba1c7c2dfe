"""The best fit: the search's winner, finished to full precision and named."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from em_baseline.arrays import Floats, Ints
from em_baseline.model.blocks import Estimates, Parameters, Role
from em_baseline.model.naming import estimate_order, log_prior_by_name
from em_baseline.model.objective import Objective
from em_baseline.model.space import Space
from em_baseline.model.transforms import LOG_ZERO
from em_baseline.search.climb import climb
from em_baseline.search.optima import BEST_FIT, LocalOptimum, find_optima, swappable
from em_baseline.search.placing import without

FULL_PRECISION = 1e-13
_NEARLY_FREE = 1e-3  # a simplification that costs more than this is not tried
_MOST_TRIED_ALONE = 20  # thetas near a boundary


@dataclass(frozen=True, eq=False)
class Optimum(Estimates):
    """A point where the objective is highest in its neighbourhood.

    Attributes
    ----------
    parameters : dict of arrays
        The values by block, which are also attributes: `theta`, `weights` and any others.
    log_likelihood : float
        With the binomial coefficients.
    log_prior : float
        Up to a constant; 0 for maximum likelihood.
    """

    parameters: Parameters
    log_likelihood: float
    log_prior: float = 0.0

    @property
    def height(self) -> float:
        """What was climbed: the log likelihood, plus the log prior if there is one."""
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
    ) -> Path:
        """Make a path of points, with the coins in these sets named by where it ends."""
        points = points[:, estimate_order(objective.problem, points[-1], sets)]
        log_prior = objective.log_prior(points)
        return cls(
            parameters=objective.space.constrain(points),
            log_likelihood=objective.value(points) - log_prior,
            log_prior=log_prior,
            converged=converged,
        )

    def __len__(self) -> int:
        return self.log_likelihood.size

    def __getitem__(self, step: int) -> Optimum:
        parameters = {name: values[step] for name, values in self.parameters.items()}
        return Optimum(parameters, float(self.log_likelihood[step]), float(self.log_prior[step]))


def best_fit(objective: Objective, seed: int = 0) -> tuple[Path, list[Optimum]]:
    """Return the winning start's path and the distinct optima, the best first."""
    space = objective.space
    sets = swappable(objective)
    optima = find_optima(objective, BEST_FIT, seed)
    margin = 10 * (BEST_FIT.tolerance + objective.rounding)
    n_tied = sum(optimum.value > optima[0].value - margin for optimum in optima)

    paths = [Path.named(objective, *_finished(objective, o), sets) for o in optima[:n_tied]]
    paths.sort(key=lambda path: _preference(space, path[-1]), reverse=True)
    tied: dict[tuple[float, ...], Optimum] = {}
    for path in paths:  # finishing may have brought some together
        tied.setdefault(tuple(path[-1].theta.round(6).flat), path[-1])
    lesser = [
        Path.named(objective, optimum.point[None], True, sets)[0]
        for optimum in optima[n_tied:]
        if optimum.converged
    ]
    return paths[0], [*tied.values(), *lesser]


def _preference(space: Space, optimum: Optimum) -> tuple[float, ...]:
    """Among equally good optima, prefer the highest prior density and then the highest thetas."""
    density = np.trace(log_prior_by_name(space, space.unconstrain(optimum.parameters)))
    return (round(float(density), 4), *optimum.theta.round(6).flat)


def _finished(objective: Objective, optimum: LocalOptimum) -> tuple[Floats, bool]:
    """Climb to full precision, then land on any boundary that the climb was only nearing."""
    space = objective.space
    ascent = climb(objective, optimum.point[None], FULL_PRECISION, max_steps=2000)
    path = [*optimum.path(), *ascent.path(0)[1:]]
    value = ascent.value[0]
    converged = bool(ascent.converged[0])
    while simpler := list(_simplifications(objective, path[-1])):
        points = space.conformed(np.array(simpler))
        points = points[objective.value(points) > value - _NEARLY_FREE]
        if not len(points):
            break
        ascent = climb(objective, points, FULL_PRECISION)
        # A climb may leave the boundary again at no cost, and would then be tried for ever.
        is_simpler = _simplicity(space, ascent.points) > _simplicity(space, path[-1])
        as_good = np.flatnonzero(is_simpler & (ascent.value >= value - objective.rounding))
        if not as_good.size:
            break
        path.append(ascent.points[as_good[0]])
        converged = bool(ascent.converged[as_good[0]])
    path[-1] = _with_idle_coins_tidied(space, path[-1])
    return np.array(path), converged


def _simplicity(space: Space, points: Floats) -> np.ndarray:
    """Count the values that are on a boundary. A dropped coin counts for more than all others."""
    on_boundary = np.abs(points) > -LOG_ZERO / 2
    n_dropped = on_boundary[..., space.weights.columns.start].sum(axis=-1)
    return np.asarray(n_dropped * space.estimated.size + on_boundary.sum(axis=(-2, -1)))


def _simplifications(objective: Objective, point: Floats) -> Iterator[Floats]:
    """Yield the point with one coin dropped, or with some values on their boundary."""
    space = objective.space
    log_weight = space.log_weight(point)
    in_use = log_weight > LOG_ZERO / 2
    if space.free_weights and in_use.sum() > 1:
        for coin in np.argsort(log_weight)[(~in_use).sum() :]:
            merged = without(space, coin, point)
            if space.coins.labelled[coin]:  # it is still needed for the rounds that name it
                space.theta.of(merged)[...] = space.theta.of(point)
            yield merged

    movable = space.estimated & in_use[:, None] & (np.abs(point) < -LOG_ZERO / 2)
    nearer_edge = np.where(point < 0, LOG_ZERO, -LOG_ZERO)
    # A theta is nearing 0 if hardly any heads hold it up, and 1 if hardly any tails hold it down.
    expectation = objective.expect(point[None])
    support = np.where(point < 0, expectation.up[0], expectation.down[0])
    nearing = movable & space.mask(space.theta) & (support < _NEARLY_FREE)
    if nearing.sum() > 1:
        yield np.where(nearing, nearer_edge, point)
    for tie in space.tie[nearing][:_MOST_TRIED_ALONE]:
        yield np.where(space.tie == tie, nearer_edge, point)

    for block in space.further_blocks:
        if block.role == Role.DISPERSION:
            for tie in np.unique(space.tie[movable & space.mask(block)]):
                for boundary in block.transform.boundaries:
                    yield np.where(space.tie == tie, boundary, point)


def _with_idle_coins_tidied(space: Space, point: Floats) -> Floats:
    """A coin of no weight has no theta. It repeats the lowest, so as not to look like a finding."""
    weightless = space.log_weight(point) < LOG_ZERO / 2
    idle = weightless & ~space.coins.labelled
    if not idle.any():
        return point
    lowest = np.where(weightless, np.inf, space.theta.of(point).mean(axis=1)).argmin()
    columns = (space.estimated[lowest] & ~space.mask(space.weights)) | space.mask(space.theta)
    return space.conformed(np.where(idle[:, None] & columns, point[lowest], point))
