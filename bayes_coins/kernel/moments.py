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

from bayes_coins.kernel.arrays import REFUSED, ModelPointer
from bayes_coins.kernel.compiling import Routine, compiled, written_out
from bayes_coins.kernel.elementary import sigmoid
from bayes_coins.kernel.regrouping import EDGE
from em_baseline.arrays import Floats, Ints

_DECADES = 3.0  # over which the size of a step varies
_MOST_QR_STEPS = 200


@Routine
def shift_moments(pointer: ModelPointer, _wanted: int, rng: Generator) -> float:
    """Move a random set of coins, keeping their order. Return as the other moves do."""
    model = pointer[0]
    point = model.scratch.point
    weight = model.places.weight
    coins = model.scratch.spare[0]
    diagonal = model.scratch.spare[1]
    off_diagonal = model.scratch.spare[2]
    first_entries = model.scratch.spare[3]

    size = _pick_coins(rng, point, model.layout.movable, coins)
    if size < 2:
        return REFUSED
    log_ratio = 0.0
    total = 0.0
    for i in range(size):
        theta = sigmoid(point[int(coins[i]), 0])
        mass = exp(point[int(coins[i]), weight])
        if not (EDGE < theta < 1 - EDGE and mass > EDGE**2):
            return REFUSED
        log_ratio += log(theta * (1 - theta))
        _add_coin(diagonal, off_diagonal, i, theta, mass, total)
        total += mass

    entry = 2 * size - 2 - int((2 * size - 2) * rng.random() ** 2)  # mostly the last, and loosest
    step = 2 * rng.standard_normal() * 10 ** (-_DECADES * rng.random() ** 2)
    if entry % 2:
        off_diagonal[entry // 2] *= exp(step)
    else:
        diagonal[entry // 2] += step * abs(off_diagonal[int(rng.random() * (size - 1))])
    _diagonalise(diagonal, off_diagonal, first_entries, size)

    for i in range(size):
        theta = diagonal[i]
        mass = total * first_entries[i] ** 2
        if not (EDGE < theta < 1 - EDGE and mass > EDGE**2):
            return REFUSED
        rank = 0
        for other in range(size):
            if diagonal[other] < theta or (diagonal[other] == theta and other < i):
                rank += 1
        point[int(coins[rank]), 0] = log(theta / (1 - theta))
        point[int(coins[rank]), weight] = log(mass)
        log_ratio -= log(theta * (1 - theta))
    return log_ratio


@written_out
def _pick_coins(rng: Generator, point: Floats, movable: Ints, coins: Floats) -> int:
    """Write some coins in rising order of theta, half of the time all; return how many."""
    left_out = max(0.0, rng.random() - 0.5)
    size = 0
    for coin in movable:
        if rng.random() >= left_out:
            place = size
            while place and point[int(coins[place - 1]), 0] > point[coin, 0]:
                coins[place] = coins[place - 1]
                place -= 1
            coins[place] = coin
            size += 1
    return size


@written_out
def _add_coin(
    diagonal: Floats, off_diagonal: Floats, size: int, theta: float, mass: float, total: float
) -> None:
    """Put a coin in front of the matrix, rotate it into the first entry, and chase the bulge."""
    for i in range(size, 0, -1):
        diagonal[i] = diagonal[i - 1]
        off_diagonal[i] = off_diagonal[i - 1]
    diagonal[0] = theta
    off_diagonal[0] = 0.0
    _chase(diagonal, off_diagonal, diagonal[:0], 0, size, sqrt(mass), sqrt(total))


@written_out
def _diagonalise(diagonal: Floats, off_diagonal: Floats, first_entries: Floats, size: int) -> None:
    """Take implicit QR steps with Wilkinson's shift, and follow the eigenvectors' first entries."""
    for i in range(size):
        first_entries[i] = 1.0 if i == 0 else 0.0
    last = size - 1
    for _ in range(_MOST_QR_STEPS):
        while last and abs(off_diagonal[last - 1]) < 1e-17 * abs(diagonal[last]):
            last -= 1
        if not last:
            return
        top = last - 1
        while top and abs(off_diagonal[top - 1]) >= 1e-17 * abs(diagonal[top]):
            top -= 1
        half_gap = (diagonal[last - 1] - diagonal[last]) / 2
        square = off_diagonal[last - 1] ** 2
        root = copysign(sqrt(half_gap * half_gap + square), half_gap)
        shift = diagonal[last] - square / (half_gap + root)
        along = diagonal[top] - shift
        _chase(diagonal, off_diagonal, first_entries, top, last, along, off_diagonal[top])


@compiled
def _chase(
    diagonal: Floats,
    off_diagonal: Floats,
    first_entries: Floats,
    top: int,
    last: int,
    along: float,
    across: float,
) -> None:
    """Rotate rows `top` and the next towards (along, across); then make the matrix tridiagonal."""
    for i in range(top, last):
        length = sqrt(along * along + across * across)
        cos = along / length if length > 0 else 1.0
        sin = across / length if length > 0 else 0.0
        if i > top:
            off_diagonal[i - 1] = length

        gap = diagonal[i + 1] - diagonal[i]
        between = off_diagonal[i]
        moved = sin * (sin * gap + 2 * cos * between)
        diagonal[i] += moved
        diagonal[i + 1] -= moved
        off_diagonal[i] = cos * sin * gap + (cos * cos - sin * sin) * between
        along = off_diagonal[i]
        if i + 1 < last:
            across = sin * off_diagonal[i + 1]
            off_diagonal[i + 1] *= cos
        if first_entries.size:
            upper = first_entries[i]
            lower = first_entries[i + 1]
            first_entries[i] = cos * upper + sin * lower
            first_entries[i + 1] = cos * lower - sin * upper
