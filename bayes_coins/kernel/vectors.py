"""Sums and products of vectors, as loops. NumPy's own would make a new array each time."""

import numpy as np

from bayes_coins.kernel.compiling import inlined
from em_baseline.arrays import Floats


@inlined
def zero(values: Floats) -> None:
    for i in range(np.uint64(values.size)):
        values[i] = 0.0


@inlined
def copy(values: Floats, to: Floats) -> None:
    for i in range(np.uint64(values.size)):
        to[i] = values[i]


@inlined
def add_scaled(factor: float, values: Floats, to: Floats) -> None:
    for i in range(np.uint64(to.size)):
        to[i] += factor * values[i]


@inlined
def dot(first: Floats, second: Floats) -> float:
    """The second may be the longer."""
    total = 0.0
    for i in range(np.uint64(first.size)):
        total += first[i] * second[i]
    return total


@inlined
def add_product(lower: Floats, vector: Floats, factor: float, to: Floats) -> None:
    """Add a multiple of a lower triangular matrix times a vector."""
    for i in range(to.size):
        total = 0.0
        for j in range(np.uint64(i + 1)):
            total += lower[i, j] * vector[j]
        to[i] += factor * total
