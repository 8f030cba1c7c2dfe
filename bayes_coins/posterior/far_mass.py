"""Means and sds that a distant region of little mass would otherwise leave to the seed.

A region with 0.01% of the posterior is in one run of 4,000 draws and not in the next, yet it can
hold most of a variance. So points are also drawn from a mixture that favours such regions, and are
pooled with the draws under the balance heuristic of multiple importance sampling.
"""

import numpy as np

from bayes_coins.engines.base import Target
from bayes_coins.posterior.evidence import bridge
from bayes_coins.posterior.sampling import Run
from em_baseline.arrays import Floats, evenly_spaced
from em_baseline.model.naming import draw_order
from em_baseline.model.space import permute

_POINTS = (1500, 12_000)  # in a first look, and where that finds something
_MATTERS = 0.05  # a change, in sds; a well-behaved run's errors are about a third of this
_MOST_PARAMETERS = 15  # with more, hardly any importance draw would count


def mended_moments(target: Target, run: Run, moments: Floats) -> Floats | None:
    """Return better means, sds and their errors (4, entry), or None if the draws' own will do."""
    space = target.space
    if not 0 < space.n_free <= _MOST_PARAMETERS or not (target.is_small or len(target.modes) > 1):
        return None
    rng = np.random.default_rng([run.order.size, 4000])
    for n_points in _POINTS:
        pooled = _pooled_moments(target, run, n_points, rng)
        change = np.abs(pooled[:2] - moments[:2])
        if not (mend := (change > _MATTERS * pooled[1] + 1e-14).any(axis=0)).any():
            return None
    return np.where(mend, pooled, moments)


def _pooled_moments(target: Target, run: Run, n_points: int, rng: np.random.Generator) -> Floats:
    from bayes_coins.engines.proposal import far_reaching  # loads numba

    space, modes = target.space, target.modes
    reaching = far_reaching(target.objective, modes)
    named = run.draws.points.reshape(-1, *space.shape)
    named = named[evenly_spaced(len(named), n_points)]
    drawn = space.unpack(reaching.draw(n_points, rng))
    points = np.concatenate([modes.in_order(named), drawn])
    log_ratio = target.objective.value(points) - reaching.log_density(space.pack(points))
    log_ratio[len(named) :][(modes.in_order(drawn) != drawn).any(axis=(1, 2))] = -np.inf
    log_total = bridge(log_ratio[: len(named)], log_ratio[len(named) :])[0]
    weights = 1 / (len(named) + n_points * np.exp(np.minimum(log_total - log_ratio, 700)))
    weights /= weights.sum()
    order = draw_order(target.problem, drawn, np.median(named, axis=0), space.coins.exchangeable)
    parameters = space.constrain(np.concatenate([named, permute(drawn, order)]))
    values = np.array([entry.of(parameters) for entry in space.entries])
    offset = values - (values @ weights)[:, None]
    variance = offset**2 @ weights
    errors = np.sqrt([offset**2 @ weights**2, (offset**2 - variance[:, None]) ** 2 @ weights**2])
    sd = np.sqrt(variance)
    return np.array([values @ weights, sd, errors[0], errors[1] / (2 * sd + 1e-300)])
