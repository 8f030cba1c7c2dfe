"""Whether the rounds that are summed into one cell can share one rate.

Given a cell's heads, their division among its rounds is hypergeometric whatever the coins are. So
this test needs no fit. It sets the G statistic (Woolf, 1957) against that of random divisions:

    G = 2 · (log likelihood with a rate for each round - log likelihood with one for the cell)

A floor on each round keeps the units whose heads bunch. So a cell that reached the floor is set
only against divisions that reach it, and one that did not against those that do not.
"""

from dataclasses import dataclass
from functools import cached_property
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

_MOST_ROUNDS = 5000  # that are tested, which bounds the time on large data
_MOST_IN_A_CELL = 500  # rounds, since each takes a turn of a loop
_DIVISIONS = 200  # of each cell, enough for the mean and variance of its G
_FEWEST_DIVISIONS = 5  # with fewer comparable ones, a cell's variance is unknown
_MOST_TOSSES = 10**9 - 1  # NumPy's limit for a hypergeometric draw
_LEVEL = CHANCE_LEVEL / 10  # the tail of G is only approximately a gamma's, so this leaves room


class Disagreement(NamedTuple):
    """How far the rounds within cells differ, and where they differ most."""

    times_chance: float  # the G statistic over its mean by chance
    rows: Ints  # of the worst cell


def unit_disagrees(case: Case) -> str | None:
    """Report that the rounds summed into one unit differ too much, with the worst example."""
    disagreeing = disagreement(case.fit.problem)
    if disagreeing is None:
        return None
    rounds = case.fit.rounds
    rows = disagreeing.rows
    shares = rounds.heads[rows] / rounds.tosses[rows]
    first_row, second_row = sorted([rows[shares.argmin()], rows[shares.argmax()]])
    first = _round_in_words(rounds, int(first_row))
    second = _round_in_words(rounds, int(second_row))
    return (
        f"The {case.words.round}s that --same-coin sums into one unit cannot share one rate: "
        f"they differ {disagreeing.times_chance:,.1f} times as much as chance would make them. "
        f"One unit has {first}, and {second}. "
        f"Summing them can merge {case.words.coin}s that differ. "
        "If they are different samples, tests or raters, name that column with --item."
    )


def _round_in_words(rounds: Rounds, row: int) -> str:
    return f"{rounds.heads[row]:,} of {rounds.tosses[row]:,} in {rounds.place(row)}"


def disagreement(problem: Problem) -> Disagreement | None:
    """Run the test, and return None unless the rounds within cells differ beyond chance.

    Where no floor is stated, one that the data could have had must not explain it either.
    """
    rounds = problem.rounds
    if not rounds.has_repeats or rounds.item_names or rounds.tosses.max() < 2:
        return None
    rng = np.random.default_rng(0)
    rows, lengths = _some_cells(rounds, rng)
    if rows.size == 0:
        return None
    heads = rounds.heads[rows].astype(np.int64)
    tosses = rounds.tosses[rows].astype(np.int64)
    test = _DivisionTest(
        heads=heads,
        tosses=tosses,
        firsts=starts_of(lengths)[:-1],
        divisions=_divided_at_random(heads, tosses, lengths, rng),
    )

    floor_on_each_round = problem.floor if rounds.apart else None
    times_chance = test.excess(test.comparable(floor_on_each_round))
    if times_chance is None:
        return None
    if problem.floor is None and _some_floor_explains(test, problem):
        return None
    worst = np.argmax(test.observed_g / (lengths - 1))
    first = test.firsts[worst]
    return Disagreement(times_chance, rows[first : first + lengths[worst]])


@dataclass(frozen=True, eq=False)
class _DivisionTest:
    """Some cells' rounds, laid end to end, beside random divisions of the same heads."""

    heads: Ints  # (round,)
    tosses: Ints  # (round,)
    firsts: Ints  # (cell,): where each cell's rounds start
    divisions: Ints  # (division, round): the heads as chance dealt them

    @cached_property
    def observed_g(self) -> Floats:
        """The G statistic of each cell."""
        return _g_statistic(self.heads, self.tosses, self.firsts)

    @cached_property
    def random_g(self) -> Floats:
        """The G statistic (division, cell) of each random division."""
        return _g_statistic(self.divisions, self.tosses, self.firsts)

    def comparable(self, floor: Floor | None) -> Bools:
        """Say which divisions (division, cell) lie on the same side of a floor as their cell."""
        if floor is None:
            return np.ones(self.random_g.shape, dtype=bool)
        fewest_heads = floor.heads(self.tosses)
        cell_reaches = np.logical_or.reduceat(self.heads >= fewest_heads, self.firsts)
        division_reaches = np.logical_or.reduceat(
            self.divisions >= fewest_heads, self.firsts, axis=1
        )
        return np.asarray(division_reaches == cell_reaches)

    def excess(self, comparable: Bools) -> float | None:
        """Return the total G over its mean in the comparable divisions, if it is beyond chance."""
        judged = comparable.sum(axis=0) >= _FEWEST_DIVISIONS
        comparable = comparable[:, judged]
        random_g = self.random_g[:, judged]
        observed = self.observed_g[judged].sum()

        means = random_g.mean(axis=0, where=comparable)
        variances = random_g.var(axis=0, where=comparable, ddof=1)
        variances *= 1 + 1 / comparable.sum(axis=0)  # the means are estimates too
        mean = means.sum() + 1e-9
        variance = variances.sum() + 1e-9
        # This is the upper tail of a gamma distribution with that mean and variance.
        p_value = gammaincc(mean**2 / variance, observed * mean / variance)

        highest_by_chance = np.where(comparable, random_g, means).sum(axis=1).max()
        if p_value > _LEVEL or observed <= highest_by_chance + 1e-6:
            return None
        return float(observed / mean)


