"""Whether EM and the sampler ended somewhere that a reader should be told of.

These rules need no statistical test. They look at the fit for a method that did not converge, an
estimate on a boundary or at infinity, rival optima, and a start that led EM astray.
"""

import numpy as np

from bayes_coins.findings.base import Case
from bayes_coins.wording import chances, resolved, series, shortened
from em_baseline.checks import counted, listing
from em_baseline.fitting import Fit
from em_baseline.model.blocks import Entry, Role
from em_baseline.model.mixture import AUTO

_RIVAL_OPTIMUM = 3.0  # log likelihood below the best: twenty times less likely
_SHORT_OF_THE_BEST = 0.01  # in log likelihood; a smaller gap may only be where EM stopped
_STILL_EQUAL = 1e-6  # thetas as close as this have been parted only by rounding
_FEW_UNITS = 100  # with more, EM's intervals for slopes hold their level
_MOST_LISTED = 6  # estimates on the boundary; with many items there can be hundreds


def not_converged(case: Case) -> str | None:
    """Report each method that ran out of its budget."""
    fit = case.fit
    sentences = []
    if case.em_shown and not fit.converged and not fit.stopped_early:
        n_steps = len(fit.path) - 1
        sentences.append(f"EM has not converged: it was still moving after {n_steps:,} steps.")
    if case.posterior is not None and case.posterior.converged is False:
        faults = "; ".join(case.posterior.faults)
        sentences.append(
            f"The posterior has not converged ({faults}), so its numbers may be wrong."
        )
    return " ".join(sentences) if sentences else None


def few_units(case: Case) -> str | None:
    """Report that, with no posterior beside it, EM declares an effect on too few units."""
    fit = case.fit
    n_units = fit.problem.patterns.tossed.n_units
    if case.posterior is not None or fit.slopes is None or n_units > _FEW_UNITS:
        return None
    ends = fit.intervals(case.level).parameters["slopes"]
    # Among three levels, two may differ though neither does from the reference.
    columns = [term.column for term in fit.problem.space.terms]
    has_three_levels = len(set(columns)) < len(columns)
    if not has_three_levels and not ((ends[..., 0] > 0) | (ends[..., 1] < 0)).any():
        return None
    return (
        f"With only {counted(n_units, case.words.unit)}, EM underrates how much they vary, so its "
        "intervals for the slopes are too narrow and can find effects that are not there. "
        "The posterior allows for that: use the command compare."
    )


def boundary(case: Case) -> str | None:
    """Report the chances that EM puts at exactly 0 or 1, and the weights that it puts at 0."""
    fit = case.fit
    space = fit.problem.space
    clauses = []
    for entry in space.entries:
        if space.dice and entry.block is space.theta:
            continue  # among so many, some answer that a coin never gave is no surprise
        if not space.varies(entry) or entry.block.is_slope:
            continue
        if entry.block.role == Role.DISPERSION and case.asked.spread == AUTO:
            continue  # it was taken as a precaution, and 0 is no surprise
        value = entry.of(fit.parameters)
        if entry.block is space.weights:
            if value == 0:
                clauses.append(_zero_weight_in_words(case, entry.coin))
        elif value in (0, 1 if entry.block.is_chance else 0) and (
            entry.block.shared or not _is_idle(fit, entry.coin)
        ):
            clauses.append(f"{_entry_in_words(case, entry)} is exactly {value:.0f}")
    if not clauses:
        return None
    if len(clauses) > _MOST_LISTED:
        n_unlisted = len(clauses) - _MOST_LISTED
        clauses = [*clauses[:_MOST_LISTED], f"and so are {n_unlisted} more"]
    return f"EM's estimate lies on the boundary: {'; '.join(clauses)}."


def _is_idle(fit: Fit, coin: int) -> bool:
    """Say whether a coin explains no round at all, so that its other values mean nothing."""
    return bool(fit.weights[coin] == 0 and not fit.problem.coins.labelled[coin])


def _zero_weight_in_words(case: Case, coin: int) -> str:
    fit = case.fit
    clause = f"the weight of {shortened(fit.coins[coin])} is 0"
    if _is_idle(fit, coin) and fit.problem.coins.free_theta[coin]:
        clause += f", so EM has no use for it and its {case.words.theta} means nothing"
    return clause


