"""A unit effect: all of a unit's cells share one normal deviation, which is integrated out.

    logit p[cell] = logit theta + x[cell] · slopes + unit_sd · u        u ~ Normal(0, 1)
    P(unit | coin) = ∫ Π P(cell | u) · φ(u) du                          unit_sd ~ HalfNormal(1)

It is the random intercept of a generalised linear mixed model (Breslow and Clayton, 1993), and the
latent trait of Qu, Tan and Kutner (1996). `deviation` works out the integral.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from em_baseline.arrays import Floats
from em_baseline.checks import InputError
from em_baseline.data.patterns import Patterns
from em_baseline.data.rounds import Rounds
from em_baseline.model.blocks import Block, HalfNormal, Role
from em_baseline.model.coins import Coins
from em_baseline.model.deviation import LOG_SD_RANGE, SharedDeviation
from em_baseline.model.mixture import AUTO, Mixture
from em_baseline.model.part import Columns, Part, Shortcut, Totals
from em_baseline.model.parts.floor import Floor
from em_baseline.model.space import Space
from em_baseline.model.transforms import Log


@dataclass(frozen=True)
class UnitEffect(Part):
    shared: bool

    name = "a unit effect"

    @classmethod
    def of(cls, mixture: Mixture, columns: Columns) -> Self | None:
        if mixture.unit_effect in ("none", AUTO):
            return None
        return cls(mixture.unit_effect == "shared")

    def block(self, coins: Coins) -> Block:
        return Block(
            name="unit_sd",
            noun="unit sd",
            role=Role.DISPERSION,
            transform=Log(),
            prior=HalfNormal(1.0),
            fixed=coins.zero_where_certain(1),
            shared=self.shared,
        )

    @property
    def shortcuts(self) -> Shortcut:
        return Shortcut.ALL & ~Shortcut.COUNTED_THETAS

    def check(self, space: Space, patterns: Patterns, rounds: Rounds) -> None:
        if space.part(Floor):
            raise InputError(
                "A unit effect cannot go with a floor; for rates that vary, use --spread shared."
            )

    def unit_law(self, space: Space, units: Patterns) -> SharedDeviation:
        return SharedDeviation.of(space, units)

    def deviation_sd(self, values: Floats) -> Floats:
        return np.exp(np.clip(values, *LOG_SD_RANGE))

    def usual_start(self, totals: Totals) -> float:
        return float(np.log(0.5))

    def random_start(
        self, shape: tuple[int, ...], totals: Totals, rng: np.random.Generator
    ) -> Floats:
        return rng.uniform(np.log(0.15), np.log(1.5), shape)

    def just_inside(self, totals: Totals) -> tuple[float, float]:
        """The variance that it adds is then far below what the data can see."""
        information = (1 + totals.tosses / (1 + totals.units)) * np.sqrt(1 + totals.units)
        return -np.log(25 * information) / 2, np.log(10)

    @property
    def can_explain_anything(self) -> bool:
        return True

    def note(self) -> str:
        return (
            "With a unit effect each {unit} has log odds of its own, scattered round the {coin}'s "
            "with the standard deviation unit sd. The table is for the typical {unit}."
        )
