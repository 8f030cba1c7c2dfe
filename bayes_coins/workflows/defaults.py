"""The settings that follow the data: deciding on a spread, and saying what was chosen and why."""

from dataclasses import replace

import numpy as np
from scipy.special import betaincinv

from bayes_coins import progress
from bayes_coins.findings.base import Case, Finding
from bayes_coins.findings.goodness import is_beyond_chance
from bayes_coins.wording import Vocabulary, chances, series, shortened, significant
from bayes_coins.workflows.job import Job
from em_baseline import fitting
from em_baseline.alternatives import Alternatives, can_show_spread
from em_baseline.checks import counted
from em_baseline.data.names import UNKNOWN
from em_baseline.data.rounds import Rounds
from em_baseline.model.coins import FLAT
from em_baseline.model.mixture import AUTO
from em_baseline.model.problem import prepare, scaled_prior
from em_baseline.model.shares import sample_weights

_PLAIN_ENGINES = ("exact", "textbook")
_MOST = 0.9  # of a coin's rounds
_WEIGHTS_DIFFER_BY, _WEIGHTS_CLEARLY_DIFFER_BY = 0.005, 0.05


def fit_by_default(
    rounds: Rounds, job: Job, *, stay_plain: bool
) -> tuple[Case, tuple[Finding, ...], dict[str, str]]:
    """Fit by EM, with a spread if that was left open and the rounds need one.

    Also return the finding that says so, and a sentence on each setting that followed the data.
    """

    def fitted(spread: str) -> Case:
        progress.say("Fitting by EM")
        mixture = replace(job.mixture, spread=spread)
        fit = fitting.fit(rounds, mixture, start=job.start, steps=job.steps, estimate=job.estimate)
        em_shown = job.method != "sample"
        return Case(fit, Alternatives.to(fit), job.mixture, job.level, em_shown)

    stay_plain |= job.start is not None or job.sampling.engine in _PLAIN_ENGINES
    if (
        job.mixture.spread != AUTO
        or stay_plain
        or not can_show_spread(prepare(rounds, job.mixture))
    ):
        return fitted(job.mixture.spread), (), {}
    if job.flag is not None:
        why = (
            "Flags take a shared spread, since even one too mild for any test makes plain coins "
            "flag far more than the stated share wrongly. For plain coins, use --spread none."
        )
        return fitted("shared"), (), {"spread": why}
    plain = fitted("none")
    progress.say("Trying a spread")
    alternatives, varied = plain.alternatives, plain.alternatives.more_spread
    if not varied or not is_beyond_chance(gain := alternatives.gain(varied), 1):
        return plain, (), {}
    larger = min(
        filter(None, map(alternatives.more_coins, (1, 2))), key=lambda r: r.bic, default=None
    )
    if larger and larger.bic < varied.bic:
        coin, n_coins = plain.words.coin, len(larger.point)
        why = (
            f"The {plain.words.round}s need more than {counted(len(plain.fit.coins), coin)}: "
            f"{n_coins} fit far better, at {plain.described(larger)}. Their BIC is "
            f"{larger.bic:,.1f}, against {alternatives.own.bic:,.1f} for the fit below and "
            f"{varied.bic:,.1f} with a spread, which would blur them. Use --coins {n_coins}."
        )
        return plain, (), {"more_coins": why}
    case = fitted("shared")
    gain = max(gain, alternatives.gain(case.alternatives.own))
    return case, (Finding("spread_added", _spread_added(case, gain)),), {}


def _spread_added(case: Case, gain: float) -> str:
    words = case.words
    return (
        f"The {words.round}s vary more than plain {words.coin}s allow, so each {words.coin} was "
        f"given a spread, which raises the log likelihood by {gain:,.1f}. "
        f"{spread_in_words(case.fit, words)} "
        "For the textbook model, use --spread none."
    )


def spread_in_words(fit: fitting.Fit, words: Vocabulary) -> str:
    """Say where most of each coin's rounds have their rate: in the first item, at the reference."""
    assert fit.spread is not None
    theta, size = (
        fit.theta.reshape(len(fit.coins), -1)[:, 0],
        1 / np.clip(fit.spread, 1e-12, 1 - 1e-9) - 1,
    )
    ends = betaincinv(theta * size, (1 - theta) * size, np.array([[1 - _MOST], [1 + _MOST]]) / 2).T
    ranges = [
        f"between {significant(low)} and {significant(high)} in {words.coin} {shortened(name)}"
        for name, (low, high), weight in zip(
            fit.coins, np.round(ends, 12), fit.weights, strict=True
        )
        if weight > 0 and np.isfinite(low)
    ]
    where = f" of {shortened(fit.items[0])}" if fit.items else ""
    return f"Nine {words.round}s in ten{where} have a rate {series(ranges)}." if ranges else ""


def explained(case: Case, job: Job) -> dict[str, str]:
    """Return a sentence on the prior and on the labels, where they followed the data."""
    problem, words, said = case.fit.problem, case.words, {}
    scaled = scaled_prior(problem.patterns)
    if scaled != FLAT and (
        job.mixture.prior == AUTO or (problem.coins.prior == scaled).all(axis=1).any()
    ):
        side = "heads" if scaled[0] == 1 else "tails"
        side = {"heads": words.heads or side, "tails": "failures" if words.heads else side}[side]
        said["prior"] = (
            f"No {words.round} has a share of {side} above {significant(1 / max(scaled))}, so the "
            f"prior on each {words.theta} takes that scale: Beta({scaled[0]:.6g}, "
            f"{scaled[1]:.6g}). "
            f"Under a flat one (--prior 1,1) an empty {words.coin} could outweigh a real one."
        )
    patterns = problem.patterns
    if n_labelled := int(patterns.counts[patterns.label != UNKNOWN].sum()):
        said |= _labelled(case, n_labelled)
    return said


def _labelled(case: Case, n_labelled: int) -> dict[str, str]:
    """Say how the labels were read and, if that was a guess that matters, what the other gives."""
    problem, units = case.fit.problem, counted(n_labelled, f"labelled {case.words.unit}")
    chosen, are = problem.chosen_labels, "is" if n_labelled == 1 else "are"
    controls = "controls added to the sample, which say nothing about the weights"
    sampled = "part of the sample, which count in the weights"
    said = (
        f"The {units} {are} taken as {controls if chosen else sampled} (--labelled "
        f"{problem.mixture.labelled})."
    )
    if not problem.space.free_weights or n_labelled == problem.patterns.n_units:
        return {"labelled": said}
    other = "random" if chosen else "chosen"
    own, others = (
        sample_weights(rival.problem, rival.point[None])[0]
        for rival in (case.alternatives.own, case.alternatives.under(labelled=other))
    )
    gap = np.abs(own - others).max()
    if gap < _WEIGHTS_DIFFER_BY:
        return {"labelled": said}
    case_for_other = (
        "rows of the sample that were labelled afterwards, even if picked by their counts"
        if chosen
        else "controls that were added"
    )
    said += (
        f" If they are {case_for_other}, use --labelled {other}: EM's weights are then "
        f"{chances(others.round(3))}, and not {chances(own.round(3))}."
    )
    if case.asked.labelled != AUTO or gap < _WEIGHTS_CLEARLY_DIFFER_BY:
        return {"labelled": said}
    as_controls, as_sampled = (own, others) if chosen else (others, own)
    both = (
        f"The weights rest on something that the data cannot check: they are "
        f"{chances(as_controls.round(3))} if the {units} {are} added controls, and "
        f"{chances(as_sampled.round(3))} if they are part of the sample."
    )
    return {"labelled": said, "both_readings": both}
