"""The posterior in numbers: each parameter's moments and quantiles, and the masses of the modes."""

import math
from typing import Any

import numpy as np

from bayes_coins.engines.base import Draws, Target
from bayes_coins.posterior.far_mass import mended_moments
from bayes_coins.posterior.given_labels import sharpened
from bayes_coins.posterior.marginals import Marginal, PosteriorSummary, Ranking, median_and_ends
from bayes_coins.posterior.mode_visits import MODE_THAT_COUNTS, mode_of_draw
from bayes_coins.posterior.moments import PosteriorMoments
from bayes_coins.posterior.sampling import Run
from em_baseline.arrays import Floats
from em_baseline.model.blocks import Block, Parameters
from em_baseline.model.naming import theta_order
from em_baseline.model.space import Space, permute
from em_baseline.uncertainty.unseen import UNBOUNDED

_MODE_WORTH_COUNTING = 1e-4  # by Laplace's rough mass; a lighter one will not prove to count
_MENDED = (
    "A distant region of little mass sways a mean or sd, so those were refined by importance "
    "sampling."
)


def summarise(
    space: Space,
    run: Run,
    target: Target | None,
    level: float,
    em: Parameters | None,
    all_units: Floats | None,
) -> PosteriorSummary:
    """Summarise a run, with intervals at this level.

    `target` is None for draws that were made elsewhere. `em` is EM's estimate, if it is shown, and
    `all_units` holds the draws of the number of units, if there is a floor.
    """
    diagnostics = run.diagnostics
    values = np.array([entry.of(run.parameters).ravel() for entry in space.entries])

    history = run.history
    moments = PosteriorMoments.of_draws(values, diagnostics.ess_bulk)
    if target is not None and diagnostics.converged:
        mended = mended_moments(target, run, moments)
        if mended is not None:
            moments = mended
            history += (_MENDED,)
    if target is not None:
        moments = sharpened(target.problem, run.draws.points, moments)

    em_quantiles = _em_quantiles(space, values, em)
    mixing = np.column_stack([diagnostics.ess_bulk, diagnostics.ess_tail, diagnostics.r_hat])
    marginals = marginals_of(values, moments, mixing, em_quantiles, level)
    mode_masses, ranking = _modes_and_ranking(run.draws, target, level)
    n_chains, n_draws = run.draws.points.shape[:2]
    return PosteriorSummary(
        parameters=_by_block(space, marginals),
        engine=run.engine,
        converged=diagnostics.converged,
        chains=n_chains,
        draws=n_draws,
        steps_per_draw=run.draws.steps_per_draw,
        divergences=diagnostics.divergences,
        faults=diagnostics.faults,
        history=history,
        mode_masses=mode_masses,
        ranking=ranking,
        log_evidence=run.draws.log_evidence,
        all_units=None if all_units is None else _all_units_marginal(all_units.ravel(), level),
        variables=run.own_variables,
    )


# Each parameter


def _em_quantiles(space: Space, values: Floats, em: Parameters | None) -> Floats:
    """Return the share of each entry's draws (entry, draw) that lie below EM's estimate."""
    if em is None:
        return np.full(len(values), np.nan)
    estimates = np.array([entry.of(em) for entry in space.entries])
    return np.asarray((values < estimates[:, None]).mean(axis=1))


def marginals_of(
    values: Floats,
    moments: PosteriorMoments,
    mixing: Floats,
    em_quantiles: Floats,
    level: float,
) -> list[Marginal]:
    """Return a marginal for each entry's draws (entry, draw). `mixing` is as in `mixing_table`."""
    ess_bulk, ess_tail, r_hat = mixing.T
    median, lower, upper = np.quantile(values, median_and_ends(level), axis=1)
    marginals = []
    for row, draws in enumerate(values):
        if (draws == draws[0]).all():  # a mean would add rounding to a fixed value
            marginal = Marginal.constant(float(draws[0]))
        else:
            marginal = _marginal(
                mean=moments.mean[row],
                sd=moments.sd[row],
                lower=lower[row],
                upper=upper[row],
                median=median[row],
                ess_bulk=ess_bulk[row],
                ess_tail=ess_tail[row],
                r_hat=r_hat[row],
                em_quantile=em_quantiles[row],
                mean_error=moments.mean_error[row],
                sd_error=moments.sd_error[row],
            )
        marginals.append(marginal)
    return marginals


