"""exp and log1p to about 1e-15. Unlike libm's, they run on vectors.

Each splits off a power of two through the float's bits, and takes a short series in what is left.
"""

from math import factorial, log, sqrt

import numpy as np

from bayes_coins.kernel.compiling import inlined

_LN2 = log(2)
_EXP_SERIES = tuple((1 / factorial(n), 1 / factorial(n - 1)) for n in range(12, 0, -2))
_SHIFTED = 2.0**52  # added to a whole number, this leaves it in the lowest bits of the float
_ROOT_HALF_BITS = int(np.float64(sqrt(0.5)).view(np.int64))


@inlined
def exp(x: float) -> float:
    """It takes x up to 700, and below -700 it returns 1e-304."""
    x = max(x, -700.0)
    twos = np.floor(x / _LN2 + 0.5)
    rest = x - twos * _LN2
    # Odd and even powers apart make two short chains of steps, in place of one long one.
    square = rest * rest
    even = 0.0
    odd = 0.0
    for even_term, odd_term in _EXP_SERIES:
        even = even * square + even_term
        odd = odd * square + odd_term
    series = 1 + (odd * rest + even * square)
    exponent = np.float64(twos + (_SHIFTED + 1023)).view(np.int64)
    return float(series * np.int64(exponent << 52).view(np.float64))


@inlined
def log1p(x: float) -> float:
    """It takes x from 0 up."""
    bits = np.float64(1 + x).view(np.int64)
    twos = (bits - _ROOT_HALF_BITS) >> 52
    rest = np.int64(bits - (twos << 52)).view(np.float64) - 1 if twos else x
    ratio = rest / (2 + rest)  # log(1 + rest) is 2 · atanh(ratio)
    square = ratio * ratio
    first = 0.0
    second = 0.0
    for power in range(17, 0, -4):
        first = first * (square * square) + 2 / power
        second = second * (square * square) + 2 / (power + 2)
    return float(np.int32(twos) * _LN2 + ratio * (first + second * square))


@inlined
def log_sigmoid(x: float) -> float:
    return min(x, 0.0) - log1p(exp(-abs(x)))


@inlined
def sigmoid(x: float) -> float:
    small = exp(-abs(x))
    return (1.0 if x > 0 else small) / (1 + small)


@inlined
def expm1(x: float) -> float:
    """It takes x up to 0."""
    near_zero = x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x / 720)))))
    return near_zero if x > -0.01 else exp(x) - 1
