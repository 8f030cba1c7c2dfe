"""The blocks as PyMC variables.

A block such as the slopes may repeat one value for all coins, hold fixed values, and be in other
units than its prior. `Embedding` goes between it and the values that are really drawn.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import rv_size_is_none
from pymc.distributions.transforms import Transform, log, logodds

from bayes_coins.pymc_model.units import Tensor
from em_baseline.arrays import Bools, Floats, Ints
from em_baseline.model.blocks import Beta, Block, Dirichlet, HalfNormal, Normal
from em_baseline.model.transforms import Scaled


@dataclass(frozen=True, eq=False)
class Embedding:
    """Free values are a vector, in the order of `Space`'s and in the units of their prior."""

    block: Block
    is_free: Bools  # (coin, column)
    place: Ints  # (coin, column): in the vector; any place where the value is not free
    first: Ints  # (free,): where each first stands in the flattened block
    scale: Floats  # (column,): a free value is this times the one that users see

    @classmethod
    def of(cls, block: Block) -> Embedding:
        is_free = block.estimated.copy()
        if block.transform.relative and block.is_slope:
            is_free[-1] = False  # the other coins' values are differences from this one's 0
        tie = np.arange(is_free.size).reshape(is_free.shape)
        if block.shared:
            tie[:] = tie[0]
        _, first, place = np.unique(tie[is_free], return_index=True, return_inverse=True)
        places = np.zeros(is_free.shape, dtype=np.int64)
        places[is_free] = place
        scale = (
            block.transform.scale if isinstance(block.transform, Scaled) else np.ones(block.width)
        )
        return cls(block, is_free, places, np.flatnonzero(is_free)[first], scale)

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the block as users see it."""
        return self.is_free.shape if self.block.dim else self.is_free.shape[:1]

    @property
    def log_scale(self) -> float:
        """The log Jacobian from the block to the free values."""
        return float(np.log(self.scale)[self.first % self.block.width].sum())

    def whole(self, free: Tensor) -> Tensor:
        fixed = np.nan_to_num(self.block.fixed).reshape(self.shape)
        values = free[..., self.place.reshape(self.shape)] / self.scale.reshape(self.shape[1:])
        return pt.where(self.is_free.reshape(self.shape), values, fixed)

    def free(self, whole: Tensor) -> Tensor:
        scaled = whole * self.scale.reshape(self.shape[1:])
        return scaled[..., *np.unravel_index(self.first, self.shape)]

    def prior(self, size: Tensor = None) -> Tensor:
        """Return the distribution of the free values, or of so many sets of them."""
        n_coins, width = self.is_free.shape
        shape = (self.first.size,) if size is None else (*size, self.first.size)
        match self.block.prior:
            case Beta(heads, tails):
                return pm.Beta.dist(heads.flat[self.first], tails.flat[self.first], shape=shape)
            case Normal(sd) if self.block.transform.relative:
                between_coins = sd**2 / 2 * (np.eye(n_coins - 1) + 1)
                return pm.MvNormal.dist(cov=np.kron(between_coins, np.eye(width)), shape=shape)
            case Normal(sd):
                return pm.Normal.dist(0, sd, shape=shape)
            case HalfNormal(sd):
                return pm.HalfNormal.dist(sd, shape=shape)
        raise NotImplementedError(f"The prior of {self.block.name} has no PyMC distribution.")


class _ToFreeValues(Transform):  # type: ignore[misc]
    """Lets a sampler see only a block's free values, without their bounds."""

    name = "free"

    def __init__(self, embedding: Embedding) -> None:
        self.embedding = embedding
        self.link = None
        if not embedding.block.is_slope:
            self.link = logodds if embedding.block.is_chance else log

    def forward(self, value: Tensor, *inputs: Any) -> Tensor:
        free = self.embedding.free(value)
        return self.link.forward(free) if self.link else free

    def backward(self, value: Tensor, *inputs: Any) -> Tensor:
        return self.embedding.whole(self.link.backward(value) if self.link else value)

    def log_jac_det(self, value: Tensor, *inputs: Any) -> Tensor:
        of_link = self.link.log_jac_det(value) if self.link else pt.zeros_like(value)
        return of_link.sum(axis=-1) - self.embedding.log_scale


def variable(block: Block) -> Tensor:
    """Add a block to the open model under its own name, in the units that users see.

    It is one random variable, so a tree of draws needs no other for PyMC to predict from it.
    """
    embedding = Embedding.of(block)
    if not embedding.first.size:
        fixed = pt.as_tensor(np.nan_to_num(block.fixed).reshape(embedding.shape))
        return pm.Deterministic(block.name, fixed, dims=block.dims)
    match block.prior:
        case Dirichlet(concentration):
            return pm.Dirichlet(block.name, concentration, dims=block.dims)
        case Beta(heads, tails) if embedding.first.size == block.fixed.size:
            shape = embedding.shape
            return pm.Beta(block.name, heads.reshape(shape), tails.reshape(shape), dims=block.dims)

    def distribution(_fixed: Tensor, size: Tensor) -> Tensor:
        return embedding.whole(embedding.prior(None if rv_size_is_none(size) else size))

    def log_density(whole: Tensor, _fixed: Tensor) -> Tensor:
        of_free = pm.logp(embedding.prior(), embedding.free(whole))
        return of_free.sum() + embedding.log_scale

    axes = f"({','.join(block.dims)})"
    return pm.CustomDist(
        block.name,
        np.nan_to_num(block.fixed).reshape(embedding.shape),  # tells PyMC the shape
        dist=distribution,
        logp=log_density,
        signature=f"{axes}->{axes}",
        default_transform=_ToFreeValues(embedding),
        dims=block.dims,
    )
