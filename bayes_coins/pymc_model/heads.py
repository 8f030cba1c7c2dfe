"""The observed heads of any mixture, as one PyMC distribution.

`pm.Mixture` cannot carry known labels, and a `pm.Potential` would break prediction and LOO.
"""

from functools import partial

import numpy as np
import pymc as pm

from bayes_coins.pymc_model.cells import log_choose
from bayes_coins.pymc_model.density import log_probability, over_slots
from bayes_coins.pymc_model.units import Form, Tensor, Unit
from em_baseline.arrays import Floats, Ints
from em_baseline.data import patterns
from em_baseline.model.generating import draw_units
from em_baseline.model.tossing import Chances
from em_baseline.model.transforms import LogOdds


def observe_heads(
    form: Form, unit: Unit, heads: Ints, log_coefficient: Floats, dims: tuple[str, ...]
) -> None:
    """Add `heads` to the open model."""
    # The density must follow the value of `heads`, so it works out the usual coefficients. Rounds
    # that were summed into a cell differ from those by a constant.
    usual = patterns.log_choose(unit.tosses, heads).reshape(len(heads), -1).sum(axis=1)
    pm.CustomDist(
        "heads",
        log_coefficient - usual,
        *unit,
        signature=f"(),{Unit.signature(form)}->{'(slot)' if form.slots else '()'}",
        logp=partial(_log_probability, form),
        random=partial(_random_heads, form),
        dtype="int64",
        observed=heads,
        dims=dims,
    )


def _log_probability(form: Form, heads: Tensor, offset: Tensor, *fields: Tensor) -> Tensor:
    unit = Unit(*fields)
    coefficients = over_slots(form, log_choose(unit.tosses, heads)) + offset
    return coefficients + log_probability(form, heads, unit)


def _random_heads(
    form: Form,
    offset: Floats,
    *fields: Floats,
    rng: np.random.Generator,
    size: tuple[int, ...] | None,
) -> np.ndarray:
    """Lay PyMC's arrays end to end, and draw from the one forward model."""
    unit = Unit(*fields)
    if not form.slots:
        unit = unit._replace(
            tosses=unit.tosses[..., None],
            floor=unit.floor[..., None],
            rates=unit.rates[..., None, :],
        )
    leading = [
        offset.shape,
        unit.rates.shape[:-2],
        unit.weights.shape[:-1],
        unit.spread.shape[:-1],
        unit.unit_sd.shape[:-1],
    ]
    units = np.broadcast_shapes(*leading, size or ())
    cells = (*units, unit.tosses.shape[-1])

    def by_coin(values: Floats, shape: tuple[int, ...]) -> Floats:
        return np.broadcast_to(values, (*shape, form.n_coins)).reshape(-1, form.n_coins).T

    def by_cell(values: Floats) -> Ints:
        return np.broadcast_to(values, cells).ravel().astype(np.int64)

    weights = by_coin((unit.weights + 1e-300) * (unit.log_mask == 0), units)
    chances = Chances(
        law=form.law,
        weights=weights / weights.sum(axis=0),
        log_odds=LogOdds().link(by_coin(unit.rates, cells)),
        dispersion=LogOdds().link(by_coin(unit.spread[..., None, :], cells)),
        owner=np.arange(weights.shape[1]).repeat(cells[-1]),
        tosses=by_cell(unit.tosses),
        floor=by_cell(unit.floor) if form.highest_floor else None,
        unit_sd=by_coin(unit.unit_sd, units) if form.n_zooms else None,
    )
    _, heads = draw_units(chances, rng)
    return heads.reshape(cells if form.slots else units)
