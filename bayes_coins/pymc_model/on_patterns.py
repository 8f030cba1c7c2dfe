"""The model on counted patterns, for the nuts engine. Its one variable is `Space`'s free vector.

All of its numbers can be swapped once it is compiled. Each further array slows compiling a lot, so
they travel in two.
"""

from collections.abc import Hashable

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_coins.pymc_model.density import log_probability
from bayes_coins.pymc_model.units import (
    Form,
    Tensor,
    UnitArrays,
    arrays_of,
    has_a_slot_for_each_item,
    unit_of,
)
from em_baseline.arrays import Floats
from em_baseline.model.blocks import Beta, Block, Dirichlet, HalfNormal, Normal
from em_baseline.model.priors import LogPrior
from em_baseline.model.problem import Problem
from em_baseline.model.space import NOT_FREE, Space


def build_pattern_model(problem: Problem) -> pm.Model:
    """Return a model whose density lacks only constants."""
    space, arrays, data = problem.space, _arrays(problem), model_data(problem)
    # With no parent, so that it never joins a model that the user has open.
    with pm.Model(check_bounds=False, model=None) as model:
        by_pattern = pm.Data(
            "by_pattern", data["by_pattern"], shape=(len(data["by_pattern"]), None)
        )
        by_coin = pm.Data("by_coin", data["by_coin"], shape=data["by_coin"].shape)
        free = pm.Flat("free", shape=space.n_free)

        blocks, log_prior = {}, 0.0
        for block in space.blocks:
            name = "theta" if block is space.theta else block.name  # a die's steps are coins
            blocks[name], of_block = _values_and_log_prior(space, block, free, by_coin)
            log_prior += of_block
        tensors = _cut_apart(by_pattern, arrays)
        form = Form.of(problem, slots=arrays.heads.ndim > 1)
        by_unit = log_probability(form, tensors.heads, unit_of(problem, tensors, blocks))
        pm.Potential("posterior", log_prior + (by_pattern[-1] * by_unit).sum())
    return model


def model_data(problem: Problem) -> dict[str, Floats]:
    """Return every number that the model depends on."""
    rows = [array.reshape(len(array), array[0].size).T for array in _arrays(problem)]
    prior = LogPrior.of(problem.space)
    tables = [
        np.nan_to_num(problem.space.fixed),
        prior.heads,
        prior.tails,
        prior.units + prior.sd_power,
    ]
    return {
        "by_pattern": np.vstack([*rows, problem.patterns.counts]).astype(float),
        "by_coin": np.array([*tables, prior.precision + prior.sd_precision]),
    }


def graph_key(problem: Problem) -> Hashable:
    """Return what two problems must share for one compiled model to serve both."""
    arrays, space = _arrays(problem), problem.space
    return (
        tuple(array.shape[1:] for array in arrays),
        space.shape,
        space.coordinate.tobytes(),
        tuple(block.name for block in space.blocks),
        Form.of(problem, slots=arrays.heads.ndim > 1),
        problem.chosen_labels,
    )


def _values_and_log_prior(
    space: Space, block: Block, free: Tensor, by_coin: Tensor
) -> tuple[Tensor, Tensor]:
    """Return a block's values, with slopes by their terms' steps, and `LogPrior`'s density."""
    fixed, heads, tails, units, precision = (by_coin[row, :, block.columns] for row in range(5))
    place = space.coordinate[:, block.columns]
    links = fixed if (place == NOT_FREE).all() else pt.where(place == NOT_FREE, fixed, free[place])
    match block.prior:
        case Beta():
            values = pt.sigmoid(links)
            log_prior = -heads * pt.softplus(-links) - tails * pt.softplus(links)
        case Dirichlet():
            log_values = links - pt.logsumexp(links)
            values = pt.exp(log_values)
            log_prior = units * log_values
        case Normal():
            values = links
            centred = links - links.mean(axis=0) if block.transform.relative else links
            log_prior = -precision * centred**2 / 2
        case HalfNormal():
            values = pt.exp(links)
            log_prior = units * links - precision * values**2 / 2
    return values if block.dim else values[:, 0], log_prior.sum()


def _cut_apart(by_pattern: Tensor, arrays: UnitArrays) -> UnitArrays:
    """Undo the stacking of `model_data`."""
    tensors, first = [], 0
    for array in arrays:
        rows = by_pattern[first : first + array[0].size]
        if array.ndim == 1:
            tensors.append(by_pattern[first])
        elif array.ndim == 2:
            tensors.append(rows.T)
        else:
            tensors.append(rows.T.reshape((by_pattern.shape[1], *array.shape[1:])))
        first += array[0].size
    return UnitArrays(*tensors)


def _arrays(problem: Problem) -> UnitArrays:
    patterns, by_item = problem.patterns, has_a_slot_for_each_item(problem)
    arrays, _ = arrays_of(problem, patterns, patterns.cells, patterns.owner, by_item=by_item)
    return arrays