def _entry_in_words(case: Case, entry: Entry) -> str:
    """Name a value as in "theta of A in relapse" or "the spread"."""
    is_theta = entry.block is case.fit.problem.space.theta
    name = case.words.theta if is_theta else f"the {entry.block.noun}"
    if not entry.block.shared:
        name += f" of {shortened(case.fit.coins[entry.coin])}"
    if entry.label:
        name += f" in {shortened(entry.label)}"
    return name


def separation(case: Case) -> str | None:
    """Report the slopes that have no finite estimate (Albert and Anderson, 1984)."""
    fit = case.fit
    clauses = []
    for entry, limit in fit.limits(case.level).items():
        in_use = entry.block.shared or fit.weights[entry.coin] > 0
        if in_use and entry.block.is_slope:
            name = case.words.name(fit.problem.space, entry)
            sign = "plus" if limit > 0 else "minus"
            clauses.append(f"{name} runs to {sign} infinity")
    if not clauses:
        return None
    return (
        f"The likelihood keeps rising as {series(clauses)}: a covariate separates the outcomes "
        "completely. EM has no finite estimate there, and its interval is one-sided. The "
        "posterior is finite only because of its prior."
    )


def several_modes(case: Case) -> str | None:
    """Report the posterior's modes if it has several, or else optima nearly as high as the best."""
    if case.posterior is not None and len(case.posterior.mode_masses) > 1:
        masses = case.posterior.mode_masses
        shares = series(f"{mass:.0%}" for mass in masses)
        return (
            f"The posterior has {len(masses)} modes, holding {shares} of it. "
            "Its summaries mix them, while EM's estimate can describe only one."
        )
    best, *others = case.fit.optima
    rivals = [optimum for optimum in others if optimum.height > best.height - _RIVAL_OPTIMUM]
    if not rivals:
        return None
    objective = _objective_in_words(case.fit)
    theta = chances(resolved(rivals[0].theta, case.fit.rounds))
    second = f"{case.words.theta}s {theta}"
    if case.fit.problem.space.dice:
        second = f"weights {chances(rivals[0].weights.round(3))}"
    gap = abs(best.height - rivals[0].height)
    return (
        f"The {objective} has {len(rivals) + 1} optima that fit nearly as well as each other. "
        f"The second has {second}, and a log {objective} {gap:.2f} lower."
    )


def equal_starts(case: Case) -> str | None:
    """Report the coins that the user started with equal thetas, and that are still equal."""
    fit = case.fit
    if not fit.from_start or len(fit.path) == 1:
        return None
    free = fit.problem.coins.free_theta
    start = fit.path.theta[0].reshape(len(free), -1)
    end = fit.theta.reshape(len(free), -1)
    # These tables are (coin, other coin), and every coin is equal to itself.
    equal_at_start = (start[:, None] == start).all(axis=2)
    equal_at_end = (np.abs(end[:, None] - end) < _STILL_EQUAL).all(axis=2)
    n_equal = np.count_nonzero(equal_at_start & equal_at_end & free, axis=1)
    stuck = [fit.coins[coin] for coin in np.flatnonzero(free & (n_equal > 1))]
    if not stuck:
        return None
    return (
        f"{listing(stuck)} start with equal {case.words.theta}s, "
        "and EM cannot separate equal starts."
    )


def better_optimum(case: Case) -> str | None:
    """Report that the search found a higher optimum than the user's start led to."""
    fit = case.fit
    best = fit.optima[0]
    gap = best.height - fit.path[-1].height
    if fit.stopped_early or gap < _SHORT_OF_THE_BEST:
        return None
    estimates = f"{case.words.theta}s {chances(best.theta)}"
    gain = f"a log {_objective_in_words(fit)} {gap:,.2f} higher"
    return (
        f"A better optimum exists than this start leads to: {estimates}, with {gain}. "
        "Leave out the start to get it."
    )


def _objective_in_words(fit: Fit) -> str:
    return "likelihood" if fit.estimate == "ml" else "posterior"
