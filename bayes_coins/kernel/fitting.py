"""Fitting a mixture of Student t's to draws, by EM for a mixture of normals."""

import numpy as np

from bayes_coins.kernel.student_t import TMixture
from em_baseline.arrays import Floats, evenly_spaced
from em_baseline.model.transforms import normalise

_MOST_DRAWS_FITTED = 3000
_DRAWS_FOR_EACH_COORDINATE = 25  # in one component


def fitted_to(
    draws: Floats, guess: Floats | None, rng: np.random.Generator, *, roughly: bool = False
) -> TMixture:
    """Fit normals to draws (draw, free), and give them heavier tails.

    A component with few draws leans on the covariance `guess`, so it never collapses.
    """
    n_free = draws.shape[1]
    draws = draws[evenly_spaced(len(draws), max(_MOST_DRAWS_FITTED, 100 * n_free))]
    if guess is None:
        guess = np.diag(draws.var(axis=0) / 4 + 1e-30)
    guess_counts_for = max(1, n_free**2 / 50)  # draws
    affordable = len(draws) // (_DRAWS_FOR_EACH_COORDINATE * n_free)
    n_components = int(np.clip(affordable, 1, 3 if roughly else 12))
    n_steps = 4 if roughly else 12

    responsibilities = _by_nearest_seed(draws, n_components, rng)
    for _ in range(n_steps if n_components > 1 else 1):
        responsibilities = responsibilities[responsibilities.sum(axis=1) >= 1]
        size = responsibilities.sum(axis=1)
        centre = responsibilities @ draws / size[:, None]
        offset = draws.T - centre[:, :, None]
        scatter = (offset * responsibilities[:, None]) @ offset.transpose(0, 2, 1)
        covariance = (scatter + guess_counts_for * guess) / (size[:, None, None] + guess_counts_for)

        inverse_root = np.linalg.inv(np.linalg.cholesky(covariance))
        log_share = np.log(size) + np.log(np.einsum("pii->pi", inverse_root)).sum(axis=1)
        responsibilities = log_share[:, None] - ((inverse_root @ offset) ** 2).sum(axis=1) / 2
        normalise(responsibilities)
    narrower = 1 - min(0.1, 0.5 / n_free)  # a t is wider than its scale
    return TMixture.of(centre, narrower * covariance, size)


def _by_nearest_seed(draws: Floats, n_seeds: int, rng: np.random.Generator) -> Floats:
    """Pick some draws, and give every draw to the nearest of them: (seed, draw)."""
    standard = (draws - draws.mean(axis=0)) / (draws.std(axis=0) + 1e-300)
    seeds = standard[rng.choice(len(draws), n_seeds, replace=False)]
    nearest = ((standard - seeds[:, None]) ** 2).sum(axis=2).argmin(axis=0)
    return np.asarray(nearest == np.arange(n_seeds)[:, None], dtype=float)
