"""Whether the model has too much in it, or too little."""

import math

from scipy.special import chdtri

from bayes_coins.findings.base import CHANCE_LEVEL, Case
from bayes_coins.wording import Vocabulary, chances, significant
from em_baseline.alternatives import Alternatives, Rival
from em_baseline.checks import counted
from em_baseline.model.mixture import AUTO


def is_beyond_chance(gain: float, freedom: int) -> bool:
    return bool(2 * gain > chdtri(freedom, CHANCE_LEVEL))


def _is_clearly_worse(smaller: Rival, alternatives: Alternatives) -> bool:
    """BIC is too stern on a coin of many values; a spare one gains only about their number."""
    freedom = alternatives.problem.space.n_free - smaller.problem.space.n_free
    matched = not alternatives.problem.space.sorted_by_theta
    return matched and is_beyond_chance(-alternatives.gain(smaller), 3 * freedom)


def fewer_coins_suffice(case: Case) -> str | None:
    """For two coins, `one_coin_suffices` says all that there is to say."""
    n_coins, coin = len(case.fit.coins), case.words.coin
    if (
        n_coins < 3
        or not case.fit.rounds.total_tosses
        or not (smaller := case.alternatives.fewer_coins)
        or _is_clearly_worse(smaller, case.alternatives)
    ):
        return None
    n_fewer = len(smaller.point)
    return (
        f"{counted(n_fewer, coin)} {'fits' if n_fewer == 1 else 'fit'} as well as {n_coins}: "
        f"{case.described(smaller)}. The BIC is {smaller.bic:,.1f} against "
        f"{case.alternatives.own.bic:,.1f} (lower is better). The data does not show that all "
        f"{n_coins} {coin}s below are real; to leave out the spare ones, use --coins {n_fewer}."
    )


def one_coin_suffices(case: Case) -> str | None:
    n_coins, words = len(case.fit.coins), case.words
    if n_coins == 1 or not case.fit.rounds.total_tosses or not case.alternatives.one_coin:
        return None
    (one, simple), full = case.alternatives.one_coin, case.alternatives.own.bic
    if simple > full + 1e-6 or _is_clearly_worse(one, case.alternatives):
        return None
    spread = one.parameters.get("spread")
    return (
        f"One {words.coin} with a {words.theta} of {chances(one.parameters['theta'])}"
        f"{'' if spread is None else f' and a spread of {significant(spread[0])}'} fits as well: "
        f"its BIC is {simple:,.1f} against {full:,.1f} for {n_coins} {words.coin}s (lower is "
        f"better). The data does not show that the {words.coin}s differ."
    )


def poor_fit(case: Case) -> str | None:
    """Fire if more spread, or more coins, gain far more than chance allows."""
    if not (remedies := _remedies(case.alternatives, case.words)):
        return None
    # Labels that were only presumed to be controls may be what does not fit.
    if case.asked.labelled == AUTO and case.fit.problem.chosen_labels:
        as_sampled = Alternatives(case.alternatives.under(labelled="random"))
        if not _remedies(as_sampled, case.words):
            return None
    words = case.words
    gain, how = max(remedies)
    return (
        f"The {words.round}s vary more than {counted(len(case.fit.coins), words.coin)} can "
        f"explain: {how} raises the log likelihood by at least {gain:,.1f}. Both methods' "
        "intervals assume the model, so they may be too narrow."
    )


def _remedies(alternatives: Alternatives, words: Vocabulary) -> list[tuple[float, str]]:
    """Return the gain of each richer model that is beyond chance, and that model in words."""
    space = alternatives.problem.space
    n_units = alternatives.problem.patterns.tossed.n_units
    if not n_units:
        return []
    remedies = []
    if (varied := alternatives.more_spread) and is_beyond_chance(
        alternatives.gain(varied), max(1, varied.problem.space.n_free - space.n_free)
    ):
        how = (
            f"letting the {words.theta} vary from {words.round} to {words.round} (--spread shared)"
        )
        if alternatives.problem.mixture.spread != "none":
            how = f"giving each {words.coin} a spread of its own (--spread by-coin)"
        remedies.append((alternatives.gain(varied), how))
    gain, freedom = alternatives.freed
    # With many thetas a new coin always finds something, so it must then lower the BIC as well.
    if is_beyond_chance(gain, freedom) and (
        space.sorted_by_theta or 2 * gain > freedom * math.log(n_units)
    ):
        remedies.append((gain, f"freeing the {words.coin}s and adding one"))
    return remedies
