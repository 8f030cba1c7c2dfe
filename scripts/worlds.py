"""The defaults' rates in simulated worlds, most of which are a little off the fitted model."""

import argparse
from collections.abc import Callable
from functools import partial

import joblib
import numpy as np
from scipy.special import expit, logit

import bayes_coins as bc

type Measures = dict[str, float]
type World = Callable[[np.random.Generator], Measures]


def compared(
    rounds: bc.Rounds, mixture: bc.Mixture | None = None, **options: object
) -> bc.Comparison:
    """Fit with default settings, but by gibbs and with half the draws, to save time."""
    try:
        return bc.compare(rounds, mixture, engine="gibbs", draws=500, seed=1, **options)
    except bc.NotConverged as unsure:  # leaving it out would flatter the rates
        return unsure.result


def own_rates(
    rng: np.random.Generator, means: np.ndarray, spread: float = 0, sd: float = 0
) -> np.ndarray:
    """Scatter rates round their means: as a beta with this spread, or else as a logit-normal."""
    if spread:
        return rng.beta(means * (1 / spread - 1), (1 - means) * (1 / spread - 1))
    return expit(logit(means) + sd * rng.standard_normal(means.shape))


def covered(true: object, lower: object, upper: object) -> float:
    return float(np.mean((np.asarray(lower) <= true) & (true <= np.asarray(upper))))


def two_coins(
    theta: tuple, share: float, n: int, tosses: tuple, rng: np.random.Generator, **scatter: float
) -> Measures:
    means = np.where(rng.random(n) < share, *theta)
    rates = own_rates(rng, means, **scatter)
    sizes = rng.integers(*tosses, n, endpoint=True)
    rounds = bc.Rounds(rng.binomial(sizes, rates), sizes)
    result = compared(rounds, method="sample")
    thetas = result.summary().iloc[:2]
    rows = result.labels()
    measures = {
        "thetas covered": covered(theta, thetas["lower"], thetas["upper"]),
        "rows' rates covered": covered(rates, rows["rate_lower"], rows["rate_upper"]),
    }
    if not scatter:
        plain = compared(rounds, bc.Mixture(spread="none"), method="sample").summary().iloc[:2]
        widths = (thetas["upper"] - thetas["lower"]) / (plain["upper"] - plain["lower"])
        measures["reported plain"] = result.mixture.spread == "none"
        measures["width over plain coins'"] = widths.mean()
    return measures


def occupancy(
    n: int, occupied: float, visits: int, detection: float, spread: float, rng: np.random.Generator
) -> Measures:
    rates = own_rates(rng, np.full(n, detection), spread) * (rng.random(n) < occupied)
    rounds = bc.Rounds(rng.binomial(visits, rates), visits)
    weight = compared(rounds, bc.Mixture(fixed={"B": 0}), method="sample").posterior.weights[0]
    return {"occupancy covered": covered(occupied, weight.lower, weight.upper)}


def _excludes_no_effect(result: bc.Comparison) -> bool:
    slope = result.posterior.slopes[0][0]
    return not slope.lower <= 0 <= slope.upper


def trial(
    rate: float,
    n: int,
    tosses: tuple,
    rng: np.random.Generator,
    odds_ratio: float = 1,
    **scatter: float,
) -> Measures:
    treated = np.arange(n) % 2
    rates = own_rates(rng, expit(logit(rate) + np.log(odds_ratio) * treated), **scatter)
    sizes = rng.integers(*tosses, n, endpoint=True)
    rounds = bc.Rounds(rng.binomial(sizes, rates), sizes, covariates={"treated": treated})
    is_declared = _excludes_no_effect(compared(rounds, method="sample"))
    if odds_ratio != 1:
        return {"the effect is found": is_declared}
    by_em = compared(rounds, method="em")
    lower, upper = by_em.em.intervals().slopes[0, 0]
    is_unwarned = not lower <= 0 <= upper and not by_em.finding("few_units")
    return {"false positives": is_declared, "by EM, with no warning": is_unwarned}


def centres(n: int, periods: int, sd: float, rng: np.random.Generator) -> Measures:
    centre = np.arange(n).repeat(periods)
    heads = rng.binomial(30, expit(rng.normal(-1.2, sd, n))[centre])
    covariates = {"treated": centre % 2, "period": np.tile(np.arange(periods), n)}
    rounds = bc.Rounds(heads, 30, same_coin=centre, covariates=covariates)
    return {"false positives": _excludes_no_effect(compared(rounds, method="sample"))}


