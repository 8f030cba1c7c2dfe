"""The table of fit that a journal asks for, in the report on how many coins."""

from bayes_coins.reports.document import Element, Heading, Paragraph, TextTable
from bayes_coins.results.choice import Candidate, Choice
from bayes_coins.wording import DASH, fixed, sentences

_NOT_IDENTIFIED = "†"
_FEWEST_UNITS_FOR_A_PATTERN = 1  # on average; with fewer, G² is far from chi-squared


def table_of_fit_section(choice: Choice) -> list[Element]:
    """Return the criteria, and then the fit of each model. Together they would be too wide."""
    coin = choice.best_mixture.words.coin
    names = [_marked_name(model, coin) for model in choice.models]
    elements: list[Element] = [Heading("The table of fit")]
    for cells_of in (_criteria, _classes_and_tests):
        rows = [cells_of(model) for model in choice.models]
        columns = [column for column in rows[0] if any(row[column] != DASH for row in rows)]
        if columns:
            cells = [
                [name, *(row[column] for column in columns)]
                for name, row in zip(names, rows, strict=True)
            ]
            elements.append(TextTable(["model", *columns], cells))
    elements.append(Paragraph(_note(choice), aside=True))
    return elements


def _marked_name(model: Candidate, coin: str) -> str:
    name = model.in_words(coin)
    return f"{name} {_NOT_IDENTIFIED}" if model.identified is False else name


def _criteria(model: Candidate) -> dict[str, str]:
    return {
        "parameters": fixed(model.parameters, 0),
        "log likelihood": fixed(model.log_likelihood, 2),
        "AIC": fixed(model.aic, 1),
        "BIC": fixed(model.bic, 1),
        "aBIC": fixed(model.abic, 1),
    }


def _classes_and_tests(model: Candidate) -> dict[str, str]:
    return {
        "G²": fixed(model.g2, 2),
        "df": fixed(model.df, 0),
        "relative entropy": fixed(model.entropy, 3),
        "smallest": fixed(model.smallest, 1),
        "bootstrap p": DASH if model.bootstrap_p is None else f"{model.bootstrap_p:.3g}",
    }


def _note(choice: Choice) -> str:
    coin = choice.best_mixture.words.coin
    best = choice.ranked[0]
    if best.parameters is None:  # an older release saved it
        return "A lower BIC is better."
    notes = [
        "Lower is better for AIC, BIC and aBIC, which is BIC adjusted for the sample's size.",
        f"Relative entropy is 1 where every unit's {coin} is certain.",
        f"Smallest is the estimated size of the smallest {coin}.",
    ]
    if best.df is not None:
        notes.append("G² sets each response pattern's count against what the model expects.")
        n_possible = best.df + best.parameters + 1
        if choice.best_mixture.rounds.patterns.n_units < _FEWEST_UNITS_FOR_A_PATTERN * n_possible:
            notes.append("There are more possible patterns than units, so it is not chi-squared.")
    if n_replicates := choice.settings.get("bootstrap"):
        notes.append(
            f"The bootstrap tests each model against one {coin} fewer, by {n_replicates:,} "
            f"replicates, so its least p is {1 / (n_replicates + 1):.3g}."
        )
    if any(model.identified is False for model in choice.models):
        notes.append(
            f"A model marked {_NOT_IDENTIFIED} is not identified: "
            "data of this shape cannot settle all its parameters."
        )
    return sentences(*notes)
