"""The mixture of plain coins as a PyMC model. `build_model` returns this one for plain rounds.

    weights ~ Dirichlet                 theta[coin] ~ Beta
    label[round] ~ Categorical(weights)
    heads[round] ~ Binomial(tosses[round], theta[label[round]])

NUTS cannot move the labels, which are whole numbers, so by default they are summed out.
"""

from collections.abc import Sequence

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from em_baseline.arrays import Floats
from em_baseline.textbook import FLAT, Prior


def plain_model(
    heads: np.ndarray,
    tosses: np.ndarray,
    coins: Sequence[str] = ("A", "B"),
    prior: Prior = FLAT,
    known_weights: Floats | None = None,
    latent_labels: bool = False,
) -> pm.Model:
    with pm.Model(coords={"coin": coins, "round": np.arange(len(heads))}) as model:
        theta = pm.Beta("theta", alpha=prior.heads, beta=prior.tails, dims="coin")
        if known_weights is None:
            weights = pm.Dirichlet("weights", a=prior.rounds * np.ones(len(coins)), dims="coin")
        else:
            weights = pm.Deterministic("weights", pt.as_tensor(known_weights), dims="coin")

        if latent_labels:
            label = pm.Categorical("label", p=weights, dims="round")
            pm.Binomial("heads", n=tosses, p=theta[label], observed=heads, dims="round")
        else:
            each_coin = pm.Binomial.dist(n=tosses[:, None], p=theta)
            pm.Mixture("heads", w=weights, comp_dists=each_coin, observed=heads, dims="round")
    return model
