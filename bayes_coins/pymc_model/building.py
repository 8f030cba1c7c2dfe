"""The models that users extend, with an observation for each round or unit."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_coins.pymc_model.density import Form, Tensor, Unit, log_choose, log_probability, log_seen
from bayes_coins.pymc_model.units import (
    MAX_SLOTS,
    Arrays,
    arrays_of,
    form_of,
    has_a_slot_for_each_item,
    n_slots,
    unit_of,
)
from bayes_coins.pymc_model.variables import for_users, settings_of, variable
from em_baseline.arrays import Floats
from em_baseline.beta_binomial import ONE_COIN_WITH_SPREAD, check_bare
from em_baseline.checks import InputError, one_of
from em_baseline.data import patterns
from em_baseline.data.names import UNKNOWN
from em_baseline.data.patterns import Cells, Patterns
from em_baseline.data.rounds import Rounds
from em_baseline.model.generating import Chances, draw_units
from em_baseline.model.mixture import Mixture
from em_baseline.model.problem import Problem, prepare
from em_baseline.model.space import Block
from em_baseline.model.transforms import LOG_ZERO, LogOdds

MAX_MODEL_ROUNDS = 10_000_000

type MakeVariable = Callable[[], Tensor]


def build_model(
    rounds: Rounds,
    mixture: Mixture | None = None,
    *,
    labels: Literal["summed", "latent"] = "summed",
    theta: MakeVariable | None = None,
    weights: MakeVariable | None = None,
) -> pm.Model:
    """Return the mixture as a PyMC model with `theta`, `weights`, any other blocks, and `heads`.

    Its dimensions are `coin` and `round`, counted rows written out. Where rounds share a coin,
    `heads` goes by `unit`. The coins can swap places while it is sampled, so pass the draws through
    `name_coins` before summarising any one coin.

    Parameters
    ----------
    labels : "summed" sums the labels out. "latent" is the textbook model, with a `label` a round.
    theta, weights : functions of no arguments, called inside the model, that return the variable
        to use in place of the default, as in ``lambda: pm.Beta("theta", 2, 2, dims="coin")``.
        Either may have a value for each round, as (round, coin).
    """
    one_of("labels", labels, ("summed", "latent"))
    problem = prepare(rounds, mixture)
    rounds, space, own = problem.rounds, problem.space, {"theta": theta, "weights": weights}
    if theta and not space.coins.free_theta.all():
        raise InputError("The mixture fixes a theta, so theta cannot also come from a function.")
    if weights and not space.free_weights:
        raise InputError("The mixture fixes the weights, so they cannot also come from a function.")
    units, settings, blocks = _units(rounds, problem), settings_of(space), {}
    with pm.Model(coords=_coords(rounds, problem, units)) as model:
        for block in space.blocks:
            make = own.get(block.name)
            blocks[block.name] = pt.as_tensor(make() if make else variable(space, block, settings))
            dims = _dims_of_own(block, blocks[block.name], rounds) if make else block.dims
            _name(block.name, for_users(block, blocks[block.name]), dims)
        _observe(rounds, problem, units, blocks, labels)
    return model


def build_beta_binomial_model(rounds: Rounds) -> pm.Model:
    """Return one coin with a spread, under flat priors on its `mean` and `correlation`."""
    check_bare(rounds)
    problem = prepare(rounds, ONE_COIN_WITH_SPREAD)
    units = _units(rounds, problem)
    with pm.Model(coords={rounds.unit_word: np.arange(len(units))}) as model:
        mean, correlation = pm.Beta("mean", 1, 1), pm.Beta("correlation", 1, 1)
        blocks = {"theta": mean[None], "weights": pt.ones(1), "spread": correlation[None]}
        _observe(rounds, problem, units, blocks, "summed")
    return model


def _units(rounds: Rounds, problem: Problem) -> Patterns:
    slots = problem.patterns.n_units * n_slots(problem, problem.patterns)
    if rounds.n_rounds > MAX_MODEL_ROUNDS or slots > MAX_SLOTS:
        raise InputError(
            f"A model by round has a limit of {MAX_MODEL_ROUNDS:,} rounds, and of {MAX_SLOTS:,} "
            f"units times items; there are {rounds.n_rounds:,} and {slots:,}. `sample` works on "
            "patterns and has no such limit."
        )
    return rounds.units(problem.patterns)


def _coords(rounds: Rounds, problem: Problem, units: Patterns) -> dict[str, object]:
    coords: dict[str, object] = {
        "coin": problem.coins.names,
        "round": np.arange(rounds.counts.sum()),
    }
    coords |= {block.dim: block.labels for block in problem.space.blocks if block.dim}
    return coords | {rounds.unit_word: np.arange(len(units))}


def _dims_of_own(block: Block, values: Tensor, rounds: Rounds) -> tuple[str, ...]:
    """Tell from its shape whether a user's variable goes by coin alone, or by round too."""
    coords, shape = pm.modelcontext(None).coords, tuple(values.shape.eval().tolist())
    each = block.dims if rounds.wide else ("coin",)
    allowed = [
        block.dims,
        ("round", *each),
        *[(rounds.unit_word, "coin")] * (block.name == "weights"),
    ]
    for dims in allowed:
        if shape == tuple(len(coords[dim]) for dim in dims):
            return dims
    wanted = " or ".join(f"({', '.join(dims)})" for dims in dict.fromkeys(allowed))
    raise InputError(f"The function for {block.name} returns the shape {shape}; expected {wanted}.")


