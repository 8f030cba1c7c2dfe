"""Where EM and the posterior disagree, and why."""

import numpy as np
from scipy.special import chdtri

from bayes_coins.findings.base import Case
from bayes_coins.posterior.assignment import thinned
from em_baseline.checks import listing
from em_baseline.model.density import LogDensity
from em_baseline.model.priors import LogPrior
from em_baseline.search.boundary import inside
from em_baseline.search.climb import climb

_OUTSIDE = 0.025
_LABELS_DIFFER_BY, _LABELS_DIFFER_IN = 0.25, 0.1


def methods_disagree(case: Case) -> str | None:
    fit, space, posterior = case.fit, case.fit.problem.space, case.posterior
    if posterior is None or case.labels is None:
        return None
    outside = [
        case.words.name(space, entry)
        for entry in space.entries
        if (place := posterior.marginal(entry).em_quantile) is not None
        and not _OUTSIDE <= place <= 1 - _OUTSIDE
        # A spread of 0 is below every draw, and only says that plain coins would do.
        and (entry.block.name != "spread" or entry.of(fit.parameters) > 0)
    ]
    counts = fit.problem.patterns.counts
    gap = np.nan_to_num(np.abs(fit.pattern_probabilities - case.labels)).max(axis=1)
    share = counts[gap > _LABELS_DIFFER_BY].sum() / counts.sum()
    reasons = (
        [f"EM is outside the posterior's central 95% for {listing(outside, 6)}"] if outside else []
    )
    if share >= _LABELS_DIFFER_IN:
        reasons.append(
            f"for {share:.0%} of the {case.words.unit}s label probabilities differ by over "
            f"{_LABELS_DIFFER_BY}"
        )
    if not reasons:
        return None
    cause = (
        " The cause is the prior, which pulls the posterior away from what fits the data best; "
        "check that it says what you believe."
    )
    return (
        "EM and the posterior disagree: "
        f"{', and '.join(reasons)}.{cause * _prior_is_the_cause(case)}"
    )


def _prior_is_the_cause(case: Case) -> bool:
    """Either the typical draw fits far worse than chance allows, or the prior moves the peak."""
    problem, best = case.fit.problem, case.alternatives.own
    assert case.points is not None
    likelihood, prior = LogDensity(problem), LogPrior.of(problem.space, on_links=False)
    typical = np.median(likelihood.value(thinned(problem, case.points, 200)))
    if 2 * (best.log_likelihood - typical) > chdtri(problem.space.n_free, 0.05):
        return True
    if not prior.has_a_peak:
        return False
    peak = climb(likelihood.with_prior(prior), inside(likelihood, best.point)[None], 1e-3).points
    return bool(best.log_likelihood - likelihood.value(peak)[0] > 1)
