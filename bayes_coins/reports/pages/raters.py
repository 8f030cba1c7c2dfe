"""A panel of raters: how often each is right, what each confuses, and the consensus."""

import numpy as np

from bayes_coins.reports.document import Element, Folded, Heading, Paragraph, TextTable
from bayes_coins.reports.pages.quantities import in_words, quantity_cells, quantity_header
from bayes_coins.reports.parameters import reported_thetas
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.panel import ratings_by_rater, votes_by_coin
from bayes_coins.wording import fixed, sentences, shortened
from em_baseline.checks import counted
from em_baseline.model.raters import majority

_MOST_RATERS = 20  # those with the most ratings
_MOST_ROWS_IN_SIGHT = 30  # of confusions; a longer table is folded


def panel_sentences(comparison: Comparison) -> str | None:
    """Name the best and the worst rater, and say where the consensus leaves the plain vote."""
    accuracy = comparison.rater_accuracy
    if not accuracy:
        return None
    ranked = sorted(accuracy, key=lambda rater: accuracy[rater].value)
    worst = ranked[0]
    best = ranked[-1]
    raters = (
        f"The most accurate rater is {shortened(best, 30)}, with {in_words(accuracy[best])} right, "
        f"and the least is {shortened(worst, 30)}, with {in_words(accuracy[worst])}."
    )

    rows = comparison.rows()
    counts = rows.problem.patterns.counts
    vote = majority(votes_by_coin(rows.problem))
    consensus = rows.probabilities[rows.method].argmax(axis=1)
    share_of_consensus = vote[np.arange(len(vote)), consensus]
    n_overturned = int(counts @ ((share_of_consensus == 0) & vote.any(axis=1)))
    n_ties = int(counts @ ((share_of_consensus > 0) & (share_of_consensus < 1)))
    units = counted(int(counts.sum()), comparison.words.unit)
    votes = f"The consensus differs from the majority vote in {n_overturned:,} of {units}"
    votes += f", and breaks {counted(n_ties, 'tie')}." if n_ties else "."
    return sentences(raters if best != worst else None, votes)


def raters_section(comparison: Comparison) -> list[Element]:
    accuracy = comparison.rater_accuracy
    if not accuracy:
        return []
    names = list(accuracy)
    ratings = ratings_by_rater(comparison.problem)
    shown = np.sort(np.argsort(-ratings, kind="stable")[:_MOST_RATERS])
    rows = [
        [
            shortened(names[rater], 28),
            f"{ratings[rater]:,}",
            *quantity_cells(accuracy[names[rater]]),
        ]
        for rater in shown
    ]
    introduction = "Each rater's accuracy: the chance that a rating is the true answer."
    if len(shown) < len(names):
        introduction += (
            f" These are the {len(shown)} of {len(names):,} with the most ratings; "
            "--out FOLDER/ writes all."
        )
    elements: list[Element] = [
        Heading("The raters"),
        Paragraph(introduction),
        TextTable(["rater", "ratings", *quantity_header(comparison)], rows),
    ]
    confusions = _confusions(comparison, shown.tolist())
    what = "the chance that a rater gives each answer, for each true answer"
    if len(confusions.rows) > _MOST_ROWS_IN_SIGHT:
        return [
            *elements,
            Folded(f"An HTML report shows {what}.", f"Confusions: {what}", [confusions]),
        ]
    return [*elements, Paragraph(f"Confusions: {what}."), confusions]


def _confusions(comparison: Comparison, raters: list[int]) -> TextTable:
    dice = comparison.problem.space.dice
    assert dice is not None
    values = np.array([chance.value for chance in reported_thetas(comparison)])
    table = dice.by_item(values.reshape(len(comparison.coins), -1))
    rows = []
    for rater in raters:
        for coin, name in enumerate(comparison.coins):
            rater_name = shortened(dice.items[rater], 28) if coin == 0 else ""
            chances = [fixed(value, 2) for value in table[coin, rater]]
            rows.append([rater_name, shortened(name, 20), *chances])
    answers = [f"says {shortened(answer, 14)}" for answer in dice.answers[0]]
    return TextTable(["rater", "true answer", *answers], rows, n_names=2)
