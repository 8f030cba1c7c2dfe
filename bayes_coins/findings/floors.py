"""Whether the data stops at a floor, as it does when low rounds were filtered out.

The candidates are the highest floors that every unit reaches. One is suspected if units simulated
from the fit often fall below it, even with one more coin. The model is then refitted under that
floor, and the floor is reported if the log likelihood gains more than chance would give, and more
than coins with less than a binomial's variance would.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayes_coins.findings.base import Case, dispersion_blocks
from bayes_coins.findings.within_units import disagreement
from bayes_coins.wording import chances
from em_baseline.alternatives import Alternatives, Rival, refit
from em_baseline.checks import InputError
from em_baseline.data.patterns import Patterns
from em_baseline.model.density import LogDensity, label_probabilities
from em_baseline.model.generating import simulated_units, some_units
from em_baseline.model.parts.floor import Floor, floors_that_fit
from em_baseline.model.problem import Problem
from em_baseline.model.residuals import Residuals

# With no real floor, the gain from putting one at the lowest round is about exponential.
_GAIN_BEYOND_CHANCE = 7.5
_MANY_BELOW = 4.0  # expected units; where fewer are expected, seeing none is no surprise
_CLEARLY_BETTER = 2.0  # in log likelihood: two standard errors
_SIMULATED_FOR_EACH = 20  # units for each real one, so that their number below a floor is steady
_MOST_CELLS = 200_000  # simulated or examined, which bounds the time on large data
_MOST_DIGITS = 6  # of a share that someone may have typed as a cut-off
# The normal curve of this variance gives a count a probability of about 1, the most it can have.
_LEAST_VARIANCE = 0.05


class _SuspectedFloor(NamedTuple):
    refitted: Rival  # the model under the floor
    n_expected_below: float  # units, by the fit without it


def missing_low_rounds(case: Case) -> str | None:
    """Report a floor that the data seems to have, with the estimates that allow for it."""
    problem = case.fit.problem
    if problem.patterns.tossed.n_units <= _MANY_BELOW:
        return None
    suspects = []
    for floor_on in _rules_to_try(problem):
        suspect = _suspected_floor(case.alternatives, floor_on)
        if suspect is not None:
            suspects.append(suspect)
    if not suspects:
        return None
    # Rounding lets the first rule win where the two fit alike.
    likeliest = max(suspects, key=lambda suspect: round(suspect.refitted.log_likelihood, 3))
    return _message(case, likeliest)


def _rules_to_try(problem: Problem) -> list[str]:
    """Return what a floor could be on: each "round" of a unit, or their "sum"."""
    if problem.floor or not problem.rounds.has_repeats:
        return [problem.mixture.floor_on]
    if disagreement(problem) is not None:
        # Rounds at different rates would also look as if the highest had to pass a floor.
        return ["sum"]
    return ["round", "sum"]


def _message(case: Case, suspect: _SuspectedFloor) -> str:
    refitted = suspect.refitted
    floor = refitted.problem.floor
    assert floor is not None
    options = []
    if floor.min_heads:
        options.append(f"--min-heads {floor.min_heads}")
    if floor.min_share:
        options.append(f"--min-share {floor.min_share:.10g}")
    if refitted.problem.mixture.floor_on == "sum":
        options.append("--floor-on sum")

    estimates = case.described(refitted)
    for block in dispersion_blocks(refitted):
        estimates += f", and {block.noun}s of {chances(refitted.parameters[block.name])}"
    unit = case.words.unit
    expected = suspect.n_expected_below
    gain = case.alternatives.gain(refitted)
    return (
        f"No {unit} falls below {floor}, though the fit expects about {expected:,.0f} there. "
        f"If such {unit}s were filtered out or never recorded, the estimates below are wrong: "
        f"use {' '.join(options)}. "
        f"EM then gives {estimates}, and a log likelihood {gain:,.1f} higher."
    )


def _suspected_floor(alternatives: Alternatives, floor_on: str) -> _SuspectedFloor | None:
    """Refit under each candidate floor, and return the best if it gains enough."""
    rounds_apart = floor_on == "round" and alternatives.problem.rounds.has_repeats
    settings = {"floor_on": floor_on}
    if rounds_apart:
        settings["spread"] = "none"  # a floor on each round cannot be worked out under a spread
    candidates = _candidate_floors(alternatives, rounds_apart=rounds_apart)

    best = None
    gain_to_beat = max(_GAIN_BEYOND_CHANCE, _CLEARLY_BETTER + _gain_if_narrower(alternatives.own))
    for floor, n_expected_below in candidates.items():
        try:
            refitted = alternatives.under(
                min_heads=floor.min_heads, min_share=floor.min_share, **settings
            )
        except InputError:  # past the limits of a floor with a spread
            continue
        gain_needed = gain_to_beat
        if best is not None and floor.min_heads and floor.min_share:
            gain_needed += _GAIN_BEYOND_CHANCE  # the second cut-off must earn its place too
        gain = alternatives.gain(refitted)
        if gain > gain_needed:
            best = _SuspectedFloor(refitted, n_expected_below)
            gain_to_beat = gain + _CLEARLY_BETTER
    if best is None:
        return None
    return best._replace(refitted=_with_share_rounded(best.refitted))


def _candidate_floors(alternatives: Alternatives, *, rounds_apart: bool) -> dict[Floor, float]:
    """Return the floors that every unit reaches though many should not, and how many those are."""

    def as_the_floor_sees(rival: Rival) -> Rival:
        if rounds_apart:
            return rival._replace(problem=rival.problem.merged(apart=True))
        return rival

    fitted = as_the_floor_sees(alternatives.own)
    reached = floors_that_fit(fitted.problem.patterns, fitted.problem.floor)
    candidates = _with_many_below(fitted, reached)
    if not candidates:
        return {}
    # A gap below the lowest round may only show that the coins are too few.
    with_another_coin = alternatives.more_coins(1)
    if with_another_coin is None:
        return candidates
    still_suspect = _with_many_below(as_the_floor_sees(with_another_coin), list(candidates))
    return {floor: candidates[floor] for floor in still_suspect}


def _with_many_below(fitted: Rival, floors: list[Floor]) -> dict[Floor, float]:
    """Return those of the floors below which a fit expects many units, and how many."""
    if not floors:
        return {}
    patterns = fitted.problem.as_simulated().patterns.tossed
    n_simulated = min(_SIMULATED_FOR_EACH * patterns.n_units, _most_units(patterns))
    rng = np.random.default_rng(0)
    simulated = simulated_units(fitted.problem, patterns, fitted.point, n_simulated, rng)
    units_for_each_simulated = patterns.n_units / n_simulated

    expected_below = {}
    for floor in floors:
        n_simulated_below = int(np.count_nonzero(~floor.is_reached(simulated)))
        n_expected = n_simulated_below * units_for_each_simulated
        # On large data a few simulated units stand for many, so they must be many themselves.
        if min(n_expected, n_simulated_below) > _MANY_BELOW:
            expected_below[floor] = n_expected
    return expected_below


def _most_units(patterns: Patterns) -> int:
    return int(_MOST_CELLS / patterns.lengths.mean())


def _gain_if_narrower(fitted: Rival) -> float:
    """Return about what the log likelihood would gain if each coin's variance could shrink.

    Rounds that are too alike leave a gap on both sides, which is no sign of a floor. If n normal
    values have r times the variance assumed, allowing for that gains n · (r - 1 - log r) / 2.
    """
    patterns = fitted.problem.patterns.tossed
    units = some_units(patterns, _most_units(patterns))
    problem = replace(fitted.problem, patterns=units)

    # These tables are (coin, cell).
    excess, rate, size = Residuals.of(problem, fitted.point)
    squared_residuals = (excess**2 + _LEAST_VARIANCE) / (size * rate * (1 - rate) + _LEAST_VARIANCE)
    responsibilities = np.nan_to_num(label_probabilities(problem, fitted.point)).T[:, units.owner]

    n_cells = responsibilities.sum(axis=1) + 1e-9
    variance_ratio = (responsibilities * squared_residuals).sum(axis=1) / n_cells
    variance_ratio = np.clip(variance_ratio, 1e-12, 1)
    gain_in_sample = n_cells @ (variance_ratio - 1 - np.log(variance_ratio)) / 2
    return float(gain_in_sample * patterns.n_units / len(units))


def _with_share_rounded(fitted: Rival) -> Rival:
    """Refit with the floor's share rounded down to the fewest digits that fit about as well.

    People cut at 0.06, and the lowest round then lies at 0.0602.
    """
    share = fitted.problem.mixture.min_share
    if not share:
        return fitted
    for digits in range(1, _MOST_DIGITS + 1):
        problem = fitted.problem.changed(min_share=_rounded_down(share, digits))
        log_likelihood = LogDensity(problem).value(fitted.point[None])[0]
        if log_likelihood > fitted.log_likelihood - 2 * _CLEARLY_BETTER:
            break
    return refit(problem, fitted.point[None])


def _rounded_down(share: float, digits: int) -> float:
    """Keep so many significant digits. The allowance stops an exact 0.06 from falling to 0.05."""
    step = 10.0 ** (np.floor(np.log10(share)) + 1 - digits)
    n_steps = share * (1 + 1e-9) // step
    return float(f"{n_steps * step:.{_MOST_DIGITS}g}")
