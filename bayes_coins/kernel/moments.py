"""A move that keeps the lower moments of some coins' thetas, and changes the higher ones.

Much data pins down the first moments of the thetas under their weights, and leaves the rest loose.
The posterior is then a thin, bent sheet, which is flat in the coordinates of Gaussian quadrature:
m thetas are the eigenvalues of a symmetric tridiagonal matrix, and their shares are the squares of
its eigenvectors' first entries. Read along the matrix, entry j depends on the first j + 1 moments
alone. From the diagonal and the logs of the off-diagonal to thetas and shares, the Jacobian is the
product of the shares (Dumitriu and Edelman, 2002).
"""

from math import copysign, exp, log, sqrt

from numpy.random import Generator

from bayes_coins.kernel.compiling import compiled, inlined
from bayes_coins.kernel.elementary import sigmoid
from bayes_coins.kernel.layout import Layout
from bayes_coins.kernel.moves import EDGE, REFUSED
from em_baseline.arrays import Floats

_DECADES = 3.0  # over which the size of a step varies
_MOST_SWEEPS = 200


@compiled
def shift_moments(
    rng: Generator, point: Floats, layout: Layout, weight: int, rows: Floats
) -> float:
    """Move a random set of coins, keeping their order. Return as the other moves do."""
    coins, diagonal, beside, first = rows[0], rows[1], rows[2], rows[3]
    size, left_out = 0, max(0.0, rng.random() - 0.5)
    for k in layout.movable:
        if rng.random() >= left_out:
            place = size  # in rising order of theta
            while place and point[int(coins[place - 1]), 0] > point[k, 0]:
                coins[place], place = coins[place - 1], place - 1
            coins[place], size = k, size + 1
    if size < 2:
        return REFUSED
    log_ratio, total = 0.0, 0.0
    for i in range(size):
        theta, mass = sigmoid(point[int(coins[i]), 0]), exp(point[int(coins[i]), weight])
        if not (EDGE < theta < 1 - EDGE and mass > EDGE**2):
            return REFUSED
        log_ratio += log(theta * (1 - theta))
        _add_coin(diagonal, beside, i, theta, mass, total)
        total += mass

    entry = 2 * size - 2 - int((2 * size - 2) * rng.random() ** 2)  # mostly the last, and loosest
    step = 2 * rng.standard_normal() * 10 ** (-_DECADES * rng.random() ** 2)
    if entry % 2:
        beside[entry // 2] *= exp(step)
    else:
        diagonal[entry // 2] += step * abs(beside[int(rng.random() * (size - 1))])
    _diagonalise(diagonal, beside, first, size)

    for i in range(size):
        theta, rank = diagonal[i], 0
        if not (EDGE < theta < 1 - EDGE and total * first[i] ** 2 > EDGE**2):
            return REFUSED
        for other in range(size):
            rank += diagonal[other] < theta or (diagonal[other] == theta and other < i)
        point[int(coins[rank]), 0] = log(theta / (1 - theta))
        point[int(coins[rank]), weight] = log(total * first[i] ** 2)
        log_ratio -= log(theta * (1 - theta))
    return log_ratio


@inlined
def _add_coin(
    diagonal: Floats, beside: Floats, size: int, theta: float, mass: float, total: float
) -> None:
    """Put a coin in front of the matrix, rotate it into the first entry, and chase the bulge."""
    for i in range(size, 0, -1):
        diagonal[i], beside[i] = diagonal[i - 1], beside[i - 1]
    diagonal[0], beside[0] = theta, 0.0
    _chase(diagonal, beside, diagonal[:0], 0, size, sqrt(mass), sqrt(total))


@inlined
def _diagonalise(diagonal: Floats, beside: Floats, first: Floats, size: int) -> None:
    """Implicit QR steps with Wilkinson's shift. `first` gets the eigenvectors' first entries."""
    for i in range(size):
        first[i] = i == 0
    last = size - 1
    for _ in range(_MOST_SWEEPS):
        while last and abs(beside[last - 1]) < 1e-17 * abs(diagonal[last]):
            last -= 1
        if not last:
            return
        top = last - 1
        while top and abs(beside[top - 1]) >= 1e-17 * abs(diagonal[top]):
            top -= 1
        half, square = (diagonal[last - 1] - diagonal[last]) / 2, beside[last - 1] ** 2
        shift = diagonal[last] - square / (half + copysign(sqrt(half * half + square), half))
        _chase(diagonal, beside, first, top, last, diagonal[top] - shift, beside[top])


@compiled
def _chase(
    diagonal: Floats,
    beside: Floats,
    first: Floats,
    top: int,
    last: int,
    along: float,
    across: float,
) -> None:
    """Rotate rows `top` and the next towards (along, across); then make the matrix tridiagonal."""
    for i in range(top, last):
        length = sqrt(along * along + across * across)
        cos, sin = (along / length, across / length) if length > 0 else (1.0, 0.0)
        if i > top:
            beside[i - 1] = length
        gap, between = diagonal[i + 1] - diagonal[i], beside[i]
        moved = sin * (sin * gap + 2 * cos * between)
        diagonal[i] += moved
        diagonal[i + 1] -= moved
        along = beside[i] = cos * sin * gap + (cos * cos - sin * sin) * between
        if i + 1 < last:
            across = sin * beside[i + 1]
            beside[i + 1] *= cos
        if first.size:
            first[i], first[i + 1] = (
                cos * first[i] + sin * first[i + 1],
                cos * first[i + 1] - sin * first[i],
            )
