"""Simulation-based calibration of the samplers.

Draw parameters from the prior and data from them. If the sampler is right, the rank of the truth
among the posterior's draws is uniform. A sampler that is broken on purpose must fail the same test.
"""

import argparse
import zlib
from dataclasses import dataclass, replace

import joblib
import numpy as np
from scipy.stats import chisquare

import bayes_coins as bc
from bayes_coins.posterior.tree_groups import parameter_draws
from em_baseline.model.density import LogDensity
from em_baseline.model.generating import replicate
from em_baseline.model.naming import theta_order
from em_baseline.model.priors import draw_prior
from em_baseline.model.problem import prepare
from em_baseline.model.space import permute

N_UNITS, TOSSES, KEPT, BINS = 30, 15, 99, 10
FALSE_ALARM = 0.001  # for each row, over all of its quantities
PARTS = ("spread", "items", "covariates", "weight covariates", "floor")
LATER_PARTS = [("unit effect",), ("unit effect", "items")]  # these refuse some of the others


@dataclass(frozen=True)
class Setting:
    engine: str
    coins: int
    parts: tuple[str, ...] = ()  # of PARTS, "label" or "unit effect"
    broken: bool = False

    @property
    def mixture(self) -> bc.Mixture:
        """Under a floor the priors keep away from coins that could never be recorded."""
        floor = "floor" in self.parts
        return bc.Mixture(
            self.coins,
            prior=(3, 3) if floor else (1, 1),
            spread="shared" if "spread" in self.parts else "none",
            spread_prior=(1, 5) if floor else (1, 1),
            min_share=0.2 * floor,
            labelled="random",
            unit_effect="shared" if "unit effect" in self.parts else "none",
        )


def _design(parts: tuple[str, ...], rng: np.random.Generator) -> tuple[np.ndarray, dict]:
    """Return the tosses (unit, item), 0 where an item is missing, and any covariates."""
    tosses, columns = np.full((N_UNITS, 3 if "items" in parts else 1), TOSSES), {}
    if "items" in parts:
        tosses = 5 * (rng.random(tosses.shape) > [0, 0.2, 0.4])
    if "label" in parts:  # a short round names its coin only weakly, so there are several modes
        tosses[0] = 2
    if "covariates" in parts:
        columns["covariates"] = {"dose": rng.uniform(0, 50, N_UNITS)}
    if "weight covariates" in parts:
        columns["weight_covariates"] = {"site": np.arange(N_UNITS) % 2}
    return tosses, columns


def ranks_of_truth(setting: Setting, number: int) -> np.ndarray:
    """Return the ranks of each parameter, and of the log likelihood."""
    rng = np.random.default_rng([setting.coins, zlib.crc32(repr(setting.parts).encode()), number])
    (tosses, columns), mixture = _design(setting.parts, rng), setting.mixture

    def rounds_of(heads: np.ndarray, **more: object) -> bc.Rounds:
        table = (heads, tosses) if "items" in setting.parts else (heads[:, 0], tosses[:, 0])
        return bc.Rounds(*table, **columns, **more)

    blank = rounds_of(tosses)
    problem = prepare(blank, mixture)
    space, truth = problem.space, draw_prior(problem.space, (), rng)
    heads = np.zeros_like(tosses)
    made_by, heads[tosses > 0] = replicate(problem, blank.units(problem.patterns), truth, rng)
    labels = ["ABC"[made_by[0]] if "label" in setting.parts else None] + [None] * (N_UNITS - 1)
    # The broken sampler counts every round twice, as a slip in merging patterns would.
    seen = rounds_of(heads, labels=labels, counts=1 + setting.broken)
    try:
        tree = bc.sample(seen, mixture, engine=setting.engine, seed=number)
    except bc.NotConverged as unsure:  # leaving it out would bias the ranks
        tree = unsure.result
    problem = prepare(rounds_of(heads, labels=labels), mixture)
    draws = space.unconstrain_draws(parameter_draws(tree, space)).reshape(-1, *space.shape)
    points = np.concatenate([truth[None], draws[np.linspace(0, len(draws) - 1, KEPT).astype(int)]])
    points = permute(points, theta_order(space, points, problem.coins.exchangeable))
    parameters = space.constrain(points)
    values = [entry.of(parameters) for entry in space.distinct_entries]
    table = np.column_stack([*values, LogDensity(problem).value(points)])
    return (table[1:] < table[0]).sum(axis=0)


def smallest_p_value(setting: Setting, replicates: int, jobs: int = -1) -> float:
    """Return the least chi-square p-value over the quantities, corrected for their number."""
    work = (joblib.delayed(ranks_of_truth)(setting, number) for number in range(replicates))
    ranks = np.array(joblib.Parallel(jobs)(work))
    counts = [np.bincount(column * BINS // (KEPT + 1), minlength=BINS) for column in ranks.T]
    return min(1.0, len(counts) * float(chisquare(counts, axis=1).pvalue.min()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=500)
    parser.add_argument("--only", default="", help="run the settings that mention this")
    options = parser.parse_args()
    settings = [
        Setting(engine, coins, parts)
        for engine, coins in (("gibbs", 2), ("gibbs", 3), ("auto", 2))
        for parts in ((), ("label",))
    ]
    settings += [Setting("auto", 2, parts) for parts in (*zip(PARTS), PARTS)]
    settings += [replace(setting, broken=True) for setting in (settings[0], settings[-6])]
    settings += [Setting("auto", 2, parts) for parts in LATER_PARTS]
    print("| engine | coins | with | p-value | ranks |\n|---|---:|---|---:|---|")
    as_expected = True
    for setting in (setting for setting in settings if options.only in repr(setting)):
        slow = setting.parts == PARTS  # a fit takes fifty times as long
        p_value = smallest_p_value(setting, options.replicates // (5 if slow else 1))
        uniform = p_value > FALSE_ALARM
        as_expected &= uniform != setting.broken
        print(
            f"| {setting.engine}{', broken on purpose' * setting.broken} | {setting.coins} "
            f"| {', '.join(setting.parts)} | {p_value:.2g} "
            f"| {'uniform' if uniform else 'not uniform'} |",
            flush=True,
        )
    raise SystemExit(not as_expected)


if __name__ == "__main__":
    main()
