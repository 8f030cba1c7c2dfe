"""The small print under the table of estimates: what its rows and its columns mean."""

from bayes_coins.reports.names import em_name
from bayes_coins.reports.pages.covariates import reference_in_words
from bayes_coins.reports.parameters import ReportedParameter, free_among
from bayes_coins.results.comparison import Comparison
from bayes_coins.wording import sentences
from em_baseline.fitting import Fit

_SHORT_OF_THE_BEST = 0.01  # in log likelihood; less is only where the climb happened to stop


def estimate_notes(comparison: Comparison, tabled: list[ReportedParameter]) -> str:
    """Return the paragraph that explains a table of these parameters."""
    words = comparison.words
    method = em_name(comparison)
    notes = _notes_on_parameters(comparison)
    if comparison.em:
        notes += _notes_on_em_intervals(comparison, comparison.em)
    if comparison.posterior:
        notes.append("The posterior's is equal-tailed, beside its mean and standard deviation.")
    if any(parameter.has_rough_sd for parameter in free_among(tabled)):
        notes.append(
            "A ~ marks an sd that a few far draws make rough; the interval is not affected."
        )
    if comparison.em and comparison.posterior:
        notes.append(f'"{method} at" is the share of the posterior below {method}\'s estimate.')
    if _can_drop_a_coin(comparison, tabled):
        notes.append(
            f"{method}'s intervals are wide because a {words.coin} can be dropped: "
            "a weight of 0 fits almost as well, "
            f"and then that {words.coin}'s {words.theta} may be anything."
        )
    return sentences(*notes)


def _notes_on_parameters(comparison: Comparison) -> list[str]:
    """Say what theta and a weight are, and let each part of the model explain itself."""
    words = comparison.words
    if comparison.mixture.raters:
        meaning = "A group is one true answer"
    elif comparison.problem.space.dice:
        meaning = "A group has its own chance of each answer"
    elif words.heads:
        meaning = f"The rate is a group's chance of {words.heads}"
    else:
        meaning = "Theta is a coin's chance of heads"
    notes = [f"{meaning}, and its weight is its share of the {words.unit}s."]
    if terms := comparison.problem.space.weight_terms:
        notes.append(f"These weights hold only where {reference_in_words(comparison, terms)}.")
    for part in comparison.problem.space.parts:
        if note := part.note():
            notes.append(note.format(coin=words.coin, round=words.round, unit=words.unit))
    return notes


def _notes_on_em_intervals(comparison: Comparison, fit: Fit) -> list[str]:
    method = em_name(comparison)
    if fit.intervals(comparison.level).method == "wilson":
        source = (
            f"With so many parameters, {method}'s intervals are Wilson's, "
            "at the number of trials that the curvature implies, and not from the profile."
        )
    elif fit.estimate == "ml":
        source = "EM finds the maximum likelihood, and its interval comes from the profile."
    else:
        source = f"{method}'s interval comes from the profile of the posterior."
    notes = [source]
    if fit.path[-1].height < fit.optima[0].height - _SHORT_OF_THE_BEST:
        notes.append(
            "This estimate is short of the best, "
            "so its intervals are widened to hold all that fits nearly as well as it."
        )
    return notes


def _can_drop_a_coin(comparison: Comparison, tabled: list[ReportedParameter]) -> bool:
    """Say whether EM's interval for some coin's weight reaches 0."""
    if comparison.problem.floor:
        return False  # a weight then also runs to 0 as another coin's unseen units grow
    for parameter in free_among(tabled):
        is_weight = parameter.entry.block is comparison.problem.space.weights
        if is_weight and parameter.em_interval and parameter.em_interval[0] == 0:
            return True
    return False
