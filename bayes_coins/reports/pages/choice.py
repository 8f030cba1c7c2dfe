"""The report on how many coins."""

from bayes_coins.reports.document import Document, Element, Heading, Paragraph, Picture, TextTable
from bayes_coins.reports.names import file_name
from bayes_coins.reports.pages.answer import data_sentence
from bayes_coins.reports.pages.choice_fit import table_of_fit_section
from bayes_coins.reports.pages.choice_verdict import cautions, verdict_sentences
from bayes_coins.reports.pages.comparison import fit_picture
from bayes_coins.reports.pages.covariates import covariates_section, covariates_sentences
from bayes_coins.reports.pages.estimates import estimates_section
from bayes_coins.reports.pages.remarks import (
    all_findings,
    remarks_on_findings,
    remarks_on_input,
    remarks_section,
)
from bayes_coins.reports.pages.repeat import repeat_section
from bayes_coins.reports.pages.rows import flags_sentence, rows_section
from bayes_coins.results.choice import Candidate, Choice
from bayes_coins.wording import fixed, sentences, uncertain_probability


def choice_page(choice: Choice) -> Document:
    """Return the report of `choose`: the verdict, all the models, and then the best mixture."""
    winner = choice.best_mixture
    verdict = verdict_sentences(choice)
    settings = choice.settings | {"seed": choice.seed}
    settings.pop("coins_prior", None)  # no option sets it

    opening = sentences(data_sentence(winner.rounds), verdict, covariates_sentences(winner))
    elements: list[Element] = [Paragraph(opening)]
    elements += remarks_section(cautions(choice) + remarks_on_input(choice.origin))
    elements += fit_picture(winner)
    elements += _models_section(choice, verdict)
    elements += table_of_fit_section(choice)
    elements += _best_mixture_section(choice)
    elements += repeat_section(
        command="choose",
        origin=choice.origin,
        settings=settings,
        versions=winner.versions,
        rounds=winner.rounds,
    )
    question = f"How many {winner.words.coin}s"
    name = file_name(choice.origin)
    return Document(f"{question}: {name}" if name else f"{question}?", elements)


def _models_section(choice: Choice, verdict: str) -> list[Element]:
    coin = choice.best_mixture.words.coin
    header = ["model", "probability", "log prior", "log evidence", "LOO"]
    rows = [
        [
            model.in_words(coin),
            "set aside" if model.set_aside else uncertain_probability(model.probability),
            fixed(choice.score(model) - model.log_evidence, 2),
            _evidence_cell(model),
            fixed(model.elpd_loo, 1),
        ]
        for model in choice.models
    ]
    picture = Picture(
        figure="plot_choice",
        result=choice,
        caption="Each model's probability, and how far it is behind the best by each criterion.",
        alternative=verdict,
    )
    return [
        Heading("The models"),
        TextTable(header, rows),
        Paragraph(_note_on_criteria(choice), aside=True),
        picture,
    ]


def _evidence_cell(model: Candidate) -> str:
    if not model.sampled:
        return f"≈ {fixed(model.log_evidence, 0)}"
    return f"{fixed(model.log_evidence, 2)} ± {fixed(model.log_evidence_error, 3)}"


def _note_on_criteria(choice: Choice) -> str:
    coin = choice.best_mixture.words.coin
    notes = [
        "The probability decides, and is in proportion to the prior times the evidence.",
        "The evidence is the likelihood averaged over the prior, shown with its Monte Carlo error.",
        "LOO is the log density of each unit given all the others.",
        "Higher is better for all.",
    ]
    if choice.settings.get("coins_prior") == "uniform":  # in a result that release 0.1 saved
        notes.append("The probabilities take these models to be equally likely beforehand.")
    else:
        notes.append(
            f"The prior favours fewer {coin}s: two are half as likely as one, three a sixth, "
            "and so on, with or without a spread."
        )
    if any(model.log_odds_for_zeros for model in choice.models):
        notes.append(f"The prior also allows for {coin}s that are absent from some items.")
    if not all(model.sampled for model in choice.models):
        notes.append("A model marked ≈ was not sampled, and its evidence is rough.")
    if any(model.set_aside for model in choice.models):
        notes.append(
            f"A model is set aside if its further {coin}s are very small or overlap another."
        )
    return sentences(*notes)


def _best_mixture_section(choice: Choice) -> list[Element]:
    winner = choice.best_mixture
    words = winner.words
    its_model = next(
        model
        for model in choice.models
        if model.coins == len(winner.coins) and model.spread == winner.mixture.spread
    )
    kind = "model" if its_model.name == choice.best else "mixture"

    elements: list[Element] = [Heading(f"The best {kind}: {its_model.in_words(words.coin)}")]
    elements += remarks_section(remarks_on_findings(all_findings(winner), words))
    elements += estimates_section(winner, figures=bool(winner.problem.space.items))
    elements += covariates_section(winner)
    if winner.rows().flags:
        elements.append(Paragraph(flags_sentence(winner.rows())))
        elements += rows_section(winner)
    return elements