def animals(n: int, nights: int, caught: float, rng: np.random.Generator) -> Measures:
    heads = rng.binomial(nights, caught, n)
    result = compared(bc.Rounds(heads[heads > 0], nights), bc.Mixture(1, min_heads=1), method="em")
    return {"reported plain": result.mixture.spread == "none"}


def small_arm(large: tuple, small: tuple, rng: np.random.Generator) -> Measures:
    tosses, rates = zip(large, small, strict=True)
    rounds = bc.Rounds(rng.binomial(tosses, rates), tosses, labels=["A", "B"])
    theta = compared(rounds, method="sample").posterior.theta[1]
    return {"B covered": covered(rates[1], theta.lower, theta.upper)}


def lots(
    n: int,
    bad_share: float,
    good: dict,
    bad: dict,
    n_controls: int,
    rng: np.random.Generator,
    tosses: tuple = (200, 200),
) -> Measures:
    """`good` and `bad` hold a mean and how it scatters."""
    is_bad = np.append(rng.random(n) < bad_share, np.arange(2 * n_controls) < n_controls)
    labels = [None] * n + ["A"] * n_controls + ["B"] * n_controls

    def rates(mean: float, **scatter: float) -> np.ndarray:
        return own_rates(rng, np.full(is_bad.size, mean), **scatter)

    sizes = rng.integers(*tosses, is_bad.size, endpoint=True)
    heads = rng.binomial(sizes, np.where(is_bad, rates(**bad), rates(**good)))
    result = compared(bc.Rounds(heads, sizes, labels=labels), flag="A", method="sample")
    flagged = result.rows().flags.by_pattern[result.rounds.pattern_of_row]
    if not bad_share:
        return {"sets with any flag": flagged.any()}
    return {
        "false discoveries": (flagged & ~is_bad).sum() / max(1, flagged.sum()),
        "bad lots found": (flagged & is_bad).sum() / max(1, is_bad[:n].sum()),
    }


def four_items(rng: np.random.Generator) -> Measures:
    theta = np.array([[0.95, 0.94, 0.93, 0.77], [0.71, 0.33, 0.35, 0.13]])
    rounds = bc.simulate(
        theta, [0.28, 0.72], rounds=216, tosses=1, seed=int(rng.integers(10**9))
    ).rounds
    upper = compared(rounds, method="em").em.intervals().theta[1, 1:, 1]
    return {"a low rate's interval runs past 0.9": (upper > 0.9).any()}


def crowd(sensitivities: tuple[float, float], rng: np.random.Generator) -> Measures:
    """30 raters, of whom three see each of 200 cases."""
    sensitivity = rng.uniform(*sensitivities, 30)
    specificity = rng.uniform(0.9, 0.98, 30)
    is_positive = rng.random((200, 1)) < 0.2
    says_yes = rng.random((200, 30)) < np.where(is_positive, sensitivity, 1 - specificity)
    was_asked = rng.random((200, 30)).argsort(axis=1) < 3
    ratings = np.where(was_asked, np.where(says_yes, "yes", "no"), None)
    rounds = bc.Rounds.from_answers({f"r{rater}": ratings[:, rater] for rater in range(30)})
    chances = compared(rounds, bc.Mixture(raters=True), method="sample").draws()[0]
    found = np.median(chances[:, :, 1, 1::2], axis=(0, 1))
    return {"bias of the sensitivities": (found - sensitivity).mean()}


def guesser(rng: np.random.Generator) -> Measures:
    careful = dict(zip("abcde", 0.025 + 0.875 * np.eye(5), strict=True))
    chances = dict.fromkeys("1234", careful) | {"guesser": dict.fromkeys("abcde", [0.2] * 5)}
    drawn = bc.simulate_answers(chances, rounds=50, seed=int(rng.integers(10**9)))
    result = compared(drawn.rounds, bc.Mixture(raters=True), method="sample")
    return {"the guesser's accuracy": result.rater_accuracy["guesser"].value}


def subclone(n_samples: int, depth: int, size: int, rng: np.random.Generator) -> Measures:
    clones = np.full((3, n_samples), 0.001)
    clones[0] = 0.42
    clones[1:, 0] = 0.25
    clones[2, 1] = 0.06
    rounds = bc.Rounds(rng.binomial(depth, clones.repeat([60, 40, size], axis=0)), depth)
    try:
        choice = bc.choose(rounds, seed=1, jobs=1, draws=500)
    except bc.NotConverged as unsure:
        choice = unsure.result
    return {"found, or left open": choice.coins_settled[1] >= 3}


