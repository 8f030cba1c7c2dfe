"""What is said when the spread was left to the data, and plain coins proved too narrow.

Either a spread was added, or more coins would do better than one. These two findings come from that
decision, in `workflows.defaults`, since the fit that is reported no longer shows what was weighed.
"""

import numpy as np
from scipy.special import betaincinv

from bayes_coins.findings.base import Case, Finding
from bayes_coins.wording import Vocabulary, series, shortened, significant
from em_baseline.alternatives import Rival
from em_baseline.checks import counted
from em_baseline.fitting import Fit
from em_baseline.model.density import LogDensity
from em_baseline.uncertainty.unseen import UNBOUNDED, all_units

_NEGLIGIBLE_RATIO = 1000
_NINE_IN_TEN = 0.9  # of a coin's rounds, whose rates are given as a range
_CLEARLY_MORE_UNITS = 1.1  # times as many
_SPREADS_WITH_A_BETA = (1e-12, 1 - 1e-9)  # at exactly 0 or 1 the rates have no Beta distribution


def more_coins(plain: Case, *, larger: Rival, with_spread: Rival) -> Finding:
    """Report that a plain fit with more coins beats both this one and one with a spread."""
    words = plain.words
    n_coins = len(larger.problem.coins)
    message = (
        f"The {words.round}s need more than {counted(len(plain.fit.coins), words.coin)}: "
        f"{n_coins} fit far better, at {plain.described(larger)}. Their BIC is "
        f"{larger.bic:,.1f}, against {plain.alternatives.own.bic:,.1f} for the fit below and "
        f"{with_spread.bic:,.1f} with a spread, which would blur them. Use --coins {n_coins}."
    )
    return Finding("more_coins", message)


def spread_added(case: Case, gain: float) -> Finding:
    """Report that the coins were given a spread, which gains so much in log likelihood."""
    words = case.words
    message = (
        f"The rate may vary from {words.round} to {words.round}, as it does in most real data. "
        f"This spread raises the log likelihood by {gain:,.1f}. "
        f"{_spread_in_words(case.fit, words)} "
        "For the textbook model, use --spread none."
    )
    return Finding("spread_added", message)


def spread_possible(plain: Case, with_spread: Rival) -> tuple[Finding, ...]:
    """Under a floor, give the answer of a spread that the data only hints at, if it differs."""
    words = plain.words
    n_units = all_units(LogDensity(with_spread.problem), with_spread.point)
    if n_units < _CLEARLY_MORE_UNITS * (plain.fit.all_units or 0):
        return ()
    in_all = (
        f"{n_units:,.0f}" if n_units < UNBOUNDED * plain.fit.rounds.n_units else "no bound to the"
    )
    message = (
        f"The {words.coin}s are kept plain, but a spread fits a little better, by "
        f"{plain.alternatives.gain(with_spread):,.1f} in log likelihood. It gives "
        f"{plain.described(with_spread)}, and {in_all} units in all, against "
        f"{plain.fit.all_units:,.0f}. To fit it, use --spread shared."
    )
    return (Finding("spread_possible", message),)


def _range_in_words(low: float, high: float) -> str:
    """An end that is next to 0 or 1 has digits that mean nothing, so it is left open."""
    if low < high / _NEGLIGIBLE_RATIO:
        return f"below {significant(high)}"
    if 1 - high < (1 - low) / _NEGLIGIBLE_RATIO:
        return f"above {significant(low)}"
    return f"between {significant(low)} and {significant(high)}"


def _spread_in_words(fit: Fit, words: Vocabulary) -> str:
    """Say where most of each coin's rounds have their rate: in the first item, at the reference."""
    assert fit.spread is not None
    theta = fit.theta.reshape(len(fit.coins), -1)[:, 0]
    concentration = 1 / np.clip(fit.spread, *_SPREADS_WITH_A_BETA) - 1
    alpha = theta * concentration
    beta = (1 - theta) * concentration
    lower = np.round(betaincinv(alpha, beta, (1 - _NINE_IN_TEN) / 2), 12)
    upper = np.round(betaincinv(alpha, beta, (1 + _NINE_IN_TEN) / 2), 12)

    ranges = [
        f"{_range_in_words(low, high)} in {words.coin} {shortened(name)}"
        for name, low, high, weight in zip(fit.coins, lower, upper, fit.weights, strict=True)
        if weight > 0 and np.isfinite(low)
    ]
    if not ranges:
        return ""
    of_item = f" of {shortened(fit.items[0])}" if fit.items else ""
    return f"Nine {words.round}s in ten{of_item} have a rate {series(ranges)}."
