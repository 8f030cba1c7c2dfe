"""Plain coins: a cell's two terms are log p and log(1 - p)."""

from numpy.random import Generator

from bayes_coins.kernel.arrays import GRADIENT, ModelPointer
from bayes_coins.kernel.compiling import Routine
from bayes_coins.kernel.rates import add_gradient_of_counts, fill_log_sides
from bayes_coins.kernel.vectors import copy


@Routine
def fill_terms(pointer: ModelPointer, _wanted: int, _rng: Generator) -> float:
    model = pointer[0]
    scratch = model.scratch
    for coin in range(len(scratch.point)):
        log_sides = scratch.log_sides[coin]
        fill_log_sides(
            scratch.point[coin], model.places.n_items, model.features.conditions, log_sides
        )
        copy(log_sides[: model.features.run.size], scratch.terms[coin, 0])
    return 0.0


@Routine
def add_gradient(pointer: ModelPointer, wanted: int, _rng: Generator) -> float:
    if wanted != GRADIENT:
        return 0.0
    model = pointer[0]
    scratch = model.scratch
    for coin in range(len(scratch.point)):
        add_gradient_of_counts(
            scratch.totals[coin],
            scratch.log_sides[coin],
            model.places.n_items,
            model.features.conditions,
            scratch.gradient[coin],
        )
    return 0.0
