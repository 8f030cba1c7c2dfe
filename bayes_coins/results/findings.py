"""What a reader should know before trusting the numbers. Each finding has one stated rule."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri, xlogy

from bayes_coins.posterior.marginals import PosteriorSummary
from em_baseline.arrays import Floats
from em_baseline.checks import counted, listing
from em_baseline.data.names import UNKNOWN
from em_baseline.fitting import Fit
from em_baseline.model.likelihood import Objective
from em_baseline.model.mixture import Problem
from em_baseline.uncertainty.lack_of_fit import gain_from_more_coins, gain_from_varying_thetas

_RIVAL_OPTIMUM = 3.0  # log likelihood below the best: twenty times less likely
_POOR_FIT_LEVEL = 0.001
_SHORT_OF_THE_BEST = 0.01
_OUTSIDE = 0.025
_LABELS_DIFFER_BY, _LABELS_DIFFER_IN = 0.25, 0.1


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str


def findings_of(
    fit: Fit, posterior: PosteriorSummary | None, labels: Floats | None, *, em_shown: bool
) -> tuple[Finding, ...]:
    """`labels` are the posterior's label probabilities by pattern."""
    messages = {
        "not_converged": _not_converged(fit if em_shown else None, posterior),
        "not_identified": _not_identified(fit.problem),
        "one_coin_suffices": _one_coin_suffices(fit),
        "several_modes": _several_modes(fit, posterior),
        "poor_fit": _poor_fit(fit),
    }
    if em_shown:
        messages |= {
            "boundary": _boundary(fit),
            "equal_starts": _equal_starts(fit),
            "better_optimum": _better_optimum(fit),
        }
    if em_shown and posterior and labels is not None:
        messages["methods_disagree"] = _methods_disagree(fit, posterior, labels)
    return tuple(Finding(kind, message) for kind, message in messages.items() if message)


def bic(log_likelihood: float, n_free: int, n_units: int) -> float:
    return -2 * log_likelihood + n_free * math.log(max(1, n_units))


def _not_converged(fit: Fit | None, posterior: PosteriorSummary | None) -> str | None:
    reasons = []
    if fit and not fit.converged and not fit.stopped_early:
        steps = len(fit.path.theta) - 1
        reasons.append(f"EM has not converged: it was still moving after {steps:,} steps.")
    if posterior and posterior.converged is False:
        reasons.append(
            f"The posterior has not converged ({'; '.join(posterior.faults)}), so its numbers may "
            "be wrong."
        )
    return " ".join(reasons)


def _not_identified(problem: Problem) -> str | None:
    """A unit of n tosses shows n moments of the coins, and each unknown needs one."""
    coins, patterns = problem.coins, problem.patterns.tossed
    estimated = coins.fixed_weights is None
    if estimated and any(not coins.free_theta[members[0]] for members in coins.alike):
        return "The weights cannot be identified: some coins are fixed at the same theta."
    seen = np.isin(np.arange(len(coins)), patterns.label)
    unknowns = int((coins.free_theta & ~seen).sum())
    unknowns += max(0, int((~coins.labelled).sum()) - 1) if estimated else 0
    longest = int(patterns.tosses[patterns.label == UNKNOWN].max(initial=0))
    if longest >= unknowns:
        return None
    return (
        f"The coins cannot be identified: that needs an unlabelled round of at least "
        f"{counted(unknowns, 'toss')}, and the longest has {longest}. Many estimates fit equally "
        "well, and the priors shape the posterior however many rounds there are."
    )


def _one_coin_suffices(fit: Fit) -> str | None:
    coins, objective = fit.problem.coins, Objective.of(fit.problem)
    heads, tails, _ = objective.totals
    if len(coins) == 1 or heads + tails == 0:
        return None
    rate = heads / (heads + tails)
    # With labels, one theta serves all coins, and the weights still explain the labels.
    labelled = objective.own[:, 2]
    shares = (
        labelled / max(1, labelled.sum()) if coins.fixed_weights is None else coins.fixed_weights
    )
    one = (
        objective.constant
        + xlogy(heads, rate)
        + xlogy(tails, 1 - rate)
        + xlogy(labelled, shares).sum()
    )
    n_free = max(1, int(coins.labelled.sum())) if coins.fixed_weights is None else 1
    n_units = fit.problem.patterns.tossed.n_units
    simple, full = (
        bic(one, n_free, n_units),
        bic(fit.optima[0].log_likelihood, coins.n_free, n_units),
    )
    if simple > full + 1e-6:
        return None
    return (
        f"One coin with a theta of {rate:.4g} fits as well: its BIC is {simple:,.1f} against "
        f"{full:,.1f} for {len(coins)} coins (lower is better). The data does not show that the "
        "coins differ."
    )


