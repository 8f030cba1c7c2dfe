"""The settings that follow the data: deciding on a spread, and saying what was chosen and why."""

from dataclasses import dataclass, field, replace

import numpy as np

from bayes_coins import progress
from bayes_coins.findings.base import Case, Finding
from bayes_coins.findings.excess_variation import more_coins, spread_added
from bayes_coins.findings.goodness import is_beyond_chance
from bayes_coins.settings import PLAIN_ENGINES
from bayes_coins.wording import Vocabulary, chances, significant
from bayes_coins.workflows.job import Job
from em_baseline import fitting
from em_baseline.alternatives import Alternatives, Rival, can_show_spread
from em_baseline.arrays import Floats
from em_baseline.checks import counted
from em_baseline.data.names import UNKNOWN
from em_baseline.data.rounds import Rounds
from em_baseline.model.coins import FLAT
from em_baseline.model.mixture import AUTO
from em_baseline.model.problem import prepare, scaled_prior
from em_baseline.model.shares import sample_weights

# How far the two readings of the labels must set some weight apart:
_WEIGHTS_DIFFER_BY = 0.005  # for the other reading's weights to be mentioned
_WEIGHTS_CLEARLY_DIFFER_BY = 0.05  # for the answer itself to give both

_WHY_FLAGS_TAKE_A_SPREAD = (
    "Flags take a shared spread, since even one too mild for any test makes plain coins "
    "flag far more than the stated share wrongly. For plain coins, use --spread none."
)


@dataclass(frozen=True, eq=False)
class SettledFit:
    """EM's fit once the spread is decided, and what there is to say about that decision."""

    case: Case
    findings: tuple[Finding, ...] = ()
    reasons: dict[str, str] = field(default_factory=dict)  # by setting, as `Comparison.defaults`


def case_of(fit: fitting.Fit, job: Job) -> Case:
    """Return a fit as the findings' rules see it, before anything is sampled."""
    return Case(
        fit=fit,
        alternatives=Alternatives.to(fit),
        asked=job.mixture,
        level=job.level,
        em_shown=job.method != "sample",
    )


# The spread


def fit_by_default(rounds: Rounds, job: Job, *, stay_plain: bool) -> SettledFit:
    """Fit by EM, with a spread if that was left open and the rounds need one."""
    if stay_plain or not _spread_is_open(rounds, job):
        return SettledFit(_fitted(rounds, job, job.mixture.spread))
    if job.flag is not None:
        reasons = {"spread": _WHY_FLAGS_TAKE_A_SPREAD}
        return SettledFit(_fitted(rounds, job, "shared"), reasons=reasons)

    plain = _fitted(rounds, job, "none")
    progress.say("Trying a spread")
    with_spread = plain.alternatives.more_spread
    if with_spread is None:
        return SettledFit(plain)
    gain = plain.alternatives.gain(with_spread)
    if not is_beyond_chance(gain, 1):
        return SettledFit(plain)

    larger = _best_with_more_coins(plain.alternatives)
    if larger is not None and larger.bic < with_spread.bic:
        finding = more_coins(plain, larger=larger, with_spread=with_spread)
        return SettledFit(plain, findings=(finding,))

    case = _fitted(rounds, job, "shared")
    gain = max(gain, plain.alternatives.gain(case.alternatives.own))  # a full search may gain more
    return SettledFit(case, findings=(spread_added(case, gain),))


def _spread_is_open(rounds: Rounds, job: Job) -> bool:
    if job.mixture.spread != AUTO:
        return False
    if job.start is not None or job.sampling.engine in PLAIN_ENGINES:  # they ask for the textbook
        return False
    return can_show_spread(prepare(rounds, job.mixture))


def _fitted(rounds: Rounds, job: Job, spread: str) -> Case:
    progress.say("Fitting by EM")
    mixture = replace(job.mixture, spread=spread)
    fit = fitting.fit(rounds, mixture, start=job.start, steps=job.steps, estimate=job.estimate)
    return case_of(fit, job)


