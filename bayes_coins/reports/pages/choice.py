"""The report on how many coins."""

import math

from bayes_coins.reports.document import (
    Document,
    Element,
    Heading,
    Paragraph,
    Picture,
    Remarks,
    TextTable,
)
from bayes_coins.reports.pages.answer import data_sentence, points, remarks
from bayes_coins.reports.pages.comparison import fit_picture, rows_section, titled
from bayes_coins.reports.pages.covariates import covariates_section
from bayes_coins.reports.pages.estimates import estimates_section
from bayes_coins.reports.pages.repeat import repeat_section
from bayes_coins.reports.pages.rows import flags_sentence
from bayes_coins.results.choice import BETA_BINOMIAL, Candidate, Choice
from bayes_coins.wording import fixed, series, significant, uncertain_probability
from em_baseline.checks import counted

# By the odds over the runner-up.
_LEADS = ((150, "very strong"), (20, "strong"), (3, "moderate"), (0, "slight"))


def choice_page(choice: Choice) -> Document:
    winner, settings = choice.best_mixture, choice.settings | {"seed": choice.seed}
    coin = winner.words.coin
    verdict = " ".join(filter(None, [_verdict(choice), _settled(choice), _other_criteria(choice)]))
    blocks: list[Element] = [Paragraph(f"{data_sentence(winner.rounds)} {verdict}")]
    blocks += points(_cautions(choice), choice.origin)
    rows = [
        [
            *(model.in_words(coin), fixed(model.log_likelihood, 2), fixed(model.bic, 1)),
            *(fixed(model.elpd_loo, 1), _evidence(model), uncertain_probability(model.probability)),
        ]
        for model in choice.models
    ]
    equally = settings.pop("coins_prior", None) == "uniform"  # as release 0.1 had it
    note = (
        "The evidence is the likelihood averaged over the prior, shown with its Monte Carlo error. "
        "LOO is the log density of each unit given all the others. Higher is better for all but "
        "BIC. "
        + (
            "The probabilities take these models to be equally likely beforehand."
            if equally
            else f"Beforehand, K {coin}s count 1 / K! as likely as one, with or without a spread."
        )
        + " A model marked ≈ was out of the running, so it was not sampled."
        * any(not m.sampled for m in choice.models)
    )
    caption = "How far each model is behind the best, by each criterion, in log likelihood."
    shown = next(
        m
        for m in choice.models
        if (m.coins, m.spread) == (len(winner.coins), winner.mixture.spread)
    )
    first, later = remarks(winner)
    blocks += [
        *fit_picture(winner),
        Heading("The models"),
        TextTable(["model", "log likelihood", "BIC", "LOO", "log evidence", "probability"], rows),
        Paragraph(note, aside=True),
        Picture("plot_choice", choice, caption, verdict),
        Heading(
            f"The best {'model' if shown.name == choice.best else 'mixture'}: "
            f"{shown.in_words(coin)}"
        ),
        *[Remarks(first + later)] * bool(first + later),
        *estimates_section(winner, figures=bool(winner.problem.space.items)),
        *covariates_section(winner),
    ]
    if winner.rows().flags:
        blocks += [Paragraph(flags_sentence(winner.rows())), *rows_section(winner)]
    blocks += repeat_section("choose", choice.origin, settings, winner.versions, winner.rounds)
    return Document(titled(f"How many {coin}s?", choice.origin).replace("?:", ":"), blocks)


def lead(choice: Choice) -> tuple[Candidate, float, str] | None:
    """Return the runner-up, the log odds over it, and a word for that."""
    best, *others = choice.ranked
    if not others:
        return None
    gap = best.log_evidence - others[0].log_evidence
    if others[0].probability:
        gap = math.log(best.probability / others[0].probability)
    return others[0], gap, next(word for least, word in _LEADS if math.exp(min(gap, 99)) >= least)


def _evidence(model: Candidate) -> str:
    if not model.sampled:
        return f"≈ {fixed(model.log_evidence, 0)}"
    return f"{fixed(model.log_evidence, 2)} ± {fixed(model.log_evidence_error, 3)}"


def _named(choice: Choice, model: Candidate) -> str:
    return "the " * (model.name == BETA_BINOMIAL) + model.in_words(choice.best_mixture.words.coin)


def _verdict(choice: Choice) -> str:
    best = choice.ranked[0]
    if not (found := lead(choice)):
        return f"Only one model was compared: {_named(choice, best)}."
    second, gap, word = found
    odds = (
        f"{math.exp(gap):.3g} times as probable" if gap < 6.9 else f"{gap:,.0f} ahead in log odds"
    )
    verdict = (
        f"The evidence favours {_named(choice, best)}, with a {word} lead over "
        f"{_named(choice, second)} ({odds})."
    )
    if "correlation" in (fit := best.estimate):
        verdict += (
            " That is, every round is better given a rate of its own than one of a few coins; "
            f"those rates have mean {significant(fit['mean'])}, and two tosses in a round have "
            f"correlation {significant(fit['correlation'])}."
        )
    return verdict


def _settled(choice: Choice) -> str | None:
    (fewest, most), coin = choice.coins_settled, choice.best_mixture.words.coin
    if len({model.coins for model in choice.models}) == 1:
        return None
    if fewest == most:
        return f"The data settles on {counted(fewest, coin)}."
    return (
        f"The data shows at least {counted(fewest, coin)}; more, up to {most}, cannot be told "
        "apart from that."
    )


def _other_criteria(choice: Choice) -> str | None:
    best, by_bic = choice.ranked[0], min(choice.models, key=lambda model: model.bic)
    by_loo = max(choice.models, key=lambda model: model.elpd_loo or -math.inf)
    dissent = [f"BIC prefers {_named(choice, by_bic)}"] if by_bic is not best else []
    lag = (by_loo.elpd_loo or 0) - (best.elpd_loo or 0)
    if lag > max(0.5, best.elpd_difference_error or 0):
        dissent.append(
            f"LOO prefers {_named(choice, by_loo)}, by {lag:,.1f} with a standard error of "
            f"{best.elpd_difference_error:,.1f}"
        )
    if dissent:
        return f"The criteria disagree: {series(dissent)}."
    return "BIC and LOO have nothing against it." if len(choice.models) > 1 else None


def _cautions(choice: Choice) -> list[tuple[str, str]]:
    cautions, best = [("Not converged", choice.trouble)] if choice.trouble else [], choice.ranked[0]
    if len(labels := choice.best_mixture.rounds.label_names) > 1:
        why = (
            f"The labels name {len(labels)} coins, so models of fewer, which cannot explain "
            "labels, were left out."
        )
        cautions.append(("Known labels", why))
    if best.coins == choice.settings["max_coins"] and len(choice.models) > 1:
        cautions.append(
            (
                "More coins",
                "The best model has the most coins allowed; leave out --max-coins to go on.",
            )
        )
    if choice.settings.get("engine") in ("exact", "textbook") and any(
        m.spread != "none" for m in choice.models
    ):
        why = (
            f"The {choice.settings['engine']} engine takes only plain coins, so gibbs sampled "
            "those with a spread."
        )
        cautions.append(("Engine", why))
    if best.unreliable_units:
        why = (
            f"Under {_named(choice, best)}, {counted(best.unreliable_units, 'unit')} sway the fit "
            "so much "
            "that their Pareto k is too high. The evidence is not affected."
        )
        cautions.append(("LOO is unreliable", why))
    return cautions
