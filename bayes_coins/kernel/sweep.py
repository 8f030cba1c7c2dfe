"""The conjugate sweep, which is `em_baseline.textbook.gibbs_sweep` on counted patterns."""

from math import log

from numpy.random import Generator

from bayes_coins.kernel.arrays import LABELS, Model, ModelPointer
from bayes_coins.kernel.compiling import Routine, compiled, written_out
from bayes_coins.kernel.density import log_density


@Routine
def sweep(pointer: ModelPointer, _wanted: int, rng: Generator) -> float:
    """Draw the labels, and then whichever of theta and the weights is conjugate given them."""
    # Asked for LABELS, the density draws them. It leaves each coin's heads and tails in `totals`,
    # and its units in the `gradient`'s weight column.
    log_density(pointer, LABELS, rng)
    model = pointer[0]
    point = model.scratch.point
    weight = model.places.weight

    if model.layout.counts_thetas:
        for coin in range(len(point)):
            _draw_thetas(model, coin, rng)

    # A Dirichlet's draw is in proportion to a gamma variate for each coin.
    if model.layout.counts_weights:
        for coin in range(len(point)):
            n_units = model.scratch.gradient[coin, weight]
            point[coin, weight] = log_gamma_draw(rng, model.prior.units[coin, weight] + n_units)
    return 0.0


@written_out
def _draw_thetas(model: Model, coin: int, rng: Generator) -> None:
    """The odds of a draw from Beta(heads, tails) are the ratio of two gamma variates."""
    item = model.features.conditions.item
    totals = model.scratch.totals[coin]
    heads = model.scratch.spare[0]
    tails = model.scratch.spare[1]
    for column in range(model.places.n_items):
        heads[column] = model.prior.heads[coin, column]
        tails[column] = model.prior.tails[coin, column]
    for j in range(item.size):
        heads[item[j]] += totals[j]
        tails[item[j]] += totals[item.size + j]
    for column in range(model.places.n_items):
        if model.layout.estimated[coin, column]:
            for_heads = log_gamma_draw(rng, heads[column])
            for_tails = log_gamma_draw(rng, tails[column])
            model.scratch.point[coin, column] = for_heads - for_tails


@compiled
def log_gamma_draw(rng: Generator, shape: float) -> float:
    """Return the log of a gamma variate, which itself underflows for a shape far below 1."""
    if shape >= 1:
        return log(rng.standard_gamma(shape))
    return log(rng.standard_gamma(shape + 1)) - rng.standard_exponential() / shape
