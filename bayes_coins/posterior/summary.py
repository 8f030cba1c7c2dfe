"""The posterior in numbers."""

from typing import Any

import numpy as np

from bayes_coins.engines.base import Draws, Target
from bayes_coins.posterior.diagnostics import MODE_THAT_COUNTS, mode_of_draw
from bayes_coins.posterior.far_mass import mended_moments
from bayes_coins.posterior.marginals import Marginal, PosteriorSummary, Ranking
from bayes_coins.posterior.sampling import Run
from em_baseline.arrays import Floats
from em_baseline.model.blocks import Parameters
from em_baseline.model.naming import theta_order
from em_baseline.model.space import Space
from em_baseline.uncertainty.unseen import UNBOUNDED


def summarise(
    space: Space,
    run: Run,
    target: Target | None,
    level: float,
    em: Parameters | None,
    all_units: Floats | None,
) -> PosteriorSummary:
    """Summarise a run. `target` is None for draws that were made elsewhere."""
    diagnostics, (n_chains, n_draws) = run.diagnostics, run.draws.points.shape[:2]
    values = np.array([entry.of(run.parameters).ravel() for entry in space.entries])
    constant = (values == values[:, :1]).all(axis=1)
    moments, history = _moments(values, diagnostics.ess_bulk), run.history
    if (
        target
        and diagnostics.converged
        and (mended := mended_moments(target, run, moments)) is not None
    ):
        moments, history = mended, (*history, _MENDED)
    below_em = np.full(len(values), np.nan)
    if em is not None:
        below_em = (values < np.array([[entry.of(em)] for entry in space.entries])).mean(axis=1)
    table = np.array(
        [
            *(*moments[:2], *_quantiles(values, level)),
            *(
                diagnostics.ess_bulk,
                diagnostics.ess_tail,
                diagnostics.r_hat,
                below_em,
                *moments[2:],
            ),
        ]
    )
    table[:5, constant] = values[constant, 0] * np.array(
        [[1], [0], [1], [1], [1]]
    )  # free of rounding
    table[5:, constant] = np.nan
    masses, ranking = ((1.0,), None) if target is None else _modes(run.draws, target, level)
    return PosteriorSummary(
        parameters=_by_block(space, [_marginal(column) for column in table.T]),
        engine=run.engine,
        converged=diagnostics.converged,
        chains=n_chains,
        draws=n_draws,
        steps_per_draw=run.draws.steps_per_draw,
        divergences=diagnostics.divergences,
        faults=diagnostics.faults,
        history=history,
        mode_masses=masses,
        ranking=ranking,
        log_evidence=run.draws.log_evidence,
        all_units=None if all_units is None else _all_units(all_units.ravel(), level),
    )


_MENDED = (
    "A distant region of little mass sways a mean or sd, so those were refined by importance "
    "sampling."
)


def _marginal(values: Floats) -> Marginal:
    return Marginal(*(value if np.isfinite(value) else None for value in values.tolist()))  # type: ignore[arg-type]


def _quantiles(values: Floats, level: float) -> Floats:
    return np.quantile(values, [(1 - level) / 2, (1 + level) / 2, 0.5], axis=-1)


def _moments(values: Floats, ess: Floats) -> Floats:
    """Return the means, the sds, and the Monte Carlo error of each."""
    mean = values.mean(axis=1)
    squares = (values - mean[:, None]) ** 2
    sd = np.sqrt(squares.sum(axis=1) / max(1, values.shape[1] - 1))
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.array(
            [mean, sd, sd / np.sqrt(ess), squares.std(axis=1) / np.sqrt(ess) / (2 * sd)]
        )


def _all_units(draws: Floats, level: float) -> Marginal:
    ends = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2, 0.5], method="nearest")
    return _marginal(
        np.array([np.nan, np.nan, *np.where(ends < UNBOUNDED * draws.min(), ends, np.inf)])
    )


def _by_block(space: Space, marginals: list[Marginal]) -> dict[str, Any]:
    """Give every coin its marginals, repeating those that are shared."""
    found = {
        (e.block.name, e.coin, e.place): m for e, m in zip(space.entries, marginals, strict=True)
    }
    blocks = {}
    for block in space.blocks:
        first, coins = int(block.estimated[:, 0].argmax()), []
        for coin, fixed in enumerate(block.fixed[:, 0]):
            own = [
                found[block.name, first if block.shared else coin, place]
                if np.isnan(fixed) or not block.shared
                else Marginal(0.0, 0.0, 0.0, 0.0, 0.0)
                for place in range(max(1, len(block.labels)))
            ]
            coins.append(tuple(own) if block.dim else own[0])
        blocks[block.name] = tuple(coins)
    return blocks


def _modes(draws: Draws, target: Target, level: float) -> tuple[tuple[float, ...], Ranking | None]:
    """Return the modes' masses, and a ranking if the modes order the coins differently."""
    space = target.space
    if space.n_free == 0 or len(target.modes.above(1e-4)) == 1:
        return (1.0,), None
    visits = mode_of_draw(draws, target).ravel()
    masses = np.bincount(visits) / visits.size
    heavy = np.flatnonzero(masses >= MODE_THAT_COUNTS)
    reported = tuple(sorted(masses[heavy].tolist(), reverse=True))
    modes, everyone = target.modes.points[heavy], [np.arange(len(space.coins))]
    modes = np.take_along_axis(
        modes, theta_order(space, modes, space.coins.exchangeable)[..., None], 1
    )
    if len({tuple(order) for order in theta_order(space, modes, everyone).tolist()}) < 2:
        return reported, None
    theta = space.theta.values(draws.points).mean(axis=-1).reshape(-1, len(space.coins))
    ranked = -np.sort(-theta, axis=1).T
    rows = np.array([ranked.mean(axis=1), ranked.std(axis=1), *_quantiles(ranked, level)]).T
    highest = np.bincount(theta.argmax(axis=1), minlength=theta.shape[1]) / len(theta)
    return reported, Ranking(tuple(highest.tolist()), tuple(map(_marginal, rows)))
