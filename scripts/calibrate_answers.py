"""Simulation-based calibration with answers, some of them missing, and with raters.

The truth is drawn here in plain NumPy, and not by the product's own forward model.
"""

import argparse

import joblib
import numpy as np
from scipy.stats import chisquare

import bayes_coins as bc
from scripts.calibrate import BINS, FALSE_ALARM, KEPT

N_UNITS, N_ITEMS, N_ANSWERS, MISSING = 40, 4, 3, 0.2
ANSWERS = np.array(["x", "y", "z"], dtype=object)
RATERS_PRIOR = 1 + 5 * np.eye(N_ANSWERS)  # fixed, since the default one follows the data


def ranks_of_truth(number: int, *, raters: bool, broken: bool) -> np.ndarray | None:
    """Rank the weights and the first item's chances; of exchangeable coins, the heavier first."""
    rng = np.random.default_rng([int(raters), number])
    prior = RATERS_PRIOR if raters else np.ones((2, N_ANSWERS))
    weights = rng.dirichlet(np.ones(len(prior)))
    chances = np.array([rng.dirichlet(row, N_ITEMS) for row in prior])  # (coin, item, answer)
    labels = rng.choice(len(prior), N_UNITS, p=weights)
    answers = ANSWERS[rng.multinomial(1, chances[labels]).argmax(axis=-1)]
    answers[rng.random(answers.shape) < MISSING] = None
    if any(len(set(column) - {None}) < N_ANSWERS for column in answers.T):
        return None  # a choice by the data alone leaves the ranks uniform

    columns = {f"q{item}": column for item, column in enumerate(answers.T)}
    rounds = bc.Rounds.from_answers(columns, counts=1 + 3 * broken)
    mixture = bc.Mixture(raters=True, prior=prior.tolist()) if raters else bc.Mixture(2)
    try:
        tree = bc.sample(rounds, mixture, engine="gibbs", seed=number)
    except bc.NotConverged as unsure:
        tree = unsure.result
    kept = tree["posterior"].to_dataset().stack(sample=("chain", "draw")).transpose("sample", ...)
    kept = kept.isel(sample=np.linspace(0, kept.sizes["sample"] - 1, KEPT).astype(int))
    all_weights = np.vstack([weights, kept["weights"]])
    first_item = np.concatenate([chances[None, :, 0], kept["chances"][..., :N_ANSWERS]])
    table = np.concatenate([all_weights[..., None], first_item], axis=-1)
    if not raters:
        table = np.take_along_axis(table, np.argsort(-all_weights)[..., None], axis=1)
    return np.ravel((table[1:] < table[0]).sum(axis=0))


def smallest_p_value(replicates: int, jobs: int = -1, **setting: bool) -> float:
    work = (joblib.delayed(ranks_of_truth)(number, **setting) for number in range(replicates))
    ranks = np.array([found for found in joblib.Parallel(jobs)(work) if found is not None])
    counts = [np.bincount(column * BINS // (KEPT + 1), minlength=BINS) for column in ranks.T]
    return min(1.0, len(counts) * float(chisquare(counts, axis=1).pvalue.min()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    as_expected = True
    for raters, broken in ((False, False), (True, False), (False, True)):
        p_value = smallest_p_value(options.replicates, options.jobs, raters=raters, broken=broken)
        as_expected &= (p_value > FALSE_ALARM) != broken
        name = "raters" if raters else "answers"
        print(f"| gibbs{', broken on purpose' * broken} | {name} | {p_value:.2g} |", flush=True)
    raise SystemExit(not as_expected)


if __name__ == "__main__":
    main()
