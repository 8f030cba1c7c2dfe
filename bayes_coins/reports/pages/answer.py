"""The answer in a few plain sentences."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from bayes_coins.findings.base import LEADING, Finding
from bayes_coins.posterior.marginals import Ranking
from bayes_coins.reports.document import Element, Paragraph, Remarks
from bayes_coins.reports.pages.covariates import covariates_sentence
from bayes_coins.reports.pages.parameters import Parameter, em_name, parameters
from bayes_coins.reports.pages.rows import flags_sentence
from bayes_coins.results.comparison import Comparison
from bayes_coins.tables.origin import Origin
from bayes_coins.wording import (
    Vocabulary,
    capitalised,
    chance,
    decimals,
    fixed,
    percent,
    resolved,
    series,
    shortened,
    span,
)
from em_baseline.checks import counted
from em_baseline.data.rounds import Rounds
from em_baseline.model.density import LogDensity
from em_baseline.model.shares import seen_by_coin

_DOUBTS = {"not_converged", "not_identified", "better_optimum"}
_MOST_ITEMS_IN_WORDS, _MOST_THETAS_IN_WORDS = 3, 6
_HARDLY_SEEN = 0.5  # chance that a coin's unit is recorded


def answer(comparison: Comparison) -> list[Element]:
    blocks: list[Element] = []
    posterior = comparison.posterior
    if comparison.trouble:
        blocks.append(Paragraph("This fit has not converged. Do not rely on the numbers below."))
    first, later = remarks(comparison)
    blocks += [Remarks(first)] * bool(first)
    if posterior and posterior.ranking:
        blocks.append(Paragraph(_uncertain_names(comparison, posterior.ranking)))
    both_readings = comparison.defaults.get("both_readings")
    sentences = [data_sentence(comparison.rounds), both_readings]
    sentences += [*_coins(comparison), _agreement(comparison)]
    blocks.append(Paragraph(" ".join(filter(None, sentences))))
    further = covariates_sentence(comparison), _all_units(comparison), _flags(comparison)
    blocks += [Paragraph(text) for text in further if text]
    return blocks + points(later, comparison.origin)


def remarks(comparison: Comparison) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """Return the titled findings and defaults that come before the answer, and those after it."""
    first = titled_findings(f for f in comparison.findings if f.kind in LEADING)
    later = titled_findings(f for f in comparison.findings if f.kind not in LEADING)
    for setting, why in comparison.defaults.items():
        if setting == "more_coins":
            first.append((f"More {comparison.words.coin}s", why))
            later = [
                item for item in later if item[0] != finding_title("poor_fit")
            ]  # says the same
        elif setting != "both_readings":
            later.append(({"labelled": "Labels"}.get(setting, setting.capitalize()), why))
    return first, later


def data_sentence(rounds: Rounds) -> str:
    words = Vocabulary.of(rounds)
    size = counted(rounds.n_rounds, words.round)
    if rounds.item_names:
        size = (
            f"{counted(rounds.patterns.n_units, words.unit)} and "
            f"{counted(len(rounds.item_names), 'item')}"
        )
    elif rounds.same_coin:
        size += f" in {counted(rounds.patterns.n_units, 'unit')}"
    heads = (
        f"{rounds.total_heads:,} {words.heads}"
        if words.heads
        else counted(rounds.total_heads, "head")
    )
    tosses = counted(rounds.total_tosses, "trial" if words.heads else "toss")
    return (
        f"The data is {size}, with {heads} in "
        f"{f'{rounds.total_tosses:,} {words.tosses}' if words.tosses else tosses}."
    )


def finding_title(kind: str) -> str:
    return kind.replace("_", " ").capitalize()


def titled_findings(findings: Iterable[Finding]) -> list[tuple[str, str]]:
    return [(finding_title(finding.kind), finding.message) for finding in findings]


def points(items: Iterable[tuple[str, str]], origin: Origin | None) -> list[Element]:
    every = [*items, *(("Input", note) for note in (origin.notes if origin else ()))]
    return [Remarks(every)] if every else []


def _uncertain_names(comparison: Comparison, ranking: Ranking) -> str:
    two, words = len(comparison.coins) == 2, comparison.words
    higher, lower = ("higher", "lower") if two else ("highest", "lowest")
    named = list(zip(comparison.coins, ranking.highest_probability, strict=True))[
        : 1 if two else None
    ]
    chances = series(
        f"{shortened(name)} is the {higher} {words.coin} with probability {p:.2f}"
        for name, p in named
    )
    high, low = (
        f"{chance(theta.median, places)} ({span((theta.lower, theta.upper), places)})"
        for theta in (ranking.theta[0], ranking.theta[-1])
        for places in [decimals((theta.upper - theta.lower) / 4)]
    )
    theta = "mean " * bool(comparison.problem.space.items) + words.theta
    return (
        f"The {words.coin}s' names are uncertain: {chances}. Whatever they are called, the "
        f"{higher} "
        f"{theta} is {high} and the {lower} is {low}. A named {words.coin}'s summary mixes these, "
        "and says little."
    )


def _coins(comparison: Comparison) -> Iterator[str]:
    fit, posterior, words = comparison.em, comparison.posterior, comparison.words
    thetas, weights = parameters(comparison, "theta"), parameters(comparison, "weights")
    if posterior and posterior.ranking:
        return
    if fit and fit.stopped_early and not posterior:
        where = series(f"{p.written(p.em)} for {p.name.partition(' ')[2]}" for p in thetas[:12])
        yield (
            f"EM was stopped after {counted(len(fit.path) - 1, 'step')}, short of convergence, "
            f"with {words.theta} at {where}."
        )
        return
    space = comparison.problem.space
    opening = "at the reference and " if space.terms else ""
    shares = comparison.sample_weights()
    in_words = not space.items or not weights or len(thetas) <= _MOST_THETAS_IN_WORDS
    opening += f"by {'the posterior' if posterior else em_name(comparison)}, "
    for coin, name in enumerate(comparison.coins):
        subject = opening * (coin == 0) + (
            f"{words.coin} {shortened(name)}" if weights else f"the {words.coin}"
        )
        if weights and not posterior and shares[coin] == 0 and not space.coins.labelled[coin]:
            yield f"{capitalised(subject)} makes no {words.unit}s."
            continue
        own = [theta for theta in thetas if theta.entry.coin == coin]
        about = [_rates(own, comparison, first=coin == 0)] * in_words
        whose = (
            f"all {words.unit}s, seen or not" if comparison.problem.floor else f"the {words.unit}s"
        )
        if weights:
            about.append(f"makes {_share(weights[coin], shares[coin], comparison)} of {whose}")
        yield f"{capitalised(subject)} {' and '.join(about)}."


def _rates(thetas: list[Parameter], comparison: Comparison, *, first: bool) -> str:
    said: list[str] = []
    for theta in thetas[:_MOST_ITEMS_IN_WORDS]:
        places = max(2, theta.places - 1) if theta.free else theta.places
        level = f"{percent(comparison.level)} interval " * (first and not said)
        sure = f"{level}{span(theta.interval, places)}" if theta.free else "fixed"
        item = f" in {shortened(theta.entry.label, 30)}" if theta.entry.label else ""
        said.append(f"{theta.written(theta.value, places)} ({sure}){item}")
    heads = comparison.words.heads
    return (
        f"{f'has a rate of {heads} of' if heads else 'lands heads with probability'} {series(said)}"
    )


def _share(weight: Parameter, share: float, comparison: Comparison) -> str:
    if comparison.problem.space.weight_terms:
        places = 0  # the weight's own precision is that at the reference
    elif weight.free:
        places = max(0, weight.places - 3)
    else:
        return f"a fixed {percent(share)}"
    share = float(resolved(np.array(share), comparison.rounds))
    if share in (0, 1):
        return "all" if share else "none"
    if (gap := min(share, 1 - share)) < 10.0 ** -(places + 2):
        places = min(12, decimals(gap) - 3)
    return f"about {share:.{places}%}"


def _agreement(comparison: Comparison) -> str | None:
    posterior, fit, name = comparison.posterior, comparison.em, em_name(comparison)
    if posterior and posterior.converged is None:
        return "There are too few draws or chains to tell whether the sampler converged."
    ignored = ""
    if fit and fit.estimate == "ml" and _has_given_prior(comparison):
        ignored = " EM maximises the likelihood and ignores the prior; --estimate map uses it."
    if not (posterior and fit):
        return ignored.strip()
    kinds = {finding.kind for finding in comparison.findings}
    thetas = series(p.written(p.em, max(2, p.places - 1)) for p in parameters(comparison, "theta"))
    gives = None if comparison.problem.space.items else f"{name} gives {thetas}"
    if "methods_disagree" in kinds:
        return f"{f'{gives}, and the' if gives else 'The'} two methods disagree.{ignored}"
    if kinds & _DOUBTS or posterior.ranking:
        return f"{gives}.{ignored}" if gives else ignored.strip()
    return f"{f'{gives}, which' if gives else name} agrees with the posterior.{ignored}"


def _has_given_prior(comparison: Comparison) -> bool:
    coins = comparison.problem.coins
    on_theta = comparison.asked.prior != "auto" and (coins.prior[coins.free_theta] != 1).any()
    return bool(on_theta or (coins.fixed_weights is None and (coins.weight_prior != 1).any()))


def _all_units(comparison: Comparison) -> str | None:
    problem, fit, posterior, words = (
        comparison.problem,
        comparison.em,
        comparison.posterior,
        comparison.words,
    )
    if not problem.floor:
        return None
    found: list[tuple[str, float | None, float, float]] = []
    if posterior and (total := posterior.all_units):
        found.append(("the posterior", total.median, total.lower, total.upper))
    if fit and (ends := fit.intervals(comparison.level).all_units):
        found.append((em_name(comparison), fit.all_units, *ends))
    numbers = series(
        f"{_count(value)} by {method} ({_counts(low, high)})" for method, value, low, high in found
    )
    said = (
        f"Only {words.unit}s that reached {problem.floor} were recorded. With those that were "
        f"missed, the {problem.patterns.n_units:,} stand for {numbers}."
    )
    seen = seen_by_coin(LogDensity(problem), comparison.centre())
    if seen.min() < _HARDLY_SEEN or any(not high or math.isinf(high) for *_, high in found):
        rarest = (
            f"{words.coin} {shortened(comparison.coins[seen.argmin()])}"
            if len(seen) > 1
            else f"the {words.coin}"
        )
        said += (
            f" That number rests on the model: {seen.min():.0%} of the {words.unit}s of {rarest} "
            "are seen, and another model that fits as well could give quite another total."
        )
    return said


def _count(value: float | None) -> str:
    return "any number" if value is None or math.isinf(value) else fixed(value, 0)


def _counts(low: float | None, high: float | None) -> str:
    return (
        f"{_count(low)}, with no upper end"
        if high is None or math.isinf(high)
        else f"{_count(low)} to {_count(high)}"
    )


def _flags(comparison: Comparison) -> str | None:
    return flags_sentence(comparison.rows()) if "flag" in comparison.settings else None
