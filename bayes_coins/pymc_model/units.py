"""Units as rectangular arrays, and each one's rates and weights as tensors."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt

from bayes_coins.pymc_model.density import Form, Tensor, Unit
from em_baseline.data.names import UNKNOWN
from em_baseline.data.patterns import Cells, Patterns
from em_baseline.model.problem import Problem
from em_baseline.model.selection import least_seen
from em_baseline.model.transforms import LOG_ZERO

MAX_SLOTS = 50_000_000  # units times slots times outcomes below a floor


class Arrays(NamedTuple):
    """All start with (unit,). Those of cells go on with (slot,) if the form has slots."""

    heads: Any
    tosses: Any
    floor: Any
    item: Any  # empty where the slots are the items
    covariates: Any  # (…, term)
    weight_covariates: Any  # (unit, term)
    log_mask: Any  # (unit, coin)
    chosen: Any


def has_a_slot_for_each_item(problem: Problem) -> bool:
    """If not, a unit may have several cells of one item, and its slots are just its cells."""
    return not (problem.space.terms or problem.rounds.apart)


def n_slots(problem: Problem, units: Patterns) -> int:
    if has_a_slot_for_each_item(problem):
        return max(1, len(problem.space.items))
    return int(units.lengths.max(initial=1))


def form_of(problem: Problem, slots: bool) -> Form:
    most = problem.patterns.kinds.tosses.max(keepdims=True)
    highest = int(np.minimum(problem.floor.heads(most), most + 1)[0]) if problem.floor else 0
    space = problem.space
    return Form(
        len(space.coins), slots, space.spread_column is not None, highest, least_seen(space)
    )


def arrays_of(
    problem: Problem, units: Patterns, cells: Cells, owner: np.ndarray, *, by_item: bool
) -> tuple[Arrays, np.ndarray]:
    """Lay out cells that are sorted by unit. Also return each slot's cell, or else the first."""
    first_of_unit = np.searchsorted(owner, owner)
    slot = cells.item if by_item else np.arange(owner.size) - first_of_unit
    width = max(int(slot.max(initial=0)) + 1, len(problem.space.items) * by_item)
    index, filled = np.zeros((2, len(units), width), dtype=np.int64)
    index[owner, slot], filled[owner, slot] = np.arange(owner.size), 1
    if width == 1 and not problem.space.items:
        index, filled = index[:, 0], filled[:, 0]
    cells = Cells(*(np.append(column, 0)[index] for column in cells))
    tosses, known = cells.tosses * filled, units.label != UNKNOWN
    arrays = Arrays(
        cells.heads * filled,
        tosses,
        problem.floor.heads(tosses) if problem.floor else np.zeros_like(tosses),
        cells.item[..., : 0 if by_item else None]
        if problem.space.items
        else cells.item[..., None][..., :0],
        units.covariates[cells.setting],
        units.weight_covariates[units.stratum],
        LOG_ZERO * (known[:, None] & (units.label[:, None] != np.arange(len(problem.coins)))),
        known * float(problem.chosen_labels),
    )
    return arrays, index


def unit_of(
    problem: Problem, arrays: Arrays, blocks: Mapping[str, Tensor], rates: Tensor = None
) -> Unit:
    """`rates`, if given, takes theta's place in each cell."""
    space, weights = problem.space, blocks["weights"]
    if rates is None:
        rates = blocks["theta"].T
        if space.items and not has_a_slot_for_each_item(problem):
            rates = rates[pt.cast(arrays.item, "int64")]
        elif arrays.heads.ndim > 1 and not space.items:
            rates = pt.broadcast_to(rates, (arrays.heads.shape[1], len(space.coins)))
    if space.terms:
        tilt = pt.exp(pt.clip(pt.dot(arrays.covariates, blocks["slopes"].T), -300, 300))
        rates = rates * tilt / (1 - rates + rates * tilt)
    if space.weight_terms:
        tilted = pt.log(weights) + pt.dot(arrays.weight_covariates, blocks["weight_slopes"].T)
        weights = pt.special.softmax(tilted, axis=-1)
    spread = blocks.get("spread", pt.zeros(len(space.coins)))
    chosen = arrays.chosen if problem.chosen_labels else pt.as_tensor(0.0, dtype="float64")
    return Unit(arrays.tosses, arrays.floor, rates, arrays.log_mask, chosen, weights, spread)
