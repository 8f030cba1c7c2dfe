"""A table of some rows: their counts, their coins' probabilities, their rates and their flags."""

import numpy as np

from bayes_coins.reports.document import TextTable
from bayes_coins.reports.names import GroupRows, interval_name, method_name, names_of_rows
from bayes_coins.results.labels import IMPOSSIBLE
from bayes_coins.results.rows import Rows
from bayes_coins.wording import (
    Vocabulary,
    chance,
    decimals_for_interval,
    probability,
    resolved,
    shortened,
    span,
)
from em_baseline.arrays import Floats, Ints

type TextColumn = tuple[str, list[str]]  # a heading, and the cells under it

_MOST_COINS_LISTED = 3  # with more, only the likeliest is shown


def row_table(
    rows: Rows, shown: Ints, group: GroupRows | None = None, *, with_rates: bool = True
) -> TextTable:
    """Return a table with a line for each shown row, which speaks for its whole unit."""
    columns = [names_of_rows(rows.rounds, shown, group)]
    columns += _count_columns(rows, shown)
    columns += _probability_columns(rows, shown)
    if with_rates and has_one_rate(rows):
        columns += _rate_columns(rows, shown)
    if rows.flags:
        is_flagged = rows.flags.by_pattern[rows.rounds.pattern_of_row[shown]]
        columns.append(("flagged", ["yes" if flagged else "" for flagged in is_flagged]))
    header, cells_by_column = zip(*columns, strict=True)
    cells_by_row = list(zip(*cells_by_column, strict=True))
    return TextTable(header, cells_by_row)


def has_one_rate(rows: Rows) -> bool:
    """Say whether each unit has just one rate, and that can differ from another unit's."""
    space = rows.problem.space
    if space.items or rows.problem.patterns.lengths.max() != 1:
        return False
    return len(space.coins) > 1 or bool(space.further_blocks)


def _count_columns(rows: Rows, shown: Ints) -> list[TextColumn]:
    rounds = rows.rounds
    patterns = rows.problem.patterns
    words = Vocabulary.of(rounds)
    pattern = rounds.pattern_of_row[shown]
    counts = []
    if (rounds.counts[shown] != 1).any() and not rounds.same_coin:
        counts.append(("count", rounds.counts[shown]))
    counts.append((words.heads_noun, patterns.heads[pattern]))
    counts.append((words.tosses_noun, patterns.tosses[pattern]))
    return [(heading, [f"{count:,}" for count in column]) for heading, column in counts]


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
