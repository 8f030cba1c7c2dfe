"""Every rule, in the order in which reports give them."""

from collections.abc import Callable

from bayes_coins.findings import (
    agreement,
    between_items,
    estimates,
    floors,
    goodness,
    identification,
    within_units,
)
from bayes_coins.findings.base import LEADING, Case, Finding

type Rule = Callable[[Case], str | None]

_ALWAYS: tuple[Rule, ...] = (
    within_units.unit_disagrees,
    floors.missing_low_rounds,
    goodness.fewer_coins_suffice,
    estimates.not_converged,
    identification.not_identified,
    goodness.one_coin_suffices,
    estimates.several_modes,
    goodness.poor_fit,
    between_items.items_dependent,
    estimates.separation,
)
_WITH_EM: tuple[Rule, ...] = (
    estimates.boundary,
    estimates.equal_starts,
    estimates.better_optimum,
    agreement.methods_disagree,
)


def findings_of(case: Case, known: tuple[Finding, ...] = ()) -> tuple[Finding, ...]:
    """A rule's name is its finding's kind. `known` are findings that were made along the way."""
    rules = _ALWAYS + _WITH_EM * case.em_shown
    found = [Finding(rule.__name__, message) for rule in rules if (message := rule(case))]
    place = {kind: index for index, kind in enumerate(LEADING)}
    return tuple(sorted([*known, *found], key=lambda finding: place.get(finding.kind, len(place))))