_APART = partial(two_coins, (0.55, 0.2), 0.4)
_CLOSE = partial(two_coins, (0.35, 0.2), 0.2, 300, (40, 60))
_GOOD = {"mean": 0.02, "spread": 0.003}
_BAD = {"mean": 0.07, "spread": 0.003}
_LONG_TAILED = ({"mean": 0.02, "sd": 0.6}, {"mean": 0.11, "sd": 0.3})

# The defaults were designed for these. Each comes with its number of data sets.
DESIGNED_FOR: dict[str, tuple[World, int]] = {
    "0.55 and 0.2, 30 rounds of about 100, spread 0.01": (
        partial(_APART, 30, (80, 120), spread=0.01),
        60,
    ),
    "the same, 12 rounds, spread 0.03": (partial(_APART, 12, (80, 120), spread=0.03), 60),
    "the same, 30 rounds, spread 0.004": (partial(_APART, 30, (80, 120), spread=0.004), 60),
    "the same, no spread": (partial(_APART, 30, (80, 120)), 60),
    "0.35 and 0.2, 300 rounds of about 50, spread 0.01": (partial(_CLOSE, spread=0.01), 30),
    "the same two, no spread": (_CLOSE, 30),
    "200 sites, 5 visits at 0.35, spread 0.15": (partial(occupancy, 200, 0.6, 5, 0.35, 0.15), 60),
    "no effect: 40 litters, spread 0.15": (partial(trial, 0.2, 40, (8, 14), spread=0.15), 40),
    "no effect: 20 clusters, spread 0.02": (partial(trial, 0.2, 20, (100, 300), spread=0.02), 40),
    "no effect: 12 large clusters, spread 0.01": (
        partial(trial, 0.2, 12, (500, 1500), spread=0.01),
        40,
    ),
    "an odds ratio of 1.3: 20 clusters, no spread": (
        partial(trial, 0.2, 20, (100, 300), odds_ratio=1.3),
        40,
    ),
    "no effect: 24 centres of 4 periods, sd 0.5": (partial(centres, 24, 4, 0.5), 10),
    "200 animals, caught on 15% of 8 nights": (partial(animals, 200, 8, 0.15), 100),
    "10 in 100,000 beside 200 tosses at 0.003": (
        partial(small_arm, (100_000, 1e-4), (200, 0.003)),
        100,
    ),
    "300 lots, none bad": (partial(lots, 300, 0, {"mean": 0.02}, _BAD, 0, tosses=(100, 300)), 10),
    "300 lots, 5% bad, no controls": (partial(lots, 300, 0.05, _GOOD, _BAD, 0), 20),
    "the same, 5 controls of each": (partial(lots, 300, 0.05, _GOOD, _BAD, 5), 20),
    "300 lots with a long tail, 5% bad": (partial(lots, 300, 0.05, *_LONG_TAILED, 5), 20),
    "2,000 such lots, 2% bad": (partial(lots, 2000, 0.02, *_LONG_TAILED, 5), 20),
    "216 people, four yes/no items": (four_items, 30),
    "30 raters with sensitivities of 0.75 to 0.95": (partial(crowd, (0.75, 0.95)), 6),
    "30 raters with sensitivities of 0.55 to 0.75": (partial(crowd, (0.55, 0.75)), 6),
    "four raters and one who guesses, 20% right": (guesser, 6),
    "a subclone of 3 sites in 8 samples": (partial(subclone, 8, 80, 3), 10),
}
# These played no part in choosing any rule.
HELD_OUT: dict[str, tuple[World, int]] = {
    "0.7 and 0.4, 50 rounds of about 60, sd 0.15": (
        partial(two_coins, (0.7, 0.4), 0.5, 50, (40, 80), sd=0.15),
        30,
    ),
    "0.9 and 0.6, 20 rounds of about 300, sd 0.2": (
        partial(two_coins, (0.9, 0.6), 0.3, 20, (200, 400), sd=0.2),
        30,
    ),
    "0.05 and 0.01, 80 rounds of about 750, spread 0.001": (
        partial(two_coins, (0.05, 0.01), 0.3, 80, (500, 1000), spread=0.001),
        30,
    ),
    "0.8 and 0.3, 100 rounds of about 10, spread 0.05": (
        partial(two_coins, (0.8, 0.3), 0.5, 100, (5, 15), spread=0.05),
        30,
    ),
    "0.6 and 0.3, 8 rounds of about 1,000, spread 0.002": (
        partial(two_coins, (0.6, 0.3), 0.5, 8, (800, 1200), spread=0.002),
        30,
    ),
    "0.7 and 0.4, 50 rounds of about 60, no spread": (
        partial(two_coins, (0.7, 0.4), 0.5, 50, (40, 80)),
        30,
    ),
    "120 sites, 8 visits at 0.25, spread 0.1": (partial(occupancy, 120, 0.4, 8, 0.25, 0.1), 30),
    "400 sites, 4 visits at 0.5, spread 0.08": (partial(occupancy, 400, 0.7, 4, 0.5, 0.08), 30),
    "no effect: 30 clinics at 0.05, sd 0.4": (partial(trial, 0.05, 30, (100, 500), sd=0.4), 20),
    "no effect: 8 schools at 0.5, sd 0.3": (partial(trial, 0.5, 8, (200, 400), sd=0.3), 20),
    "no effect: 100 small wards, spread 0.05": (
        partial(trial, 0.3, 100, (10, 30), spread=0.05),
        20,
    ),
    "an odds ratio of 2: 30 clusters, sd 0.3": (
        partial(trial, 0.1, 30, (50, 150), odds_ratio=2, sd=0.3),
        20,
    ),
    "no effect: 12 centres of 3 periods, sd 0.8": (partial(centres, 12, 3, 0.8), 10),
    "80 animals, caught on 30% of 5 nights": (partial(animals, 80, 5, 0.3), 50),
    "50 in a million beside 1,000 tosses at 0.002": (
        partial(small_arm, (10**6, 5e-5), (1000, 0.002)),
        50,
    ),
    "a rate of 0.001 beside 40 tosses at 0.04": (
        partial(small_arm, (20_000, 1e-3), (40, 0.04)),
        50,
    ),
    "100 lots at 0.1 with sd 0.3, none bad": (
        partial(lots, 100, 0, {"mean": 0.1, "sd": 0.3}, _BAD, 0),
        10,
    ),
    "500 lots, 10% bad at 0.15 against 0.05, spread 0.01": (
        partial(lots, 500, 0.1, {"mean": 0.05, "spread": 0.01}, {"mean": 0.15, "spread": 0.01}, 3),
        10,
    ),
    "200 lots, 10% bad at 0.3 against 0.1, sd 0.35": (
        partial(lots, 200, 0.1, {"mean": 0.1, "sd": 0.35}, {"mean": 0.3, "sd": 0.35}, 0),
        10,
    ),
    "plain lots, 5% bad at 0.08 against 0.02": (
        partial(lots, 300, 0.05, {"mean": 0.02}, {"mean": 0.08}, 2),
        10,
    ),
    "a subclone of 4 sites in 12 samples": (partial(subclone, 12, 60, 4), 6),
}