def _some_floor_explains(test: _DivisionTest, problem: Problem) -> bool:
    """Say whether the excess goes away under a floor on each round that the data could have had."""
    for floor in floors_that_fit(problem.merged(apart=True).patterns, None):
        comparable = test.comparable(floor)
        most_cells_can_be_judged = comparable.any(axis=0).mean() > 0.5
        if most_cells_can_be_judged and test.excess(comparable) is None:
            return True
    return False


def _some_cells(rounds: Rounds, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Return the rows of some cells with several rounds, cell by cell, and how many each has."""
    assert rounds.same_coin is not None
    unit_codes = rounds.same_coin.codes
    cell_of_row = number_units(unit_codes)
    if rounds.covariates:
        _, cell_of_row = distinct_rows(cell_of_row, rounds.covariates.of_row)
    can_be_tested = (unit_codes != UNKNOWN) & (rounds.tosses > 0)
    counts = np.where(can_be_tested, rounds.counts, 0)

    # Thinning takes no notice of the heads, so what is left is still a fair test.
    share_kept = _MOST_IN_A_CELL / np.maximum(np.bincount(cell_of_row, counts), _MOST_IN_A_CELL)
    counts = rng.binomial(counts, share_kept[cell_of_row])

    lengths = np.bincount(cell_of_row, counts).astype(np.int64)
    cells = np.flatnonzero(lengths > 1)
    if cells.size > 0:
        most_cells = int(_MOST_ROUNDS / lengths[cells].mean())
        cells = cells[evenly_spaced(cells.size, most_cells)]
    rows = np.flatnonzero(np.isin(cell_of_row, cells))
    rows = rows[np.argsort(cell_of_row[rows], kind="stable")]
    return np.repeat(rows, counts[rows]), lengths[cells]


def _g_statistic(heads: Ints, tosses: Ints, firsts: Ints) -> Floats:
    """Return each cell's G statistic (…, cell), from its rounds' heads (…, round)."""
    cell_heads = np.add.reduceat(heads, firsts, axis=-1)
    cell_tosses = np.add.reduceat(tosses, firsts)
    apart = np.add.reduceat(_highest_log_likelihood(heads, tosses), firsts, axis=-1)
    pooled = _highest_log_likelihood(cell_heads, cell_tosses)
    return np.asarray(2 * np.maximum(apart - pooled, 0))


def _highest_log_likelihood(heads: Ints, tosses: Ints) -> Floats:
    """Return the log likelihood of the tosses at their own share of heads."""
    tails = tosses - heads
    return np.asarray(xlogy(heads, heads / tosses) + xlogy(tails, tails / tosses))


def _divided_at_random(heads: Ints, tosses: Ints, lengths: Ints, rng: np.random.Generator) -> Ints:
    """Deal each cell's heads out to its rounds in turn: (division, round)."""
    firsts = starts_of(lengths)[:-1]
    heads_left = np.tile(np.add.reduceat(heads, firsts), (_DIVISIONS, 1))
    tosses_left = np.add.reduceat(tosses, firsts)
    dealt = np.empty((_DIVISIONS, heads.size), dtype=np.int64)

    # In a huge cell independent draws at its rate do as well, since G is pooled afresh.
    huge = tosses_left > _MOST_TOSSES
    rounds = ranges(firsts[huge], lengths[huge])
    rate = np.repeat(heads_left[:, huge] / tosses_left[huge], lengths[huge], axis=1)
    dealt[:, rounds] = rng.binomial(tosses[rounds], rate)

    for place in range(lengths.max()):
        cells = np.flatnonzero((lengths > place) & ~huge)
        rounds = firsts[cells] + place
        tails_left = tosses_left[cells] - heads_left[:, cells]
        dealt[:, rounds] = rng.hypergeometric(heads_left[:, cells], tails_left, tosses[rounds])
        heads_left[:, cells] -= dealt[:, rounds]
        tosses_left[cells] -= tosses[rounds]
    return dealt
