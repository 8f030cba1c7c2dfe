"""One method on one simulated data set, with its answer matched to the truth.

The true coins are named A, B, … by falling theta. Labels are scored as by Brier (1950):

    Brier score = mean over rounds of Σ_coin (probability - [that coin made the round])²
"""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from bayes_coins.workflows.estimators import Estimate, Estimator
from em_baseline.arrays import Floats, Ints
from em_baseline.model.blocks import Block, Parameters
from em_baseline.model.coins import FLAT, name_mixture
from em_baseline.model.mixture import Mixture
from em_baseline.model.naming import matching_order
from em_baseline.model.parts import space_of
from em_baseline.simulation import Simulation

type TrialRow = list[Any]  # parameter, truth, estimate, lower, upper, Brier score, seconds, error


def trial(estimator: Estimator, truth: Simulation, mixture: Mixture, seed: int) -> list[TrialRow]:
    """Run a method, and return a row for each parameter. If it fails, the rows say why."""
    blocks = _estimated_blocks(mixture, truth)
    true_order = _by_falling_theta(truth.theta)
    true_values = {block.name: _true_values(block, truth)[true_order] for block in blocks}
    rounds = truth.rounds  # a copy for each method, which so cannot change another's data

    began = time.perf_counter()
    try:
        answer = estimator(rounds, mixture, seed)
        estimate = answer if isinstance(answer, Estimate) else Estimate(answer)
        estimates, probabilities = _matched(estimate, true_values, len(rounds))
        made_by = np.where(truth.true_labels[:, None] == true_order, 1.0, 0.0)
        brier = float(((probabilities - made_by) ** 2).sum(axis=1).mean())
        error = ""
    except Exception as failure:  # a failed replicate is counted, never dropped
        estimates = {name: np.full((*true.shape, 3), np.nan) for name, true in true_values.items()}
        brier = np.nan
        error = f"{type(failure).__name__}: {failure}"
    seconds = time.perf_counter() - began

    rows = []
    for block in blocks:
        for index in np.ndindex(true_values[block.name].shape):
            parameter = _parameter_name(block, index, truth.coins)
            true_value = true_values[block.name][index].item()
            value, lower, upper = estimates[block.name][index].tolist()
            rows.append([parameter, true_value, value, lower, upper, brier, seconds, error])
    return rows


def _estimated_blocks(mixture: Mixture, truth: Simulation) -> list[Block]:
    """Return the blocks that the methods are asked for, which need not be those of the truth."""
    # An "auto" prior waits for the data, but any prior gives the same blocks.
    mixture = replace(mixture, spread_prior=FLAT)
    space = space_of(name_mixture(mixture), mixture, truth.space.columns)
    return [block for block in space.blocks if block.estimated.any()]


def _true_values(block: Block, truth: Simulation) -> Floats:
    """Return a block's true values, which are 0 if the data was simulated without it."""
    if block.name in truth.parameters:
        return truth.parameters[block.name]
    return np.zeros(block.fixed.shape if block.dim else len(truth.coins))


def _parameter_name(block: Block, index: tuple[int, ...], coins: tuple[str, ...]) -> str:
    """Return a name such as "weights[A]" or, with items, "theta[A,1]"."""
    if block.dim:
        coin, place = index
        return f"{block.name}[{coins[coin]},{block.labels[place]}]"
    (coin,) = index
    return f"{block.name}[{coins[coin]}]"


def _matched(
    estimate: Estimate, true_values: Parameters, n_rounds: int
) -> tuple[Parameters, Floats]:
    """Put a method's coins in the order of the true ones.

    Return each block as (coin, …, 3), for the estimate and the two ends of its interval; and the
    label probabilities.
    """
    true_theta = true_values["theta"]
    n_coins = len(true_theta)
    theta = _checked(estimate, "theta", true_theta.shape)
    order = _by_falling_theta(theta)
    if theta.ndim > 1:  # with items, no one theta says where a coin lies
        all_coins = [np.arange(n_coins)]
        order = order[matching_order(theta[order][None], true_theta, all_coins)[0]]

    estimates = {}
    for name, true in true_values.items():
        values = _checked(estimate, name, true.shape)
        ends = _checked(estimate, f"{name}_interval", (*true.shape, 2))
        estimates[name] = np.concatenate([values[..., None], ends], axis=-1)[order]
    probabilities = _checked(estimate, "label_probabilities", (n_rounds, n_coins))
    return estimates, probabilities[:, order]


def _checked(estimate: Estimate, name: str, shape: tuple[int, ...]) -> Floats:
    """Return one of an estimate's fields as an array; all NaN if it may be, and is, left out."""
    given = getattr(estimate, name)
    if given is None and name != "theta":
        return np.full(shape, np.nan)
    values = np.asarray(given, dtype=float)
    if values.shape != shape or not np.isfinite(values).all():
        raise ValueError(f"{name} must hold finite numbers in the shape {shape}")
    return values


def _by_falling_theta(theta: Floats) -> Ints:
    mean_over_items = theta.reshape(len(theta), -1).mean(axis=1)
    return np.argsort(-mean_over_items, kind="stable")
