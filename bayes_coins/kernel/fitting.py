"""Fitting a mixture of Student t's to draws."""

import numpy as np

from bayes_coins.kernel.student_t import TMixture
from em_baseline.arrays import Floats, evenly_spaced
from em_baseline.model.transforms import normalise

_MOST_DRAWS_FITTED, _DRAWS_FOR_EACH_COORDINATE = 3000, 25
_FULL_FIT, _ROUGH_FIT = (12, 12), (3, 4)  # parts at most, and steps of EM


def fitted_to(
    draws: Floats, guess: Floats | None, rng: np.random.Generator, *, roughly: bool = False
) -> TMixture:
    """Fit a Gaussian mixture to draws (draw, free) by EM, and give it heavier tails.

    A part with few draws leans on the covariance `guess`, so it never collapses.
    """
    most_parts, steps = _ROUGH_FIT if roughly else _FULL_FIT
    n_free = draws.shape[1]
    draws = draws[evenly_spaced(len(draws), max(_MOST_DRAWS_FITTED, 100 * n_free))]
    if guess is None:
        guess = np.diag(draws.var(axis=0) / 4 + 1e-30)
    n_draws, trust = len(draws), max(1, n_free**2 / 50)
    n_parts = int(np.clip(n_draws // (_DRAWS_FOR_EACH_COORDINATE * n_free), 1, most_parts))
    standard = (draws - draws.mean(axis=0)) / (draws.std(axis=0) + 1e-300)
    seeds = standard[rng.choice(n_draws, n_parts, replace=False)]
    nearest = ((standard - seeds[:, None]) ** 2).sum(axis=2).argmin(axis=0)
    belonging = (nearest == np.arange(n_parts)[:, None]).astype(float)
    for _ in range(steps if n_parts > 1 else 1):
        belonging = belonging[belonging.sum(axis=1) >= 1]
        size = belonging.sum(axis=1)
        centre = belonging @ draws / size[:, None]
        offset = draws.T - centre[:, :, None]
        scatter = (offset * belonging[:, None]) @ offset.transpose(0, 2, 1)
        covariance = (scatter + trust * guess) / (size[:, None, None] + trust)
        inverse_root = np.linalg.inv(np.linalg.cholesky(covariance))
        log_share = np.log(size) + np.log(np.einsum("pii->pi", inverse_root)).sum(axis=1)
        belonging = log_share[:, None] - ((inverse_root @ offset) ** 2).sum(axis=1) / 2
        normalise(belonging)
    narrower = 1 - min(0.1, 0.5 / n_free)  # a t is wider than its scale
    return TMixture.of(centre, narrower * covariance, size)
