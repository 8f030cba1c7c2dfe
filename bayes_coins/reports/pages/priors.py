"""Where only the user's priors give an answer: saying so, and how far the data moved them."""

from dataclasses import replace

import numpy as np
from scipy.special import betaincinv

from bayes_coins.posterior.marginals import median_and_ends
from bayes_coins.reports.document import Element, Heading, Paragraph, TextTable
from bayes_coins.reports.names import interval_name
from bayes_coins.reports.parameters import free_among, reported_parameters
from bayes_coins.results.comparison import Comparison
from bayes_coins.wording import span
from em_baseline.model.blocks import Beta, Entry

_ABOUT_EM = (
    "methods_disagree",
    "boundary",
    "few_units",
    "equal_starts",
    "better_optimum",
    "one_coin_suffices",
)
_MOST_ROWS = 40


def has_given_prior(comparison: Comparison) -> bool:
    """Say whether the user put a prior that is not flat on a free theta or on free weights."""
    coins = comparison.problem.coins
    on_theta = comparison.asked.prior != "auto" and (coins.prior[coins.free_theta] != 1).any()
    on_weights = coins.fixed_weights is None and (coins.weight_prior != 1).any()
    return bool(on_theta or on_weights or coins.item_priors)


def rests_on_priors(comparison: Comparison) -> bool:
    """Say whether the likelihood has no single peak, and the user's priors give the answer."""
    return bool(
        comparison.posterior
        and comparison.finding("not_identified")
        and has_given_prior(comparison)
    )


def without_arbitrary_em(comparison: Comparison) -> Comparison:
    """Leave out an estimate that is only one of many that fit equally well."""
    if not (rests_on_priors(comparison) and comparison.em and comparison.em.estimate == "ml"):
        return comparison
    findings = [finding for finding in comparison.findings if finding.kind not in _ABOUT_EM]
    return replace(comparison, em=None, findings=tuple(findings))


def no_answer_sentence(comparison: Comparison) -> str | None:
    if rests_on_priors(comparison):
        em = "" if comparison.em else ", so EM has no answer and none is shown"
        return (
            f"The data alone cannot settle these unknowns{em}. "
            "The posterior has one because it adds your priors, and it is only as good as they are."
        )
    if comparison.finding("not_identified") and not comparison.posterior:
        return (
            "EM has no single answer: its estimate is one of many that fit equally well, "
            "so read only the intervals."
        )
    return None


def priors_section(comparison: Comparison) -> list[Element]:
    space = comparison.problem.space
    if not rests_on_priors(comparison) or space.coins.exchangeable:  # sorting changes a prior
        return []
    rows = []
    parameters = free_among(reported_parameters(comparison, [space.theta, space.weights]))
    for parameter in parameters[:_MOST_ROWS]:
        a, b = _beta_prior(comparison, parameter.entry)
        median, lower, upper = betaincinv(a, b, median_and_ends(comparison.level))
        width = np.diff(parameter.interval)[0] / (upper - lower)
        row = [parameter.name, parameter.written(median), span((lower, upper), parameter.places)]
        row += [parameter.written(parameter.value), span(parameter.interval, parameter.places)]
        rows.append([*row, f"{width:.0%}"])
    interval = interval_name(comparison.level)
    note = (
        "\"Width\" is the posterior's interval as a share of the prior's. "
        "Near 100%, with the same centre, the data has added little to what you assumed."
    )
    if len(parameters) > _MOST_ROWS:
        note += f" These are the first {_MOST_ROWS} of {len(parameters):,}."
    return [
        Heading("From prior to posterior"),
        TextTable(["", "prior median", interval, "posterior median", interval, "width"], rows),
        Paragraph(note, aside=True),
    ]


def _beta_prior(comparison: Comparison, entry: Entry) -> tuple[float, float]:
    prior = entry.block.prior
    if isinstance(prior, Beta):
        heads, tails = prior.heads, prior.tails
        return heads[entry.coin, entry.place], tails[entry.coin, entry.place]
    concentration = comparison.problem.coins.weight_prior  # a Dirichlet's margin is a Beta
    return concentration[entry.coin], concentration.sum() - concentration[entry.coin]
