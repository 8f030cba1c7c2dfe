"""Whether the model has too much in it, or too little."""

import math

from scipy.special import chdtri

from bayes_coins.findings.base import CHANCE_LEVEL, Case
from bayes_coins.wording import chances, significant
from em_baseline.checks import counted


def is_beyond_chance(gain: float, freedom: int) -> bool:
    return bool(2 * gain > chdtri(freedom, CHANCE_LEVEL))


def fewer_coins_suffice(case: Case) -> str | None:
    """For two coins, `one_coin_suffices` says all that there is to say."""
    n_coins, coin = len(case.fit.coins), case.words.coin
    if (
        n_coins < 3
        or not case.fit.rounds.total_tosses
        or not (smaller := case.alternatives.fewer_coins)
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
    if simple > full + 1e-6:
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
    alternatives, space, words = case.alternatives, case.fit.problem.space, case.words
    n_units = case.fit.problem.patterns.tossed.n_units
    if not n_units:
        return None
    remedies = []
    if (varied := alternatives.more_spread) and is_beyond_chance(
        alternatives.gain(varied), max(1, varied.problem.space.n_free - space.n_free)
    ):
        how = (
            f"letting the {words.theta} vary from {words.round} to {words.round} (--spread shared)"
        )
        if space.spread != "none":
            how = f"giving each {words.coin} a spread of its own (--spread by-coin)"
        remedies.append((alternatives.gain(varied), how))
    gain, freedom = alternatives.freed
    # With many thetas a new coin always finds something, so it must then lower the BIC as well.
    if is_beyond_chance(gain, freedom) and (
        space.sorted_by_theta or 2 * gain > freedom * math.log(n_units)
    ):
        remedies.append((gain, f"freeing the {words.coin}s and adding one"))
    if not remedies:
        return None
    gain, how = max(remedies)
    return (
        f"The {words.round}s vary more than {counted(len(space.coins), words.coin)} can explain: "
        f"{how} raises the log likelihood by at least {gain:,.1f}. Both methods' intervals assume "
        "the model, so they may be too narrow."
    )
