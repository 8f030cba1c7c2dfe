"""Tempered scouts, which look for mass that the gibbs engine's proposal would not reach.

A posterior can have a long thin arm or a shoulder that is no optimum. Jumps from t's at the optima
never land there, and chains that all miss it pass every diagnostic. Raised to a power below 1 the
density is flatter, so Hamiltonian moves soon enter such a region (Geyer, 1991). Importance weights
then say how much of the posterior lies there, and the proposal gets components that cover it.
"""

import math

import numpy as np

from bayes_coins.engines.chains import Chains
from bayes_coins.kernel.chain import HAMILTONIAN, JUMP, Recipe
from bayes_coins.kernel.fitting import fitted_to
from bayes_coins.kernel.student_t import TMixture
from em_baseline.arrays import Floats

_DRAWS_IN_ALL = 300  # in one expedition
_MOST_EXPEDITIONS = 5
_LEAPFROGS = 7
_OUT_OF_REACH = math.log(50)  # the posterior's density over the proposal's
_WORTH_REACHING = 3e-4  # share of the posterior
_SHARE_FOR_A_FIND = 0.15  # of the proposal
_MOST_PARAMETERS = 40  # with more, the engine relies on local moves and not on jumps


def scout(chains: Chains) -> bool:
    """Extend the chains' proposal until it reaches all that the scouts find; say if it had to."""
    n_chains, n_free = chains.positions.shape
    if n_free > _MOST_PARAMETERS:
        return False
    # The more parameters, the less heat leaves the importance weights of any use.
    power = 1 / (1 + 3 / math.sqrt(n_free))
    recipe = Recipe(
        moves=np.array([JUMP, HAMILTONIAN]),
        moves_per_draw=2,
        metric=chains.proposal.root[0] / math.sqrt(power),
        step_size=0.7 * n_free**-0.25,
        n_leapfrogs=_LEAPFROGS,
        power=power,
    )
    home = chains.positions
    first_proposal = chains.proposal
    n_draws = math.ceil(_DRAWS_IN_ALL / n_chains)
    for _ in range(_MOST_EXPEDITIONS):
        proposal = chains.proposal
        chains.proposal = proposal.widened(1 / math.sqrt(power))
        draws, _, heights = chains.run(recipe, n_draws, "Looking for outlying mass")
        chains.proposal = proposal
        missed = _out_of_reach(proposal, draws.reshape(-1, n_free), heights.ravel(), power)
        if not len(missed):
            break
        cover = fitted_to(missed, recipe.metric @ recipe.metric.T, chains.tuning_rng, roughly=True)
        chains.proposal = proposal.joined(cover, _SHARE_FOR_A_FIND)
    chains.positions = home
    return chains.proposal is not first_proposal


def _out_of_reach(proposal: TMixture, draws: Floats, heights: Floats, power: float) -> Floats:
    """Return the scouts' draws that the proposal all but lacks, if together they matter."""
    mass = np.exp((1 - power) * (heights - heights.max()))
    mass /= mass.sum()
    log_ratio = heights - proposal.log_density(draws)
    usual = np.quantile(log_ratio, 0.3, weights=mass, method="inverted_cdf")
    missed = log_ratio > usual + _OUT_OF_REACH
    return np.asarray(draws[missed] if mass[missed].sum() > _WORTH_REACHING else draws[:0])
