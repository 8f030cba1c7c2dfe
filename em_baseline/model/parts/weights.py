"""Each coin's share of the units.

coin ~ Categorical(weights)        weights ~ Dirichlet
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from em_baseline.arrays import Floats
from em_baseline.model.blocks import Block, Dirichlet, Role
from em_baseline.model.coins import Coins
from em_baseline.model.mixture import Mixture
from em_baseline.model.part import Columns, Part, Shortcut
from em_baseline.model.transforms import LogShares


@dataclass(frozen=True)
class Weights(Part):
    name = "weights"

    @classmethod
    def of(cls, mixture: Mixture, columns: Columns) -> Self:
        return cls()

    def block(self, coins: Coins) -> Block:
        fixed = np.full(len(coins), np.nan) if coins.fixed_weights is None else coins.fixed_weights
        return Block(
            name="weights",
            noun="weight",
            role=Role.WEIGHT,
            transform=LogShares(),
            prior=Dirichlet(coins.weight_prior),
            fixed=fixed[:, None],
        )

    @property
    def shortcuts(self) -> Shortcut:
        return Shortcut.ALL

    def weight_loadings(self, weight_covariates: Floats) -> Floats:
        return np.ones((1, len(weight_covariates)))
