"""The settings that follow the data: deciding on them, and saying what was chosen and why."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from bayes_coins import progress
from bayes_coins.findings.base import Case, Finding
from bayes_coins.findings.excess_variation import more_coins, spread_added, spread_possible
from bayes_coins.findings.goodness import is_beyond_chance
from bayes_coins.wording import Vocabulary, chances, series, significant
from bayes_coins.workflows.job import Job
from bayes_coins.workflows.neighbours import effect_under_neighbours
from em_baseline import fitting
from em_baseline.alternatives import Alternatives, Rival, can_show_spread
from em_baseline.arrays import Floats
from em_baseline.checks import counted
from em_baseline.data.names import UNKNOWN
from em_baseline.data.rounds import Rounds
from em_baseline.model.coins import FLAT
from em_baseline.model.mixture import AUTO
from em_baseline.model.problem import prepare
from em_baseline.model.rare import scale_of
from em_baseline.model.shares import sample_weights

# How far the two readings of the labels must set some weight apart:
_WEIGHTS_DIFFER_BY = 0.005  # for the other reading's weights to be mentioned
_WEIGHTS_CLEARLY_DIFFER_BY = 0.05  # for the answer itself to give both

# A needless spread costs a little width, and a missing one costs coverage. So it is taken from this
# gain in log likelihood, unless more plain coins lead by so much in BIC, as clear clusters are.
_GAIN_FOR_A_SPREAD = 0.3
_CLEARLY_MORE_COINS = 10.0

_FOR_FLAGS = (
    "Flags take {what}, since rates that vary too mildly for any test would make plain coins flag "
    "far more than the stated share wrongly. For plain coins, use --spread none."
)
_FOR_COVARIATES = (
    "With covariates the rates may also vary from {round} to {round}, as they usually do. To "
    "ignore that could make a covariate seem to matter. To leave it out, use --spread none."
)
_FOR_SHARED_COINS = (
    "Each unit has a baseline of its own, since its {round}s share more than their {coin}. "
    "Without one, a difference between units would be taken for an effect. To leave it out, use "
    "--unit-effect none."
)
_FOR_RATERS = (
    "Each rater is pulled a little towards the panel's average, as if by three more ratings. A "
    "flat prior would pull those with few ratings towards guessing."
)
_FLAGS_NEED_A_POSTERIOR = (
    "Flags come from the posterior, so it was sampled too. EM takes its estimate for the truth, "
    "and would flag rows even where no second group exists."
)


@dataclass(frozen=True, eq=False)
class SettledFit:
    """EM's fit once the spread is decided, and what there is to say about that decision."""

    case: Case
    findings: tuple[Finding, ...] = ()
    reasons: dict[str, str] = field(default_factory=dict)  # by setting, as `Comparison.defaults`
    rates_may_vary: bool = False  # as `Comparison.rates_may_vary`


def case_of(fit: fitting.Fit, job: Job) -> Case:
    """Return a fit as the findings' rules see it, before anything is sampled."""
    return Case(
        fit=fit,
        alternatives=Alternatives.to(fit),
        asked=job.mixture,
        level=job.level,
        em_shown=job.method != "sample",
    )


# The spread and the unit effect


class OpeningSettings(NamedTuple):
    """What the options and the table's form decide, before anything is fitted."""

    decided: dict[str, str]  # of "spread" and "unit_effect", those that no longer are "auto"
    reasons: dict[str, str]


def opening_settings(rounds: Rounds, job: Job) -> OpeningSettings:
    asked = job.mixture
    if job.asks_for_the_textbook or asked.spread != AUTO or rounds.answers is not None:
        return OpeningSettings({}, {})
    problem = prepare(rounds, asked)
    patterns = problem.patterns
    words = vars(Vocabulary.of(rounds))
    has_flags = job.flag is not None
    has_covariates = bool(problem.space.terms)
    has_several_cells = bool(patterns.lengths.max() > 1)
    decided = {}
    reasons = {}

    if asked.unit_effect == AUTO and not problem.floor and patterns.tosses.max() > 1:
        has_certain_coin = np.isin(problem.space.theta.fixed, [0, 1]).any()
        if has_flags:
            reasons["unit_effect"] = _FOR_FLAGS.format(what="a unit effect")
        elif has_covariates and has_several_cells and not rounds.items and not has_certain_coin:
            reasons["unit_effect"] = _FOR_SHARED_COINS.format(**words)
        if reasons:
            decided["unit_effect"] = "shared"

    has_unit_effect = bool(decided) or asked.unit_effect not in (AUTO, "none")
    if not can_show_spread(problem) or (has_unit_effect and not has_several_cells):
        decided["spread"] = "none"  # in a unit of one cell, the unit effect takes its place
    elif has_flags and not has_unit_effect:
        decided["spread"] = "shared"
        reasons["spread"] = _FOR_FLAGS.format(what="a shared spread")
    elif has_covariates and not problem.floor:
        decided["spread"] = "shared"
        reasons["spread"] = _FOR_COVARIATES.format(**words)
    return OpeningSettings(decided, reasons)


