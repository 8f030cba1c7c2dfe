"""The gibbs engine: mostly Metropolis moves, and among them the sweep that gives it its name.

`bayes_coins.kernel.chain` says what the moves are, and how they make one draw. `warm_up` chooses
among them, and all tuning ends before the first kept draw.
"""

from bayes_coins.engines.base import Draws, Request, Target
from bayes_coins.engines.chains import Chains
from bayes_coins.engines.warm_up import BUDGETS, warm_up
from bayes_coins.kernel.model import STATED
from em_baseline.model.problem import Problem


def refusal(problem: Problem) -> str | None:
    if parts := [part.name for part in problem.space.parts if not isinstance(part, STATED)]:
        return f"The gibbs engine does not take {' or '.join(parts)}"
    return None


def draw(target: Target, request: Request) -> Draws:
    chains = Chains(target, request)
    recipe = warm_up(chains, target, request)
    free = chains.run(recipe, request.draws, "Sampling").draws
    return Draws(
        target.space.unpack(free),
        steps_per_draw=recipe.moves_per_draw,
        can_work_harder=request.effort + 1 < len(BUDGETS),
    )
