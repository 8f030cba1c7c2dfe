"""Which of the posterior's modes the draws lie in.

A draw x belongs to the mode m with the highest mass[m] · t(x | centre[m], covariance[m]), where
mass, centre and covariance come from Laplace's approximation there (Tierney and Kadane, 1986).
"""

import numpy as np

from bayes_coins.engines.base import Draws, Target
from em_baseline.arrays import Ints, evenly_spaced

MODE_THAT_COUNTS = (
    0.02  # a share of the posterior: such a mode is reported, and every chain needs it
)
_MODE_NOT_TO_MISS = 0.005  # a share of the posterior: some chain must reach such a mode
_MOST_DRAWS_ASSIGNED = 2000  # in each chain, which is plenty to measure those shares


def mode_of_draw(draws: Draws, target: Target) -> Ints:
    """Thin the draws, and return the mode (chain, draw) that explains each of them best."""
    from bayes_coins.engines.proposal import laplace  # loads numba

    kept = evenly_spaced(draws.points.shape[1], _MOST_DRAWS_ASSIGNED)
    free = target.space.pack(target.modes.in_order(draws.points[:, kept]))
    n_chains, n_kept, n_free = free.shape
    log_density_by_mode = laplace(target.modes).log_components(free.reshape(-1, n_free))
    return np.asarray(log_density_by_mode.argmax(axis=1).reshape(n_chains, n_kept))


def missed_a_mode(draws: Draws, target: Target) -> bool:
    """Say whether the chains missed a mode of real mass. R-hat cannot, if they all missed it."""
    mass = target.modes.above(_MODE_NOT_TO_MISS).mass
    if mass.size == 1:
        return False
    is_in_mode = mode_of_draw(draws, target)[..., None] == np.arange(mass.size)
    visited = is_in_mode.any(axis=1)  # (chain, mode)
    some_chain_reached_each = visited.any(axis=0).all()
    all_chains_reached_the_heavy = visited[:, mass > MODE_THAT_COUNTS].all()
    return not (some_chain_reached_each and all_chains_reached_the_heavy)
