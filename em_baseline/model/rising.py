"""What a spread adds to a binomial's log probability.

The beta-binomial is a Pólya urn: after i heads, the next has a chance in proportion to p + i·psi,
where psi is the odds of the spread. With `base` = p / psi, a run of `steps` heads therefore has
p ** steps times the product of (1 + i / base) for i below `steps`. This module gives the log of
that product, which goes smoothly to 0 with the spread.
"""

import numpy as np
from scipy.special import digamma, gammaln

from em_baseline.arrays import Floats

# Above this the log gammas cancel to noise, and two terms of Stirling's series give 3e-12.
STIRLING_FROM = 1e3
LOG_BASE_RANGE = (-300.0, 300.0)
LOG_SPREAD_RANGE = (-200.0, 40.0)  # of log psi: as near to a spread of 0 or 1 as matters


def log_rising(log_base: Floats, steps: Floats, order: int) -> list[Floats]:
    """Return the log product and its first `order` derivatives by the log of the base."""
    log_base = np.clip(log_base, *LOG_BASE_RANGE)
    base = np.exp(log_base)
    top = base + steps
    stretch = np.log1p(steps / base)
    found = [(top - 0.5) * stretch - steps - steps / (12 * base * top)]
    if order:
        found.append(base * stretch - steps + steps / (2 * top) + (1 / base - base / top**2) / 12)
    if (small := base < STIRLING_FROM).any():
        low, high, many = base[small], top[small], np.broadcast_to(steps, base.shape)[small]
        found[0][small] = gammaln(high) - gammaln(low) - many * log_base[small]
        if order:
            found[1][small] = low * (digamma(high) - digamma(low)) - many
    if order > 1:
        trigammas = _trigamma_rest(top) - _trigamma_rest(base) - steps / ((base + 3) * (top + 3))
        found.append(found[1] + steps + base**2 * trigammas)
    return found


def _trigamma_rest(x: Floats) -> Floats:
    """Return trigamma(x) - 1 / (x + 3) to 1e-5, which suits a curvature; SciPy's is far slower."""
    far = 1 / (x + 3)
    near = 1 / (x * x) + 1 / (x + 1) ** 2 + 1 / (x + 2) ** 2
    return np.asarray(near + far * far * (0.5 + far * (1 / 6 - far * far / 30)))
