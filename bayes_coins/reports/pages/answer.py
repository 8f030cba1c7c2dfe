"""The answer in a few plain sentences."""

from collections.abc import Iterable

from bayes_coins.posterior.marginals import Ranking
from bayes_coins.reports.document import Block, Paragraph, Points
from bayes_coins.reports.pages.estimates import Parameter, parameters
from bayes_coins.reports.words import decimals, fixed, percent, series, shortened, span
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.findings import Finding
from bayes_coins.tables.origin import Origin
from em_baseline.checks import counted
from em_baseline.data.rounds import Rounds

_DOUBTS = {"not_converged", "not_identified", "better_optimum"}


def answer(comparison: Comparison) -> list[Block]:
    blocks: list[Block] = []
    posterior = comparison.posterior
    if comparison.trouble:
        blocks.append(Paragraph("This fit has not converged. Do not rely on the numbers below."))
    if posterior and posterior.ranking:
        blocks.append(Paragraph(_uncertain_names(comparison, posterior.ranking)))
    sentences = [data_sentence(comparison.rounds), *_coins(comparison), _agreement(comparison)]
    blocks.append(Paragraph(" ".join(filter(None, sentences))))
    return blocks + points(comparison.findings, comparison.origin)


def data_sentence(rounds: Rounds) -> str:
    units = f" in {counted(rounds.patterns.n_units, 'unit')}" if rounds.same_coin else ""
    return (
        f"The data is {counted(rounds.n_rounds, 'round')}{units}, with "
        f"{counted(rounds.total_heads, 'head')} in {counted(rounds.total_tosses, 'toss')}."
    )


def finding_title(kind: str) -> str:
    return kind.replace("_", " ").capitalize()


def points(findings: Iterable[Finding], origin: Origin | None) -> list[Block]:
    items = [(finding_title(finding.kind), finding.message) for finding in findings]
    items += [("Input", note) for note in (origin.notes if origin else ())]
    return [Points(items)] if items else []


def _uncertain_names(comparison: Comparison, ranking: Ranking) -> str:
    two = len(comparison.coins) == 2
    higher, lower = ("higher", "lower") if two else ("highest", "lowest")
    chances = series(
        f"{shortened(name)} is the {higher} coin with probability {chance:.2f}"
        for name, chance in list(zip(comparison.coins, ranking.highest_probability, strict=True))[
            : 1 if two else None
        ]
    )
    high, low = (
        f"{fixed(theta.mean, places)} ({span((theta.lower, theta.upper), places)})"
        for theta in (ranking.theta[0], ranking.theta[-1])
        for places in [decimals(theta.sd)]
    )
    return (
        f"The coins' names are uncertain: {chances}. Whatever they are called, the {higher} theta "
        f"is {high} and the {lower} is {low}. A named coin's mean mixes these, and says little."
    )


def _coins(comparison: Comparison) -> Iterable[str]:
    found, n_coins = parameters(comparison), len(comparison.coins)
    if comparison.posterior and comparison.posterior.ranking:
        return
    if comparison.em and comparison.em.stopped_early and not comparison.posterior:
        steps = counted(len(comparison.em.trace) - 1, "step")
        thetas = series(f"{fixed(p.em, p.places)} for {shortened(p.coin)}" for p in found[:n_coins])
        yield f"EM was stopped after {steps}, short of convergence, with theta at {thetas}."
        return
    level = f"{percent(comparison.level)} interval "
    for coin, theta in enumerate(found[:n_coins]):
        subject = "the coin" if n_coins == 1 else f"coin {shortened(theta.coin)}"
        if coin == 0:
            subject = f"By {'the posterior' if comparison.posterior else 'EM'}, {subject}"
        if n_coins > 1 and not comparison.posterior and found[n_coins + coin].em == 0:
            yield f"{subject[0].upper()}{subject[1:]} makes no rounds."
            continue
        places = max(2, theta.places - 1)
        sure = f"{level * (coin == 0)}{span(theta.interval, places)}" if theta.free else "fixed"
        share = f" and makes {_share(found[n_coins + coin])} of the rounds" if n_coins > 1 else ""
        yield (
            f"{subject[0].upper()}{subject[1:]} lands heads with probability "
            f"{fixed(theta.value, places if theta.free else theta.places)} ({sure}){share}."
        )


def _share(weight: Parameter) -> str:
    if not weight.free:
        return f"a fixed {percent(weight.value)}"
    places = max(0, weight.places - 3)
    if 0 < weight.value < 10.0 ** -(places + 2):
        return f"{100 * weight.value:.1g}%"
    return f"about {weight.value:.{places}%}"


def _agreement(comparison: Comparison) -> str | None:
    posterior, fit = comparison.posterior, comparison.em
    if posterior and posterior.converged is None:
        return "There are too few draws or chains to tell whether the sampler converged."
    if not (posterior and fit):
        return None
    kinds = {finding.kind for finding in comparison.findings}
    thetas = series(
        fixed(p.em, max(2, p.places - 1)) for p in parameters(comparison)[: len(fit.coins)]
    )
    if "methods_disagree" in kinds:
        return f"EM gives {thetas}, and the two methods disagree."
    if kinds & _DOUBTS or posterior.ranking:
        return f"EM gives {thetas}."
    return f"EM gives {thetas}, which agrees with the posterior."
