"""Whether EM and the posterior disagree, and whether the prior is why.

They disagree if an estimate of EM's lies outside the posterior's central 95%, or if the two give
clearly different label probabilities to a tenth of the units. The prior is the cause if it keeps
the draws, or the posterior's peak, well below the highest likelihood.
"""

import numpy as np
from scipy.special import chdtri

from bayes_coins.findings.base import Case
from bayes_coins.posterior.assignment import thinned
from bayes_coins.posterior.marginals import PosteriorSummary
from em_baseline.arrays import Floats
from em_baseline.checks import listing
from em_baseline.model.blocks import Role
from em_baseline.model.density import LogDensity
from em_baseline.model.priors import LogPrior
from em_baseline.search.boundary import inside
from em_baseline.search.climb import climb

_TAIL = 0.025  # the posterior's mass on each side of its central 95%
_LABELS_DIFFER_BY = 0.25  # in a probability, which is enough to change a reader's mind
_LABELS_DIFFER_IN = 0.1  # a share of the units; a few always lie between the coins
_DRAWS_FOR_A_MEDIAN = 200  # of the log likelihood, which is needed only roughly
_POOR_DRAW_LEVEL = 0.05  # of the chi-square test of the typical draw
_PEAK_TOLERANCE = 1e-3  # in log density, far below the loss that matters
_LOSS_AT_A_MOVED_PEAK = 1.0  # in log likelihood; about one and a half standard errors


def methods_disagree(case: Case) -> str | None:
    """Report the ways in which EM and the posterior disagree, if they do."""
    if case.posterior is None or case.labels is None:
        return None
    reasons = []
    outside = _names_outside_the_posterior(case, case.posterior)
    if outside:
        reasons.append(f"EM is outside the posterior's central 95% for {listing(outside, 6)}")
    share = _share_labelled_differently(case, case.labels)
    if share >= _LABELS_DIFFER_IN:
        units = f"{share:.0%} of the {case.words.unit}s"
        reasons.append(f"for {units} label probabilities differ by over {_LABELS_DIFFER_BY}")
    if not reasons:
        return None

    message = f"EM and the posterior disagree: {', and '.join(reasons)}."
    if _prior_is_the_cause(case):
        message += (
            " The cause is the prior, which pulls the posterior away from what fits the data best; "
            "check that it says what you believe."
        )
    return message


def _names_outside_the_posterior(case: Case, posterior: PosteriorSummary) -> list[str]:
    """Name the parameters whose estimate by EM lies in a tail of the posterior."""
    space = case.fit.problem.space
    names = []
    for entry in space.entries:
        quantile = posterior.marginal(entry).em_quantile
        if quantile is None or _TAIL <= quantile <= 1 - _TAIL:
            continue
        # A dispersion of 0 is below every draw, and only says that plain coins would do.
        if entry.block.role == Role.DISPERSION and entry.of(case.fit.parameters) == 0:
            continue
        if space.dice and entry.block is space.theta:
            continue  # EM puts some of them at 0, and the weights and labels tell if it matters
        names.append(case.words.name(space, entry))
    return names


def _share_labelled_differently(case: Case, by_posterior: Floats) -> float:
    """Return the share of the units on whose label probabilities the two methods differ."""
    counts = case.fit.problem.patterns.counts
    differences = np.abs(case.fit.pattern_probabilities - by_posterior)
    largest_difference = np.nan_to_num(differences).max(axis=1)
    return float(counts[largest_difference > _LABELS_DIFFER_BY].sum() / counts.sum())


def _prior_is_the_cause(case: Case) -> bool:
    """Say whether the typical draw fits far worse than chance allows, or the prior leads."""
    assert case.points is not None
    problem = case.fit.problem
    best = case.alternatives.own
    likelihood = LogDensity(problem)

    draws = thinned(problem, case.points, _DRAWS_FOR_A_MEDIAN)
    typical_loss = best.log_likelihood - np.median(likelihood.value(draws))
    if 2 * typical_loss > chdtri(problem.space.n_free, _POOR_DRAW_LEVEL):
        return True

    prior = LogPrior.of(problem.space, on_links=False)
    if not prior.has_a_peak:
        return False
    start = inside(likelihood, best.point)
    peak = climb(likelihood.with_prior(prior), start[None], _PEAK_TOLERANCE).points
    loss_at_peak = best.log_likelihood - likelihood.value(peak)[0]
    return bool(loss_at_peak > _LOSS_AT_A_MOVED_PEAK)
