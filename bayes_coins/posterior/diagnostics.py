"""Whether draws can be trusted: R-hat, the effective sample size (ESS), and divergences.

    R-hat = √(variance over all chains / variance within a chain)
    ESS = draws / (1 + 2 Σ autocorrelations)

Both are taken on split chains of normal scores, as in Vehtari, Gelman, Simpson, Carpenter and
Bürkner (2021), and the marks for them are that paper's.
"""

from dataclasses import dataclass

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import ndtri

from bayes_coins.engines.base import Draws
from em_baseline.arrays import Floats
from em_baseline.model.blocks import Parameters
from em_baseline.model.space import Space

MAX_R_HAT = 1.01
MIN_ESS = 400
MAX_DIVERGENT_SHARE = 0.001  # of the sampler's steps

# With fewer draws than these, even independent ones would often miss the marks above.
FEWEST_DRAWS_IN_ALL = 800
FEWEST_DRAWS_IN_A_CHAIN = 100

_FEWEST_DRAWS_TO_SPLIT = 4  # each half of a chain needs two, to have a variance


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """How well the chains mixed.

    The arrays run over the space's entries, and are NaN where one is fixed or draws are too few.
    """

    ess_bulk: Floats
    ess_tail: Floats
    r_hat: Floats
    divergences: int | None  # None from an engine that cannot diverge
    faults: tuple[str, ...]  # each mark that was missed, in words
    enough_draws: bool

    @property
    def converged(self) -> bool | None:
        """Whether every mark was met; None where the draws are too few to tell."""
        if not self.enough_draws:
            return None
        return not self.faults


def diagnose(space: Space, parameters: Parameters, draws: Draws) -> Diagnostics:
    """Check named draws against the marks for R-hat, ESS and divergences."""
    n_chains, n_draws = draws.points.shape[:2]
    ess_bulk, ess_tail, r_hat = _mixing_by_entry(space, parameters).T
    varying = np.array([space.varies(entry) for entry in space.entries])

    faults = []
    enough_draws = True
    if varying.any():
        enough_draws = are_enough(n_chains, n_draws)
        largest_r_hat = r_hat[varying].max()
        smallest_ess = np.minimum(ess_bulk, ess_tail)[varying].min()
        if np.isnan(largest_r_hat) or largest_r_hat > MAX_R_HAT:
            faults.append(f"R-hat is {largest_r_hat:.3f}, above {MAX_R_HAT}")
        if np.isnan(smallest_ess) or smallest_ess < MIN_ESS:
            faults.append(f"the smallest ESS is {smallest_ess:.0f}, below {MIN_ESS}")

    divergences = None
    if draws.divergences is not None:
        divergences = int(draws.divergences.sum())
        n_steps = n_chains * n_draws * draws.steps_per_draw
        if divergences >= MAX_DIVERGENT_SHARE * n_steps:
            faults.append(f"{divergences:,} of {n_steps:,} steps diverged")

    return Diagnostics(
        ess_bulk=ess_bulk,
        ess_tail=ess_tail,
        r_hat=r_hat,
        divergences=divergences,
        faults=tuple(faults),
        enough_draws=enough_draws,
    )


def are_enough(n_chains: int, n_draws: int) -> bool:
    return (
        n_chains > 1
        and n_draws >= FEWEST_DRAWS_IN_A_CHAIN
        and n_chains * n_draws >= FEWEST_DRAWS_IN_ALL
    )


def _mixing_by_entry(space: Space, parameters: Parameters) -> Floats:
    """Return the bulk ESS, tail ESS and R-hat of each entry: (entry, 3)."""
    table = np.full((len(space.entries), 3), np.nan)
    distinct = set(space.distinct_entries)
    for row, entry in enumerate(space.entries):
        if entry in distinct:
            table[row] = mixing_table(entry.of(parameters)[None])[0]
        elif space.varies(entry):  # the second of two weights is 1 minus the first
            table[row] = table[row - 1]
    return table


def mixing_table(chains: Floats) -> Floats:
    """Return the bulk ESS, tail ESS and R-hat (number, 3) of draws (number, chain, draw)."""
    table = np.full((len(chains), 3), np.nan)
    if chains.shape[2] >= _FEWEST_DRAWS_TO_SPLIT:
        with np.errstate(invalid="ignore", divide="ignore"):  # a stuck chain has no variance
            for row in np.flatnonzero(np.ptp(chains, axis=(1, 2)) > 0):
                table[row] = _mixing(chains[row])
    return table


def _mixing(chains: Floats) -> tuple[float, float, float]:
    """Return the bulk ESS, tail ESS and R-hat of one parameter's draws (chain, draw).

    They equal ArviZ's, but the draws are ranked here, because its ranking takes twice as long.
    """
    n_chains, n_draws = chains.shape
    ess_tail = array_stats.ess(chains, method="tail", prob=(0.05, 0.95))
    if n_draws % 2 == 1:  # split chains leave out the middle draw
        chains = np.delete(chains, n_draws // 2, axis=1)
    scores = _normal_scores(chains)
    ess_bulk = array_stats.ess(scores, method="mean")
    if n_chains == 1:
        return ess_bulk, ess_tail, np.nan
    folded_scores = _normal_scores(np.abs(chains - np.median(chains)))
    r_hat_of_centres = array_stats.rhat(scores, method="split")
    r_hat_of_widths = array_stats.rhat(folded_scores, method="split")
    return ess_bulk, ess_tail, max(r_hat_of_centres, r_hat_of_widths)


def _normal_scores(values: Floats) -> Floats:
    """Replace the values by Blom's (1958) normal scores. Tied values get their mean rank."""
    _, place_of_value, n_tied = np.unique(values, return_inverse=True, return_counts=True)
    ranks = np.cumsum(n_tied) - (n_tied - 1) / 2
    scores = ndtri((ranks - 3 / 8) / (values.size + 1 / 4))
    return np.asarray(scores[place_of_value])
