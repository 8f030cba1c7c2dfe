"""exp and log1p to about 1e-15. Unlike libm's, they run on vectors."""

from math import log, sqrt

import numpy as np

from bayes_coins.kernel.compiling import inlined

_LN2 = log(2)
_SHIFTED = 2.0**52  # added to a whole number, this leaves it in the lowest bits of the float
_ROOT_HALF_BITS = int(np.float64(sqrt(0.5)).view(np.int64))


@inlined
def exp(x: float) -> float:
    """For x up to 700; below -700 it is 1e-304."""
    x = max(x, -700.0)
    twos = np.floor(x / _LN2 + 0.5)
    rest, series = x - twos * _LN2, 1.0
    for power in range(12, 0, -1):
        series = 1 + series * rest * (1 / power)
    exponent = np.float64(twos + (_SHIFTED + 1023)).view(np.int64)
    return float(series * np.int64(exponent << 52).view(np.float64))


@inlined
def log1p(x: float) -> float:
    """For x from 0 up."""
    bits = np.float64(1 + x).view(np.int64)
    twos = (bits - _ROOT_HALF_BITS) >> 52
    rest = np.int64(bits - (twos << 52)).view(np.float64) - 1 if twos else x
    ratio, series = rest / (2 + rest), 0.0
    for power in range(19, 0, -2):
        series = series * (ratio * ratio) + 2 / power
    return float(np.int32(twos) * _LN2 + ratio * series)


@inlined
def log_sigmoid(x: float) -> float:
    return min(x, 0.0) - log1p(exp(-abs(x)))


@inlined
def sigmoid(x: float) -> float:
    small = exp(-abs(x))
    return (1.0 if x > 0 else small) / (1 + small)
