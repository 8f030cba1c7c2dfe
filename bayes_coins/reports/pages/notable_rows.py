"""Which rows to show when there are too many to show them all.

Each list ranks the patterns by some measure of their interest. NaN keeps a pattern off the list.
"""

from dataclasses import replace

import numpy as np

from bayes_coins.results.rows import Rows
from em_baseline.arrays import Floats, Ints
from em_baseline.data.merging import number_units
from em_baseline.data.rounds import Rounds

_PATTERNS_LISTED = 5  # in each list, as examples
_FLAGS_LISTED = 25  # more than that, since the user asked for these
_UNSURE = 0.9  # the likeliest coin's probability, below which a label is in doubt
_REALLY_DIFFER = 0.1  # between the two methods' probabilities of a label


def notable_rows(rows: Rows) -> dict[str, Ints]:
    """Return short lists of rows by their titles. No list is empty."""
    rounds = rows.rounds
    probabilities = rows.probabilities[rows.method]
    lists = {}

    if rows.flags and rows.flags.units:
        flagged_coin = rows.problem.coins.index(rows.flags.coin, "flag")
        sureness = np.where(rows.flags.by_pattern, probabilities[:, flagged_coin], np.nan)
        lists["Flagged, the surest first"] = _top_units(rounds, sureness)

    if rows.has_one_rate:
        rates = _rates_for_ranking(rows)
        lists["The highest rates"] = _top_patterns(rounds, rates)
        lists["The lowest rates"] = _top_patterns(rounds, -rates)

    certainty = probabilities.max(axis=1)
    doubt = np.where(certainty < _UNSURE, -certainty, np.nan)
    lists["The least certain"] = _top_patterns(rounds, doubt)

    if len(rows.probabilities) == 2:
        gap = np.abs(rows.probabilities["em"] - rows.probabilities["posterior"]).max(axis=1)
        real_gap = np.where(gap > _REALLY_DIFFER, gap, np.nan)
        lists["Where the methods differ most"] = _top_patterns(rounds, real_gap)

    return {title: shown for title, shown in lists.items() if shown.size}


def _rates_for_ranking(rows: Rows) -> Floats:
    """Return each pattern's rate, by EM if it was run, since its single point costs little."""
    patterns = rows.problem.patterns
    method = "em" if "em" in rows.fits else "posterior"
    rates = np.full(len(patterns), np.nan)
    rates[rows.distinct.pattern] = replace(rows, with_a_spread=None).betas(method).overall[:, 0]
    # Plain coins give many rows one rate, so their share of heads, shrunk a little, breaks ties.
    return np.asarray(rates + 1e-9 * (patterns.heads + 5 * rates) / (patterns.tosses + 5))


def _top_patterns(rounds: Rounds, interest: Floats) -> Ints:
    """Return the first row of each of the few patterns of most interest."""
    candidates = np.flatnonzero(~np.isnan(interest) & (rounds.patterns.counts > 0))
    ranked = candidates[np.argsort(-interest[candidates], kind="stable")]
    first_rows = [
        np.argmax(rounds.pattern_of_row == pattern) for pattern in ranked[:_PATTERNS_LISTED]
    ]
    return np.array(first_rows, dtype=np.int64)


def _top_units(rounds: Rounds, interest: Floats) -> Ints:
    """Return the first row of each of the units of most interest, even if they are identical."""
    is_candidate = ~np.isnan(interest)
    candidates = each_unit_once(rounds, np.flatnonzero(is_candidate[rounds.pattern_of_row]))
    order = np.argsort(-interest[rounds.pattern_of_row[candidates]], kind="stable")
    return candidates[order[:_FLAGS_LISTED]]


def each_unit_once(rounds: Rounds, rows: Ints) -> Ints:
    """Among some rows, keep the first of each unit."""
    if rounds.same_coin is None:
        return rows
    units = number_units(rounds.same_coin.codes[rows])
    _, first_of_unit = np.unique(units, return_index=True)
    return rows[np.sort(first_of_unit)]
