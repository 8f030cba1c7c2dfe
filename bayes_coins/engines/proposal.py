"""Mixtures of Student t's that approximate a posterior: from its optima, or fitted to its draws."""

import numpy as np

from bayes_coins.engines.modes import Modes
from bayes_coins.kernel.fitting import fitted_to
from bayes_coins.kernel.student_t import TMixture
from em_baseline.arrays import Floats
from em_baseline.model.density import LogDensity
from em_baseline.search.starts import idle

_WORTH_A_COMPONENT = 1e-7  # mass of a mode
_KEPT_FOR_MODES = 0.2
_KEPT_FOR_TAILS = 0.08
_IDLE_THETA_SD = 2.0  # of the log odds of a coin with no units
_IDLE_WEIGHT_SD = 1.5  # of its log weight


def at_modes(modes: Modes) -> TMixture:
    """Put a t at each mode, and wider ones over them so that a chain cannot stick in a tail."""
    modes = modes.above(_WORTH_A_COMPONENT)
    # Laplace's masses are rough, and too small a share would hold a chain in its mode.
    shares = modes.mass + 0.1 * modes.mass**0.25
    return TMixture.of(
        np.vstack([modes.centre, modes.centre]),
        np.vstack([modes.covariance, _widened(modes.covariance)]),
        np.concatenate([shares, _KEPT_FOR_TAILS * shares]),
    )


def far_reaching(objective: LogDensity, modes: Modes) -> TMixture:
    """Give every mode a like share, however light, and add what lies far out from the heaviest.

    That is each coin in turn with little weight and any theta, which need not be a mode.
    """
    space = modes.space
    centres = list(modes.centre)
    covariances = list(modes.covariance)
    tight = np.median(np.diag(modes.covariance[0])) * np.eye(space.n_free)
    may_be_idle = np.flatnonzero(space.coins.free_theta).tolist() if len(space.coins) > 1 else []
    for coin in may_be_idle:
        point = idle(objective, coin, modes.points[0])
        order = modes.order_of(point)
        sds = np.zeros(space.shape)
        space.theta.of(sds)[coin] = _IDLE_THETA_SD
        space.weights.of(sds)[coin] = _IDLE_WEIGHT_SD
        one_at_a_time = np.diag(sds.ravel())[np.flatnonzero(sds)].reshape(-1, *space.shape)
        moves = space.pack(one_at_a_time[:, order])
        centres.append(space.pack(point[order]))
        covariances.append(tight + moves.T @ moves)
    far = TMixture.of(
        np.vstack([centres, centres]),
        np.vstack([covariances, _widened(np.array(covariances))]),
        np.ones(2 * len(centres)),
    )
    return far.joined(at_modes(modes), 0.3)


def _widened(covariance: Floats) -> Floats:
    """In many dimensions a little is enough to move most of the mass outwards."""
    return np.asarray((1 + 2.6 / np.sqrt(covariance.shape[-1])) ** 2 * covariance)


def laplace(modes: Modes) -> TMixture:
    return TMixture.of(modes.centre, modes.covariance, modes.mass)


def refitted(
    base: TMixture, draws: Floats, rng: np.random.Generator, *, roughly: bool = False
) -> TMixture:
    """Fit to draws (draw, free). `base`, from `at_modes`, keeps a share for what they missed."""
    fitted = fitted_to(draws, base.root[0] @ base.root[0].T, rng, roughly=roughly)
    return fitted.joined(base, _KEPT_FOR_MODES)
