"""A model in which every round has thetas of its own, and every unit may have its own weights.

That is all that a researcher's extension of the model comes to, once its parameters are drawn. It
needs no new density: each round is taken for an item, and each set of weights for a category of a
weight covariate. Labels, rates, predictions and LOO then follow as for any other problem.
"""

from dataclasses import replace

import numpy as np

from em_baseline.arrays import Floats
from em_baseline.checks import InputError
from em_baseline.data.covariates import Term
from em_baseline.model.blocks import Parameters
from em_baseline.model.part import Columns
from em_baseline.model.parts import space_of
from em_baseline.model.problem import Problem
from em_baseline.model.transforms import LogShares

MAX_DISTINCT_WEIGHTS = 3000  # the cost grows with their square
_DRAWS_COMPARED = 4  # units whose weights agree in so many draws share them


def widened(problem: Problem, draws: Parameters, by_row: Parameters) -> tuple[Problem, Parameters]:
    """Return a problem and its draws, in which the values `by_row` replace theta or the weights.

    `draws` are the blocks of `problem`, as (chain, draw, coin, …). `by_row` has "theta" as (chain,
    draw, coin, row) or (chain, draw, coin, row, item), or "weights" as (chain, draw, coin, row), or
    both. The new problem's patterns are those of `problem.on(problem.rounds.told_apart(…))`.
    """
    problem = problem.on(problem.rounds.told_apart(rounds_too="theta" in by_row))
    patterns = problem.patterns
    columns = problem.space.columns
    draws = dict(draws)

    if "theta" in by_row:
        theta = by_row["theta"]
        draws["theta"] = theta.reshape(*theta.shape[:3], -1)
        cells = patterns.kinds
        row = cells.setting  # each row has a setting of its own
        item = row * theta.shape[-1] + cells.item if problem.rounds.wide else row
        patterns = replace(patterns, kinds=cells._replace(item=item))
        columns = replace(columns, items=tuple(map(str, range(draws["theta"].shape[-1]))))

    if "weights" in by_row:
        _, first_row = np.unique(problem.rounds.pattern_of_row, return_index=True)
        log_weights = LogShares().link(by_row["weights"][..., first_row])
        if "weight_slopes" in draws:
            scale = [term.scale for term in columns.weight_terms]
            covariates = patterns.weight_covariates[patterns.stratum]
            log_weights += (draws["weight_slopes"] * scale) @ covariates.T
        example, stratum = _distinct(log_weights)
        draws["weights"] = np.full(log_weights.shape[:3], 1 / len(problem.coins))
        draws["weight_slopes"] = np.maximum(log_weights[..., example], -700)
        patterns = replace(patterns, stratum=stratum, weight_covariates=np.eye(example.size))
        terms = (Term(str(level), None, 0.0, 1.0) for level in range(example.size))
        columns = Columns(columns.items, columns.terms, tuple(terms))

    space = space_of(problem.coins, problem.mixture, columns)
    return replace(problem, patterns=patterns, space=space), draws


def _distinct(log_weights: Floats) -> tuple[np.ndarray, np.ndarray]:
    """Return a pattern that has each distinct set of weights, and which set each pattern has."""
    some_draws = log_weights[0, :_DRAWS_COMPARED].reshape(-1, log_weights.shape[-1])
    _, example, which = np.unique(some_draws, axis=1, return_index=True, return_inverse=True)
    if example.size > MAX_DISTINCT_WEIGHTS:
        raise InputError(
            f"The model gives the units {example.size:,} different sets of weights; the limit is "
            f"{MAX_DISTINCT_WEIGHTS:,}. The built-in weight covariates have no such limit."
        )
    return example, which.ravel()
