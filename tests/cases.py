"""Random small problems: plain counts, and cases in which any part of the model may be on."""

from dataclasses import dataclass

import numpy as np

import em_baseline as em
from em_baseline.model.problem import prepare

WITH_A_UNIT_EFFECT = 1000  # the first of the seeds that have one


def seeds(n):
    """Return so many seeds, and a quarter as many again for each later part."""
    return [*range(n), *range(WITH_A_UNIT_EFFECT, WITH_A_UNIT_EFFECT + n // 4)]


@dataclass
class Unit:
    cells: list  # of (item, covariates less their reference, heads, tosses)
    z: np.ndarray
    label: int | None
    count: int


@dataclass
class Case:
    mixture: em.Mixture
    units: list = None
    rounds: em.Rounds = None
    x_scale: np.ndarray = None
    z_scale: np.ndarray = None

    def recorded(self, heads, tosses):
        return heads >= self.mixture.min_heads and heads >= self.mixture.min_share * tosses - 1e-9


def random_case(seed, n_units=14, **settings):
    rng = np.random.default_rng([seed, 77])

    def either(*choices):
        return choices[rng.integers(len(choices))]

    n_coins, n_items = either(1, 2, 2, 3, 3), either(1, 1, 2, 3)
    drawn = {
        "weights": either("estimate", "estimate", "equal", rng.dirichlet([5] * n_coins).tolist()),
        "fixed": either(None, None, {"B": 0.3}, {"B": 0}) if n_coins > 1 else None,
        "prior": either((1, 1), (2, 3.5), (0.7, 1)),
        "weight_prior": either(1, 2.5),
        "spread": either("none", "shared", "by-coin"),
        "spread_prior": either((1, 1), (1.5, 9)),
        "slopes": either("shared", "by-coin"),
        "labelled": either("chosen", "random"),
        **either({}, {}, {"min_heads": 2}, {"min_share": 0.15}, {"min_heads": 1, "min_share": 0.3}),
    }
    if seed >= WITH_A_UNIT_EFFECT:
        drawn |= {"unit_effect": either("shared", "by-coin"), "min_heads": 0, "min_share": 0}
    case = Case(em.Mixture(**{"coins": n_coins} | drawn | settings))
    with_x, with_z, with_labels = rng.random(3) < 0.5
    rates, rows = rng.uniform(0.1, 0.9, (2, n_items)), []
    for unit in range(n_units):
        present = np.flatnonzero((rng.random(n_items) < 0.8) | (unit < 2)).tolist() or [0]
        tosses, kind = rng.integers(3, 25, len(present)), rng.integers(2)
        while not any(
            map(
                case.recorded,
                heads := rng.binomial(tosses, rates[kind, present]),
                tosses,
                strict=True,
            )
        ):
            pass
        label = 0 if with_labels and unit % 5 == 0 else None
        z, count = rng.normal(50, 9), either(1, 1, 3) if n_items == 1 else 1
        for item, h, n in zip(present, heads, tosses, strict=True):
            rows.append((unit, item, h, n, rng.normal(3, 2), len(rows) % 3 == 1, z, label, count))
    unit, item, heads, tosses, dose, arm, age, label, count = map(np.array, zip(*rows, strict=True))
    first = np.unique(unit, return_index=True)[1]
    case.rounds = em.Rounds(
        heads,
        tosses,
        counts=count,
        labels=[None if coin is None else "A" for coin in label],
        **({"same_coin": unit, "items": item} if n_items > 1 else {}),
        covariates={"dose": dose, "arm": np.where(arm, "new", "first")} if with_x else None,
        weight_covariates={"age": age} if with_z else None,
    )
    doses, ages = np.repeat(dose, count), np.repeat(age[first], count[first])
    case.x_scale, case.z_scale = np.array([doses.std(), 1]), np.array([ages.std()])
    x = np.column_stack([dose - doses.mean(), arm])
    case.units = [
        Unit(
            [(item[r], x[r], heads[r], tosses[r]) for r in np.flatnonzero(unit == unit[row])],
            np.array([age[row] - ages.mean()]),
            label[row],
            count[row],
        )
        for row in first
    ]
    return case


def random_counts(seed):
    rng = np.random.default_rng(seed)
    true_theta = rng.beta(0.7, 0.7, rng.integers(1, 5))
    tosses = rng.integers(1, rng.choice([8, 40, 400]), rng.integers(5, 40))
    return (
        rng.binomial(tosses, rng.choice(true_theta, tosses.size)),
        tosses,
        int(rng.integers(2, 5)),
    )


def case_and_points(seed):
    case = random_case(seed)
    problem = prepare(case.rounds, case.mixture)
    free = np.random.default_rng(seed).normal(0, 1, (3, problem.space.n_free))
    return case, problem, free
