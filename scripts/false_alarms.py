"""How often each finding is raised on data that the model fits, with clearly different coins."""

import argparse
from collections import Counter

import joblib

import bayes_coins as bc

KINDS = ("poor_fit", "one_coin_suffices", "boundary", "several_modes", "methods_disagree")
TRUTHS = {
    "0.8, 0.3; 30 rounds of 20": ([0.8, 0.3], "equal", 30, 20),
    "0.8, 0.5; 300 rounds of 10": ([0.8, 0.5], "equal", 300, 10),
    "0.1, 0.01; 300 rounds of 50 to 200": ([0.1, 0.01], [0.2, 0.8], 300, (50, 200)),
    "0.85, 0.5, 0.15; 200 rounds of 30": ([0.85, 0.5, 0.15], "equal", 200, 30),
    "0.3; 100 rounds of 1 to 100": ([0.3], "equal", 100, (1, 100)),
}


def kinds_raised(truth: tuple, seed: int) -> list[str]:
    theta, weights, rounds, tosses = truth
    data = bc.simulate(theta, weights, rounds=rounds, tosses=tosses, seed=seed).rounds
    result = bc.compare(data, bc.Mixture(len(theta)), engine="gibbs", seed=seed)
    return [finding.kind for finding in result.findings]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=1000)
    replicates = parser.parse_args().replicates
    print(
        f"| thetas; data | {' | '.join(f'`{kind}`' for kind in KINDS)} |"
        f"\n|---{'|---:' * len(KINDS)}|"
    )
    for name, truth in TRUTHS.items():
        found = joblib.Parallel(-1)(
            joblib.delayed(kinds_raised)(truth, s) for s in range(replicates)
        )
        raised = Counter(kind for kinds in found for kind in kinds)
        rates = " | ".join(f"{raised[kind] / replicates:.1%}" for kind in KINDS)
        print(f"| {name} | {rates} |", flush=True)


if __name__ == "__main__":
    main()
