"""Between the values that users see and the link scale, on which the model is linear.

Arrays end in (coin, column).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from em_baseline.arrays import Floats

# Stands for log(0). Being finite, it makes 0 heads under a theta of 0 certain rather than NaN.
LOG_ZERO = -1e200
IMPOSSIBLE = -1e190  # a log probability below this had LOG_ZERO in it


@dataclass(frozen=True)
class LogOdds:
    """For a chance, from 0 to 1."""

    relative = False
    boundaries = (LOG_ZERO, -LOG_ZERO)  # on the link scale

    def link(self, values: Floats) -> Floats:
        return np.asarray(np.minimum(np.maximum(logit(values), LOG_ZERO), -LOG_ZERO))

    def inverse(self, links: Floats) -> Floats:
        return np.asarray(expit(links))


@dataclass(frozen=True)
class Log:
    """For a standard deviation, from 0 up."""

    relative = False
    boundaries = (LOG_ZERO,)

    def link(self, values: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.maximum(np.log(values), LOG_ZERO)

    def inverse(self, links: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(links)


@dataclass(frozen=True)
class LogShares:
    """For shares that sum to 1 over the coins."""

    relative = True  # only the differences between coins matter
    boundaries = (LOG_ZERO,)

    def link(self, values: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.maximum(np.log(values), LOG_ZERO)

    def inverse(self, links: Floats) -> Floats:
        return np.exp(links - log_total(links, axis=-2))


@dataclass(frozen=True, eq=False)
class Scaled:
    """For slopes: by a column's unit for users, and by its standard deviation inside."""

    scale: Floats
    relative: bool = False  # if so, users see them against the last coin
    boundaries = ()

    def link(self, values: Floats) -> Floats:
        return values * self.scale

    def inverse(self, links: Floats) -> Floats:
        return (links - links[..., -1:, :] if self.relative else links) / self.scale


type Transform = LogOdds | Log | LogShares | Scaled


def log_total(logs: Floats, axis: int = -1) -> Floats:
    """Return log(sum(exp(logs))) over a short axis, which is kept with a length of 1."""
    return np.asarray(np.logaddexp.reduce(logs, axis=axis, keepdims=True))


def log_sigmoid(log_odds: Floats) -> Floats:
    return np.asarray(np.minimum(log_odds, 0) - np.log1p(np.exp(-np.abs(log_odds))))


def log_chances(log_odds: Floats) -> tuple[Floats, Floats]:
    """Return log p and log(1 - p)."""
    shrink = np.log1p(np.exp(-np.abs(log_odds)))
    return np.minimum(log_odds, 0) - shrink, np.minimum(-log_odds, 0) - shrink


def normalise(joint: Floats, least: float | None = None) -> Floats:
    """Turn log joints (…, coin, unit) into responsibilities in place; return the log totals.

    Where most would underflow, which is slow, none need fall further than `least` below the peak.
    """
    peak = joint.max(axis=-2, keepdims=True)
    joint -= peak
    if least is not None:
        np.maximum(joint, least, out=joint)
    np.exp(joint, out=joint)
    total = joint.sum(axis=-2, keepdims=True)
    joint /= total
    return np.asarray(np.log(total) + peak)[..., 0, :]