def rates_in(world: World, n_sets: int, jobs: int = -1) -> dict[str, tuple[float, float]]:
    """Return each measure's mean, and its Monte Carlo error."""
    work = (joblib.delayed(world)(np.random.default_rng(seed)) for seed in range(n_sets))
    by_set = joblib.Parallel(jobs)(work)
    rates = {}
    for name in by_set[0]:
        values = np.array([measures[name] for measures in by_set], dtype=float)
        rates[name] = values.mean(), values.std() / np.sqrt(n_sets)
    return rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the worlds with this in the name")
    parser.add_argument("--times", type=float, default=1, help="multiply the numbers of sets")
    options = parser.parse_args()
    print("| world | sets | rates |\n|---|---:|---|")
    for name, (world, n_sets) in (DESIGNED_FOR | HELD_OUT).items():
        if options.only not in name:
            continue
        n_sets = max(2, round(n_sets * options.times))
        rates = [
            f"{measure} {mean:.2f}"
            if measure.startswith("width")
            else f"{measure} {mean:.0%} ± {100 * error:.0f}"
            for measure, (mean, error) in rates_in(world, n_sets).items()
        ]
        print(f"| {name} | {n_sets} | {'; '.join(rates)} |", flush=True)


if __name__ == "__main__":
    main()
