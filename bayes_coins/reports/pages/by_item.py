"""One table of the coins' chances: a row for each item or answer, and a column for each coin."""

from bayes_coins.reports.document import Element, Paragraph, TextTable
from bayes_coins.reports.names import em_name, interval_name
from bayes_coins.reports.parameters import ReportedParameter
from bayes_coins.results.comparison import Comparison
from bayes_coins.wording import fixed, shortened, span

_MOST_COINS_WITH_INTERVALS = 4  # with more, a line is too long
_MOST_ROWS = 200


def by_item_table(comparison: Comparison, thetas: list[ReportedParameter]) -> list[Element]:
    words = comparison.words
    space = comparison.problem.space
    with_intervals = len(comparison.coins) <= _MOST_COINS_WITH_INTERVALS
    if space.dice:
        header = ["item", "answer"]
        rows = [
            [shortened(item, 24) if place in space.dice.starts else "", shortened(answer, 24)]
            for place, (item, answer) in enumerate(space.dice.pairs)
        ]
        what = "chance of each answer"
    else:
        header = ["item"]
        rows = [[shortened(item, 28)] for item in space.items]
        what = f"{words.theta} in each item"
    for theta in thetas:
        rows[theta.entry.place].append(_cell(comparison, theta, with_interval=with_intervals))

    estimate = (
        "The posterior's median" if comparison.posterior else f"{em_name(comparison)}'s estimate"
    )
    introduction = f"{estimate} of each {words.coin}'s {what}"
    introduction += f", with its {interval_name(comparison.level)}." if with_intervals else "."
    if len(rows) > _MOST_ROWS:
        introduction += f" These are the first {_MOST_ROWS} of {len(rows):,} rows."
    coins = [shortened(name, 16) for name in comparison.coins]
    return [Paragraph(introduction), TextTable(header + coins, rows[:_MOST_ROWS], len(header))]


def _cell(comparison: Comparison, theta: ReportedParameter, *, with_interval: bool) -> str:
    if comparison.problem.space.dice:  # an item's answers are read together, so their digits agree
        places = 2
        value = fixed(theta.value, places)
    else:
        places = theta.brief_places
        value = theta.written(theta.value, places)
    if not with_interval:
        return value
    return f"{value} ({span(theta.interval, places) if theta.free else 'fixed'})"
