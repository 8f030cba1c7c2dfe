"""What the rows show that the coins do not: strays, and rates that follow the number of tosses.

The second is a score test for a slope on log(tosses) (Rao, 1948), followed by a refit with it.
"""

from dataclasses import replace

import numpy as np

from bayes_coins.findings.base import Case
from bayes_coins.findings.goodness import is_beyond_chance
from bayes_coins.posterior.assignment import DRAWS_FOR_STRAYS, thinned
from bayes_coins.wording import significant
from em_baseline.arrays import Bools, Floats, distinct_rows
from em_baseline.checks import MAX_PARAMETERS, counted, listing
from em_baseline.data.covariates import Term
from em_baseline.data.patterns import Patterns
from em_baseline.data.rounds import Rounds
from em_baseline.model.density import LogDensity, label_probabilities
from em_baseline.model.generating import some_units
from em_baseline.model.parts import space_of
from em_baseline.model.problem import Problem
from em_baseline.model.strays import are_strays
from em_baseline.search.boundary import inside
from em_baseline.search.climb import climb
from em_baseline.search.steps import Quadratic

_STRAYS_NAMED = 5
_MOST_CELLS = 20_000  # past this, an even sample of the units is tested
_LEAST_VARIATION = 0.15  # sd of the log of the tosses, below which they are all of one size
_DEAR = 2e9  # a Newton step that costs more is not taken for a check


def rows_fit_no_coin(case: Case) -> str | None:
    """Report the rows that are far likelier at a rate of their own than under any coin."""
    problem = case.fit.problem
    points = case.fit.point[None]
    if case.points is not None:
        points = thinned(problem, case.points, DRAWS_FOR_STRAYS)
    strays = are_strays(problem, points, problem.patterns.n_units)
    return strays_in_words(problem.rounds, strays, case.words.coin)


def strays_in_words(rounds: Rounds, strays: Bools, coin: str) -> str | None:
    """Name the first rows of these patterns; or return None if there are none."""
    rows = np.flatnonzero(strays[rounds.pattern_of_row] & (rounds.counts > 0))
    if not rows.size:
        return None
    named = []
    for row in rows[:_STRAYS_NAMED].tolist():
        counts = f"{rounds.heads[row].sum():,} of {rounds.tosses[row].sum():,}"
        named.append(f"{rounds.place(row)} ({counts})")
    more = f" and {rows.size - len(named):,} more" if rows.size > len(named) else ""
    fit = "fits" if rows.size == 1 else "fit"
    return (
        f"{counted(rows.size, 'row')} {fit} no {coin}: {listing(named)}{more}. Such a row's rate "
        f"comes from its own counts alone, and its label only says which {coin} is least unlikely."
    )


def rate_follows_tosses(case: Case) -> str | None:
    """Report that rounds with more tosses have higher rates, or lower, and what allowing gives."""
    fitted = case.alternatives.own
    patterns = fitted.problem.patterns.tossed
    if len(patterns) < 2 or not fitted.problem.space.theta.estimated.any():
        return None
    is_sample = patterns.members.size > _MOST_CELLS
    if is_sample:
        patterns = some_units(patterns, int(_MOST_CELLS / patterns.lengths.mean()))
    problem = replace(fitted.problem, patterns=patterns)
    wider = _with_log_tosses(problem)
    if wider is None or (objective := LogDensity(wider)).cost.newton_step > _DEAR:
        return None

    start = inside(objective, _with_no_slope(problem, fitted.point)[None])
    if not is_beyond_chance(float(Quadratic.at(objective, start).gain_left[0]), 1):
        return None
    ascent = climb(objective, start, 1e-2, max_steps=30)
    gain = float(ascent.value[0] - LogDensity(problem).value(fitted.point[None])[0])
    if not is_beyond_chance(gain, 1):
        return None

    words = case.words
    sizes = patterns.kinds.tosses[patterns.members]
    counts = patterns.counts[patterns.owner]
    few = np.quantile(sizes, 0.1, weights=counts, method="inverted_cdf")
    is_small = sizes <= few
    own_rate = np.average(
        patterns.cells.heads[is_small] / sizes[is_small], weights=counts[is_small]
    )
    before = _mean_rate(problem, fitted.point, is_small)
    after = _mean_rate(wider, ascent.points[0], is_small)
    by = f"over {gain:,.0f}" if is_sample else f"{gain:,.0f}"
    column = getattr(case.fit.rounds.source, "columns", {}).get("tosses")
    remedy = "with log(tosses) as a covariate"
    if isinstance(column, str) and not case.fit.rounds.wide:
        covariates = [*dict.fromkeys(term.column for term in problem.space.terms), f"log({column})"]
        remedy = f"with --covariates '{','.join(covariates)}'"
    return (
        f"{words.round.capitalize()}s with up to {few:,} {words.tosses_noun} have a mean rate of "
        f"{significant(float(own_rate))}, but this fit shrinks them towards {significant(before)}, "
        f"since it takes no account of their size. Refitted {remedy}, it gives "
        f"{significant(after)}, and the log likelihood rises by {by}."
    )


def _with_log_tosses(problem: Problem) -> Problem | None:
    """Return the problem with one more covariate, or None if that could add nothing."""
    patterns = problem.patterns
    cells = patterns.kinds
    space = problem.space
    log_tosses = np.log(np.maximum(cells.tosses, 1))
    counts = patterns.kind_counts
    # What the items and the other covariates already say of the size is of no use.
    known = space.rate_loadings(cells.item, patterns.covariates[cells.setting]).T
    root = np.sqrt(counts / counts.sum())
    explained = known @ np.linalg.lstsq(known * root[:, None], log_tosses * root)[0]
    if np.linalg.norm((log_tosses - explained) * root) < _LEAST_VARIATION:
        return None
    if space.estimated.size + len(space.coins) > MAX_PARAMETERS:
        return None

    example, setting = distinct_rows(cells.setting, cells.tosses)
    column = log_tosses[example] - np.average(log_tosses, weights=counts)
    covariates = np.column_stack([patterns.covariates[cells.setting[example]], column])
    kinds = cells._replace(setting=setting.astype(np.int64))
    wider: Patterns = replace(patterns, kinds=kinds, covariates=covariates)
    columns = replace(space.columns, terms=(*space.terms, Term("log(tosses)", None, 0.0, 1.0)))
    return replace(problem, patterns=wider, space=space_of(problem.coins, problem.mixture, columns))


def _with_no_slope(problem: Problem, point: Floats) -> Floats:
    """The new slope is the last of the columns that act on the rate."""
    return np.insert(point, problem.space.rate_columns.stop, 0.0, axis=-1)


def _mean_rate(problem: Problem, point: Floats, chosen: Bools) -> float:
    """Return the rate of the coins that made some cells, averaged over those cells."""
    patterns = problem.patterns
    cells = patterns.cells.take(chosen)
    owner = patterns.owner[chosen]
    rates = problem.space.rates(point, cells.item, patterns.covariates[cells.setting])
    by_cell = (np.nan_to_num(label_probabilities(problem, point))[owner] * rates.T).sum(axis=1)
    return float(np.average(by_cell, weights=patterns.counts[owner]))
