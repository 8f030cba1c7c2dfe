"""Findings about where EM and the sampler ended."""

import numpy as np

from bayes_coins.findings.base import Case
from bayes_coins.wording import chances, resolved, series, shortened
from em_baseline.checks import listing

_RIVAL_OPTIMUM = 3.0  # log likelihood below the best: twenty times less likely
_SHORT_OF_THE_BEST = 0.01


def not_converged(case: Case) -> str | None:
    fit, posterior, reasons = case.fit, case.posterior, []
    if case.em_shown and not fit.converged and not fit.stopped_early:
        reasons.append(
            f"EM has not converged: it was still moving after {len(fit.path) - 1:,} steps."
        )
    if posterior and posterior.converged is False:
        reasons.append(
            f"The posterior has not converged ({'; '.join(posterior.faults)}), so its numbers may "
            "be wrong."
        )
    return " ".join(reasons)


def boundary(case: Case) -> str | None:
    fit, space, theta, at_edge = case.fit, case.fit.problem.space, case.words.theta, []
    for entry in space.entries:
        value, name = entry.of(fit.parameters), shortened(fit.coins[entry.coin])
        if not (space.varies(entry) and entry.block.is_chance and value in (0, 1)):
            continue
        idle = fit.weights[entry.coin] == 0 and not space.coins.labelled[entry.coin]
        if entry.block.name == "weights" and value == 0:
            use = f", so EM has no use for it and its {theta} means nothing"
            at_edge.append(
                f"the weight of {name} is "
                f"0{use if idle and space.coins.free_theta[entry.coin] else ''}"
            )
        elif entry.block.name != "weights" and (entry.block.shared or not idle):
            what = theta if entry.block.name == "theta" else "the spread"
            whose = f" of {name}" * (not entry.block.shared)
            item = f" in {shortened(entry.label)}" if entry.label else ""
            at_edge.append(f"{what}{whose}{item} is exactly {value:.0f}")
    if not at_edge:
        return None
    rest = f"; and so are {len(at_edge) - 6} more" if len(at_edge) > 6 else ""
    return f"EM's estimate lies on the boundary: {'; '.join(at_edge[:6])}{rest}."


def separation(case: Case) -> str | None:
    fit, space, endless = case.fit, case.fit.problem.space, []
    for entry, limit in fit.limits(case.level).items():
        in_use = entry.block.shared or fit.weights[entry.coin] > 0
        if in_use and not entry.block.is_chance:
            sign = "plus" if limit > 0 else "minus"
            endless.append(f"{case.words.name(space, entry)} runs to {sign} infinity")
    if not endless:
        return None
    return (
        f"The likelihood keeps rising as {series(endless)}: a covariate separates the outcomes "
        "completely. EM has no finite estimate there, and its interval is one-sided. The "
        "posterior is finite only because of its prior."
    )


def several_modes(case: Case) -> str | None:
    if case.posterior and len(masses := case.posterior.mode_masses) > 1:
        return (
            f"The posterior has {len(masses)} modes, holding "
            f"{series(f'{mass:.0%}' for mass in masses)} "
            "of it. Its summaries mix them, while EM's estimate can describe only one."
        )
    best, *others = case.fit.optima
    rivals = [optimum for optimum in others if optimum.height > best.height - _RIVAL_OPTIMUM]
    if not rivals:
        return None
    what = "likelihood" if case.fit.estimate == "ml" else "posterior"
    second = chances(resolved(rivals[0].theta, case.fit.rounds))
    return (
        f"The {what} has {len(rivals) + 1} optima that fit nearly as well as each other. The "
        f"second has {case.words.theta}s {second}, and a log {what} "
        f"{abs(best.height - rivals[0].height):.2f} lower."
    )


def equal_starts(case: Case) -> str | None:
    fit, free = case.fit, case.fit.problem.coins.free_theta
    if not fit.from_start or len(fit.path) == 1:
        return None
    start, end = (theta.reshape(len(free), -1) for theta in (fit.path.theta[0], fit.theta))
    same = (start[:, None] == start).all(axis=2) & (np.abs(end[:, None] - end) < 1e-6).all(axis=2)
    if not (
        stuck := [
            fit.coins[coin] for coin in np.flatnonzero(free & ((same & free).sum(axis=1) > 1))
        ]
    ):
        return None
    return (
        f"{listing(stuck)} start with equal {case.words.theta}s, and EM cannot separate equal "
        "starts."
    )


def better_optimum(case: Case) -> str | None:
    fit, best = case.fit, case.fit.optima[0]
    if fit.stopped_early or (gap := best.height - fit.path[-1].height) < _SHORT_OF_THE_BEST:
        return None
    return (
        f"A better optimum exists than this start leads to: {case.words.theta}s "
        f"{chances(best.theta)}, with a log "
        f"{'likelihood' if fit.estimate == 'ml' else 'posterior'} "
        f"{gap:,.2f} higher. Leave out the start to get it."
    )
