"""Whether the rounds that are summed into one cell can share one rate.

Given a cell's heads, their division among its rounds is hypergeometric whatever the coins are. So
this test needs no fit: it sets the G statistic against that of random divisions.

A floor on each round keeps the units whose heads bunch. So a cell that reached the floor is set
only against divisions that reach it, and one that did not against those that do not.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaincc, xlogy

from bayes_coins.findings.base import CHANCE_LEVEL, Case
from em_baseline.arrays import Bools, Floats, Ints, distinct_rows, evenly_spaced, ranges, starts_of
from em_baseline.data.merging import number_units
from em_baseline.data.names import UNKNOWN
from em_baseline.data.rounds import Rounds
from em_baseline.model.parts.floor import Floor, floors_that_fit
from em_baseline.model.problem import Problem

_MOST_ROUNDS, _MOST_IN_A_CELL, _DIVISIONS = 5000, 500, 200
_FEWEST_DIVISIONS = 5  # against which a cell is judged
_MOST_TOSSES = 10**9 - 1  # NumPy's limit for a hypergeometric draw


class Disagreement(NamedTuple):
    times_chance: float  # the G statistic over its mean
    rows: Ints  # of the worst cell


def disagreement(problem: Problem) -> Disagreement | None:
    """Where no floor is stated, one that the data could have had must not explain it either."""
    rounds, rng = problem.rounds, np.random.default_rng(0)
    if not rounds.has_repeats or rounds.item_names or rounds.tosses.max() < 2:
        return None
    rows, lengths = _some_cells(rounds, rng)
    if not rows.size:
        return None
    heads, tosses = rounds.heads[rows].astype(np.int64), rounds.tosses[rows].astype(np.int64)
    firsts = starts_of(lengths)[:-1]
    divisions = _divided_at_random(heads, tosses, lengths, rng)
    by_cell = _g_statistic(heads, tosses, firsts)
    by_chance = _g_statistic(divisions, tosses, firsts)

    def comparable(floor: Floor) -> Bools:
        observed = np.logical_or.reduceat(heads >= floor.heads(tosses), firsts)
        divided = np.logical_or.reduceat(divisions >= floor.heads(tosses), firsts, axis=1)
        return np.asarray(divided == observed)

    stated = problem.floor if rounds.apart else None
    alike = comparable(stated) if stated else np.ones(by_chance.shape, dtype=bool)
    if not (times_chance := _excess(by_cell, by_chance, alike)):
        return None
    for floor in (
        [] if problem.floor else floors_that_fit(problem.merged(apart=True).patterns, None)
    ):
        alike = comparable(floor)
        if alike.any(axis=0).mean() > 0.5 and not _excess(by_cell, by_chance, alike):
            return None
    worst = np.argmax(by_cell / (lengths - 1))
    return Disagreement(times_chance, rows[firsts[worst] :][: lengths[worst]])


def _excess(by_cell: Floats, by_chance: Floats, alike: Bools) -> float | None:
    """Return G over its mean among the divisions that are alike, if that is beyond chance."""
    cells = alike.sum(axis=0) >= _FEWEST_DIVISIONS
    by_chance, alike = by_chance[:, cells], alike[:, cells]
    observed = by_cell[cells].sum()
    means = by_chance.mean(axis=0, where=alike)
    variances = by_chance.var(axis=0, where=alike, ddof=1) * (1 + 1 / alike.sum(axis=0))
    mean, variance = means.sum() + 1e-9, variances.sum() + 1e-9
    # The tail is only approximately a gamma's, so the level leaves room.
    if gammaincc(mean**2 / variance, observed * mean / variance) > CHANCE_LEVEL / 10:
        return None
    highest = np.where(alike, by_chance, means).sum(axis=1).max()
    return float(observed / mean) if observed > highest + 1e-6 else None


def unit_disagrees(case: Case) -> str | None:
    rounds, words = case.fit.rounds, case.words
    if not (found := disagreement(case.fit.problem)):
        return None
    own = found.rows
    shares = rounds.heads[own] / rounds.tosses[own]
    first, second = (
        f"{rounds.heads[row]:,} of {rounds.tosses[row]:,} in {rounds.place(int(row))}"
        for row in sorted(own[[shares.argmin(), shares.argmax()]])
    )
    return (
        f"The {words.round}s that --same-coin sums into one unit cannot share one rate: they "
        f"differ {found.times_chance:,.1f} times as much as chance would make them. One unit has "
        f"{first}, and {second}. Summing them can merge {words.coin}s that differ. If they are "
        "different samples, tests or raters, name that column with --item."
    )


def _some_cells(rounds: Rounds, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Return the rows of some cells that have several rounds, cell by cell, and their number."""
    assert rounds.same_coin is not None
    shared = rounds.same_coin.codes
    cell = number_units(shared)
    if rounds.covariates:
        cell = distinct_rows(cell, rounds.covariates.of_row)[1]
    counts = rounds.counts * ((shared != UNKNOWN) & (rounds.tosses > 0))
    # Thinning takes no notice of the heads, so what is left is still a fair test.
    counts = rng.binomial(
        counts, _MOST_IN_A_CELL / np.bincount(cell, counts).clip(_MOST_IN_A_CELL)[cell]
    )
    lengths = np.bincount(cell, counts).astype(np.int64)
    several = np.flatnonzero(lengths > 1)
    if not several.size:
        return several, several
    chosen = several[evenly_spaced(several.size, int(_MOST_ROUNDS / lengths[several].mean()))]
    rows = np.flatnonzero(np.isin(cell, chosen))
    rows = rows[np.argsort(cell[rows], kind="stable")]
    return np.repeat(rows, counts[rows]), lengths[chosen]


def _g_statistic(heads: Ints, tosses: Ints, firsts: Ints) -> Floats:
    """Return each cell's. `heads` may have rows of replicates."""

    def at_own_rate(heads: Ints, tosses: Ints) -> Floats:
        tails = tosses - heads
        return np.asarray(xlogy(heads, heads / tosses) + xlogy(tails, tails / tosses))

    apart = np.add.reduceat(at_own_rate(heads, tosses), firsts, axis=-1)
    pooled = at_own_rate(np.add.reduceat(heads, firsts, axis=-1), np.add.reduceat(tosses, firsts))
    return np.asarray(2 * np.maximum(apart - pooled, 0))


def _divided_at_random(heads: Ints, tosses: Ints, lengths: Ints, rng: np.random.Generator) -> Ints:
    """Deal each cell's heads out to its rounds in turn: (division, round)."""
    firsts, dealt = starts_of(lengths)[:-1], np.empty((_DIVISIONS, heads.size), dtype=np.int64)
    heads_left = np.tile(np.add.reduceat(heads, firsts), (_DIVISIONS, 1))
    tosses_left = np.add.reduceat(tosses, firsts)
    # In a larger cell independent draws at its rate do as well, since G is pooled afresh.
    huge = tosses_left > _MOST_TOSSES
    rows = ranges(firsts[huge], lengths[huge])
    rate = np.repeat(heads_left[:, huge] / tosses_left[huge], lengths[huge], axis=1)
    dealt[:, rows] = rng.binomial(tosses[rows], rate)
    for place in range(lengths.max()):
        cells = np.flatnonzero((lengths > place) & ~huge)
        rows, left = firsts[cells] + place, heads_left[:, cells]
        dealt[:, rows] = rng.hypergeometric(left, tosses_left[cells] - left, tosses[rows])
        heads_left[:, cells] -= dealt[:, rows]
        tosses_left[cells] -= tosses[rows]
    return dealt
