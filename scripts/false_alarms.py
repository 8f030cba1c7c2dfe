"""How often each finding is raised on data that the model fits, with clearly different coins."""

import argparse
from collections import Counter
from functools import partial

import joblib
import numpy as np

import bayes_coins as bc

KINDS = (
    "spread_added",
    "poor_fit",
    "fewer_coins_suffice",
    "missing_low_rounds",
    "items_dependent",
    "unit_disagrees",
    "not_identified",
    "several_modes",
)
TESTS = [[0.9, 0.8, 0.7, 0.85, 0.6], [0.05, 0.1, 0.02, 0.2, 0.1]]
CLONES = [[0.45, 0.45], [0.3, 0.02], [0.02, 0.2]]
TRUTHS = {
    "0.8, 0.3; 30 rounds of 20": ([0.8, 0.3], {"rounds": 30, "tosses": 20}),
    "0.8, 0.5; 300 rounds of 10": ([0.8, 0.5], {"rounds": 300, "tosses": 10}),
    "0.1, 0.01; 300 rounds of 50 to 200": (
        [0.1, 0.01],
        {"weights": [0.2, 0.8], "rounds": 300, "tosses": (50, 200)},
    ),
    "0.85, 0.5, 0.15; 200 rounds of 30": ([0.85, 0.5, 0.15], {"rounds": 200, "tosses": 30}),
    "0.3; 100 rounds of 1 to 100": ([0.3], {"rounds": 100, "tosses": (1, 100)}),
    "0.5, 0.2, spread 0.03; 300 rounds of 50 to 200": (
        [0.5, 0.2],
        {"rounds": 300, "tosses": (50, 200), "spread": 0.03},
    ),
    "five tests; 500 units": (TESTS, {"weights": [0.2, 0.8], "rounds": 500, "tosses": 1}),
    "five tests; 60 units, a fifth missing": (TESTS, {"rounds": 60, "tosses": 1, "missing": 0.2}),
    "three clones in two samples; 200 units": (CLONES, {"rounds": 200, "tosses": (40, 120)}),
    "0.6, 0.2; 40 units of three rounds": ([[0.6] * 3, [0.2] * 3], {"rounds": 40, "tosses": 8}),
    "0.02, 0.002; 200 units of two rounds": (
        [[0.02] * 2, [0.002] * 2],
        {"rounds": 200, "tosses": (20, 600)},
    ),
}


def simulated(name: str, seed: int) -> tuple[bc.Rounds, bc.Mixture]:
    theta, design = TRUTHS[name]
    data = bc.simulate(theta, seed=seed, **design).rounds
    if "units of" in name:  # the same rounds, summed and not told apart as items
        unit = np.repeat(np.arange(len(data)), data.heads.shape[1])
        data = bc.Rounds(data.heads.ravel(), data.tosses.ravel(), same_coin=unit)
    return data, bc.Mixture(len(theta), spread="shared" if "spread" in design else "auto")


def crowd(seed: int) -> tuple[bc.Rounds, bc.Mixture]:
    """Each task has two of ten regular workers, and every tenth a worker who never comes again."""
    rng = np.random.default_rng(seed)
    panels = [rng.choice(10, 3, replace=False) for _ in range(300)]
    for newcomer, panel in enumerate(panels[::10], 10):
        panel[0] = newcomer
    task = np.arange(300).repeat(3)
    heads = rng.random(900) < rng.choice([0.1, 0.85], 300)[task]
    return bc.Rounds(heads, 1, same_coin=task, items=np.concatenate(panels)), bc.Mixture()


def labelled_by_counts(seed: int) -> tuple[bc.Rounds, bc.Mixture]:
    made = bc.simulate([0.6, 0.3], [0.2, 0.8], rounds=200, tosses=15, seed=seed)
    labels = np.where(made.heads >= 8, np.array(["A", "B"])[made.true_labels], None)
    return bc.Rounds(made.heads, 15, labels=labels), bc.Mixture(labelled="random")


def zero_inflated(seed: int) -> tuple[bc.Rounds, bc.Mixture]:
    made = bc.simulate([0.35, 0], [0.7, 0.3], spread=0.04, rounds=40, tosses=(15, 25), seed=seed)
    return made.rounds, bc.Mixture(fixed={"B": 0}, spread="shared")


def floor_on_each_round(seed: int) -> tuple[bc.Rounds, bc.Mixture]:
    heads = bc.simulate([[0.04] * 3], rounds=600, tosses=30, min_heads=3, seed=seed).heads
    unit = np.arange(len(heads)).repeat(3)
    return bc.Rounds(heads.ravel(), 30, same_coin=unit), bc.Mixture(1, min_heads=3)


WORLDS = {name: partial(simulated, name) for name in TRUTHS} | {
    "a crowd with one-time workers": crowd,
    "labels picked by their counts": labelled_by_counts,
    "a coin fixed at 0, with a spread": zero_inflated,
    "a floor on each of a unit's rounds": floor_on_each_round,
}


def kinds_raised(name: str, seed: int) -> list[str]:
    return [finding.kind for finding in bc.compare(*WORLDS[name](seed), method="em").findings]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=300)
    replicates = parser.parse_args().replicates
    print(f"| thetas; data | {' | '.join(f'`{kind}`' for kind in KINDS)} |")
    print(f"|---{'|---:' * len(KINDS)}|")
    for name in WORLDS:
        found = joblib.Parallel(-1)(
            joblib.delayed(kinds_raised)(name, seed) for seed in range(replicates)
        )
        raised = Counter(kind for kinds in found for kind in kinds)
        rates = " | ".join(f"{raised[kind] / replicates:.1%}" for kind in KINDS)
        print(f"| {name} | {rates} |", flush=True)


if __name__ == "__main__":
    main()
