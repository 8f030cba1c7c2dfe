"""Default answers on random small problems, against a grid and the sum over all labellings.

The problems have two coins, and may have rare heads, fixed weights, a fixed theta and labels.
"""

import argparse
from collections import Counter

import joblib
import numpy as np
from scipy.stats import binom, chi2

import bayes_coins as bc
from tests import truth

CHECKS = ("likelihood", "intervals", "posterior means", "posterior sds", "label probabilities")
_ERRORS_ALLOWED = 5  # Monte Carlo errors


def random_problem(rng: np.random.Generator) -> tuple[bc.Rounds, bc.Mixture, list]:
    n_rounds, scale = rng.integers(4, 13), rng.choice([1, 1, 1e-2, 1e-4])
    theta, weight = scale * rng.beta(0.8, 0.8, 2), rng.uniform(0.1, 0.9)
    tosses = (rng.integers(3, 60, n_rounds) / scale).astype(int)
    made_by = (rng.random(n_rounds) > weight).astype(int)
    known = rng.random(n_rounds) < rng.choice([0, 0, 0.25])
    labels = [int(coin) if told else None for coin, told in zip(made_by, known, strict=True)]
    weight = round(rng.choice([weight, 0.5, 0.49]), 2)
    mixture = bc.Mixture(
        2,
        weights=[weight, round(1 - weight, 2)] if rng.random() < 0.4 else "estimate",
        fixed={"B": theta[1]} if rng.random() < 0.15 else None,
        spread="none",
        labelled="random",
    )
    names = [None if coin is None else "AB"[coin] for coin in labels]
    return bc.Rounds(rng.binomial(tosses, theta[made_by]), tosses, labels=names), mixture, labels


def _grid(result: bc.Comparison, labels: list) -> tuple[list[np.ndarray], np.ndarray]:
    """Return theta A, theta B and weight A on a grid, and the log likelihood there."""
    rounds, coins = result.rounds, result.problem.coins
    rates = rounds.heads / rounds.tosses
    angles = np.linspace(
        0, np.arcsin(np.sqrt(min(1, 2 * rates.max() + 5 / rounds.tosses.min()))), 150
    )
    thetas = np.append(np.sin(angles) ** 2, 1)
    axes = [thetas if np.isnan(fixed) else [fixed] for fixed in coins.fixed_theta]
    weights = coins.fixed_weights
    axes.append(
        [0, *1 / (1 + np.geomspace(400, 1 / 400, 45)), 1] if weights is None else weights[:1]
    )
    a, b, w = np.meshgrid(*axes, indexing="ij", sparse=True)
    height = 0.0
    for heads, tosses, label in zip(rounds.heads, rounds.tosses, labels, strict=True):
        parts = w * binom.pmf(heads, tosses, a), (1 - w) * binom.pmf(heads, tosses, b)
        height = height + np.log((parts[0] + parts[1] if label is None else parts[label]) + 1e-300)
    if coins.exchangeable:
        height = np.where(a >= b, height, -np.inf)
    *values, height = np.broadcast_arrays(a, b, w, height)
    return values, height


def faults(seed: int) -> list[str]:
    rounds, mixture, labels = random_problem(np.random.default_rng(seed))
    try:
        result = bc.compare(rounds, mixture, seed=seed)
    except bc.NotConverged:
        return ["not converged"]
    table, coins, best = result.summary(), result.problem.coins, result.em.log_likelihood
    values, height = _grid(result, labels)
    likely = height > best - chi2.ppf(0.95, 1) / 2 + 0.01
    covered = [
        row.em_lower <= own[likely].min(initial=1) and own[likely].max(initial=0) <= row.em_upper
        for own, row in zip(values, table.itertuples(), strict=False)
    ]
    settings = {"labels": labels, "prior": coins.prior, "weights": coins.fixed_weights}
    settings["fixed"] = {1: coins.fixed_theta[1]} if mixture.fixed else {}
    means, squares, probabilities = truth.moments_by_labelling(
        rounds.heads, rounds.tosses, ordered=bool(coins.exchangeable), **settings
    )
    drawn, sds = table.iloc[:2].fillna(0), np.sqrt(np.maximum(squares - means**2, 0))
    slack = 0.01 * sds + 1e-6 * means  # the second for rounding in the sd of a fixed theta
    passed = (
        height.max() < best + 1e-6,
        all(covered),
        (abs(drawn["mean"] - means) <= _ERRORS_ALLOWED * drawn["mean_error"] + slack).all(),
        (abs(drawn["sd"] - sds) <= _ERRORS_ALLOWED * drawn["sd_error"] + slack).all(),
        (abs(result.labels()["posterior_A"] - probabilities) < 0.06).all(),
    )
    return [check for check, good in zip(CHECKS, passed, strict=True) if not good]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=300)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.problems)
    found = joblib.Parallel(-1)(joblib.delayed(faults)(seed) for seed in seeds)
    failed = Counter(check for checks in found for check in checks)
    print("| check | problems that failed |\n|---|---:|")
    for check in (*CHECKS, "not converged"):
        print(f"| {check} | {failed[check]} of {len(seeds)} |")
    if failed:
        by_seed = {seed: checks for seed, checks in zip(seeds, found, strict=True) if checks}
        raise SystemExit(f"Failed, by seed: {by_seed}")


if __name__ == "__main__":
    main()