def _best_with_more_coins(alternatives: Alternatives) -> Rival | None:
    """Return whichever of the fits with one and with two more coins has the lower BIC."""
    tried = [alternatives.more_coins(1), alternatives.more_coins(2)]
    possible = [rival for rival in tried if rival is not None]
    return min(possible, key=lambda rival: rival.bic, default=None)


# The prior and the labels, which `prepare` has decided


def explained(case: Case, job: Job) -> dict[str, str]:
    """Return a sentence on the prior and on the labels, where they followed the data."""
    return _on_the_prior(case, job) | _on_the_labels(case)


def _on_the_prior(case: Case, job: Job) -> dict[str, str]:
    problem = case.fit.problem
    words = case.words
    scaled = scaled_prior(problem.patterns)
    if scaled == FLAT:
        return {}
    some_coin_has_it = (problem.coins.prior == scaled).all(axis=1).any()
    if job.mixture.prior != AUTO and not some_coin_has_it:
        return {}
    alpha, beta = scaled
    rare_side = _side_in_words(words, heads=alpha == 1)
    reason = (
        f"No {words.round} has a share of {rare_side} above {significant(1 / max(scaled))}, so the "
        f"prior on each {words.theta} takes that scale: Beta({alpha:.6g}, {beta:.6g}). "
        f"Under a flat one (--prior 1,1) an empty {words.coin} could outweigh a real one."
    )
    return {"prior": reason}


def _side_in_words(words: Vocabulary, *, heads: bool) -> str:
    if heads:
        return words.heads or "heads"
    return "failures" if words.heads else "tails"


def _on_the_labels(case: Case) -> dict[str, str]:
    """Say how the labels were read and, if that was a guess that matters, what the other gives."""
    problem = case.fit.problem
    patterns = problem.patterns
    n_labelled = int(patterns.counts[patterns.label != UNKNOWN].sum())
    if n_labelled == 0:
        return {}
    units = counted(n_labelled, f"labelled {case.words.unit}")
    units_are = f"{units} is" if n_labelled == 1 else f"{units} are"
    if problem.chosen_labels:
        taken_as = "controls added to the sample, which say nothing about the weights"
        other_reading = "random"
        if_they_are = (
            "rows of the sample that were labelled afterwards, even if picked by their counts"
        )
    else:
        taken_as = "part of the sample, which count in the weights"
        other_reading = "chosen"
        if_they_are = "controls that were added"

    reasons = {
        "labelled": f"The {units_are} taken as {taken_as} (--labelled {problem.mixture.labelled})."
    }
    if not problem.space.free_weights or n_labelled == patterns.n_units:
        return reasons
    weights = _sample_weights(case.alternatives.own)
    other_weights = _sample_weights(case.alternatives.under(labelled=other_reading))
    gap = np.abs(weights - other_weights).max()
    if gap < _WEIGHTS_DIFFER_BY:
        return reasons

    reasons["labelled"] += (
        f" If they are {if_they_are}, use --labelled {other_reading}: EM's weights are then "
        f"{_weights_in_words(other_weights)}, and not {_weights_in_words(weights)}."
    )
    if case.asked.labelled != AUTO or gap < _WEIGHTS_CLEARLY_DIFFER_BY:
        return reasons

    as_controls = weights if problem.chosen_labels else other_weights
    as_sampled = other_weights if problem.chosen_labels else weights
    reasons["both_readings"] = (
        "The weights rest on something that the data cannot check: they are "
        f"{_weights_in_words(as_controls)} if the {units_are} added controls, and "
        f"{_weights_in_words(as_sampled)} if they are part of the sample."
    )
    return reasons


def _sample_weights(rival: Rival) -> Floats:
    return np.asarray(sample_weights(rival.problem, rival.point[None])[0])


def _weights_in_words(weights: Floats) -> str:
    return chances(weights.round(3))