def _name(name: str, values: Tensor, dims: tuple[str, ...]) -> None:
    model = pm.modelcontext(None)
    if name not in model.named_vars:
        pm.Deterministic(name, values, dims=dims)
    elif model[name] is not values:
        raise InputError(f"The function for {name} must return the variable that it calls {name}.")
    else:
        model.named_vars_to_dims.setdefault(model[name].name, dims)


def _observe(
    rounds: Rounds, problem: Problem, units: Patterns, blocks: dict[str, Tensor], labels: str
) -> None:
    model, dim = pm.modelcontext(None), rounds.unit_word
    by_round = {
        name
        for name in blocks
        if model.named_vars_to_dims.get(model.name_for(name), ("",))[0] == "round"
    }
    unit_of_round = rounds.written_out()[0]
    if "weights" in by_round:  # a unit's rounds share a coin, so its first round speaks for it
        blocks["weights"] = blocks["weights"][np.unique(unit_of_round, return_index=True)[1]]
    by_item = has_a_slot_for_each_item(problem) and "theta" not in by_round
    if "theta" in by_round:
        arrays, rates = _cell_for_each_round(rounds, problem, units, blocks["theta"])
    else:
        arrays, rates = (
            arrays_of(problem, units, units.cells, units.owner, by_item=by_item)[0],
            None,
        )
    form, unit = form_of(problem, arrays.heads.ndim > 1), unit_of(problem, arrays, blocks, rates)
    pm.Data("rounds_checksum", float(rounds.checksum()))  # so that draws can be tied to their data
    if form.slots and not by_item:
        model.add_coord("cell", np.arange(arrays.heads.shape[1]))
    dims = (dim, "item" if by_item else "cell")[: 1 + form.slots]
    if labels == "latent":
        label = _latent_label(problem, units, form, unit, dim)
        if not (form.slots or form.spread or form.highest_floor):
            rate = pt.broadcast_to(unit.rates, arrays.log_mask.shape)[np.arange(len(units)), label]
            pm.Binomial("heads", n=arrays.tosses, p=rate, observed=arrays.heads, dims=dims)
            return
        given = pt.neq(label[:, None], np.arange(form.n_coins)) * LOG_ZERO
        unit = unit._replace(log_mask=given, chosen=pt.as_tensor(1.0))
    # This density follows the value of `heads`, so it works out the usual coefficients; rounds that
    # were summed into a cell differ from those by a constant.
    usual = patterns.log_choose(arrays.tosses, arrays.heads).reshape(len(units), -1).sum(axis=1)
    cell = "s" * form.slots
    # pm.Mixture cannot carry known labels, and a Potential would break prediction and LOO.
    pm.CustomDist(
        "heads",
        units.log_coefficient - usual,
        *unit,
        signature=f"(),({cell}),({cell}),({cell and 's,'}k),(k),(),(k),(k)->({cell})",
        logp=partial(_log_probability, form),
        random=partial(_random_heads, form),
        dtype="int64",
        observed=arrays.heads,
        dims=dims,
    )


