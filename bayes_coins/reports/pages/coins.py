"""The coins in words: how often each lands heads, and how many of the units it makes."""

import numpy as np

from bayes_coins.posterior.marginals import Marginal
from bayes_coins.reports.names import em_name, interval_name
from bayes_coins.reports.pages.covariates import reference_in_words
from bayes_coins.reports.parameters import ReportedParameter, reported_parameters, reported_thetas
from bayes_coins.results.comparison import Comparison
from bayes_coins.wording import (
    capitalised,
    chance,
    decimals,
    decimals_for_interval,
    percent,
    resolved,
    sentences,
    series,
    shortened,
    span,
)
from em_baseline.checks import counted
from em_baseline.data.answers import DIE
from em_baseline.fitting import Fit

_MOST_ITEMS_IN_WORDS = 3  # for one coin; the table has the rest
_MOST_THETAS_IN_WORDS = 6  # with items; past this the sentences give only the weights
_NEXT_TO_NO_UNITS = 0.01
_TELLING_GAP = 0.05  # in an answer's chance
_MOST_THETAS_WHEN_STOPPED = 12  # as many as one sentence can hold


def coin_sentences(comparison: Comparison) -> str | None:
    """Return a sentence on each coin, or None if the coins' names are too uncertain for that."""
    fit = comparison.em
    posterior = comparison.posterior
    if posterior and posterior.ranking:
        return None
    if fit and fit.stopped_early and not posterior:
        return _where_em_stopped(comparison, fit)

    clauses = _coin_clauses(comparison)
    method = "the posterior" if posterior else em_name(comparison)
    clauses[0] = f"by {method}, {clauses[0]}"
    if terms := comparison.problem.space.terms:
        clauses[0] = f"with {reference_in_words(comparison, terms)}, and {clauses[0]}"
    return sentences(*(f"{capitalised(clause)}." for clause in clauses))


def _where_em_stopped(comparison: Comparison, fit: Fit) -> str:
    thetas = reported_thetas(comparison)[:_MOST_THETAS_WHEN_STOPPED]
    where = series(f"{theta.written(theta.em)} for {theta.subscript}" for theta in thetas)
    steps = counted(len(fit.path) - 1, "step")
    return (
        f"EM was stopped after {steps}, short of convergence, "
        f"with {comparison.words.theta} at {where}."
    )


def _coin_clauses(comparison: Comparison) -> list[str]:
    """Return for each coin "coin A lands heads with probability … and makes … of the rounds"."""
    space = comparison.problem.space
    words = comparison.words
    thetas = reported_thetas(comparison)
    if len(comparison.coins) == 1 and space.dice:
        return [f"one {words.coin} makes all the {words.unit}s, with the chances below"]
    if len(comparison.coins) == 1:
        return [f"the {words.coin} {_theta_phrase(comparison, thetas, name_the_level=True)}"]

    weights = reported_parameters(comparison, [space.weights])
    shares = comparison.sample_weights()
    with_thetas = not space.items or (len(thetas) <= _MOST_THETAS_IN_WORDS and not space.dice)
    with_thetas = with_thetas and not comparison.accuracy  # which has sentences of its own
    units = f"all {words.unit}s, seen or not" if comparison.problem.floor else f"the {words.unit}s"
    if comparison.mixture.raters:
        by_answer = series(
            f"{shortened(name)} for {_share_phrase(comparison, weight, share)}"
            for name, weight, share in zip(comparison.coins, weights, shares, strict=True)
        )
        return [f"the true answer is {by_answer} of {units}"]

    clauses = []
    for coin, name in enumerate(comparison.coins):
        subject = f"{words.coin} {shortened(name)}"
        if shares[coin] == 0 and not comparison.posterior and not space.coins.labelled[coin]:
            clauses.append(f"{subject} makes no {words.unit}s")
            continue
        phrases = []
        if with_thetas:
            its_thetas = [theta for theta in thetas if theta.entry.coin == coin]
            phrases.append(_theta_phrase(comparison, its_thetas, name_the_level=coin == 0))
        phrases.append(f"makes {_share_phrase(comparison, weights[coin], shares[coin])} of {units}")
        if space.dice and (telling := _telling_answer(comparison, thetas, coin)):
            phrases.append(telling)
        clauses.append(f"{subject} {' and '.join(phrases)}")
    return clauses


