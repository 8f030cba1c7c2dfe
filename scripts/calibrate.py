"""Simulation-based calibration of the samplers.

Draw parameters from the prior and data from them. If the sampler is right, the rank of the truth
among the posterior's draws is uniform. A sampler that is broken on purpose must fail the same test.
"""

import argparse
from dataclasses import dataclass

import joblib
import numpy as np
from scipy.stats import chisquare

import bayes_coins as bc
from em_baseline.model.naming import theta_order
from em_baseline.model.objective import Objective
from em_baseline.model.problem import prepare
from em_baseline.model.space import permute

N_ROUNDS, TOSSES, KEPT, BINS = 30, 15, 99, 10
FALSE_ALARM = 0.001  # for each row, over all of its quantities


@dataclass(frozen=True)
class Setting:
    engine: str
    coins: int
    labelled: bool
    broken: bool = False


def ranks_of_truth(setting: Setting, replicate: int) -> np.ndarray:
    """Return the ranks of each theta and weight, and of the log likelihood."""
    rng = np.random.default_rng([setting.coins, setting.labelled, replicate])
    theta, weights = rng.random(setting.coins), rng.dirichlet(np.ones(setting.coins))
    made_by = rng.choice(setting.coins, N_ROUNDS, p=weights)
    # The labelled round is short, so it names its coin only weakly and there are several modes.
    tosses = np.append(2 if setting.labelled else TOSSES, np.full(N_ROUNDS - 1, TOSSES))
    labels = ["ABC"[made_by[0]] if setting.labelled else None] + [None] * (N_ROUNDS - 1)
    rounds = bc.Rounds(rng.binomial(tosses, theta[made_by]), tosses, labels=labels)
    mixture = bc.Mixture(setting.coins, prior=(1, 1), labelled="random")
    # The broken sampler counts every round twice, as a slip in merging patterns would.
    seen = bc.Rounds(rounds.heads, tosses, labels=labels, counts=1 + setting.broken)
    posterior = bc.sample(seen, mixture, engine=setting.engine, seed=replicate)["posterior"]
    problem = prepare(rounds, mixture)
    space, kept = problem.space, np.linspace(0, 3999, KEPT).astype(int)
    draws = {
        name: posterior[name].values.reshape(-1, setting.coins)[kept]
        for name in ("theta", "weights")
    }
    points = space.unconstrain(
        {
            name: np.vstack([true, draws[name]])
            for name, true in (("theta", theta), ("weights", weights))
        }
    )
    points = permute(points, theta_order(space, points, problem.coins.exchangeable))
    values = np.column_stack([*space.constrain(points).values(), Objective(problem).value(points)])
    return (values[1:] < values[0]).sum(axis=0)


def smallest_p_value(setting: Setting, replicates: int, jobs: int = -1) -> float:
    """Return the least chi-square p-value over the quantities, corrected for their number."""
    work = (joblib.delayed(ranks_of_truth)(setting, replicate) for replicate in range(replicates))
    ranks = np.array(joblib.Parallel(jobs)(work))
    counts = [np.bincount(column * BINS // (KEPT + 1), minlength=BINS) for column in ranks.T]
    return min(1.0, len(counts) * float(chisquare(counts, axis=1).pvalue.min()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=1000)
    replicates = parser.parse_args().replicates
    settings = [
        Setting(engine, coins, labelled)
        for engine in ("gibbs", "auto")
        for coins in (2, 3)
        for labelled in (False, True)
    ]
    print("| engine | coins | labels | p-value | ranks |\n|---|---:|---|---:|---|")
    as_expected = True
    for setting in [*settings, Setting("gibbs", 2, False, True), Setting("gibbs", 3, True, True)]:
        p_value = smallest_p_value(setting, replicates)
        uniform = p_value > FALSE_ALARM
        as_expected &= uniform != setting.broken
        print(
            f"| {setting.engine}{', broken on purpose' * setting.broken} | {setting.coins} "
            f"| {'one' if setting.labelled else 'none'} | {p_value:.2g} "
            f"| {'uniform' if uniform else 'not uniform'} |",
            flush=True,
        )
    raise SystemExit(not as_expected)


if __name__ == "__main__":
    main()
