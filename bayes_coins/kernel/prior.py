"""The stage that adds the log prior, as `em_baseline.model.priors` states it."""

from numpy.random import Generator

from bayes_coins.kernel.arrays import GRADIENT, ModelPointer
from bayes_coins.kernel.compiling import Routine
from bayes_coins.kernel.elementary import exp, log_sigmoid, sigmoid
from bayes_coins.kernel.mixing import log_total_weight


@Routine
def add(pointer: ModelPointer, wanted: int, _rng: Generator) -> float:
    """It also makes the weights sum to 1, for the units that have no normaliser of their own."""
    model = pointer[0]
    prior = model.prior
    point = model.scratch.point
    weight = model.places.weight
    n_coins, n_columns = point.shape

    log_total = log_total_weight(point, weight)
    value = -prior.all_units * log_total
    for column in range(n_columns):
        centre = 0.0
        if prior.zero_sum[column]:
            for coin in range(n_coins):
                centre += point[coin, column] / n_coins
        for coin in range(n_coins):
            link = point[coin, column]
            heads = prior.heads[coin, column]
            tails = prior.tails[coin, column]
            precision = prior.precision[coin, column]

            value += prior.units[coin, column] * link
            if heads > 0:  # heads · log p + tails · log(1 - p)
                value += (heads + tails) * log_sigmoid(abs(link))
                value -= (tails if link > 0 else heads) * abs(link)
            elif precision > 0:
                value -= precision * (link - centre) ** 2 / 2
            sd_penalty = 0.0
            if prior.sd_precision[coin, column] > 0:
                sd_penalty = prior.sd_precision[coin, column] * exp(2 * min(link, 100.0))
                value -= sd_penalty / 2
            if wanted != GRADIENT:
                continue

            derivative = prior.units[coin, column] - sd_penalty
            if heads > 0:
                derivative += heads - (heads + tails) * sigmoid(link)
            elif precision > 0:
                derivative -= precision * (link - centre)
            if column == weight:
                derivative -= prior.all_units * exp(link - log_total)
            model.scratch.gradient[coin, column] += derivative
    return value
