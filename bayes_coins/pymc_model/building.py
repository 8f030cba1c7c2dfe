"""The models that users extend, with an observation for each round or unit."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_coins.pymc_model.answers import add_answers
from bayes_coins.pymc_model.density import log_seen
from bayes_coins.pymc_model.heads import observe_heads
from bayes_coins.pymc_model.plain import plain_model
from bayes_coins.pymc_model.units import (
    MAX_SLOTS,
    Form,
    Tensor,
    Unit,
    UnitArrays,
    arrays_of,
    has_a_slot_for_each_item,
    n_slots,
    unit_of,
    unstated,
)
from bayes_coins.pymc_model.users_variables import adopted, goes_by_round
from bayes_coins.pymc_model.variables import variable
from em_baseline.beta_binomial import ONE_COIN_WITH_SPREAD, check_bare
from em_baseline.checks import InputError, listing, one_of
from em_baseline.data.names import UNKNOWN
from em_baseline.data.patterns import Cells, Patterns
from em_baseline.data.rounds import Rounds
from em_baseline.model.mixture import Mixture
from em_baseline.model.parts.binomial import BINOMIAL
from em_baseline.model.plain import PlainRounds
from em_baseline.model.problem import Problem, prepare
from em_baseline.model.transforms import LOG_ZERO, Scaled

MAX_MODEL_ROUNDS = 10_000_000
_WEIGHTS_ARE_FIXED = "The mixture fixes the weights, so they cannot also come from a function."


def build_model(
    rounds: Rounds,
    mixture: Mixture | None = None,
    *,
    labels: Literal["summed", "latent"] = "summed",
    theta: Callable[[], Tensor] | None = None,
    weights: Callable[[], Tensor] | None = None,
) -> pm.Model:
    """Return the mixture as a PyMC model with `theta`, `weights`, any other blocks, and `heads`.

    Its dimensions are `coin` and `round`, with counted rows written out. Where rounds share a coin,
    `heads` goes by `unit`. The coins can swap places while it is sampled, so pass the draws through
    `name_coins` before summarising any one coin. With answers, `chances` takes theta's place, and
    `heads` counts each unit's answers along the dimension `answer`.

    Parameters
    ----------
    rounds : Rounds
        The data.
    mixture : Mixture, optional
        What is assumed about the coins. By default there are two plain ones.
    labels : {"summed", "latent"}
        "summed" sums the labels out. "latent" is the textbook model, with a `label` for each round.
    theta, weights : function, optional
        Called inside the model with no arguments, it returns the variable to use in place of the
        default, as in ``lambda: pm.Beta("theta", 2, 2, dims="coin")``. Either may have a value for
        each round, as (round, coin).

    Returns
    -------
    pymc.Model

    Examples
    --------
    >>> model = build_model(Rounds(heads=[5, 9, 8, 4, 7], tosses=10))
    >>> list(model.named_vars)
    ['theta', 'weights', 'heads']
    """
    one_of("labels", labels, ("summed", "latent"))
    problem = prepare(rounds, mixture)
    space = problem.space
    if space.dice:
        return _model_of_answers(problem, theta, weights, latent_labels=labels == "latent")
    if parts := unstated(problem):
        raise InputError(f"There is no PyMC model with {listing(parts)}; use `sample`.")
    if theta and not space.theta.estimated.all():
        raise InputError("The mixture fixes a theta, so theta cannot also come from a function.")
    if weights and not space.free_weights:
        raise InputError(_WEIGHTS_ARE_FIXED)
    units = _units(problem)
    if _is_the_textbooks(problem) and not (theta or weights):
        return plain_model(
            heads=units.heads,
            tosses=units.tosses,
            coins=space.coins.names,
            prior=PlainRounds.of(problem).prior(),
            known_weights=space.coins.fixed_weights,
            latent_labels=labels == "latent",
        )

    users_own = {"theta": theta, "weights": weights}
    with pm.Model(coords=_coords(problem, units)) as model:
        blocks = {}
        for block in space.blocks:
            make = users_own.get(block.name)
            values = adopted(block, make(), problem.rounds) if make else variable(block)
            if isinstance(block.transform, Scaled):
                values = values * block.transform.scale
            blocks[block.name] = values
        _observe(problem, units, blocks, latent_labels=labels == "latent")
    return model


def _model_of_answers(
    problem: Problem,
    theta: Callable[[], Tensor] | None,
    weights: Callable[[], Tensor] | None,
    *,
    latent_labels: bool,
) -> pm.Model:
    block = problem.space.weights
    if theta:
        raise InputError("Answers have chances in place of theta, so only weights can be your own.")
    if weights and not problem.space.free_weights:
        raise InputError(_WEIGHTS_ARE_FIXED)
    units = _units(problem)
    with pm.Model(coords=_coords(problem, units)) as model:
        values = adopted(block, weights(), problem.rounds) if weights else variable(block)
        if goes_by_round("weights"):
            raise InputError("With answers, weights that go by round must come from covariates.")
        pm.Data("rounds_checksum", float(problem.rounds.checksum()))
        add_answers(problem, units, values, latent_labels=latent_labels)
    return model


def build_beta_binomial_model(rounds: Rounds) -> pm.Model:
    """Return the model without coins, in which each round has a rate of its own.

    Parameters
    ----------
    rounds : Rounds
        The data, with no labels, items or covariates.

    Returns
    -------
    pymc.Model
        One coin with a spread, under flat priors on its `mean` and `correlation`.
    """
    check_bare(rounds)
    problem = prepare(rounds, ONE_COIN_WITH_SPREAD)
    units = _units(problem)
    with pm.Model(coords={rounds.unit_word: np.arange(len(units))}) as model:
        mean = pm.Beta("mean", 1, 1)
        correlation = pm.Beta("correlation", 1, 1)
        blocks = {"theta": mean[None], "weights": pt.ones(1), "spread": correlation[None]}
        _observe(problem, units, blocks, latent_labels=False)
    return model


def _is_the_textbooks(problem: Problem) -> bool:
    """Say whether these are unlabelled rounds of several plain coins with unknown thetas."""
    return (
        problem.conjugate
        and problem.rounds.unit_word == "round"
        and len(problem.coins) > 1
        and bool(problem.space.theta.estimated.all())
        and bool((problem.patterns.label == UNKNOWN).all())
    )


def _units(problem: Problem) -> Patterns:
    rounds = problem.rounds
    slots = problem.patterns.n_units * n_slots(problem, problem.patterns)
    if rounds.n_rounds > MAX_MODEL_ROUNDS or slots > MAX_SLOTS:
        raise InputError(
            f"A model by round has a limit of {MAX_MODEL_ROUNDS:,} rounds, and of {MAX_SLOTS:,} "
            f"units times items; there are {rounds.n_rounds:,} and {slots:,}. `sample` works on "
            "patterns and has no such limit."
        )
    return rounds.units(problem.patterns)


def _coords(problem: Problem, units: Patterns) -> dict[str, object]:
    coords: dict[str, object] = {
        "coin": problem.coins.names,
        "round": np.arange(problem.rounds.counts.sum()),
        problem.rounds.unit_word: np.arange(len(units)),
    }
    return coords | {block.dim: block.labels for block in problem.space.blocks if block.dim}


def _observe(
    problem: Problem, units: Patterns, blocks: dict[str, Tensor], *, latent_labels: bool
) -> None:
    """Add `heads` to the open model, and the labels if they are not summed out."""
    rounds = problem.rounds
    pm.Data("rounds_checksum", float(rounds.checksum()))  # so that draws can be tied to their data
    if goes_by_round("theta") or goes_by_round("weights"):
        pm.Data("goes_by_round", 1.0)  # so that its draws are never taken for the built-in model's
    if goes_by_round("weights"):  # a unit's rounds share a coin, so its first round speaks for it
        _, first_round = np.unique(rounds.written_out()[0], return_index=True)
        blocks["weights"] = blocks["weights"][first_round]
    by_item = has_a_slot_for_each_item(problem) and not goes_by_round("theta")
    if goes_by_round("theta"):
        arrays, rates = _cell_for_each_round(problem, units, blocks["theta"])
    else:
        arrays, _ = arrays_of(problem, units, units.cells, units.owner, by_item=by_item)
        rates = None
    form = Form.of(problem, slots=arrays.heads.ndim > 1)
    unit = unit_of(problem, arrays, blocks, rates)

    dims: tuple[str, ...] = (rounds.unit_word,)
    if form.slots:
        dims += ("item",) if by_item else ("cell",)
    if "cell" in dims:
        pm.modelcontext(None).add_coord("cell", np.arange(arrays.heads.shape[1]))

    if latent_labels:
        label = _latent_label(problem, units, form, unit)
        if form.law is BINOMIAL and not (form.slots or form.highest_floor or form.n_zooms):
            rate = pt.broadcast_to(unit.rates, arrays.log_mask.shape)[np.arange(len(units)), label]
            pm.Binomial("heads", n=arrays.tosses, p=rate, observed=arrays.heads, dims=dims)
            return
        # Given its label, each unit is as a control.
        log_mask = pt.neq(label[:, None], np.arange(form.n_coins)) * LOG_ZERO
        unit = unit._replace(log_mask=log_mask, is_control=pt.as_tensor(1.0))
    observe_heads(form, unit, arrays.heads, units.log_coefficient, dims)


def _cell_for_each_round(
    problem: Problem, units: Patterns, theta: Tensor
) -> tuple[UnitArrays, Tensor]:
    """Rounds with thetas of their own cannot be summed. Also return each slot's theta."""
    rounds = problem.rounds
    rows = np.repeat(np.arange(len(rounds)), rounds.counts)
    summed = units.kinds.take(rounds.kind_of_round[rows].ravel())
    cells = Cells(
        heads=rounds.heads[rows].ravel(),
        tosses=rounds.tosses[rows].ravel(),
        item=summed.item,
        setting=summed.setting,
    )
    owner = rounds.written_out()[0].repeat(rounds.kind_of_round.shape[1])
    order = np.argsort(owner, kind="stable")
    arrays, index = arrays_of(problem, units, cells.take(order), owner[order], by_item=False)
    by_cell = theta.swapaxes(1, 2).reshape((-1, len(problem.coins))) if rounds.wide else theta
    return arrays, by_cell[order[index]]


def _latent_label(problem: Problem, units: Patterns, form: Form, unit: Unit) -> Tensor:
    dim, known = problem.rounds.unit_word, units.label != UNKNOWN
    chances = unit.weights
    if form.highest_floor:  # among the units that were recorded
        seen = pt.stack([log_seen(form, unit, coin) for coin in range(form.n_coins)], axis=-1)
        chances = chances * pt.exp(seen)
        chances /= chances.sum(axis=-1, keepdims=True)
    if not known.any():
        return pm.Categorical("label", chances, dims=dim)

    chances = pt.broadcast_to(chances, (len(units), form.n_coins))
    if not problem.chosen_labels:
        pm.Categorical("known_label", chances[known], observed=units.label[known])
    label = pt.as_tensor(units.label)
    hidden = np.flatnonzero(~known)
    if hidden.size:
        drawn = pm.Categorical("unknown_label", chances[hidden], shape=hidden.size)
        label = label[hidden].set(drawn)
    return pm.Deterministic("label", label, dims=dim)
