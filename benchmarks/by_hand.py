"""The model as one would write it in PyMC. Run as a script, it samples the two-coin example."""

import numpy as np
import pymc as pm


def sample(heads: np.ndarray, tosses: np.ndarray, n_coins: int, seed: int) -> dict[str, np.ndarray]:
    with pm.Model():
        theta = pm.Beta("theta", 1, 1, shape=n_coins)
        weights = pm.Dirichlet("weights", np.ones(n_coins))
        pm.Mixture("heads", weights, pm.Binomial.dist(tosses[:, None], theta), observed=heads)
        posterior = pm.sample(1000, chains=4, random_seed=seed, progressbar=False).posterior
    return {name: posterior[name].values for name in ("theta", "weights")}


if __name__ == "__main__":
    sample(np.array([5, 9, 8, 4, 7]), np.full(5, 10), 2, 1)
