"""Units that were recorded only if one of their cells reached a floor.

Each unit's likelihood is divided by the mixture's chance of recording it:

    P(recorded) = Σ weight[coin] · (1 - Π P(a cell stays below the floor | coin))

This part gives the product over cells. `likelihood` divides by the sum, and `truncated` draws units
given that they are recorded.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import betainc

from em_baseline.arrays import Floats, Ints, ranges, starts_of
from em_baseline.checks import InputError, and_others, counted
from em_baseline.data.patterns import Cells, Patterns, log_choose
from em_baseline.data.rounds import Rounds
from em_baseline.model.design import Design, IndependentCells, conditions_of, incidence
from em_baseline.model.laws import Order, Terms
from em_baseline.model.mixture import Mixture
from em_baseline.model.part import Columns, Part, Shortcut
from em_baseline.model.parts.binomial import BINOMIAL
from em_baseline.model.shapes import distinct_sizes
from em_baseline.model.space import Space
from em_baseline.model.transforms import log_chances

MAX_OUTCOMES = 1_000_000  # below the floor, over all distinct cells, where they must be listed
# Added to every chance of being recorded, so that its log is finite. Where outcomes are listed,
# that chance is one minus a sum, whose rounding would otherwise make optima of its own.
_LEAST_SEEN = 1e-30
_LEAST_SEEN_IF_LISTED = 1e-11
_NEVER_SHORT = -600.0  # a log chance that counts as none, and can still be summed


@dataclass(frozen=True)
class Floor(Part):
    min_heads: int = 0
    min_share: float = 0
    on: str = "round"  # or on the "sum" of a unit's rounds in one cell

    name = "a floor"

    @classmethod
    def of(cls, mixture: Mixture, columns: Columns) -> Self | None:
        if not (mixture.min_heads or mixture.min_share):
            return None
        return cls(mixture.min_heads, mixture.min_share, mixture.floor_on)

    def __str__(self) -> str:
        rules = []
        if self.min_heads:
            rules.append(counted(self.min_heads, "head"))
        if self.min_share:
            rules.append(f"a share of {self.min_share:g}")
        return " and ".join(rules)

    def heads(self, tosses: np.ndarray) -> Ints:
        """Return the fewest heads that reach the floor in cells of these sizes."""
        # The allowance keeps 7 heads in 100 at a share of 0.07, whose product rounds upwards.
        by_share = np.ceil(self.min_share * tosses * (1 - 1e-12)).astype(np.int64)
        return np.asarray(np.maximum(by_share, max(1, self.min_heads)))

    def is_reached(self, units: Patterns) -> np.ndarray:
        """Say for each unit whether one of its cells reaches the floor."""
        return units.summed(units.kinds.heads >= self.heads(units.kinds.tosses))

    @property
    def shortcuts(self) -> Shortcut:
        return Shortcut.SORTING | Shortcut.ALIKE_UNITS

    def needs_rounds_apart(self) -> bool:
        """A sum has a head exactly when one of its rounds has, so a floor of one does not."""
        return self.on == "round" and (self.min_heads > 1 or self.min_share > 0)

    def check(self, space: Space, patterns: Patterns, rounds: Rounds) -> None:
        if rounds.apart and space.cell_law is not BINOMIAL:
            raise InputError(
                "The rounds that share a coin share one rate under a spread, and then a floor on "
                "each of them cannot be worked out. Use --spread none; or name what tells them "
                "apart with --item; or, if their sum had to reach the floor, use --floor-on sum."
            )
        short = ~self.is_reached(patterns) & (patterns.counts > 0)
        if not short.any():
            return
        row, n_others = rounds.first_row(short)
        pattern = rounds.pattern_of_row[row]
        what = "none of the unit's rounds reaches"
        if patterns.lengths[pattern] == 1:
            what = f"{patterns.heads[pattern]} heads in {patterns.tosses[pattern]} tosses is below"
        way_out = " If their sum had to reach it, use --floor-on sum." if rounds.apart else ""
        raise InputError(
            f"In {rounds.place(row)}, {what} the floor of {self}, so under that rule it could "
            f"not have been recorded{and_others(n_others)}.{way_out}"
        )

    def law_of_missing(self, space: Space, units: Patterns) -> Missed:
        """Return the chance that each unit goes unrecorded."""
        example, feature = distinct_sizes(units)
        cells = units.kinds.take(example)
        conditions, condition = conditions_of(cells)
        floor = np.minimum(self.heads(cells.tosses), cells.tosses + 1)
        listed = None
        if space.cell_law is not BINOMIAL:
            listed = _Outcomes.below(floor, cells, space, units.covariates)
        return Missed(
            space=space,
            matrix=incidence(
                np.ones(feature.size), feature, units.owner, (example.size, len(units))
            ),
            item=conditions.item,
            covariates=units.covariates[conditions.setting],
            condition=condition.astype(np.int64),
            tosses=cells.tosses,
            floor=floor,
            listed=listed,
        )


def least_seen(space: Space) -> float:
    return _LEAST_SEEN if space.cell_law is BINOMIAL else _LEAST_SEEN_IF_LISTED


@dataclass(frozen=True, eq=False, kw_only=True)
class Missed(Design):
    """A feature is a distinct condition and number of tosses; its term, log P(below the floor)."""

    tosses: Ints
    floor: Ints  # the fewest heads that are recorded; at most one more than the tosses
    listed: _Outcomes | None  # only the binomial has a closed form

    @property
    def size(self) -> int:
        n_outcomes = 0 if self.listed is None else self.listed.log_coefficient.size
        return max(super().size, n_outcomes)

    @property
    def cost(self) -> float:
        return self.space.cell_law.nanoseconds_a_term * self.size

    def chance_seen(self, log_missed: Floats) -> Floats:
        return np.asarray(least_seen(self.space) - np.expm1(log_missed))

    def terms(self, points: Floats, order: Order) -> Terms:
        if self.listed is not None:
            return self.listed.terms_of_their_sums(points, order)
        log_odds = self.space.log_odds(points, self.item, self.covariates)[..., self.condition]
        log_p, log_q = log_chances(log_odds)
        p = np.exp(log_p)
        reachable = self.floor <= self.tosses
        heads = np.minimum(self.floor, self.tosses)
        tails = self.tosses - heads + 1
        reached = np.minimum(betainc(self.floor, tails, p) * reachable, 1 - 2e-16)
        value = np.log1p(-reached)
        if order == Order.VALUE:
            return Terms(value)
        # The derivative of the incomplete beta function is the beta's density.
        log_density = log_choose(self.tosses, heads) + heads * log_p + tails * log_q
        by_rate = -heads * reachable * np.exp(log_density - value)
        by_rate_twice = by_rate * (heads - (heads + tails) * p - by_rate)
        return Terms(value, by_rate, by_rate_twice=by_rate_twice)


@dataclass(frozen=True, eq=False)
class _Outcomes:
    """Every number of heads below the floor, for each of some cells in turn."""

    law: IndependentCells  # takes each outcome for a unit
    log_coefficient: Floats
    firsts: Ints  # each cell's first outcome

    @classmethod
    def below(cls, floor: Ints, cells: Cells, space: Space, covariates: Floats) -> _Outcomes:
        if floor.sum() > MAX_OUTCOMES:
            raise InputError(
                "With a spread, each count below the floor is worked out for each distinct number "
                f"of tosses. That makes {floor.sum():,}, and the limit is {MAX_OUTCOMES:,}; use "
                "--spread none."
            )
        outcomes = cells.take(np.repeat(np.arange(floor.size), floor))
        outcomes = outcomes._replace(heads=ranges(np.zeros_like(floor), floor))
        each = np.arange(outcomes.heads.size)
        return cls(
            law=IndependentCells.of(space, outcomes, each, each.size, covariates),
            log_coefficient=log_choose(outcomes.tosses, outcomes.heads),
            firsts=starts_of(floor)[:-1],
        )

    def terms_of_their_sums(self, points: Floats, order: Order) -> Terms:
        """The log of a sum has the mean gradient; its Hessian also has their covariance."""
        terms, summed = self.law.terms(points, order), self.law.summed
        chances = np.exp(np.maximum(summed(terms.value) + self.log_coefficient, _NEVER_SHORT))
        total = np.add.reduceat(chances, self.firsts, axis=-1)
        value = np.minimum(np.log(total), 0)
        if order == Order.VALUE:
            return Terms(value)

        def mean(values: Floats) -> Floats:
            return np.asarray(np.add.reduceat(chances * values, self.firsts, axis=-1) / total)

        rate, dispersion = summed(terms.by_rate), summed(terms.by_dispersion)
        first = Terms(value, mean(rate), mean(dispersion))
        if order == Order.GRADIENT:
            return first
        rate_twice = mean(summed(terms.by_rate_twice) + rate * rate)
        both = mean(summed(terms.by_both) + rate * dispersion)
        dispersion_twice = mean(summed(terms.by_dispersion_twice) + dispersion * dispersion)
        return first._replace(
            by_rate_twice=rate_twice - first.by_rate**2,
            by_both=both - first.by_rate * first.by_dispersion,
            by_dispersion_twice=dispersion_twice - first.by_dispersion**2,
        )


def floors_that_fit(units: Patterns, given: Floor | None) -> list[Floor]:
    """Return the highest floors that every unit reaches: in heads, in share, and in both."""
    units = units[units.counts > 0]
    if not units.heads.all():
        return []
    cells, given = units.kinds, given or Floor()

    def lowest_peak(values: np.ndarray, floor: Floor) -> float:
        values = values * (cells.heads >= floor.heads(cells.tosses))
        return float(np.maximum.reduceat(values[units.members], units.starts[:-1]).min())

    in_heads = replace(given, min_heads=int(lowest_peak(cells.heads, given)))
    floors = [in_heads]
    if np.ptp(cells.tosses[units.members]):
        shares = cells.heads / np.maximum(cells.tosses, 1)
        floors.append(replace(given, min_share=lowest_peak(shares, given)))
        floors.append(replace(in_heads, min_share=lowest_peak(shares, in_heads)))
    return [floor for floor in dict.fromkeys(floors) if floor != given]
