"""The model on counted patterns, for sampling. All of its numbers can be swapped once compiled."""

from collections.abc import Hashable

import numpy as np
import pymc as pm

from bayes_coins.pymc_model.density import log_probability
from bayes_coins.pymc_model.units import (
    Arrays,
    arrays_of,
    form_of,
    has_a_slot_for_each_item,
    unit_of,
)
from bayes_coins.pymc_model.variables import settings_of, variable
from em_baseline.arrays import Floats, starts_of
from em_baseline.model.problem import Problem


def build_pattern_model(problem: Problem) -> pm.Model:
    space, arrays, data = problem.space, _arrays(problem), model_data(problem)
    # With no parent, so that it never joins a model that the user has open.
    with pm.Model(check_bounds=False, model=None) as model:
        table = pm.Data("by_pattern", data["by_pattern"], shape=(len(data["by_pattern"]), None))
        settings = pm.Data("by_coin", data["by_coin"], shape=data["by_coin"].shape)
        ends = starts_of(np.array([array[0].size for array in arrays])).tolist()
        columns = [
            table[first]
            if array.ndim == 1
            else table[first:end].T
            if array.ndim == 2
            else table[first:end].T.reshape((table.shape[1], *array.shape[1:]))
            for array, first, end in zip(arrays, ends, ends[1:], strict=False)
        ]
        blocks = {block.name: variable(space, block, settings) for block in space.blocks}
        form, tensors = form_of(problem, arrays.heads.ndim > 1), Arrays(*columns)
        each = log_probability(form, tensors.heads, unit_of(problem, tensors, blocks))
        pm.Potential("heads", (table[-1] * each).sum())
    return model


def model_data(problem: Problem) -> dict[str, Floats]:
    """Return every number that the model depends on. Each further array slows compiling a lot."""
    rows = [array.reshape(len(array), array[0].size).T for array in _arrays(problem)]
    return {
        "by_pattern": np.vstack([*rows, problem.patterns.counts]).astype(float),
        "by_coin": settings_of(problem.space),
    }


def graph_key(problem: Problem) -> Hashable:
    """Return what two problems must share for one compiled model to serve both."""
    arrays, space = _arrays(problem), problem.space
    shapes = tuple(array.shape[1:] for array in arrays)
    layout = space.coordinate.tobytes(), space.shape, tuple(block.name for block in space.blocks)
    return shapes, layout, form_of(problem, arrays.heads.ndim > 1), problem.chosen_labels


def _arrays(problem: Problem) -> Arrays:
    patterns = problem.patterns
    by_item = has_a_slot_for_each_item(problem)
    return arrays_of(problem, patterns, patterns.cells, patterns.owner, by_item=by_item)[0]
