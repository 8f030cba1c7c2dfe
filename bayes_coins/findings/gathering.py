"""Every rule, in the order in which reports give them.

A rule is a function of a `Case` that returns its message, or None if it has found nothing. Its name
is the finding's kind, which users see in JSON, so a rule is never renamed.
"""

from collections.abc import Callable

from bayes_coins.findings import (
    agreement,
    between_items,
    estimates,
    floors,
    goodness,
    identification,
    rows,
    within_units,
)
from bayes_coins.findings.base import Case, Finding, in_report_order

type Rule = Callable[[Case], str | None]

_ALWAYS: tuple[Rule, ...] = (
    within_units.unit_disagrees,
    floors.missing_low_rounds,
    goodness.fewer_coins_suffice,
    estimates.not_converged,
    identification.not_identified,
    goodness.one_coin_suffices,
    estimates.several_modes,
    rows.rate_follows_tosses,
    goodness.poor_fit,
    rows.rows_fit_no_coin,
    between_items.items_dependent,
    estimates.separation,
)
_WHERE_EM_IS_SHOWN: tuple[Rule, ...] = (
    estimates.few_units,
    estimates.boundary,
    estimates.equal_starts,
    estimates.better_optimum,
    agreement.methods_disagree,
)

_ABOUT_HEADS = (floors.missing_low_rounds, rows.rate_follows_tosses, rows.rows_fit_no_coin)
_ABOUT_THE_NUMBER = (goodness.fewer_coins_suffice, goodness.one_coin_suffices, goodness.poor_fit)


def findings_of(case: Case, known: tuple[Finding, ...] = ()) -> tuple[Finding, ...]:
    """Apply every rule, and return the findings along with those already `known`."""
    rules = _ALWAYS
    if case.em_shown:
        rules += _WHERE_EM_IS_SHOWN
    if case.fit.problem.space.dice:
        rules = tuple(rule for rule in rules if rule not in _ABOUT_HEADS)
    if case.fit.mixture.raters:  # their answers settle how many coins there are
        rules = tuple(rule for rule in rules if rule not in _ABOUT_THE_NUMBER)
    findings = list(known)
    for rule in rules:
        message = rule(case)
        if message is not None:
            findings.append(Finding(rule.__name__, message))
    return in_report_order(findings)
