"""A covariate's effect under the models next to the fitted one, since it can move between them."""

import numpy as np

from bayes_coins.findings.base import Case
from bayes_coins.wording import series
from em_baseline import fitting
from em_baseline.checks import counted
from em_baseline.model.blocks import Parameters
from em_baseline.model.mixture import Mixture

_LARGEST_SLOPE = 10  # past this the covariate separates the data, and the ratio is 0 or infinite
_MOST_PATTERNS = 500  # each neighbour is another search


def effect_under_neighbours(case: Case) -> dict[str, str]:
    """Return a sentence on it, if there is one effect and the coins are all free."""
    fit = case.fit
    problem = fit.problem
    space = problem.space
    is_one_step = len(space.terms) == 1 and space.terms[0].scale == 1
    if not is_one_step or fit.mixture.slopes != "shared" or len(problem.patterns) > _MOST_PATTERNS:
        return {}
    if (
        fit.from_start
        or problem.coins.labelled.any()
        or case.asked.fixing_the_number() not in ([], ["coins"])
    ):
        return {}
    if (
        space.items
        or space.weight_terms
        or problem.floor
        or abs(_slope(fit.parameters)) > _LARGEST_SLOPE
    ):
        return {}

    coin = case.words.coin
    ratios = []
    if len(space.coins) > 1:
        spread = "shared" if problem.patterns.kinds.tosses.max() > 1 else "none"
        one = Mixture(
            1, spread=spread, unit_effect=fit.mixture.unit_effect, reference=fit.mixture.reference
        )
        ratios.append(
            f"{_ratio(fitting.fit(fit.rounds, one).parameters)} with one {coin} that varies"
        )
    if larger := case.alternatives.more_coins(1):
        ratios.append(f"{_ratio(larger.parameters)} with {counted(len(space.coins) + 1, coin)}")
    if not ratios:
        return {}
    sentence = (
        f"To see whether it rests on the model: EM's odds ratio of {_ratio(fit.parameters)} "
        f"becomes {series(ratios)}."
    )
    return {"neighbours": sentence}


def _slope(parameters: Parameters) -> float:
    return float(parameters["slopes"][0, 0])


def _ratio(parameters: Parameters) -> str:
    return f"{np.exp(np.clip(_slope(parameters), -50, 50)):.3g}"
