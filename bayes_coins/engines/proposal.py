"""Mixtures of Student t's that imitate the posterior: from its optima, or fitted to its draws."""

import numpy as np
from scipy.special import gammaln

from bayes_coins.engines.base import Modes
from bayes_coins.engines.kernel import DEGREES_OF_FREEDOM, Proposal
from em_baseline.arrays import Floats, evenly_spaced
from em_baseline.model.likelihood import normalise

_KEPT_FOR_BASE = 0.2
_KEPT_FOR_TAILS, _WIDER = 0.08, 2.5
_KEPT_FOR_ROAMING, _ROAMING_VARIANCE = 0.03, 4.0
_MOST_DRAWS_FITTED = 3000
_FULL_FIT, _ROUGH_FIT = (12, 12), (3, 4)  # parts at most, and steps of EM


def at_modes(modes: Modes, n_thetas: int) -> Proposal:
    """Put a t at each mode, and wider ones over them so that a chain cannot stick in a tail.

    The first `n_thetas` coordinates each get a part that spans their whole range, since a coin
    that has lost its rounds can be anywhere.
    """
    shares, n_free = _mode_shares(modes), modes.centre.shape[1]
    axes = np.eye(n_free)[:n_thetas]
    roaming = _WIDER**2 * modes.covariance[0] + _ROAMING_VARIANCE * axes[:, :, None] * axes[:, None]
    return _proposal(
        np.vstack([modes.centre, modes.centre, np.tile(modes.centre[0], (n_thetas, 1))]),
        np.vstack([modes.covariance, _WIDER**2 * modes.covariance, roaming]),
        np.concatenate([shares, _KEPT_FOR_TAILS * shares, np.full(n_thetas, _KEPT_FOR_ROAMING)]),
    )


def fitted_to(
    draws: Floats, base: Proposal, rng: np.random.Generator, *, roughly: bool = False
) -> Proposal:
    """Fit to draws (draw, free). `base`, from `at_modes`, keeps a share for what they missed."""
    floor = base.root[0] @ base.root[0].T
    fitted = _proposal(*_gaussians(draws, floor, rng, *(_ROUGH_FIT if roughly else _FULL_FIT)))
    fitted_share = 1 - _KEPT_FOR_BASE
    return Proposal(
        np.concatenate([fitted.centre, base.centre]),
        np.concatenate([fitted.root, base.root]),
        np.concatenate([fitted.inverse_root, base.inverse_root]),
        np.append(fitted.log_scale + np.log(fitted_share), base.log_scale + np.log(_KEPT_FOR_BASE)),
        np.append(
            fitted.cumulative * fitted_share, fitted_share + base.cumulative * _KEPT_FOR_BASE
        ),
    )


def fitted_freely(draws: Floats, rng: np.random.Generator) -> Proposal:
    """Fit to draws in any coordinates."""
    return _proposal(*_gaussians(draws, np.diag(draws.var(axis=0) / 4 + 1e-30), rng, *_FULL_FIT))


def _gaussians(
    draws: Floats, floor: Floats, rng: np.random.Generator, most_parts: int, steps: int
) -> tuple[Floats, Floats, Floats]:
    """Fit a Gaussian mixture by EM. A part with few draws leans on `floor`, so never collapses."""
    draws = draws[evenly_spaced(len(draws), _MOST_DRAWS_FITTED)]
    n_draws, n_free = draws.shape
    n_parts = int(np.clip(n_draws // (25 * n_free), 1, most_parts))
    standard = (draws - draws.mean(axis=0)) / (draws.std(axis=0) + 1e-300)
    seeds = standard[rng.choice(n_draws, n_parts, replace=False)]
    nearest = ((standard - seeds[:, None]) ** 2).sum(axis=2).argmin(axis=0)
    belonging = (nearest == np.arange(n_parts)[:, None]).astype(float)
    for _ in range(steps):
        belonging = belonging[belonging.sum(axis=1) >= 1]
        size = belonging.sum(axis=1)
        centre = belonging @ draws / size[:, None]
        offset = draws.T - centre[:, :, None]
        scatter = (offset * belonging[:, None]) @ offset.transpose(0, 2, 1)
        covariance = (scatter + floor) / (size[:, None, None] + 1)
        inverse_root = np.linalg.inv(np.linalg.cholesky(covariance))
        log_share = np.log(size) + _log_determinant(inverse_root)
        belonging = log_share[:, None] - ((inverse_root @ offset) ** 2).sum(axis=1) / 2
        normalise(belonging)
    return centre, 0.9 * covariance, size / size.sum()  # a t is wider than its scale


def _mode_shares(modes: Modes) -> Floats:
    # Laplace's masses are rough, and too small a share would hold a chain in its mode.
    shares = modes.mass + 0.1 * modes.mass**0.25
    return np.asarray(shares / shares.sum())


def _proposal(centre: Floats, scale: Floats, shares: Floats) -> Proposal:
    n_free = centre.shape[1]
    root = np.linalg.cholesky(scale)
    inverse_root = np.linalg.inv(root)
    constant = (
        gammaln((DEGREES_OF_FREEDOM + n_free) / 2)
        - gammaln(DEGREES_OF_FREEDOM / 2)
        - n_free / 2 * np.log(DEGREES_OF_FREEDOM * np.pi)
    )
    shares = shares / shares.sum()
    log_scale = np.log(shares) + _log_determinant(inverse_root) + constant
    return Proposal(np.ascontiguousarray(centre), root, inverse_root, log_scale, np.cumsum(shares))


def _log_determinant(triangular: Floats) -> Floats:
    return np.asarray(np.log(np.diagonal(triangular, axis1=1, axis2=2)).sum(axis=1))
