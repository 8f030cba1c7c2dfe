"""How far each cell's heads lie from what each coin would give."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from em_baseline.arrays import Floats
from em_baseline.model.problem import Problem


class Residuals(NamedTuple):
    """Tables are (coin, cell), over the patterns' cells laid end to end."""

    excess: Floats  # heads less expected heads
    rate: Floats
    size: Floats  # the variance of the heads is this times rate · (1 - rate)

    @classmethod
    def of(cls, problem: Problem, point: Floats) -> "Residuals":
        space, cells = problem.space, problem.patterns.cells
        rate = expit(space.log_odds(point, cells.item, problem.patterns.covariates[cells.setting]))
        spread = space.constrain(point).get("spread", np.zeros(len(point)))[:, None]
        size = cells.tosses * (1 + (cells.tosses - 1) * spread)
        return cls(cells.heads - cells.tosses * rate, rate, size)