def _telling_answer(
    comparison: Comparison, chances: list[ReportedParameter], coin: int
) -> str | None:
    """Name the answer in which a coin most exceeds all the others."""
    dice = comparison.problem.space.dice
    assert dice is not None
    table = np.array([chance.value for chance in chances]).reshape(len(comparison.coins), -1)
    others = np.delete(table, coin, axis=0).max(axis=0)
    place = int(np.argmax(table[coin] - others))
    if table[coin, place] - others[place] < _TELLING_GAP:
        return None
    item, answer = (shortened(name, 30) for name in dice.pairs[place])
    elsewhere = "" if len(table) == 2 else "at most "
    what = f'its share of "{answer}"' if item == DIE else f'answering "{answer}" to {item}'
    return (
        f"stands out by {what} ({table[coin, place]:.0%}, against {elsewhere}{others[place]:.0%})"
    )


def _theta_phrase(
    comparison: Comparison, thetas: list[ReportedParameter], *, name_the_level: bool
) -> str:
    """Return for one coin "lands heads with probability 0.78 (95% interval 0.55 to 0.94)"."""
    by_item = []
    for place, theta in enumerate(thetas[:_MOST_ITEMS_IN_WORDS]):
        if theta.free:
            value = theta.written(theta.value, theta.brief_places)
            interval = span(theta.interval, theta.brief_places)
            if name_the_level and place == 0:
                interval = f"{interval_name(comparison.level)} {interval}"
            phrase = f"{value} ({interval})"
        else:
            phrase = f"{theta.written(theta.value)} (fixed)"
        if theta.entry.label:
            phrase += f" in {shortened(theta.entry.label, 30)}"
        by_item.append(phrase)
    heads = comparison.words.heads
    verb = f"has {heads} at a rate of" if heads else "lands heads with probability"
    return f"{verb} {series(by_item)}"


def _share_phrase(comparison: Comparison, weight: ReportedParameter, share: float) -> str:
    """Return "about 52%", "a fixed 50%", "all" or "none". Places are those of the percentage."""
    if comparison.problem.space.weight_terms:
        places = 0  # the weight's own precision is that at the reference
    elif weight.free:
        places = max(0, weight.places - 3)
    else:
        return f"a fixed {percent(share)}"
    share = float(resolved(np.array(share), comparison.rounds))
    if share == 0:
        return "none"
    if share == 1:
        return "all"
    gap = min(share, 1 - share)
    if gap * comparison.rounds.n_units < _NEXT_TO_NO_UNITS:
        return "next to none" if share < 0.5 else "nearly all"
    if gap < 10.0 ** -(places + 2):  # it would look like 0% or 100%
        places = min(12, decimals(gap) - 3)
    return f"about {share:.{places}%}"


def uncertain_names_sentences(comparison: Comparison) -> str | None:
    """If the draws cannot tell which coin has which name, describe the coins by their rank."""
    if not comparison.posterior or not comparison.posterior.ranking:
        return None
    ranking = comparison.posterior.ranking
    words = comparison.words
    candidates = list(zip(comparison.coins, ranking.highest_probability, strict=True))
    if len(candidates) == 2:
        highest = "higher"
        lowest = "lower"
        candidates = candidates[:1]  # the second only mirrors the first
    else:
        highest = "highest"
        lowest = "lowest"
    which_is_highest = series(
        f"{shortened(name)} is the {highest} {words.coin} with probability {probability:.2f}"
        for name, probability in candidates
    )
    theta = f"mean {words.theta}" if comparison.problem.space.items else words.theta
    high = _median_with_interval(ranking.theta[0])
    low = _median_with_interval(ranking.theta[-1])
    return (
        f"The {words.coin}s' names are uncertain: {which_is_highest}. "
        f"Whatever they are called, the {highest} {theta} is {high} and the {lowest} is {low}. "
        f"A named {words.coin}'s summary mixes these, and says little."
    )


def _median_with_interval(theta: Marginal) -> str:
    places = decimals_for_interval(theta.upper - theta.lower)
    return f"{chance(theta.median, places)} ({span((theta.lower, theta.upper), places)})"