def fit_by_default(rounds: Rounds, job: Job, *, stay_plain: bool) -> SettledFit:
    """Fit by EM, with a spread and a unit effect where they were left open and are called for."""
    if stay_plain or job.asks_for_the_textbook:
        return SettledFit(_fitted(rounds, job))
    decided, reasons = opening_settings(rounds, job)
    first = _fitted(rounds, job, **decided)
    if job.mixture.spread != AUTO or "spread" in decided:
        return SettledFit(first, reasons=reasons)

    progress.say("Trying a spread")
    plain = SettledFit(first, reasons=reasons, rates_may_vary=first.fit.unit_sd is None)
    with_spread = first.alternatives.more_spread
    if with_spread is None:
        return replace(plain, rates_may_vary=False)
    gain = first.alternatives.gain(with_spread)
    if gain < _GAIN_FOR_A_SPREAD:
        return plain
    if first.fit.problem.floor and not is_beyond_chance(gain, 1):
        # There a needless spread can send the number of unseen units to infinity.
        return replace(plain, findings=spread_possible(first, with_spread))

    larger = _best_with_more_coins(first.alternatives, most=2 if is_beyond_chance(gain, 1) else 1)
    lead = 0 if first.fit.problem.floor else _CLEARLY_MORE_COINS
    if larger is not None and larger.bic < with_spread.bic - lead:
        return replace(plain, findings=(more_coins(first, larger=larger, with_spread=with_spread),))

    case = _fitted(rounds, job, **decided, spread="shared")
    gain = max(gain, first.alternatives.gain(case.alternatives.own))  # a full search may gain more
    return SettledFit(case, findings=(spread_added(case, gain),), reasons=reasons)


def _fitted(rounds: Rounds, job: Job, **settings: Any) -> Case:
    progress.say("Fitting by EM")
    mixture = replace(job.mixture, **settings)
    fit = fitting.fit(rounds, mixture, start=job.start, steps=job.steps, estimate=job.estimate)
    return case_of(fit, job)


def _best_with_more_coins(alternatives: Alternatives, most: int) -> Rival | None:
    """Of the fits with up to so many more coins, return that with the lowest BIC."""
    tried = [alternatives.more_coins(n_more) for n_more in range(1, most + 1)]
    possible = [rival for rival in tried if rival is not None]
    return min(possible, key=lambda rival: rival.bic, default=None)


# The prior and the labels, which `prepare` has decided


def explained(case: Case, job: Job) -> dict[str, str]:
    """Return a sentence on the prior and on the labels, where they followed the data."""
    reasons = _on_the_prior(case, job) | _on_the_labels(case) | _on_independence(case)
    reasons |= effect_under_neighbours(case)
    if job.method == "em" and job.flag is not None:
        reasons["flags"] = _FLAGS_NEED_A_POSTERIOR
    return reasons


def _on_independence(case: Case) -> dict[str, str]:
    """With as many parameters as the table has free cells, any data fits exactly."""
    problem = case.fit.problem
    patterns = problem.patterns
    n_items = len(problem.space.items)
    if (
        problem.space.dice
        or not 2 <= n_items <= 4
        or patterns.kinds.tosses.max() > 1
        or problem.coins.labelled.any()
    ):
        return {}
    n_tables = len(patterns.weight_covariates) * len(patterns.covariates)
    if len(problem.coins) == 1 or problem.space.n_free != n_tables * (2**n_items - 1):
        return {}
    sentence = (
        f"The answer rests on something that {n_items} items cannot check: that they are "
        f"independent within each {case.words.coin}."
    )
    return {"independence": sentence}


def _on_the_prior(case: Case, job: Job) -> dict[str, str]:
    problem = case.fit.problem
    words = case.words
    scaled = scale_of(problem.patterns).prior
    if problem.mixture.raters and job.samples and job.mixture.prior == AUTO:
        return {"prior": _FOR_RATERS}
    if scaled == FLAT or problem.space.dice:
        return {}
    some_coin_has_it = (problem.coins.prior == scaled).all(axis=1).any()
    if job.mixture.prior != AUTO and not some_coin_has_it:
        return {}
    alpha, beta = scaled
    rare_side = _side_in_words(words, heads=alpha == 1)
    hardly_any = "No" if scale_of(problem.patterns).holds_all else "Hardly any"
    reason = (
        f"{hardly_any} {words.round} has a share of {rare_side} above "
        f"{significant(1 / max(scaled))}, so the prior on each {words.theta} takes that scale: "
        f"Beta({alpha:.6g}, {beta:.6g}). "
        f"Under a flat one (--prior 1,1) an empty {words.coin} could outweigh a real one."
    )
    coins = problem.coins
    if (
        job.mixture.prior == AUTO
        and (wider := np.flatnonzero((coins.prior != scaled).any(axis=1))).size
    ):
        names = series(coins.names[coin] for coin in wider)
        reason += f" For {names} it is wider, since so few trials are labelled with it."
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