def _boundary(fit: Fit) -> str | None:
    coins = fit.problem.coins
    at_edge = []
    for coin, name in enumerate(coins.names):
        if coins.free_weights[coin] and fit.weights[coin] == 0:
            idle = ", so EM has no use for it and its theta means nothing"
            at_edge.append(f"the weight of {name} is 0{idle if coins.free_theta[coin] else ''}")
        elif coins.free_theta[coin] and fit.theta[coin] in (0, 1):
            at_edge.append(f"theta of {name} is exactly {fit.theta[coin]:.0f}")
    return f"EM's estimate lies on the boundary: {'; '.join(at_edge)}." if at_edge else None


def _several_modes(fit: Fit, posterior: PosteriorSummary | None) -> str | None:
    if posterior and len(posterior.mode_masses) > 1:
        masses = " and ".join(f"{mass:.0%}" for mass in posterior.mode_masses)
        masses = masses.replace(" and ", ", ", len(posterior.mode_masses) - 2)
        return (
            f"The posterior has {len(posterior.mode_masses)} modes, holding {masses} of it. Its "
            "means average over them, while EM's estimate can describe only one."
        )
    best, *others = fit.optima
    rivals = [o for o in others if o.log_likelihood > best.log_likelihood - _RIVAL_OPTIMUM]
    if not rivals:
        return None
    return (
        f"The likelihood has {len(rivals) + 1} optima that fit nearly as well as each other. The "
        f"second has thetas {_numbers(rivals[0].theta)} and a log likelihood "
        f"{abs(best.log_likelihood - rivals[0].log_likelihood):.2f} lower."
    )


def _poor_fit(fit: Fit) -> str | None:
    """Fire if either of two richer models gains far more than chance allows."""
    problem, best = fit.problem, fit.optima[0]
    problem = replace(problem, patterns=problem.patterns.tossed)
    if not len(problem.patterns):
        return None
    for gain_from, remedy in (
        (gain_from_varying_thetas, "letting theta vary from round to round"),
        (gain_from_more_coins, "freeing the coins and adding one"),
    ):
        gain, freedom = gain_from(problem, best)
        if 2 * gain > chdtri(freedom, _POOR_FIT_LEVEL):
            return (
                f"The rounds vary more than {counted(len(problem.coins), 'coin')} can explain: "
                f"{remedy} raises the log likelihood by at least {gain:,.1f}. Both methods' "
                "intervals assume the model, so they are too narrow. The choose command compares "
                "other models."
            )
    return None


def _equal_starts(fit: Fit) -> str | None:
    start, coins = fit.path.theta[0], fit.problem.coins
    stuck = [
        name
        for coin, name in enumerate(coins.names)
        if coins.free_theta[coin]
        and (
            coins.free_theta & (start == start[coin]) & (abs(fit.theta - fit.theta[coin]) < 1e-6)
        ).sum()
        > 1
    ]
    if not fit.from_start or not stuck or len(fit.path.theta) == 1:
        return None
    return f"{listing(stuck)} start with equal thetas, and EM cannot separate equal starts."


def _better_optimum(fit: Fit) -> str | None:
    best = fit.optima[0]
    if fit.stopped_early or fit.log_likelihood > best.log_likelihood - _SHORT_OF_THE_BEST:
        return None
    return (
        f"A better optimum exists than this start leads to: thetas {_numbers(best.theta)}, with a "
        f"log likelihood {best.log_likelihood - fit.log_likelihood:,.2f} higher. Leave out the "
        "start to get it. EM's intervals belong to that optimum."
    )


def _methods_disagree(fit: Fit, posterior: PosteriorSummary, labels: Floats) -> str | None:
    outside = listing(_outside_the_posterior(fit, posterior))
    counts = fit.problem.patterns.counts
    gap = np.nan_to_num(np.abs(fit.pattern_probabilities - labels)).max(axis=1)
    share = counts[gap > _LABELS_DIFFER_BY].sum() / counts.sum()
    reasons = [f"EM is outside the posterior's central 95% for {outside}"] if outside else []
    if share >= _LABELS_DIFFER_IN:
        reasons.append(
            f"for {share:.0%} of the rounds label probabilities differ by over {_LABELS_DIFFER_BY}"
        )
    return f"EM and the posterior disagree: {', and '.join(reasons)}." if reasons else None


def _outside_the_posterior(fit: Fit, posterior: PosteriorSummary) -> Iterator[str]:
    for kind, marginals in (("theta", posterior.theta), ("weight", posterior.weights)):
        for name, marginal in zip(fit.coins, marginals, strict=True):
            place = marginal.em_quantile
            if place is not None and not _OUTSIDE <= place <= 1 - _OUTSIDE:
                yield f"{kind} {name}"


def _numbers(values: Floats) -> str:
    return listing(f"{value:.3g}" for value in values)
