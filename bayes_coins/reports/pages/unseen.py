"""Under a floor, how many units there are in all, in words."""

import math
from typing import NamedTuple

from bayes_coins.reports.names import em_name
from bayes_coins.results.comparison import Comparison
from bayes_coins.wording import fixed, series, shortened
from em_baseline.model.density import LogDensity
from em_baseline.model.shares import seen_by_coin

_HARDLY_SEEN = 0.5  # chance that a coin's unit is recorded, below which the total is fragile


class _EstimatedTotal(NamedTuple):
    """One method's number of units, seen or not. None stands for infinity."""

    method: str
    value: float | None
    lower: float | None
    upper: float | None


def unseen_units_sentences(comparison: Comparison) -> str | None:
    """Say how many units the recorded ones stand for, and whether to trust that number."""
    problem = comparison.problem
    if not problem.floor:
        return None
    words = comparison.words
    totals = _estimated_totals(comparison)
    numbers = series(map(_total_in_words, totals))
    text = (
        f"Only {words.unit}s that reached {problem.floor} were recorded. "
        f"With those that were missed, the {problem.patterns.n_units:,} stand for {numbers}."
    )

    seen = seen_by_coin(LogDensity(problem), comparison.centre())
    if seen.min() < _HARDLY_SEEN or any(_is_endless(total.upper) for total in totals):
        least_seen = f"the {words.coin}"
        if len(seen) > 1:
            least_seen = f"{words.coin} {shortened(comparison.coins[seen.argmin()])}"
        text += (
            " That number rests on the model: "
            f"{seen.min():.0%} of the {words.unit}s of {least_seen} are seen, "
            "and another model that fits as well could give quite another total."
        )
    return text


def _estimated_totals(comparison: Comparison) -> list[_EstimatedTotal]:
    totals = []
    if comparison.posterior and comparison.posterior.all_units:
        marginal = comparison.posterior.all_units
        totals.append(
            _EstimatedTotal(
                method="the posterior",
                value=marginal.median,
                lower=marginal.lower,
                upper=marginal.upper,
            )
        )
    fit = comparison.em
    if fit and (ends := fit.intervals(comparison.level).all_units):
        totals.append(
            _EstimatedTotal(
                method=em_name(comparison),
                value=fit.all_units,
                lower=ends[0],
                upper=ends[1],
            )
        )
    return totals


def _total_in_words(total: _EstimatedTotal) -> str:
    if _is_endless(total.upper):
        interval = f"{_count(total.lower)} or more"
    else:
        interval = f"{_count(total.lower)} to {_count(total.upper)}"
    return f"{_count(total.value)} by {total.method} ({interval})"


def _count(value: float | None) -> str:
    return "any number" if _is_endless(value) else fixed(value, 0)


def _is_endless(value: float | None) -> bool:
    return value is None or math.isinf(value)
