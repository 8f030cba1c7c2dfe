"""The log posterior density, less the binomial coefficients and the prior's normaliser."""

import numpy as np
from numpy.random import Generator

from bayes_coins.kernel.arrays import VALUE, Model, ModelPointer
from bayes_coins.kernel.compiling import call, entry_point, reference_to, written_out
from bayes_coins.kernel.layout import in_order, unpack
from em_baseline.arrays import Floats


@written_out
def log_density(pointer: ModelPointer, wanted: int, rng: Generator) -> float:
    """Evaluate it at the scratch point."""
    value = 0.0
    for stage in pointer[0].stages:
        value += call(stage, pointer, wanted, rng)
    return value


def log_densities(model: Model, free: Floats) -> Floats:
    """Evaluate it at some free vectors (point, free); -inf where the coins are out of order."""
    values = np.full(len(free), -np.inf)
    unused = np.random.default_rng(0)
    _fill_log_densities(model, np.ascontiguousarray(free), values, unused)
    return values


@entry_point
def _fill_log_densities(model: Model, free: Floats, values: Floats, rng: Generator) -> None:
    pointer = reference_to(model)
    for i in range(len(free)):
        unpack(free[i], model.layout, model.scratch.point)
        if in_order(model.scratch.point, model.layout):
            values[i] = log_density(pointer, VALUE, rng)
