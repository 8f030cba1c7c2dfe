"""How far each cell's heads lie from what each coin would give."""

from typing import NamedTuple

from scipy.special import expit

from em_baseline.arrays import Floats
from em_baseline.model.problem import Problem


class Residuals(NamedTuple):
    """Tables are (coin, cell), over the patterns' cells laid end to end."""

    excess: Floats  # heads less expected heads
    rate: Floats
    size: Floats  # the variance of the heads is this times rate · (1 - rate)

    @classmethod
    def of(cls, problem: Problem, point: Floats) -> Residuals:
        space, cells = problem.space, problem.patterns.cells
        rate = expit(problem.log_odds(point, cells))
        overdispersion = space.cell_law.overdispersion(space.dispersion(point), cells.tosses)
        return cls(cells.heads - cells.tosses * rate, rate, cells.tosses * overdispersion)
