"""The integral over a unit's deviation in PyTensor, as `em_baseline.model.parts` states it.

A graph cannot loop until it is done, so the nodes are found by zooming: the integrand is worked out
on a coarse grid, and then on another over the stretch where it is not negligible.
"""

import math
from collections.abc import Callable

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from bayes_coins.pymc_model.units import Tensor
from em_baseline.model.deviation import NEGLIGIBLE_DROP

_FURTHEST_U = 40.0
_COARSE_NODES = 24
NODES = 200  # enough for a unit_sd of 10


def log_integral(log_given: Callable[[Tensor], Tensor], like: Tensor, n_zooms: int) -> Tensor:
    """Return log ∫ exp(log_given(u)) · φ(u) du. u has an axis of nodes, then `like`'s."""

    def on_grid(low: Tensor, high: Tensor, n_nodes: int) -> tuple[Tensor, Tensor, Tensor]:
        step = (high - low) / (n_nodes - 1)
        u = low + step * np.arange(n_nodes).reshape(-1, *[1] * like.ndim)
        return u, log_given(u) - u**2 / 2, step

    high = pt.full_like(like, _FURTHEST_U, dtype="float64")
    low = -high
    for _ in range(n_zooms):
        u, values, step = on_grid(low, high, _COARSE_NODES)
        matters = values >= values.max(axis=0) - NEGLIGIBLE_DROP
        low = disconnected_grad(pt.where(matters, u, np.inf).min(axis=0) - step)
        high = disconnected_grad(pt.where(matters, u, -np.inf).max(axis=0) + step)
    _, values, step = on_grid(low, high, NODES)
    peak = disconnected_grad(values.max(axis=0))
    return peak + pt.log(pt.exp(values - peak).sum(axis=0) * step / math.sqrt(2 * math.pi))
