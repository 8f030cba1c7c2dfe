"""The report on how many coins."""

import math

from bayes_coins.reports.document import Block, Document, Heading, Paragraph, Picture, Points, Table
from bayes_coins.reports.pages.answer import data_sentence, points
from bayes_coins.reports.pages.comparison import estimates_section, fit_picture, titled
from bayes_coins.reports.pages.repeat import repeat_section
from bayes_coins.reports.words import fixed, model_name, model_probability, series
from bayes_coins.results.choice import BETA_BINOMIAL, Candidate, Choice
from em_baseline.checks import counted

# By the Bayes factor over the runner-up.
_LEADS = ((150, "very strong"), (20, "strong"), (3, "moderate"), (0, "slight"))


def choice_page(choice: Choice) -> Document:
    mixture = choice.best_mixture
    verdict = " ".join(filter(None, [_verdict(choice), _other_criteria(choice)]))
    blocks: list[Block] = [Paragraph(f"{data_sentence(mixture.rounds)} {verdict}")]
    if cautions := _cautions(choice):
        blocks.append(Points(cautions))
    blocks += points((), choice.origin)
    rows = [
        [
            model_name(model.name),
            fixed(model.log_likelihood, 2),
            fixed(model.bic, 1),
            fixed(model.elpd_loo, 1),
            f"{fixed(model.log_evidence, 2)} ± {model.log_evidence_error:.3f}",
            model_probability(model.probability),
        ]
        for model in choice.models
    ]
    note = (
        "The evidence is the likelihood averaged over the prior, shown with its Monte Carlo error. "
        "LOO is the log density of each round given all the others. Higher is better for all but "
        "BIC. The probabilities take these models to be equally likely beforehand."
    )
    caption = "How far each model is behind the best, by each criterion, in log likelihood."
    blocks += [
        Heading("The models"),
        Table(["model", "log likelihood", "BIC", "LOO", "log evidence", "probability"], rows),
        Paragraph(note, aside=True),
        Picture("plot_choice", choice, caption, verdict),
        Heading(f"The best mixture: {counted(len(mixture.coins), 'coin')}"),
        *points(mixture.findings, None),
        *estimates_section(mixture)[:2],
        fit_picture(mixture),
    ]
    settings = choice.settings | {"seed": choice.seed}
    blocks += repeat_section("choose", choice.origin, settings, mixture.versions)
    return Document(titled("How many coins?", choice.origin).replace("?:", ":"), blocks)


def lead(choice: Choice) -> tuple[Candidate, float, str] | None:
    """Return the runner-up, the log Bayes factor over it, and a word for that."""
    best, *others = sorted(choice.models, key=lambda model: -model.log_evidence)
    if not others:
        return None
    gap = best.log_evidence - others[0].log_evidence
    return others[0], gap, next(word for least, word in _LEADS if math.exp(min(gap, 99)) >= least)


def _named(name: str) -> str:
    return "the beta-binomial" if name == BETA_BINOMIAL else model_name(name)


def _verdict(choice: Choice) -> str:
    if not (found := lead(choice)):
        return f"Only one model was compared: {_named(choice.best)}."
    second, gap, word = found
    odds = (
        f"{math.exp(gap):.3g} times as probable"
        if gap < 6.9
        else f"{gap:,.0f} ahead in log evidence"
    )
    verdict = (
        f"The evidence favours {_named(choice.best)}, with a {word} lead over "
        f"{_named(second.name)} ({odds})."
    )
    if choice.best == BETA_BINOMIAL:
        fit = choice.models[-1].estimate
        verdict += (
            " That is, every round is better given a theta of its own than one of a few coins; "
            f"those thetas have mean {fit['mean']:.3g}, and two tosses in a round have correlation "
            f"{fit['correlation']:.3g}."
        )
    return verdict


def _other_criteria(choice: Choice) -> str | None:
    by_bic = min(choice.models, key=lambda model: model.bic)
    by_loo = max(choice.models, key=lambda model: model.elpd_loo)
    best = next(model for model in choice.models if model.name == choice.best)
    dissent = [f"BIC prefers {_named(by_bic.name)}"] if by_bic is not best else []
    if by_loo is not best:
        dissent.append(
            f"LOO prefers {_named(by_loo.name)}, by {by_loo.elpd_loo - best.elpd_loo:,.1f} with a "
            f"standard error of {best.elpd_difference_error:,.1f}"
        )
    if dissent:
        return f"The criteria disagree: {series(dissent)}."
    return "BIC and LOO agree." if len(choice.models) > 1 else None


def _cautions(choice: Choice) -> list[tuple[str, str]]:
    cautions = [("Not converged", choice.trouble)] if choice.trouble else []
    if labels := choice.best_mixture.rounds.label_names:
        cautions.append(
            (
                "Known labels",
                f"The labels name {counted(len(labels), 'coin')}, so mixtures of fewer were "
                "left out. The beta-binomial has no coins, and cannot explain labels.",
            )
        )
    most = str(choice.settings["max_coins"])
    if choice.best == most and len(choice.models) > 1:
        cautions.append(
            ("More coins", "The best model has the most coins tried; raise --max-coins.")
        )
    if doubtful := [model for model in choice.models if model.unreliable_units]:
        where = series(f"{m.unreliable_units:,} under {_named(m.name)}" for m in doubtful)
        cautions.append(
            (
                "LOO is unreliable",
                f"Some rounds sway the fit so much that their Pareto k is too high: {where}. The "
                "evidence is not affected.",
            )
        )
    return cautions
