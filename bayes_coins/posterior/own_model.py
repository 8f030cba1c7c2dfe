"""Draws from a researcher's own model, in which theta or the weights go by round.

The tree keeps them as they were drawn. Its group `averaged` has their means over the data, which
stand for theta and the weights wherever one value for each coin is needed.
"""

from typing import NamedTuple

import numpy as np
import xarray as xr

from bayes_coins.posterior.tree_groups import BY_DRAW
from em_baseline.arrays import Floats
from em_baseline.checks import InputError
from em_baseline.data.rounds import Rounds
from em_baseline.model.blocks import Parameters
from em_baseline.model.by_round import widened
from em_baseline.model.problem import Problem

_OVER_THE_DATA = ("round", "unit")


class Sampled(NamedTuple):
    """The model that the draws follow, and those draws as points (chain, draw, coin, column)."""

    problem: Problem
    points: Floats


def blocks_by_round(posterior: xr.Dataset) -> list[str]:
    """Name those of theta and the weights that have a value for each round or unit."""
    return [
        name
        for name in ("theta", "weights")
        if name in posterior and set(posterior[name].dims) & set(_OVER_THE_DATA)
    ]


def sampled_model(problem: Problem, posterior: xr.Dataset, draws: Parameters) -> Sampled:
    """Return the model of a posterior. `draws` are its blocks, averaged where they go by round."""
    by_row = {name: _by_row(posterior[name], problem.rounds) for name in blocks_by_round(posterior)}
    if by_row:
        problem, draws = widened(problem, draws, by_row)
    return Sampled(problem, problem.space.unconstrain_draws(draws))


def averaged(posterior: xr.Dataset, problem: Problem) -> xr.Dataset:
    """Return the posterior with theta averaged over each item's rounds, and weights over units."""
    rounds = problem.rounds
    space = problem.space
    means: dict[str, tuple[tuple[str, ...], Floats]] = {}
    for name in blocks_by_round(posterior):
        values = _by_row(posterior[name], rounds)
        if name == "weights":
            unit_of_round, _ = rounds.written_out()
            _, first_round = np.unique(unit_of_round, return_index=True)
            means[name] = ("coin",), values[..., _row_of_round(rounds)[first_round]].mean(axis=-1)
        elif rounds.items is None or rounds.wide:
            means[name] = space.theta.dims, np.average(values, axis=3, weights=rounds.counts)
        else:
            in_item = (rounds.items.codes[:, None] == np.arange(space.theta.width)).astype(float)
            in_item *= rounds.counts[:, None]
            means[name] = space.theta.dims, values @ (in_item / np.maximum(in_item.sum(axis=0), 1))
    variables = {name: ((*BY_DRAW, *dims), values) for name, (dims, values) in means.items()}
    return posterior.assign(variables)


def _row_of_round(rounds: Rounds) -> np.ndarray:
    return np.repeat(np.arange(len(rounds)), rounds.counts)


def _by_row(variable: xr.DataArray, rounds: Rounds) -> Floats:
    """Return as (chain, draw, coin, row, …) a variable that has counted rows written out."""
    (dim,) = set(variable.dims) & set(_OVER_THE_DATA)
    values = variable.transpose(*BY_DRAW, "coin", dim, ...).values
    row_of_round = _row_of_round(rounds)
    unit_of_round, pattern_of_unit = rounds.written_out()
    expected = row_of_round.size if dim == "round" else pattern_of_unit.size
    if values.shape[3] != expected:
        raise InputError(
            f"The tree's {variable.name} is for {values.shape[3]:,} {dim}s, but there are "
            f"{expected:,}."
        )
    if dim == "unit":
        values = values[:, :, :, unit_of_round]
    if (rounds.counts == 1).all():
        return np.asarray(values)

    first_round = np.minimum(np.cumsum(rounds.counts) - rounds.counts, row_of_round.size - 1)
    by_row = values[:, :, :, first_round]
    if not np.allclose(by_row[0, 0][:, row_of_round], values[0, 0]):
        raise InputError(
            f"The copies of a counted row differ in their {variable.name}, so the row has no one "
            "answer. Give each of them a row of its own."
        )
    return np.asarray(by_row)
