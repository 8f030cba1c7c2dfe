"""The posterior in numbers."""

from typing import TYPE_CHECKING

import arviz_stats
import numpy as np

from bayes_coins.engines.base import Draws, Target
from bayes_coins.posterior.diagnostics import MODE_THAT_COUNTS, mode_of_draw
from bayes_coins.posterior.marginals import Marginal, PosteriorSummary, Ranking
from bayes_coins.posterior.sampling import Run
from em_baseline.arrays import Floats

if TYPE_CHECKING:
    import xarray as xr


def summarise(
    tree: "xr.DataTree", run: Run, target: Target | None, level: float, em: Floats | None
) -> PosteriorSummary:
    """Summarise a run. `em` holds EM's thetas and weights; `target` is None for others' draws."""
    draws, diagnostics = run.draws, run.diagnostics
    n_chains, n_draws, n_coins = draws.theta.shape
    values = np.concatenate([draws.theta, draws.weights], axis=2).reshape(-1, 2 * n_coins)
    with np.errstate(invalid="ignore", divide="ignore"):
        table = arviz_stats.summary(
            tree, ["theta", "weights"], kind="stats", ci_prob=level, ci_kind="eti", round_to="none"
        ).to_numpy(dtype=float, copy=True)
    constant = (values == values[0]).all(axis=0)
    table[constant] = values[0, constant, None] * [1, 0, 1, 1]  # free of rounding
    below_em = np.full(2 * n_coins, np.nan) if em is None else (values < em).mean(axis=0)
    below_em[constant] = np.nan
    checks = [diagnostics.ess_bulk, diagnostics.ess_tail, diagnostics.r_hat, below_em]
    marginals = [
        Marginal(*(value if np.isfinite(value) else None for value in row))  # type: ignore[arg-type]
        for row in np.column_stack([table, *checks]).tolist()
    ]
    masses, ranking = ((1.0,), None) if target is None else _modes(draws, target, level)
    return PosteriorSummary(
        engine=run.engine,
        converged=diagnostics.converged,
        theta=tuple(marginals[:n_coins]),
        weights=tuple(marginals[n_coins:]),
        chains=n_chains,
        draws=n_draws,
        steps_per_draw=draws.steps_per_draw,
        divergences=diagnostics.divergences,
        faults=diagnostics.faults,
        history=run.history,
        mode_masses=masses,
        ranking=ranking,
        log_evidence=draws.log_evidence,
    )


def _modes(draws: Draws, target: Target, level: float) -> tuple[tuple[float, ...], Ranking | None]:
    """Return the modes' masses, and a ranking if the modes order the coins differently."""
    if target.coins.n_free == 0 or len(target.modes) == 1:
        return (1.0,), None
    visits = mode_of_draw(draws, target).ravel()
    masses = np.bincount(visits) / visits.size
    heavy = np.flatnonzero(masses >= MODE_THAT_COUNTS)
    reported = tuple(sorted(masses[heavy].tolist(), reverse=True))
    orders = {tuple(np.argsort(-theta, kind="stable")) for theta in target.modes.theta[heavy]}
    if len(orders) < 2:
        return reported, None
    theta = draws.theta.reshape(-1, len(target.coins))
    ranked = -np.sort(-theta, axis=1)
    ends = np.quantile(ranked, [(1 - level) / 2, (1 + level) / 2], axis=0)
    rows = np.column_stack([ranked.mean(axis=0), ranked.std(axis=0), *ends]).tolist()
    highest = np.bincount(theta.argmax(axis=1), minlength=theta.shape[1]) / len(theta)
    return reported, Ranking(tuple(highest.tolist()), tuple(Marginal(*row) for row in rows))