def _cell_for_each_round(
    rounds: Rounds, problem: Problem, units: Patterns, theta: Tensor
) -> tuple[Arrays, Tensor]:
    """Rounds with thetas of their own cannot be summed."""
    rows, width = np.repeat(np.arange(len(rounds)), rounds.counts), rounds.kind_of_round.shape[1]
    owner = rounds.written_out()[0].repeat(width)
    order, summed = (
        np.argsort(owner, kind="stable"),
        units.kinds.take(rounds.kind_of_round[rows].ravel()),
    )
    cells = Cells(
        rounds.heads[rows].ravel(), rounds.tosses[rows].ravel(), summed.item, summed.setting
    )
    arrays, index = arrays_of(problem, units, cells.take(order), owner[order], by_item=False)
    by_cell = theta.swapaxes(1, 2).reshape((-1, len(problem.coins))) if rounds.wide else theta
    return arrays, by_cell[order[index]]


def _log_probability(form: Form, heads: Tensor, offset: Tensor, *parts: Tensor) -> Tensor:
    unit = Unit(*parts)
    choices = log_choose(unit.tosses, heads)
    return (
        (choices.sum(axis=-1) if form.slots else choices)
        + offset
        + log_probability(form, heads, unit)
    )


def _random_heads(
    form: Form,
    offset: Floats,
    *parts: Floats,
    rng: np.random.Generator,
    size: tuple[int, ...] | None,
) -> np.ndarray:
    unit = Unit(*parts)
    rates = unit.rates if form.slots else unit.rates[..., None, :]
    leading = (offset.shape, rates.shape[:-2], unit.weights.shape[:-1], unit.spread.shape[:-1])
    shape = np.broadcast_shapes(*leading, size or ())
    cells = (*shape, unit.tosses.shape[-1] if form.slots else 1)

    def by_cell(values: Floats) -> Floats:
        links = LogOdds().link(np.broadcast_to(values, (*cells, form.n_coins)))
        return links.reshape(-1, form.n_coins).T

    tosses, floor = (
        np.broadcast_to(each if form.slots else each[..., None], cells).ravel().astype(np.int64)
        for each in (unit.tosses, unit.floor)
    )
    weights = np.broadcast_to(
        (unit.weights + 1e-300) * (unit.log_mask == 0), (*shape, form.n_coins)
    )
    weights = (weights / weights.sum(axis=-1, keepdims=True)).reshape(-1, form.n_coins).T
    chances = Chances(
        weights=weights,
        log_odds=by_cell(rates),
        log_spread=by_cell(unit.spread[..., None, :]) if form.spread else None,
        owner=np.arange(weights.shape[1]).repeat(cells[-1]),
        tosses=tosses,
        floor=floor if form.highest_floor else None,
    )
    _, heads = draw_units(chances, rng)
    return heads.reshape(cells if form.slots else shape)


def _latent_label(problem: Problem, units: Patterns, form: Form, unit: Unit, dim: str) -> Tensor:
    chances, known = unit.weights, units.label != UNKNOWN
    if form.highest_floor:  # among the units that were recorded
        chances = chances * pt.exp(
            pt.stack([log_seen(form, unit, k) for k in range(form.n_coins)], -1)
        )
        chances /= chances.sum(axis=-1, keepdims=True)
    if not known.any():
        return pm.Categorical("label", chances, dims=dim)
    chances = pt.broadcast_to(chances, (len(units), form.n_coins))
    if not problem.chosen_labels:
        pm.Categorical("known_label", chances[known], observed=units.label[known])
    label = pt.as_tensor(units.label)
    if (hidden := np.flatnonzero(~known)).size:
        label = label[hidden].set(
            pm.Categorical("unknown_label", chances[hidden], shape=hidden.size)
        )
    return pm.Deterministic("label", label, dims=dim)
