"""Means and sds that a distant region of little mass would otherwise leave to the seed.

A region with 0.01% of the posterior is in one run of 4,000 draws and not in the next, yet it can
hold most of a variance. So n2 points are also drawn from a proposal q that favours such regions,
and pooled with n1 of the draws from the posterior p. A point of either kind has the weight

    p(x) / (n1 · p(x) + n2 · q(x)),

which is the balance heuristic of multiple importance sampling (Veach and Guibas, 1995). Bridge
sampling between the two sets gives the constant that normalises p.
"""

import numpy as np

from bayes_coins.engines.base import Target
from bayes_coins.posterior.evidence import bridge
from bayes_coins.posterior.moments import PosteriorMoments
from bayes_coins.posterior.sampling import Run
from em_baseline.arrays import Floats, evenly_spaced
from em_baseline.model.naming import draw_order
from em_baseline.model.space import permute
from em_baseline.model.transforms import IMPOSSIBLE

_POINTS_IN_A_FIRST_LOOK = 1500  # few, since most posteriors have no such region
_POINTS_IN_A_CLOSE_LOOK = 12_000  # where the first look finds something
_CHANGE_THAT_MATTERS = 0.05  # in sds; a well-behaved run's errors are about a third of this
_MOST_PARAMETERS = 15  # with more, hardly any importance draw would count
_LARGEST_EXPONENT = 700  # a little past this, exp overflows
_RANDOM_STREAM = 4000  # apart from every engine's streams


def mended_moments(target: Target, run: Run, moments: PosteriorMoments) -> PosteriorMoments | None:
    """Return better moments than those of the draws alone, or None if theirs will do."""
    if not _is_worth_a_look(target):
        return None
    rng = np.random.default_rng([run.order.size, _RANDOM_STREAM])
    for n_points in (_POINTS_IN_A_FIRST_LOOK, _POINTS_IN_A_CLOSE_LOOK):
        pooled = _pooled_moments(target, run, n_points, rng)
        tolerance = _CHANGE_THAT_MATTERS * pooled.sd + 1e-14
        mean_moved = np.abs(pooled.mean - moments.mean) > tolerance
        sd_moved = np.abs(pooled.sd - moments.sd) > tolerance
        swayed = mean_moved | sd_moved
        if not swayed.any():
            return None
    return moments.replaced(swayed, pooled)


def _is_worth_a_look(target: Target) -> bool:
    if not 0 < target.space.n_free <= _MOST_PARAMETERS:
        return False
    return target.is_small or len(target.modes) > 1


def _pooled_moments(
    target: Target, run: Run, n_points: int, rng: np.random.Generator
) -> PosteriorMoments:
    """Pool up to `n_points` of the run's draws with as many from the proposal."""
    from bayes_coins.engines.proposal import far_reaching  # loads numba

    space = target.space
    modes = target.modes
    draws = run.draws.points.reshape(-1, *space.shape)
    draws = draws[evenly_spaced(len(draws), n_points)]
    proposal = far_reaching(target.objective, modes)
    proposed = space.unpack(proposal.draw(n_points, rng))

    # The posterior is taken over one order of the exchangeable coins, and is 0 in the others.
    points = np.concatenate([modes.in_order(draws), proposed])
    log_ratio = _heights(target, points) - proposal.log_density(space.pack(points))
    at_draws, at_proposed = np.split(log_ratio, [len(draws)])
    out_of_order = (modes.in_order(proposed) != proposed).any(axis=(1, 2))
    weights = _balance_weights(at_draws, np.where(out_of_order, -np.inf, at_proposed))

    typical_draw = np.median(draws, axis=0)
    order = draw_order(target.problem, proposed, typical_draw, space.coins.exchangeable)
    parameters = space.constrain(np.concatenate([draws, permute(proposed, order)]))
    values = np.array([entry.of(parameters) for entry in space.entries])
    return PosteriorMoments.of_weighted(values, weights)


def _heights(target: Target, points: Floats) -> Floats:
    """Return the log density up to a constant. Compiling it pays only where it is dear."""
    from bayes_coins.engines import chains, gibbs
    from bayes_coins.kernel.density import log_densities

    if target.is_small or gibbs.refusal(target.problem):
        return target.objective.value(points)
    heights = log_densities(chains.compiled_model(target), target.space.pack(points))
    return np.maximum(heights, IMPOSSIBLE)


def _balance_weights(at_draws: Floats, at_proposed: Floats) -> Floats:
    """From log(p / q) at both sets of points, return their weights, with the draws first."""
    log_integral = bridge(at_draws, at_proposed).log_integral
    log_ratio = np.concatenate([at_draws, at_proposed])
    q_over_p = np.exp(np.minimum(log_integral - log_ratio, _LARGEST_EXPONENT))
    weights = 1 / (at_draws.size + at_proposed.size * q_over_p)
    return np.asarray(weights / weights.sum())
