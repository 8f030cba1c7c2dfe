"""Latent class analysis in PyMC: each coin is a die for each item.

chances[coin, item's answers] ~ Dirichlet
counts[unit, item's answers] ~ Σ weight[coin] · Π Multinomial(throws, chances[coin])
"""

from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import Transform
from scipy.special import gammaln

from bayes_coins.pymc_model.units import Tensor
from bayes_coins.pymc_model.variables import variable
from em_baseline.arrays import Floats
from em_baseline.data.names import UNKNOWN
from em_baseline.data.patterns import Patterns
from em_baseline.model.blocks import Beta, Block
from em_baseline.model.dice import Dice
from em_baseline.model.generating import throw_dice
from em_baseline.model.problem import Problem
from em_baseline.model.tossing import draw_categories
from em_baseline.model.transforms import LOG_ZERO, Scaled


def add_answers(problem: Problem, units: Patterns, weights: Tensor, *, latent_labels: bool) -> None:
    """Add `chances` to the open model, and `heads`: how often each unit gave each answer."""
    space = problem.space
    dice = space.dice
    assert dice is not None
    dim = problem.rounds.unit_word
    chances = _chances(space.theta, dice)

    log_weights = pt.broadcast_to(pt.log(weights), (len(units), len(space.coins)))
    if block := space.block("weight_slopes"):
        assert isinstance(block.transform, Scaled)
        slopes = variable(block) * block.transform.scale
        tilt = pt.dot(units.weight_covariates[units.stratum], slopes.T)
        log_weights = pt.special.log_softmax(log_weights + tilt, axis=-1)
    is_known = (units.label != UNKNOWN)[:, None]
    if problem.chosen_labels:  # a control's coin was never drawn
        log_weights = log_weights * ~is_known
    coin = np.arange(len(space.coins))
    log_weights = log_weights + np.where(is_known & (units.label[:, None] != coin), LOG_ZERO, 0)
    if latent_labels:
        label = pm.Categorical("label", logit_p=log_weights, dims=dim)
        if is_known.any() and not problem.chosen_labels:
            pm.Potential("known_labels", pt.logsumexp(log_weights, axis=-1).sum())
        log_weights = pt.neq(label[:, None], coin) * LOG_ZERO

    counts = dice.table(units).astype(np.int64)
    throws = dice.by_item(dice.table(units)).sum(axis=-1).astype(np.int64)
    usual = gammaln(throws + 1).sum(axis=1) - gammaln(counts + 1).sum(axis=1)
    pm.CustomDist(
        "heads",
        units.log_coefficient - usual,  # not 0 where rounds were summed
        throws,
        log_weights,
        chances,
        signature="(),(item),(coin),(coin,answer)->(answer)",
        logp=_log_probability,
        random=partial(_random_counts, dice),
        dtype="int64",
        observed=counts,
        dims=(dim, "answer"),
    )


def _log_probability(
    counts: Tensor, offset: Tensor, throws: Tensor, log_weights: Tensor, chances: Tensor
) -> Tensor:
    coefficient = pt.gammaln(throws + 1).sum(axis=-1) - pt.gammaln(counts + 1).sum(axis=-1)
    by_coin = (counts[..., None, :] * pt.log(pt.maximum(chances, 1e-300))).sum(axis=-1)
    return offset + coefficient + pt.logsumexp(log_weights + by_coin, axis=-1)


def _random_counts(
    dice: Dice,
    offset: Floats,
    throws: np.ndarray,
    log_weights: Floats,
    chances: Floats,
    rng: np.random.Generator,
    size: tuple[int, ...] | None,
) -> np.ndarray:
    units = np.broadcast_shapes(
        offset.shape, log_weights.shape[:-1], chances.shape[:-2], size or ()
    )
    weights = np.broadcast_to(np.exp(log_weights), (*units, chances.shape[-2]))
    weights = weights.reshape(-1, weights.shape[-1]).T
    coin = draw_categories(weights / weights.sum(axis=0), rng).reshape(units)
    chances = np.broadcast_to(chances, (*units, *chances.shape[-2:]))
    of_its_coin = np.take_along_axis(chances, coin[..., None, None], axis=-2)[..., 0, :]
    counts = throw_dice(dice.by_item(of_its_coin), throws, rng)
    return counts[..., dice.item, np.arange(dice.item.size) - dice.starts[dice.item]]


# One Dirichlet for each coin and item, laid end to end as one variable


def _chances(block: Block, dice: Dice) -> Tensor:
    assert isinstance(block.prior, Beta)
    heads, tails = block.prior.heads[:, dice.step], block.prior.tails[:, dice.step]
    concentration = np.where(dice.is_last, tails, heads)
    same_item = (dice.item[:, None] == dice.item).astype(float)
    log_constant = gammaln(dice.by_item(concentration).sum(axis=-1)).sum()
    log_constant -= gammaln(concentration).sum()

    def distribution(concentration: Tensor, size: Tensor) -> Tensor:
        shape = (
            None if pm.distributions.shape_utils.rv_size_is_none(size) else (*size, *heads.shape)
        )
        gammas = pm.Gamma.dist(concentration, 1, shape=shape) + 1e-300
        return gammas / pt.dot(gammas, same_item)

    def log_density(chances: Tensor, concentration: Tensor) -> Tensor:
        return log_constant + ((concentration - 1) * pt.log(chances)).sum(axis=(-2, -1))

    return pm.CustomDist(
        block.name,
        concentration,
        dist=distribution,
        logp=log_density,
        signature="(coin,answer)->(coin,answer)",
        default_transform=_ToSteps(dice),
        dims=block.dims,
    )


class _ToSteps(Transform):  # type: ignore[misc]
    """The log odds of `em_baseline.model.dice`, where its loops are products with 0s and 1s."""

    name = "steps"

    def __init__(self, dice: Dice) -> None:
        own, later = dice.split(np.eye(dice.item.size))
        self.own = own  # (answer, step): whether it is the step's own answer
        self.later = later  # whether it comes after that

    def forward(self, value: Tensor, *inputs: Any) -> Tensor:
        return pt.log(pt.dot(value, self.own)) - pt.log(pt.dot(value, self.later))

    def backward(self, value: Tensor, *inputs: Any) -> Tensor:
        return pt.exp(self._log_chances(value))

    def log_jac_det(self, value: Tensor, *inputs: Any) -> Tensor:
        return self._log_chances(value).sum(axis=(-2, -1))

    def _log_chances(self, value: Tensor) -> Tensor:
        return -pt.dot(pt.softplus(-value), self.own.T) - pt.dot(pt.softplus(value), self.later.T)
