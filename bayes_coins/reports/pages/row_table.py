"""A table of some rows: their counts, their coins' probabilities, their rates and their flags."""

from dataclasses import replace

import numpy as np

from bayes_coins.reports.document import TextTable
from bayes_coins.reports.names import GroupRows, interval_name, method_name, names_of_rows
from bayes_coins.reports.pages.responses import MOST_ITEMS_WRITTEN_OUT
from bayes_coins.results.labels import IMPOSSIBLE
from bayes_coins.results.panel import majority_vote, votes_by_coin
from bayes_coins.results.responses import answers_given, has_single_answers
from bayes_coins.results.rows import Rows
from bayes_coins.wording import (
    DASH,
    Vocabulary,
    chance,
    decimals_for_interval,
    probability,
    resolved,
    shortened,
    span,
)
from em_baseline.arrays import Floats, Ints
from em_baseline.model.problem import Problem

type TextColumn = tuple[str, list[str]]  # a heading, and the cells under it

_MOST_COINS_LISTED = 3  # with more, only the likeliest is shown


def row_table(
    rows: Rows, shown: Ints, group: GroupRows | None = None, *, with_rates: bool = True
) -> TextTable:
    """Return a table with a line for each shown row, which speaks for its whole unit."""
    columns = [names_of_rows(rows.rounds, shown, group)]
    columns += _count_columns(rows, shown)
    columns += _probability_columns(rows, shown)
    if with_rates and rows.has_one_rate:
        columns += _rate_columns(rows, shown)
    if rows.flags:
        is_flagged = rows.flags.by_pattern[rows.rounds.pattern_of_row[shown]]
        columns.append(("flagged", ["yes" if flagged else "" for flagged in is_flagged]))
    header, cells_by_column = zip(*columns, strict=True)
    cells_by_row = list(zip(*cells_by_column, strict=True))
    return TextTable(header, cells_by_row)


def _count_columns(rows: Rows, shown: Ints) -> list[TextColumn]:
    rounds = rows.rounds
    patterns = rows.problem.patterns
    words = Vocabulary.of(rounds)
    pattern = rounds.pattern_of_row[shown]
    counts = []
    if (rounds.counts[shown] != 1).any() and not rounds.same_coin:
        counts.append(("count", rounds.counts[shown]))
    answers = _answer_columns(replace(rows.problem, patterns=patterns[pattern]))
    if not answers and not rows.problem.space.dice:
        counts.append((words.heads_noun, patterns.heads[pattern]))
        counts.append((words.tosses_noun, patterns.tosses[pattern]))
    return [(heading, [f"{count:,}" for count in column]) for heading, column in counts] + answers


def _answer_columns(shown: Problem) -> list[TextColumn]:
    """Write the answers themselves or, from raters, the votes. Too many are left out."""
    if shown.mixture.raters:
        votes = [
            ", ".join(
                f'{count:.0f} say{"s" if count == 1 else ""} "{shortened(name, 14)}"'
                for name, count in zip(shown.coins.names, by_coin, strict=True)
                if count
            )
            for by_coin in votes_by_coin(shown)
        ]
        return [
            ("votes", votes),
            ("majority", [shortened(name, 20) for name in majority_vote(shown)]),
        ]
    are_few = len(shown.space.items) <= MOST_ITEMS_WRITTEN_OUT
    if not (are_few and shown.rounds.heads.max() <= 1 and has_single_answers(shown)):
        return []
    written = [
        ", ".join(shortened(answer, 14) or DASH for answer in answers)
        for answers in answers_given(shown, shown.patterns)
    ]
    return [("answers", written)]


def _probability_columns(rows: Rows, shown: Ints) -> list[TextColumn]:
    names = [shortened(name, 16) for name in rows.problem.coins.names]
    if len(names) == 1:
        return []
    columns = []
    for method, by_pattern in rows.probabilities.items():
        by_row = by_pattern[rows.rounds.pattern_of_row[shown]]
        if len(names) > _MOST_COINS_LISTED:
            cells = [_likeliest_cell(probabilities, names) for probabilities in by_row]
            columns.append((method_name(method), cells))
            continue
        for coin in _listed_coins(rows):
            cells = [_probability_cell(probabilities, coin) for probabilities in by_row]
            columns.append((f"{method_name(method)} P({names[coin]})", cells))
    return columns


def _listed_coins(rows: Rows) -> list[int]:
    """Return the coins that get a column. Of two coins one is enough, and the flagged one best."""
    coins = rows.problem.coins
    if len(coins) > 2:
        return list(range(len(coins)))
    return [coins.index(rows.flag, "flag") if rows.flag else 0]


def _likeliest_cell(probabilities: Floats, names: list[str]) -> str:
    if np.isnan(probabilities[0]):
        return IMPOSSIBLE
    coin = int(probabilities.argmax())
    return f"{names[coin]}: {_probability_cell(probabilities, coin)}"


def _probability_cell(probabilities: Floats, coin: int) -> str:
    if np.isnan(probabilities[0]):
        return IMPOSSIBLE
    value = probabilities[coin]
    if np.count_nonzero(probabilities) > 1:
        value = min(value, 1 - 1e-9)  # a float rounds to 1 long before the others reach 0
    return probability(value)


def _rate_columns(rows: Rows, shown: Ints) -> list[TextColumn]:
    """Return each row's rate and, if there is a posterior, its interval."""
    which = rows.distinct.of_row[shown].astype(np.int64)
    if rows.with_a_spread and rows.are_fitted and rows.method == "posterior":
        # The posterior's rates take another run of the sampler, so they wait until asked for.
        if "em" not in rows.fits:
            return []
        return [("EM rate", [chance(rate) for rate in rows.betas("em", which).overall[:, 0]])]
    by_name = rows.rates(which)
    rates = by_name[f"{rows.method}_rate"][:, 0]
    if "rate_lower" not in by_name:
        return [("rate", [chance(rate) for rate in resolved(rates, rows.rounds)])]
    lower = by_name["rate_lower"][:, 0]
    upper = by_name["rate_upper"][:, 0]
    typical_width = float(np.median(np.nan_to_num(upper - lower)))
    places = max(3, decimals_for_interval(typical_width) - 1)
    intervals = [span(ends, places) for ends in zip(lower, upper, strict=True)]
    return [
        ("rate", [chance(rate, places) for rate in rates]),
        (interval_name(rows.level), intervals),
    ]
