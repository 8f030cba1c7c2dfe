"""Whether draws can be trusted."""

from dataclasses import dataclass

import numpy as np
from arviz_stats.base import array_stats

from bayes_coins.engines.base import Draws, Target, to_free
from em_baseline.arrays import Floats, evenly_spaced
from em_baseline.model.mixture import Coins

MAX_R_HAT = 1.01
MIN_ESS = 400
MAX_DIVERGENT_SHARE = 0.001
MODE_THAT_COUNTS = 0.02  # share of the posterior
# With fewer, even independent draws would often miss the marks above.
FEWEST_DRAWS_IN_ALL, FEWEST_DRAWS_IN_A_CHAIN = 800, 100


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """Arrays run over the thetas and then the weights; NaN where fixed or not computable."""

    ess_bulk: Floats
    ess_tail: Floats
    r_hat: Floats
    divergences: int | None
    faults: tuple[str, ...]
    enough_draws: bool

    @property
    def converged(self) -> bool | None:
        return not self.faults if self.enough_draws else None


def diagnose(draws: Draws, coins: Coins) -> Diagnostics:
    """Check named draws against the marks for R-hat, ESS and divergences."""
    values = np.concatenate([draws.theta, draws.weights], axis=2).transpose(2, 0, 1)
    free = np.concatenate([coins.free_theta, coins.free_weights])
    _, n_chains, n_draws = values.shape
    table = np.full((3, free.size), np.nan)
    mirrored = len(coins) == 2 and coins.fixed_weights is None  # one weight is 1 minus the other
    checked = np.flatnonzero(free)[: -1 if mirrored else None]
    if checked.size and n_draws >= 4:
        chosen = np.ascontiguousarray(values[checked])
        with np.errstate(invalid="ignore", divide="ignore"):  # a stuck chain has no variance
            table[0, checked] = array_stats.ess(chosen, method="bulk")
            table[1, checked] = array_stats.ess(chosen, method="tail", prob=(0.05, 0.95))
            if n_chains > 1:
                table[2, checked] = array_stats.rhat(chosen)
    if mirrored:
        table[:, -1] = table[:, -2]

    faults = []
    if free.any():
        ess, r_hat = table[:2, free].min(), table[2, free].max()
        if not r_hat <= MAX_R_HAT:
            faults.append(f"R-hat is {r_hat:.3f}, above {MAX_R_HAT}")
        if not ess >= MIN_ESS:
            faults.append(f"the smallest ESS is {ess:.0f}, below {MIN_ESS}")
    divergences = None if draws.divergences is None else int(draws.divergences.sum())
    n_steps = n_chains * n_draws * draws.steps_per_draw
    if divergences and divergences >= MAX_DIVERGENT_SHARE * n_steps:
        faults.append(f"{divergences:,} of {n_steps:,} steps diverged")
    enough = not free.any() or (
        n_chains > 1
        and n_draws >= FEWEST_DRAWS_IN_A_CHAIN
        and n_chains * n_draws >= FEWEST_DRAWS_IN_ALL
    )
    return Diagnostics(table[0], table[1], table[2], divergences, tuple(faults), enough)


def mode_of_draw(draws: Draws, target: Target) -> np.ndarray:
    """Assign named draws (chain, draw), thinned, to the optimum that explains each best."""
    kept = evenly_spaced(draws.theta.shape[1], 2000)
    modes = target.modes
    free = to_free(draws.theta[:, kept], draws.weights[:, kept], target.coins)
    scores = []
    for centre, covariance, mass in zip(modes.centre, modes.covariance, modes.mass, strict=True):
        root = np.linalg.cholesky(covariance)
        distance = (((free - centre) @ np.linalg.inv(root).T) ** 2).sum(axis=-1)
        heavy_tailed = (8 + centre.size) / 2 * np.log1p(distance / 8)
        scores.append(np.log(mass) - np.log(np.diag(root)).sum() - heavy_tailed)
    return np.asarray(np.argmax(scores, axis=0))


def unvisited_modes(draws: Draws, target: Target) -> tuple[str, ...]:
    """Return a fault if a chain missed a mode of real mass. Chains in one mode pass R-hat."""
    if len(target.modes) == 1:
        return ()
    visited = mode_of_draw(draws, target)
    for mode in np.flatnonzero(target.modes.mass > MODE_THAT_COUNTS):
        if not (visited == mode).any(axis=1).all():
            return ("not every chain reached every mode of the posterior",)
    return ()