def _marginal(**numbers: float) -> Marginal:
    """Return a marginal of Python floats, with None for any number that is not finite."""
    fields: dict[str, Any] = {
        name: float(number) if math.isfinite(number) else None for name, number in numbers.items()
    }
    return Marginal(**fields)


def _all_units_marginal(draws: Floats, level: float) -> Marginal:
    """Summarise the number of units by its quantiles alone, since its mean may be infinite."""
    quantiles = np.quantile(draws, median_and_ends(level), method="nearest")
    median, lower, upper = np.where(quantiles < UNBOUNDED * draws.min(), quantiles, np.inf)
    return _marginal(
        mean=np.nan,
        sd=np.nan,
        lower=lower,
        upper=upper,
        median=median,
    )


def _by_block(space: Space, marginals: list[Marginal]) -> dict[str, Any]:
    """Arrange the entries' marginals by block and then by coin."""
    listed: dict[Block, dict[int, list[Marginal]]] = {block: {} for block in space.blocks}
    for entry, marginal in zip(space.entries, marginals, strict=True):
        listed[entry.block].setdefault(entry.coin, []).append(marginal)
    return {block.name: _for_every_coin(block, by_coin) for block, by_coin in listed.items()}


def _for_every_coin(block: Block, listed: dict[int, list[Marginal]]) -> tuple[Any, ...]:
    """Return a block's marginals for each coin. Those that are shared were listed only once."""
    by_coin = list(listed.values())
    if block.shared:
        (shared,) = by_coin
        zeros = [Marginal.constant(0.0)] * block.width  # for a coin that the block cannot act on
        by_coin = [shared if estimated else zeros for estimated in block.estimated[:, 0]]
    if block.dim:
        return tuple(tuple(marginals) for marginals in by_coin)
    return tuple(marginals[0] for marginals in by_coin)


# The modes


def _modes_and_ranking(
    draws: Draws, target: Target | None, level: float
) -> tuple[tuple[float, ...], Ranking | None]:
    """Return the modes' masses, and a ranking if the modes order the coins differently."""
    if target is None or not _may_have_several_modes(target):
        return (1.0,), None
    visits = mode_of_draw(draws, target).ravel()
    masses = np.bincount(visits) / visits.size
    heavy = np.flatnonzero(masses >= MODE_THAT_COUNTS)
    ranking = None
    modes = target.modes.points[heavy]
    if not target.space.dice and _order_the_coins_differently(target.space, modes):
        ranking = _ranking(target.space, draws, level)
    return tuple(sorted(masses[heavy].tolist(), reverse=True)), ranking


def _may_have_several_modes(target: Target) -> bool:
    return target.space.n_free > 0 and len(target.modes.above(_MODE_WORTH_COUNTING)) > 1


def _order_the_coins_differently(space: Space, modes: Floats) -> bool:
    """Say whether the modes, once their coins are named, disagree on whose theta is higher."""
    named = permute(modes, theta_order(space, modes, space.coins.exchangeable))
    all_coins = np.arange(len(space.coins))
    orders = theta_order(space, named, [all_coins])
    return bool((orders != orders[:1]).any())


def _ranking(space: Space, draws: Draws, level: float) -> Ranking:
    n_coins = len(space.coins)
    theta = space.theta.values(draws.points).mean(axis=-1).reshape(-1, n_coins)
    highest_probability = np.bincount(theta.argmax(axis=1), minlength=n_coins) / len(theta)

    by_rank = -np.sort(-theta, axis=1).T  # (rank, draw), the highest first
    mean = by_rank.mean(axis=1)
    sd = by_rank.std(axis=1)
    median, lower, upper = np.quantile(by_rank, median_and_ends(level), axis=1)
    marginals = tuple(
        _marginal(
            mean=mean[rank],
            sd=sd[rank],
            lower=lower[rank],
            upper=upper[rank],
            median=median[rank],
        )
        for rank in range(n_coins)
    )
    return Ranking(tuple(highest_probability.tolist()), marginals)
