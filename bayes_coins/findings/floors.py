"""Whether the data stops at a floor, as it does when low rounds were filtered out."""

from dataclasses import replace

import numpy as np

from bayes_coins.findings.base import Case
from bayes_coins.findings.within_units import disagreement
from bayes_coins.wording import chances
from em_baseline.alternatives import Rival, refit
from em_baseline.arrays import Floats
from em_baseline.checks import InputError
from em_baseline.data.patterns import Patterns
from em_baseline.model.density import LogDensity, label_probabilities
from em_baseline.model.generating import simulated_units, some_units
from em_baseline.model.parts.floor import Floor, floors_that_fit
from em_baseline.model.residuals import Residuals

# With no real floor, the gain from putting one at the lowest round is about exponential.
_GAIN_BEYOND_CHANCE = 7.5
_MANY_BELOW = 4.0  # expected units
_CLEARLY_BETTER = 2.0  # in log likelihood
_SIMULATED_FOR_EACH, _MOST_CELLS = 20, 200_000
# The normal curve of this variance gives a count a probability of about 1, which is all it can
# have.
_LEAST_VARIANCE = 0.05


def missing_low_rounds(case: Case) -> str | None:
    problem, words = case.fit.problem, case.words
    if problem.patterns.tossed.n_units <= _MANY_BELOW:
        return None
    rules = [problem.mixture.floor_on]
    if problem.rounds.has_repeats and not problem.floor:
        # Rounds at different rates would also look as if the highest had to pass a floor.
        rules = ["sum"] if disagreement(problem) else ["round", "sum"]
    suspicions = [found for rule in rules if (found := _suspected_floor(case, rule))]
    if not suspicions:
        return None
    rival, expected = max(suspicions, key=lambda found: round(found[0].log_likelihood, 3))
    floor = rival.problem.floor
    assert floor is not None
    options = []
    if floor.min_heads:
        options.append(f"--min-heads {floor.min_heads}")
    if floor.min_share:
        options.append(f"--min-share {floor.min_share:.10g}")
    if rival.problem.mixture.floor_on == "sum":
        options.append("--floor-on sum")
    estimates = case.described(rival)
    if "spread" in rival.parameters:
        estimates += f", and spreads of {chances(rival.parameters['spread'])}"
    return (
        f"No {words.unit} falls below {floor}, though the fit expects about {expected:,.0f} there. "
        f"If such {words.unit}s were filtered out or never recorded, the estimates below are "
        f"wrong: use {' '.join(options)}. EM then gives {estimates}, and a log likelihood "
        f"{case.alternatives.gain(rival):,.1f} higher."
    )


def _suspected_floor(case: Case, rule: str) -> tuple[Rival, float] | None:
    """Return the fit under the floor that gains most, and how many units it would have cut."""
    own, settings = case.alternatives.own, {"floor_on": rule}
    apart = rule == "round" and own.problem.rounds.has_repeats
    if apart:
        settings["spread"] = "none"  # the two do not combine

    def as_the_rule_sees(rival: Rival) -> Rival:
        return rival._replace(problem=rival.problem.merged(apart=True)) if apart else rival

    seen = as_the_rule_sees(own)
    floors = _with_many_below(seen, floors_that_fit(seen.problem.patterns, seen.problem.floor))
    # A gap below the lowest round may only show that the coins are too few.
    if floors and (larger := case.alternatives.more_coins(1)):
        floors = {f: floors[f] for f in _with_many_below(as_the_rule_sees(larger), list(floors))}
    found, expected = None, 0.0
    needed = max(_GAIN_BEYOND_CHANCE, _CLEARLY_BETTER + _underdispersion(own))
    for floor in floors:
        try:
            rival = case.alternatives.under(
                min_heads=floor.min_heads, min_share=floor.min_share, **settings
            )
        except InputError:  # past the limits of a floor with a spread
            continue
        gain = case.alternatives.gain(rival)
        second_rule = floor.min_heads and floor.min_share and found is not None
        if gain > needed + (_GAIN_BEYOND_CHANCE if second_rule else 0):
            found, expected = rival, floors[floor]
            needed = gain + _CLEARLY_BETTER
    return (_with_a_round_share(found), expected) if found else None


def _with_many_below(rival: Rival, floors: list[Floor]) -> dict[Floor, float]:
    """Return the floors below which a fit expects many units, and how many."""
    if not floors:
        return {}
    patterns = rival.problem.as_simulated().patterns.tossed
    n_units = min(_SIMULATED_FOR_EACH * patterns.n_units, _most_units(patterns))
    units = simulated_units(rival.problem, patterns, rival.point, n_units, np.random.default_rng(0))
    below = {floor: np.count_nonzero(~floor.is_reached(units)) for floor in floors}
    scale = patterns.n_units / n_units
    return {f: n * scale for f, n in below.items() if n * min(1, scale) > _MANY_BELOW}


def _most_units(patterns: Patterns) -> int:
    return int(_MOST_CELLS / patterns.lengths.mean())


def _underdispersion(own: Rival) -> float:
    """What narrower coins would gain. Rounds that are too alike leave a gap on both sides."""
    patterns = own.problem.patterns.tossed
    units = some_units(patterns, _most_units(patterns))
    problem = replace(own.problem, patterns=units)
    excess, rate, size = Residuals.of(problem, own.point)
    squares = (excess**2 + _LEAST_VARIANCE) / (size * rate * (1 - rate) + _LEAST_VARIANCE)
    share: Floats = np.nan_to_num(label_probabilities(problem, own.point)).T[:, units.owner]
    n_cells = share.sum(axis=1) + 1e-9
    ratio = np.clip((share * squares).sum(axis=1) / n_cells, 1e-12, 1)
    return float(n_cells @ (ratio - 1 - np.log(ratio)) / 2 * patterns.n_units / len(units))


def _with_a_round_share(found: Rival) -> Rival:
    """People cut at 0.06, and the lowest round then lies at 0.0602."""
    if not (share := found.problem.mixture.min_share):
        return found
    for digits in range(1, 7):
        step = 10.0 ** (np.floor(np.log10(share)) + 1 - digits)
        problem = found.problem.changed(min_share=float(f"{share * (1 + 1e-9) // step * step:.6g}"))
        value = LogDensity(problem).value(found.point[None])[0]
        if value > found.log_likelihood - 2 * _CLEARLY_BETTER:
            break
    return refit(problem, found.point[None])
