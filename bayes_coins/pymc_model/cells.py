"""The laws of a cell's heads in PyTensor, as `em_baseline.model.parts` states them."""

import pytensor.tensor as pt

from bayes_coins.pymc_model.units import Tensor
from em_baseline.model.laws import CellLaw
from em_baseline.model.parts.binomial import BINOMIAL
from em_baseline.model.parts.spread import STIRLING_FROM
from em_baseline.model.transforms import LOG_ZERO


def log_choose(tosses: Tensor, heads: Tensor) -> Tensor:
    return pt.gammaln(tosses + 1) - pt.gammaln(heads + 1) - pt.gammaln(tosses - heads + 1)


def log_sequence(
    law: CellLaw, heads: Tensor, tosses: Tensor, rate: Tensor, spread: Tensor
) -> Tensor:
    """Return the log probability of the tosses in their order."""
    tails = tosses - heads
    # The inner switches keep the gradient finite at a rate of 0 or 1.
    log_p = pt.switch(rate > 0, pt.log(pt.switch(rate > 0, rate, 1)), LOG_ZERO)
    log_q = pt.switch(rate < 1, pt.log1p(-pt.switch(rate < 1, rate, 0)), LOG_ZERO)
    binomial = heads * log_p + tails * log_q
    if law is BINOMIAL:
        return binomial
    size = 1 / pt.clip(spread, 1e-80, 1 - 2e-16) - 1
    # From the logs, since near 0 or 1 the two must round alike.
    of_both_runs = _log_rising(size * pt.exp(log_p), heads)
    of_both_runs += _log_rising(size * pt.exp(log_q), tails)
    return binomial + of_both_runs - _log_rising(size, tosses)


def _log_rising(base: Tensor, run: Tensor) -> Tensor:
    small = pt.clip(base, 1e-100, STIRLING_FROM)
    exactly = pt.gammaln(small + run) - pt.gammaln(small) - run * pt.log(small)
    large = pt.maximum(base, STIRLING_FROM)
    top = large + run
    by_stirling = (top - 0.5) * pt.log1p(run / large) - run - run / large / top / 12
    return pt.switch(base < STIRLING_FROM, exactly, by_stirling)
