"""Whether intervals, flags and the choice of a model keep their promises, on simulated data."""

import argparse
from collections.abc import Callable
from functools import partial

import joblib
import numpy as np

import bayes_coins as bc

Scores = dict[str, tuple[float, float]]  # for each measure, a count and what it is out of


def _unsure_too(work: Callable, *arguments: object, **settings: object) -> object:
    try:
        return work(*arguments, **settings)
    except bc.NotConverged as unsure:
        return unsure.result


def _covered(name: str, true: object, lower: object, upper: object) -> Scores:
    inside = (np.asarray(lower) <= true) & (true <= np.asarray(upper))
    return {name: (inside.sum(), inside.size)}


def _lots(
    seed: int, theta: list, weights: list, spread: float, tosses: tuple, n_lots: int
) -> tuple:
    """Return each lot's coin, own rate, heads and tosses."""
    rng = np.random.default_rng(seed)
    coin = rng.choice(len(theta), n_lots, p=weights)
    rate, sizes = np.array(theta)[coin], rng.integers(*tosses, n_lots)
    if spread:
        rate = rng.beta(rate * (1 / spread - 1), (1 - rate) * (1 / spread - 1))
    return coin, rate, rng.binomial(sizes, rate), sizes


def intervals(spread: float, seed: int) -> Scores:
    theta = np.array([0.55, 0.2])
    _, rate, heads, tosses = _lots(seed, theta, [0.4, 0.6], spread, (30, 200), 300)
    result = _unsure_too(bc.compare, bc.Rounds(heads, tosses), engine="gibbs", seed=seed)
    thetas, rows = result.summary().iloc[:2], result.labels()
    ahead = result.predict(100)
    scores = {"a spread is added": (result.mixture.spread != "none", 1)}
    scores |= _covered("EM's intervals cover theta", theta, thetas["em_lower"], thetas["em_upper"])
    scores |= _covered("the posterior's cover theta", theta, thetas["lower"], thetas["upper"])
    scores |= _covered("rows' cover their rates", rate, rows["rate_lower"], rows["rate_upper"])
    later = np.random.default_rng([seed, 1]).binomial(100, rate)
    return scores | _covered("predictions cover", later, ahead["lower"], ahead["upper"])


def flags(spread: float, n_controls: int, seed: int) -> Scores:
    lots = partial(_lots, theta=[0.07, 0.02], spread=spread, tosses=(100, 300))
    coin, _, *counts = lots(seed, weights=[0.05, 0.95], n_lots=300)
    controls = [lots([seed, k], weights=np.eye(2)[k], n_lots=n_controls)[2:] for k in (0, 1)]
    labels = [None] * 300 + ["bad"] * n_controls + ["good"] * n_controls
    rounds = bc.Rounds(*map(np.concatenate, zip(counts, *controls, strict=True)), labels=labels)
    scores = {}
    for name, fitted in (("by default", "auto"), ("with plain coins", "none")):
        mixture = bc.Mixture(spread=fitted)
        result = _unsure_too(bc.compare, rounds, mixture, flag="bad", engine="gibbs", seed=seed)
        flagged = result.labels()["flagged"].to_numpy(bool)[:300]
        wrong = (flagged & (coin == 1)).sum()
        scores[f"false discovery rate {name}"] = wrong / max(1, flagged.sum()), 1
        if fitted == "auto":
            weight = result.summary().loc["weights[bad]"]
            scores |= _covered("the bad share is covered", 0.05, weight["lower"], weight["upper"])
    return scores


def all_units(theta: list, weights: list, design: dict, seed: int) -> Scores:
    made = bc.simulate(theta, weights, seed=seed, **design)
    mixture = bc.Mixture(len(theta), spread="none", min_heads=design["min_heads"])
    found = _unsure_too(bc.compare, made.rounds, mixture, seed=seed).to_dict()
    (low, high), drawn = found["em"]["all_units_interval"], found["posterior"]["all_units"]
    scores = _covered("EM's interval covers all units", made.all_units, low, high or np.inf)
    return scores | _covered("the posterior's does", made.all_units, drawn["lower"], drawn["upper"])


def choice(seed: int) -> Scores:
    rng = np.random.default_rng(seed)
    n_coins = 2 + seed % 3
    theta = np.linspace(0.85, 0.15, n_coins) + rng.uniform(-0.03, 0.03, n_coins)
    design = {"rounds": int(rng.choice([40, 100, 300])), "tosses": (40, 100), "seed": seed}
    made = bc.simulate(theta, rng.dirichlet([10] * n_coins), **design)
    found = _unsure_too(bc.choose, made.rounds, seed=seed, jobs=1).ranked[0].coins
    return {"the true number": (found == n_coins, 1), "more than that": (found > n_coins, 1)}


_SITES = {"rounds": 400, "tosses": (30, 90), "min_heads": 3}
_ANIMALS = {"rounds": 135, "tosses": 18, "min_heads": 1}
# Each with its number of data sets.
EXPERIMENTS = {
    "plain coins": (partial(intervals, 0), 600),
    "a spread of 0.03": (partial(intervals, 0.03), 400),
    **{
        f"flags; spread {spread}, {n} controls of each kind": (partial(flags, spread, n), 50)
        for spread in (0, 0.003)
        for n in (3, 20)
    },
    "400 sites, three reads or more": (partial(all_units, [0.45, 0.05], [0.5, 0.5], _SITES), 300),
    "135 animals on 18 nights": (partial(all_units, [0.06], [1], _ANIMALS), 600),
    "2 to 4 clear coins": (choice, 150),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the experiments with this in the name")
    options = parser.parse_args()
    print("| data | measure | share |\n|---|---|---:|")
    for name in (name for name in EXPERIMENTS if options.only in name):
        run, replicates = EXPERIMENTS[name]
        found = joblib.Parallel(-1)(joblib.delayed(run)(seed) for seed in range(replicates))
        for measure in found[0]:
            shares = np.array([np.divide(*scores[measure]) for scores in found])
            error = shares.std() / np.sqrt(shares.size)
            print(f"| {name} | {measure} | {shares.mean():.1%} ± {error:.1%} |", flush=True)


if __name__ == "__main__":
    main()
