"""Whether draws can be trusted."""

from dataclasses import dataclass

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import ndtri

from bayes_coins.engines.base import Draws, Target
from em_baseline.arrays import Floats, Ints, evenly_spaced
from em_baseline.model.blocks import Parameters
from em_baseline.model.space import Space

MAX_R_HAT = 1.01
MIN_ESS = 400
MAX_DIVERGENT_SHARE = 0.001
MODE_THAT_COUNTS = 0.02  # share of the posterior
_MODE_NOT_TO_MISS = 0.005  # by all chains together
# With fewer, even independent draws would often miss the marks above.
FEWEST_DRAWS_IN_ALL, FEWEST_DRAWS_IN_A_CHAIN = 800, 100


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """Arrays run over the space's entries; NaN where fixed or not computable."""

    ess_bulk: Floats
    ess_tail: Floats
    r_hat: Floats
    divergences: int | None
    faults: tuple[str, ...]
    enough_draws: bool

    @property
    def converged(self) -> bool | None:
        return not self.faults if self.enough_draws else None


def diagnose(space: Space, parameters: Parameters, draws: Draws) -> Diagnostics:
    """Check named draws against the marks for R-hat, ESS and divergences."""
    n_chains, n_draws = draws.points.shape[:2]
    table = np.full((3, len(space.entries)), np.nan)
    varying = np.array([space.varies(entry) for entry in space.entries])
    distinct = set(space.distinct_entries)
    checked = np.array([entry in distinct for entry in space.entries])
    if checked.any() and n_draws >= 4:
        values = (entry.of(parameters) for entry in space.distinct_entries)
        with np.errstate(invalid="ignore", divide="ignore"):  # a stuck chain has no variance
            table[:, checked] = np.transpose([_mixing(chains) for chains in values])
    for mirror in np.flatnonzero(varying & ~checked):  # one weight is 1 minus the other
        table[:, mirror] = table[:, mirror - 1]

    faults = []
    if varying.any():
        ess, r_hat = table[:2, varying].min(), table[2, varying].max()
        if not r_hat <= MAX_R_HAT:
            faults.append(f"R-hat is {r_hat:.3f}, above {MAX_R_HAT}")
        if not ess >= MIN_ESS:
            faults.append(f"the smallest ESS is {ess:.0f}, below {MIN_ESS}")
    divergences = None if draws.divergences is None else int(draws.divergences.sum())
    n_steps = n_chains * n_draws * draws.steps_per_draw
    if divergences and divergences >= MAX_DIVERGENT_SHARE * n_steps:
        faults.append(f"{divergences:,} of {n_steps:,} steps diverged")
    enough = not varying.any() or (
        n_chains > 1
        and n_draws >= FEWEST_DRAWS_IN_A_CHAIN
        and n_chains * n_draws >= FEWEST_DRAWS_IN_ALL
    )
    return Diagnostics(table[0], table[1], table[2], divergences, tuple(faults), enough)


def _mixing(chains: Floats) -> tuple[float, float, float]:
    """Return ArviZ's bulk ESS, tail ESS and R-hat. Its own ranking takes twice as long."""
    tail = array_stats.ess(chains, method="tail", prob=(0.05, 0.95))
    if (n_draws := chains.shape[1]) % 2:  # split chains leave out the middle draw
        chains = np.delete(chains, n_draws // 2, axis=1)
    scores, r_hat = _normal_scores(chains), np.nan
    if len(chains) > 1:
        folded = _normal_scores(np.abs(chains - np.median(chains)))
        r_hat = max(array_stats.rhat(ranked, method="split") for ranked in (scores, folded))
    return array_stats.ess(scores, method="mean"), tail, r_hat


def _normal_scores(values: Floats) -> Floats:
    """Blom's, with tied values at their mean rank."""
    _, which, ties = np.unique(values, return_inverse=True, return_counts=True)
    ranks = np.cumsum(ties) - (ties - 1) / 2
    return np.asarray(ndtri((ranks - 3 / 8) / (values.size + 1 / 4))[which])


def mode_of_draw(draws: Draws, target: Target) -> Ints:
    """Assign draws (chain, draw), thinned, to the optimum that explains each best."""
    from bayes_coins.engines.proposal import laplace  # loads numba

    points = draws.points[:, evenly_spaced(draws.points.shape[1], 2000)]
    free = target.space.pack(target.modes.in_order(points))
    scores = laplace(target.modes).log_components(free.reshape(-1, free.shape[-1]))
    return np.asarray(scores.argmax(axis=1).reshape(free.shape[:2]))


def unvisited_modes(draws: Draws, target: Target) -> tuple[str, ...]:
    """Return a fault if chains missed a mode of real mass. Chains in one mode pass R-hat."""
    mass = target.modes.above(_MODE_NOT_TO_MISS).mass
    if mass.size == 1:
        return ()
    visited = (mode_of_draw(draws, target)[..., None] == np.arange(mass.size)).any(axis=1)
    if visited.any(axis=0).all() and visited[:, mass > MODE_THAT_COUNTS].all():
        return ()
    return ("not every chain reached every mode of the posterior",)
