"""Response patterns: what a unit answered to each item, and how often the fit expects that."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bayes_coins.posterior.assignment import thinned
from em_baseline.arrays import Floats, Ints
from em_baseline.data.names import UNKNOWN
from em_baseline.data.patterns import Patterns
from em_baseline.model.density import unit_log_likelihoods
from em_baseline.model.problem import Problem

if TYPE_CHECKING:
    from bayes_coins.results.comparison import Comparison

MOST_PATTERNS = 1000  # the commonest ones
_DRAWS = 200


class Responses(NamedTuple):
    """The patterns of the units that answered every item, the commonest first."""

    answers: list[list[str]]  # (pattern, item)
    observed: Ints
    expected: Floats
    n_patterns: int  # in all


def has_single_answers(problem: Problem) -> bool:
    """Say whether no unit answered any item more than once."""
    space = problem.space
    once = problem.patterns.kinds.tosses.max(initial=0) == 1 and not problem.rounds.apart
    return bool(space.items and once and not space.terms)


def answers_given(problem: Problem, units: Patterns) -> list[list[str]]:
    """Write each unit's single answer to each item: 1 or 0 for heads or tails, "" for none."""
    dice = problem.space.dice
    table = np.full((len(units), len(problem.space.items)), "", dtype=object)
    if dice:
        owner, answer, _ = dice.as_answers(units)
        table[owner, dice.item[answer]] = [dice.pairs[index][1] for index in answer]
    else:
        cells = units.cells
        was_asked = cells.tosses > 0
        table[units.owner[was_asked], cells.item[was_asked]] = cells.heads[was_asked].astype(str)
    return [list(map(str, row)) for row in table]


def responses(comparison: Comparison) -> Responses | None:
    """Return them, unless labels, covariates or a floor give units different expectations."""
    problem = comparison.problem
    space = problem.space
    patterns = problem.patterns
    are_alike = not (space.weight_terms or problem.floor or (patterns.label != UNKNOWN).any())
    if not (are_alike and has_single_answers(problem)) or comparison.has_own_likelihood:
        return None
    n_answered = patterns.tosses
    if space.dice:
        n_answered = np.bincount(space.dice.throws(patterns)[0], minlength=len(patterns))
    complete = np.flatnonzero((n_answered == len(space.items)) & (patterns.counts > 0))
    if len(space.items) < 2 or not complete.size:
        return None

    order = np.argsort(-patterns.counts[complete], kind="stable")
    commonest = patterns[complete[order[:MOST_PATTERNS]]]
    if comparison.em:
        points = comparison.em.point[None]
    else:
        points = thinned(problem, comparison.points(), _DRAWS)
    chances = np.exp(unit_log_likelihoods(replace(problem, patterns=commonest), points))
    return Responses(
        answers=answers_given(problem, commonest),
        observed=commonest.counts,
        expected=patterns.counts[complete].sum() * chances.mean(axis=0),
        n_patterns=complete.size,
    )
