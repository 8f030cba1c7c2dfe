"""Whether the model has too much in it, or too little, by comparing it with other fits.

It has too much if fewer coins have a BIC that is no higher (Schwarz, 1978):

    BIC = -2 · log likelihood + parameters · log(units)

It has too little if more spread or another coin passes a likelihood-ratio test: twice the gain in
log likelihood is set against a chi-square, with a degree of freedom for each added parameter
(Wilks, 1938). For mixtures that law is only approximate, and the level of the test is low.
"""

import math
from typing import NamedTuple

from scipy.special import chdtri

from bayes_coins.findings.base import CHANCE_LEVEL, Case, dispersion_blocks
from bayes_coins.wording import Vocabulary, chances, significant
from em_baseline.alternatives import Alternatives, Rival
from em_baseline.checks import counted
from em_baseline.model.mixture import AUTO

_BIC_ROUNDING = 1e-6  # fits as close as this are the same fit
_SPARE_COIN_FREEDOM = 3  # for each of its values, since a spare coin can seek out the noise


class _Remedy(NamedTuple):
    """A richer model that fits better than chance would make it."""

    gain: float  # in log likelihood
    in_words: str


def is_beyond_chance(gain: float, freedom: int) -> bool:
    """Say whether a gain in log likelihood passes the test, at so many degrees of freedom."""
    return bool(2 * gain > chdtri(freedom, CHANCE_LEVEL))


# Too much


def fewer_coins_suffice(case: Case) -> str | None:
    """Report that some of three or more coins are spare. For two, `one_coin_suffices` does."""
    n_coins = len(case.fit.coins)
    if n_coins < 3 or case.fit.rounds.total_tosses == 0:
        return None
    smaller = case.alternatives.fewer_coins
    if smaller is None or _is_clearly_worse(smaller, case.alternatives):
        return None
    coin = case.words.coin
    n_fewer = len(smaller.problem.coins)
    also = " and give the settings for only those" if case.asked.per_coin_settings() else ""
    verb = "fits" if n_fewer == 1 else "fit"
    full_bic = case.alternatives.own.bic
    return (
        f"{counted(n_fewer, coin)} {verb} as well as {n_coins}: {case.described(smaller)}. "
        f"The BIC is {smaller.bic:,.1f} against {full_bic:,.1f} (lower is better). "
        f"The data does not show that all {n_coins} {coin}s below are real; "
        f"to leave out the spare ones, use --coins {n_fewer}{also}."
    )


def one_coin_suffices(case: Case) -> str | None:
    """Report that a single coin explains the rounds as well as the mixture does."""
    n_coins = len(case.fit.coins)
    if n_coins == 1 or case.fit.rounds.total_tosses == 0 or case.alternatives.one_coin is None:
        return None
    single, single_bic = case.alternatives.one_coin
    full_bic = case.alternatives.own.bic
    if single_bic > full_bic + _BIC_ROUNDING or _is_clearly_worse(single, case.alternatives):
        return None
    coin = case.words.coin
    estimates = "independent answers"
    if not single.problem.space.dice:
        estimates = f"a {case.words.theta} of {chances(single.parameters['theta'])}"
    for block in dispersion_blocks(single):
        estimates += f" and a {block.noun} of {significant(single.parameters[block.name][0])}"
    return (
        f"One {coin} with {estimates} fits as well: "
        f"its BIC is {single_bic:,.1f} against {full_bic:,.1f} for {n_coins} {coin}s "
        f"(lower is better). The data does not show that the {coin}s differ."
    )


def _is_clearly_worse(smaller: Rival, alternatives: Alternatives) -> bool:
    """Say whether the coins that a smaller model drops gain far more than spare ones could.

    This overrules the BIC, which is too stern on a coin of many values, as with items.
    """
    space = alternatives.problem.space
    if space.sorted_by_theta:
        return False
    n_dropped = space.n_free - smaller.problem.space.n_free
    loss = -alternatives.gain(smaller)
    return is_beyond_chance(loss, _SPARE_COIN_FREEDOM * n_dropped)


# Too little


def poor_fit(case: Case) -> str | None:
    """Report that more spread, or more coins, gain far more than chance allows."""
    words = case.words
    remedies = _remedies(case.alternatives, words)
    if not remedies:
        return None
    # Labels that were only presumed to be controls may be what does not fit.
    if case.asked.labelled == AUTO and case.fit.problem.chosen_labels:
        as_sampled = Alternatives(case.alternatives.under(labelled="random"))
        if not _remedies(as_sampled, words):
            return None
    best = max(remedies)
    coins = counted(len(case.fit.coins), words.coin)
    return (
        f"The {words.round}s vary more than {coins} can explain: "
        f"{best.in_words} raises the log likelihood by at least {best.gain:,.1f}. "
        "Both methods' intervals assume the model, so they may be too narrow."
    )


def _remedies(alternatives: Alternatives, words: Vocabulary) -> list[_Remedy]:
    if alternatives.problem.patterns.tossed.n_units == 0:
        return []
    tried = [_more_spread(alternatives, words), _another_coin(alternatives, words)]
    return [remedy for remedy in tried if remedy is not None]


def _more_spread(alternatives: Alternatives, words: Vocabulary) -> _Remedy | None:
    richer = alternatives.more_spread
    if richer is None:
        return None
    gain = alternatives.gain(richer)
    n_added = richer.problem.space.n_free - alternatives.problem.space.n_free
    if not is_beyond_chance(gain, max(1, n_added)):
        return None
    if richer.problem.mixture.spread == "shared":
        between_rounds = f"from {words.round} to {words.round}"
        return _Remedy(gain, f"letting the {words.theta} vary {between_rounds} (--spread shared)")
    return _Remedy(gain, f"giving each {words.coin} a spread of its own (--spread by-coin)")


def _another_coin(alternatives: Alternatives, words: Vocabulary) -> _Remedy | None:
    problem = alternatives.problem
    gain, n_added = alternatives.freed
    if not is_beyond_chance(gain, n_added):
        return None
    # With many thetas a new coin always finds something, so it must then lower the BIC as well.
    lowers_the_bic = 2 * gain > n_added * math.log(problem.patterns.tossed.n_units)
    if not problem.space.sorted_by_theta and not lowers_the_bic:
        return None
    n_coins = len(problem.coins)
    if problem.coins.labelled.any() or not problem.space.theta.estimated.all():
        return _Remedy(gain, f"one more {words.coin}, with no labels and nothing fixed,")
    return _Remedy(gain, f"one more {words.coin} (--coins {n_coins + 1})")
