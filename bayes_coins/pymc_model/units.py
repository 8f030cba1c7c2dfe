"""Units as rectangular arrays, and each one's rates and weights as tensors.

Where a unit has several cells they lie along a slot axis, filled up with cells of no tosses.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt

from em_baseline.data.names import UNKNOWN
from em_baseline.data.patterns import Cells, Patterns
from em_baseline.model.laws import CellLaw
from em_baseline.model.parts.binomial import Binomial
from em_baseline.model.parts.floor import Floor, least_seen
from em_baseline.model.parts.slopes import Slopes
from em_baseline.model.parts.spread import Spread
from em_baseline.model.parts.unit_effect import UnitEffect
from em_baseline.model.parts.weight_slopes import WeightSlopes
from em_baseline.model.parts.weights import Weights
from em_baseline.model.problem import Problem
from em_baseline.model.transforms import LOG_ZERO

type Tensor = Any

# The parts whose density this package states. Any other is refused.
STATED = (Binomial, Weights, Spread, Slopes, WeightSlopes, UnitEffect, Floor)
MAX_SLOTS = 50_000_000  # units times slots times outcomes below a floor


class Form(NamedTuple):
    """What the graph depends on, besides the shapes of its arrays."""

    n_coins: int
    slots: bool  # whether cells have a slot axis; if not, a unit is one cell
    law: CellLaw
    highest_floor: int  # 0 if there is none
    least_seen: float
    n_zooms: int  # on the peak of a unit effect's integrand; 0 if there is none

    @classmethod
    def of(cls, problem: Problem, *, slots: bool) -> Form:
        space = problem.space
        highest_floor = 0
        if problem.floor:
            most = problem.patterns.kinds.tosses.max(keepdims=True)
            highest_floor = int(np.minimum(problem.floor.heads(most), most + 1)[0])
        n_zooms = 0
        if space.part(
            UnitEffect
        ):  # each narrows the grid tenfold, as a hundredfold tosses do the peak
            n_zooms = 2 + int(np.log10(problem.patterns.tosses.max(initial=1)) / 2)
        return cls(
            n_coins=len(space.coins),
            slots=slots,
            law=space.cell_law,
            highest_floor=highest_floor,
            least_seen=least_seen(space),
            n_zooms=n_zooms,
        )


class UnitArrays(NamedTuple):
    """The data. All start with (unit,), and those of cells go on with (slot,) if there is one."""

    heads: Any
    tosses: Any
    floor: Any
    item: Any  # empty where the slots are the items, or there are none
    covariates: Any  # (…, term)
    weight_covariates: Any  # (unit, term)
    log_mask: Any  # (unit, coin): LOG_ZERO where a label rules the coin out
    is_control: Any  # 1 if the label says nothing about the weights


class Unit(NamedTuple):
    """All that decides a unit's heads, as tensors with any leading axes."""

    tosses: Tensor  # (slot,)
    floor: Tensor  # (slot,)
    rates: Tensor  # (slot, coin)
    log_mask: Tensor  # (coin,)
    is_control: Tensor
    weights: Tensor  # (coin,)
    spread: Tensor  # (coin,)
    unit_sd: Tensor  # (coin,)

    @staticmethod
    def signature(form: Form) -> str:
        """Return the fields' own axes, as NumPy writes them for a function of arrays."""
        if form.slots:
            return "(slot),(slot),(slot,coin),(coin),(),(coin),(coin),(coin)"
        return "(),(),(coin),(coin),(),(coin),(coin),(coin)"


def unstated(problem: Problem) -> list[str]:
    return [part.name for part in problem.space.parts if not isinstance(part, STATED)]


def has_a_slot_for_each_item(problem: Problem) -> bool:
    """If not, a unit may have several cells of one item, and its slots are just its cells."""
    return not (problem.space.terms or problem.rounds.apart)


def n_slots(problem: Problem, units: Patterns) -> int:
    if has_a_slot_for_each_item(problem):
        return problem.space.theta.width
    return int(units.lengths.max(initial=1))


def arrays_of(
    problem: Problem, units: Patterns, cells: Cells, owner: np.ndarray, *, by_item: bool
) -> tuple[UnitArrays, np.ndarray]:
    """Lay out cells that are sorted by unit. Also return each slot's cell, or else the first."""
    items = problem.space.items
    if by_item:
        slot, width = cells.item, problem.space.theta.width
    else:
        slot = np.arange(owner.size) - np.searchsorted(owner, owner)
        width = int(slot.max(initial=0)) + 1
    index = np.zeros((len(units), width), dtype=np.int64)
    filled = np.zeros(index.shape, dtype=bool)
    index[owner, slot] = np.arange(owner.size)
    filled[owner, slot] = True
    if width == 1 and not items:
        index, filled = index[:, 0], filled[:, 0]

    cells = Cells(*(np.append(column, 0)[index] for column in cells))  # there may be none at all
    tosses = np.where(filled, cells.tosses, 0)
    labelled = units.label != UNKNOWN
    ruled_out = labelled[:, None] & (units.label[:, None] != np.arange(len(problem.coins)))
    arrays = UnitArrays(
        heads=np.where(filled, cells.heads, 0),
        tosses=tosses,
        floor=problem.floor.heads(tosses) if problem.floor else np.zeros_like(tosses),
        item=cells.item if items and not by_item else np.empty((len(units), 0)),
        covariates=units.covariates[cells.setting],
        weight_covariates=units.weight_covariates[units.stratum],
        log_mask=np.where(ruled_out, LOG_ZERO, 0.0),
        is_control=(labelled & problem.chosen_labels).astype(float),
    )
    return arrays, index


def unit_of(
    problem: Problem, arrays: UnitArrays, blocks: Mapping[str, Tensor], rates: Tensor = None
) -> Unit:
    """Put the blocks together, with slopes by their terms' steps. `rates` may replace theta."""
    space = problem.space
    if rates is None:
        rates = _thetas_by_slot(problem, arrays, blocks["theta"])
    if "slopes" in blocks:
        rates = shifted(rates, pt.dot(arrays.covariates, blocks["slopes"].T))
    weights = blocks["weights"]
    if "weight_slopes" in blocks:
        tilt = pt.dot(arrays.weight_covariates, blocks["weight_slopes"].T)
        weights = pt.special.softmax(pt.log(weights) + tilt, axis=-1)
    return Unit(
        tosses=arrays.tosses,
        floor=arrays.floor,
        rates=rates,
        log_mask=arrays.log_mask,
        is_control=arrays.is_control
        if problem.chosen_labels
        else pt.as_tensor(0.0, dtype="float64"),
        weights=weights,
        spread=blocks.get("spread", pt.zeros(len(space.coins))),
        unit_sd=blocks.get("unit_sd", pt.zeros(len(space.coins))),
    )


def shifted(rates: Tensor, log_odds_ratio: Tensor) -> Tensor:
    """Return expit(logit(rate) + log_odds_ratio), in a form that a rate of 0 or 1 survives."""
    odds_ratio = pt.exp(pt.clip(log_odds_ratio, -300, 300))
    return rates * odds_ratio / (1 - rates + rates * odds_ratio)


def _thetas_by_slot(problem: Problem, arrays: UnitArrays, theta: Tensor) -> Tensor:
    if problem.space.items and not has_a_slot_for_each_item(problem):
        return theta.T[pt.cast(arrays.item, "int64")]
    if not problem.space.items and arrays.heads.ndim > 1:
        return pt.broadcast_to(theta, (arrays.heads.shape[1], len(problem.coins)))
    return theta.T
