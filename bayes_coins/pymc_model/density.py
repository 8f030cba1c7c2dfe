"""A unit's log probability in PyTensor, as `em_baseline.model` states it.

A unit's cells lie along a slot axis, filled up with cells of no tosses.
"""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from em_baseline.model.rising import STIRLING_FROM
from em_baseline.model.transforms import LOG_ZERO

type Tensor = Any

_OUTCOMES_ABOVE = 3  # the floor, that are listed too


class Form(NamedTuple):
    """What the graph depends on."""

    n_coins: int
    slots: bool  # whether cells have a slot axis; if not, a unit is one cell
    spread: bool
    highest_floor: int  # 0 if there is none
    least_seen: float


class Unit(NamedTuple):
    """Tensors with any leading axes. Cells end in (slot,), and rates in (slot, coin)."""

    tosses: Tensor
    floor: Tensor
    rates: Tensor
    log_mask: Tensor  # (coin,): LOG_ZERO where a label rules the coin out
    chosen: Tensor  # 1 if the label says nothing about the weights
    weights: Tensor  # (coin,)
    spread: Tensor  # (coin,)


def log_probability(form: Form, heads: Tensor, unit: Unit) -> Tensor:
    """Leave out the binomial coefficients."""
    # Written out coin by coin, plain coins compile to one loop over the units.
    coins = range(form.n_coins)
    log_weights = [pt.log(unit.weights)[..., k] * (1 - unit.chosen) for k in coins]
    value = _log_sum(
        [
            _over_slots(form, _log_sequence(form, heads, unit.tosses, *_coin(form, unit, k)))
            + log_weights[k]
            + unit.log_mask[..., k]
            for k in coins
        ]
    )
    if not form.highest_floor:
        return value
    masks = [unit.log_mask[..., k] * unit.chosen for k in coins]
    return value - _log_sum([log_weights[k] + masks[k] + log_seen(form, unit, k) for k in coins])


def log_seen(form: Form, unit: Unit, coin: int) -> Tensor:
    """Return the log chance that one of a unit's cells reaches the floor."""
    rate, spread = (part[..., None] for part in _coin(form, unit, coin))
    tosses, floor = unit.tosses[..., None], unit.floor[..., None]
    outcomes = np.arange(form.highest_floor + _OUTCOMES_ABOVE)
    heads = pt.minimum(outcomes, tosses)
    log_chance = log_choose(tosses, heads) + _log_sequence(form, heads, tosses, rate, spread)
    chance = pt.exp(pt.maximum(log_chance, -600)) * (outcomes <= tosses)
    # Where a cell is hardly ever seen, one minus the outcomes below has lost its digits, and the
    # first few above are all that there is.
    reached = pt.maximum(
        1 - (chance * (outcomes < floor)).sum(-1), (chance * (outcomes >= floor)).sum(-1)
    )
    log_missed = _over_slots(form, pt.log1p(-pt.minimum(reached, 1 - 2e-16)))
    return pt.log(form.least_seen - pt.expm1(log_missed))


def log_choose(tosses: Tensor, heads: Tensor) -> Tensor:
    return pt.gammaln(tosses + 1) - pt.gammaln(heads + 1) - pt.gammaln(tosses - heads + 1)


def _coin(form: Form, unit: Unit, coin: int) -> tuple[Tensor, Tensor]:
    spread = unit.spread[..., coin]
    return unit.rates[..., coin], spread[..., None] if form.slots else spread


def _over_slots(form: Form, values: Tensor) -> Tensor:
    return values.sum(axis=-1) if form.slots else values


def _log_sequence(
    form: Form, heads: Tensor, tosses: Tensor, rate: Tensor, spread: Tensor
) -> Tensor:
    # The inner switches keep the gradient finite at a theta of 0 or 1.
    log_heads = pt.switch(rate > 0, pt.log(pt.switch(rate > 0, rate, 1)), LOG_ZERO)
    log_tails = pt.switch(rate < 1, pt.log1p(-pt.switch(rate < 1, rate, 0)), LOG_ZERO)
    value = heads * log_heads + (tosses - heads) * log_tails
    if not form.spread:
        return value
    size = 1 / pt.clip(spread, 1e-80, 1 - 2e-16) - 1
    value += _log_rising(size * rate, heads) + _log_rising(size * (1 - rate), tosses - heads)
    return value - _log_rising(size, tosses)


def _log_rising(base: Tensor, steps: Tensor) -> Tensor:
    small, large = pt.clip(base, 1e-100, STIRLING_FROM), pt.maximum(base, STIRLING_FROM)
    direct = pt.gammaln(small + steps) - pt.gammaln(small) - steps * pt.log(small)
    top = large + steps
    series = (top - 0.5) * pt.log1p(steps / large) - steps - steps / large / top / 12
    return pt.switch(base < STIRLING_FROM, direct, series)


def _log_sum(terms: list[Tensor]) -> Tensor:
    peak = disconnected_grad(reduce(pt.maximum, terms))
    return peak + pt.log(sum(pt.exp(term - peak) for term in terms))
