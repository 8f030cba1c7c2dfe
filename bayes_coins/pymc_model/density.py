"""A unit's log probability in PyTensor, as `em_baseline.model.likelihood` states it:

log Σ weight[coin] · P(its heads | coin)  -  log Σ weight[coin] · P(it is recorded | coin)
"""

from functools import reduce

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from bayes_coins.pymc_model.cells import log_choose, log_sequence
from bayes_coins.pymc_model.unit_effect import log_integral
from bayes_coins.pymc_model.units import Form, Tensor, Unit, shifted

_OUTCOMES_ABOVE = 3  # the floor, that are listed too


def log_probability(form: Form, heads: Tensor, unit: Unit) -> Tensor:
    """Return it without the binomial coefficients."""
    value = _log_sum(log_joints(form, heads, unit))
    if not form.highest_floor:
        return value
    recorded = []
    for coin in range(form.n_coins):
        log_mask = unit.log_mask[..., coin] * unit.is_control  # a control's coin was never drawn
        recorded.append(_log_weight(unit, coin) + log_mask + log_seen(form, unit, coin))
    return value - _log_sum(recorded)


def log_joints(form: Form, heads: Tensor, unit: Unit) -> list[Tensor]:
    """Return the log of each coin's weight times its chance of these heads.

    Written out coin by coin, plain coins compile to one loop over the units.
    """
    joints = []
    for coin in range(form.n_coins):
        log_heads = _log_heads(form, heads, unit, coin)
        joints.append(log_heads + _log_weight(unit, coin) + unit.log_mask[..., coin])
    return joints


def _log_heads(form: Form, heads: Tensor, unit: Unit, coin: int) -> Tensor:
    rate, spread = _rate_and_spread(form, unit, coin)

    def at_rate(rate: Tensor) -> Tensor:
        return over_slots(form, log_sequence(form.law, heads, unit.tosses, rate, spread))

    def given(u: Tensor) -> Tensor:
        deviation = unit.unit_sd[..., coin] * u
        return at_rate(shifted(rate, deviation[..., None] if form.slots else deviation))

    typical = at_rate(rate)
    return (
        log_integral(given, disconnected_grad(typical), form.n_zooms) if form.n_zooms else typical
    )


def log_seen(form: Form, unit: Unit, coin: int) -> Tensor:
    """Return the log chance that one of a unit's cells reaches the floor."""
    rate, spread = _rate_and_spread(form, unit, coin)
    tosses, floor = unit.tosses[..., None], unit.floor[..., None]
    outcomes = np.arange(form.highest_floor + _OUTCOMES_ABOVE)
    heads = pt.minimum(outcomes, tosses)
    log_chance = log_sequence(form.law, heads, tosses, rate[..., None], spread[..., None])
    log_chance += log_choose(tosses, heads)
    chance = pt.exp(pt.maximum(log_chance, -600)) * (outcomes <= tosses)
    # Where a cell is hardly ever seen, one minus the outcomes below has lost its digits, and the
    # first few above are all that there is.
    below = (chance * (outcomes < floor)).sum(axis=-1)
    just_above = (chance * (outcomes >= floor)).sum(axis=-1)
    reached = pt.minimum(pt.maximum(1 - below, just_above), 1 - 2e-16)
    log_missed = over_slots(form, pt.log1p(-reached))
    return pt.log(form.least_seen - pt.expm1(log_missed))


def over_slots(form: Form, values: Tensor) -> Tensor:
    return values.sum(axis=-1) if form.slots else values


def _log_weight(unit: Unit, coin: int) -> Tensor:
    return pt.log(unit.weights)[..., coin] * (1 - unit.is_control)


def _rate_and_spread(form: Form, unit: Unit, coin: int) -> tuple[Tensor, Tensor]:
    spread = unit.spread[..., coin]
    return unit.rates[..., coin], spread[..., None] if form.slots else spread


def _log_sum(terms: list[Tensor]) -> Tensor:
    peak = disconnected_grad(reduce(pt.maximum, terms))
    return peak + pt.log(sum(pt.exp(term - peak) for term in terms))
