"""Whether EM and the posterior agree, in words."""

from bayes_coins.reports.names import em_name
from bayes_coins.reports.pages.priors import has_given_prior
from bayes_coins.reports.parameters import reported_thetas
from bayes_coins.results.comparison import Comparison
from bayes_coins.wording import sentences, series

# After any of these findings it would mislead to say that the methods agree.
_DOUBTS = {"not_converged", "not_identified", "better_optimum"}


def agreement_sentences(comparison: Comparison) -> str:
    """Set EM's thetas beside the posterior's, and warn if EM has ignored the user's prior."""
    if comparison.posterior and comparison.posterior.converged is None:
        return "There are too few draws or chains to tell whether the sampler converged."
    return sentences(_verdict(comparison), _ignored_prior(comparison))


def _verdict(comparison: Comparison) -> str | None:
    if not comparison.em or not comparison.posterior:
        return None
    if comparison.has_own_likelihood:  # they are then fits of different models
        return None
    kinds = {finding.kind for finding in comparison.findings}
    disagree = "methods_disagree" in kinds
    in_doubt = bool(kinds & _DOUBTS or comparison.posterior.ranking)
    in_doubt |= len(comparison.posterior.mode_masses) > 1 and comparison.mixture.raters
    method = em_name(comparison)

    if comparison.problem.space.items:  # there are too many thetas to list
        if disagree:
            return "The two methods disagree."
        return None if in_doubt else f"{method} agrees with the posterior."

    thetas = series(
        theta.written(theta.em, theta.brief_places) for theta in reported_thetas(comparison)
    )
    if disagree:
        return f"{method} gives {thetas}, and the two methods disagree."
    if in_doubt:
        return f"{method} gives {thetas}."
    return f"{method} gives {thetas}, which agrees with the posterior."


def _ignored_prior(comparison: Comparison) -> str | None:
    if comparison.em and comparison.em.estimate == "ml" and has_given_prior(comparison):
        return "EM maximises the likelihood and ignores the prior; --estimate map uses it."
    return None
