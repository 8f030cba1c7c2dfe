"""Plain EM from random starts, sharing no code with the product."""

import numpy as np
from scipy.special import expit, log_expit, logsumexp
from scipy.stats import binom


def best_with_items(heads, tosses, n_coins, rng, n_starts=50):
    """Return the highest log likelihood that any start reaches. Tables are (unit, item)."""
    tails = tosses - heads
    theta = rng.uniform(0.05, 0.95, (n_starts, n_coins, heads.shape[1]))
    weights = np.full((n_starts, n_coins, 1), 1 / n_coins)
    best = before = -np.inf
    for _ in range(2000):
        joint = np.log(theta) @ heads.T + np.log1p(-theta) @ tails.T + np.log(weights)
        by_unit = logsumexp(joint, axis=1, keepdims=True)
        height = by_unit.sum(axis=(1, 2))
        best = max(best, height.max())
        going = height > before + 1e-6
        if not going.any():
            break
        shares, before = np.exp(joint - by_unit)[going], height[going]
        theta = np.clip(shares @ heads / (shares @ tosses + 1e-300), 1e-14, 1 - 1e-14)
        weights = shares.mean(axis=2, keepdims=True) + 1e-300
    return best + _log_coefficients(heads, tosses)


def best_with_slopes(heads, tosses, covariates, n_coins, rng, n_starts=50):
    """Do the same for coins with slopes of their own. The M-step is one damped Newton step."""
    design = np.column_stack([np.ones(len(heads)), covariates])
    slopes = rng.normal(0, 2, (n_starts, n_coins, design.shape[1]))
    weights = np.full((n_starts, n_coins, 1), 1 / n_coins)
    best = -np.inf
    for _ in range(300):
        log_odds = slopes @ design.T
        joint = heads * log_expit(log_odds) + (tosses - heads) * log_expit(-log_odds)
        joint += np.log(weights)
        by_unit = logsumexp(joint, axis=1, keepdims=True)
        best = max(best, by_unit.sum(axis=(1, 2)).max())
        shares, rate = np.exp(joint - by_unit), expit(log_odds)
        gradient = (shares * (heads - tosses * rate)) @ design
        variance = shares * tosses * rate * (1 - rate)
        information = (variance[..., None] * design).swapaxes(2, 3) @ design
        step = np.linalg.solve(information + 1e-6 * np.eye(design.shape[1]), gradient[..., None])
        slopes += step[..., 0] / np.maximum(1, np.abs(step).max(axis=2))
        weights = shares.mean(axis=2, keepdims=True) + 1e-300
    return best + _log_coefficients(heads, tosses)


def _log_coefficients(heads, tosses):
    return (binom.logpmf(heads, tosses, 0.5) + tosses * np.log(2)).sum()
