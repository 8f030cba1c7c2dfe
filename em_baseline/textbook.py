"""The mixture of coins as it is taught: EM's two steps, and the Gibbs sampler's sweep.

Each round picks a coin with the chances `weights`, and tosses it. Coin k lands heads with the
chance `theta[k]`. Only the heads are recorded, and never the coin. See Do and Batzoglou, "What is
the expectation maximization algorithm?", Nature Biotechnology 26:897 (2008).

These functions run the demo, `--start`, the tables of `--show-steps` and the textbook engine. The
paper knows that the weights are equal, so the demo keeps them so, and drops those of `m_step`.
Here is its first step:

>>> heads, tosses = np.array([5, 9, 8, 4, 7]), np.array([10, 10, 10, 10, 10])
>>> responsibilities = e_step(heads, tosses, np.array([0.6, 0.5]), np.array([0.5, 0.5]))
>>> responsibilities[:, 0].round(2)
array([0.45, 0.8 , 0.73, 0.35, 0.65])
>>> np.round(sufficient_statistics(heads, tosses, responsibilities), 1)
array([[21.3, 11.7],
       [ 8.6,  8.4]])
>>> theta, weights = m_step(heads, tosses, responsibilities)
>>> theta.round(2)
array([0.71, 0.58])
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax, xlog1py, xlogy

from em_baseline.arrays import Floats


class Prior(NamedTuple):
    """Beta(heads, tails) on each theta, and Dirichlet(rounds) on the weights."""

    heads: Floats | float = 1
    tails: Floats | float = 1
    rounds: Floats | float = 1


FLAT = Prior()


def log_likelihoods(heads: np.ndarray, tosses: np.ndarray, theta: Floats) -> Floats:
    """Return log(theta^heads (1 - theta)^tails), as a table (round, coin)."""
    tails = tosses - heads
    logs = xlogy(heads[:, None], theta) + xlog1py(tails[:, None], -theta)
    # With several items, heads is (round, item) and theta is (coin, item). Their logs add up.
    return np.asarray(logs.sum(axis=2) if heads.ndim == 2 else logs)


def e_step(heads: np.ndarray, tosses: np.ndarray, theta: Floats, weights: Floats) -> Floats:
    """Return the responsibilities (round, coin): the chance that each coin made each round.

    By Bayes' rule that is the coin's weight times its likelihood, scaled to sum to 1.
    """
    log_joint = np.log(weights) + log_likelihoods(heads, tosses, theta)
    return np.asarray(softmax(log_joint, axis=1))


def sufficient_statistics(
    heads: np.ndarray, tosses: np.ndarray, responsibilities: np.ndarray
) -> tuple[Floats, Floats]:
    """Share out each round's heads and tails among the coins, and return each coin's totals."""
    tails = tosses - heads
    return responsibilities.T @ heads, responsibilities.T @ tails


def m_step(
    heads: np.ndarray, tosses: np.ndarray, responsibilities: Floats, prior: Prior = FLAT
) -> tuple[Floats, Floats]:
    """Return the next theta and weights, by counting as if the responsibilities were known."""
    coin_heads, coin_tails = sufficient_statistics(heads, tosses, responsibilities)
    coin_rounds = responsibilities.sum(axis=0)

    # To climb the posterior, add the prior's imagined counts. A flat prior has none.
    coin_heads = coin_heads + (prior.heads - 1)
    coin_tails = coin_tails + (prior.tails - 1)
    coin_rounds = coin_rounds + (prior.rounds - 1)

    theta = coin_heads / (coin_heads + coin_tails)
    weights = coin_rounds / coin_rounds.sum()
    return theta, weights


def gibbs_sweep(
    heads: np.ndarray,
    tosses: np.ndarray,
    theta: Floats,
    weights: Floats,
    rng: np.random.Generator,
    prior: Prior = FLAT,
    counts: np.ndarray | int = 1,
) -> tuple[np.ndarray, Floats, Floats]:
    """Draw the labels given the coins, and then the coins given the labels; return all three.

    It is EM with a draw in place of each expectation. `labels` (round, coin) has a 1 for the coin
    that is drawn. A row that stands for `counts` equal rounds shares out so many.
    """
    responsibilities = e_step(heads, tosses, theta, weights)
    labels = rng.multinomial(counts, responsibilities)

    coin_heads, coin_tails = sufficient_statistics(heads, tosses, labels)
    theta = rng.beta(prior.heads + coin_heads, prior.tails + coin_tails)
    weights = rng.dirichlet(prior.rounds + labels.sum(axis=0))
    return labels, theta, weights
