"""Answers: an item has any number of them, and each coin is a die with a chance of each.

    counts[item] ~ Multinomial(throws, chances[coin, item])        chances ~ Dirichlet

This is latent class analysis (Goodman, 1974). It takes the place of the binomial part, whose laws
it uses: `em_baseline.model.dice` writes each die as a run of coins.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from em_baseline.checks import InputError
from em_baseline.data.patterns import Patterns
from em_baseline.data.rounds import Rounds
from em_baseline.model.blocks import Beta, Block, Role
from em_baseline.model.coins import Coins
from em_baseline.model.dice import Dice
from em_baseline.model.mixture import Mixture
from em_baseline.model.part import Columns, Shortcut
from em_baseline.model.parts.binomial import Binomial
from em_baseline.model.parts.weight_slopes import WeightSlopes
from em_baseline.model.parts.weights import Weights
from em_baseline.model.space import Space


@dataclass(frozen=True)
class Answers(Binomial):
    dice: Dice
    raters: bool

    name = "answers"

    @classmethod
    def of(cls, mixture: Mixture, columns: Columns) -> Self | None:
        return cls(columns.items, columns.dice, mixture.raters) if columns.dice else None

    @property
    def n_items(self) -> int:
        return self.dice.n_steps

    def block(self, coins: Coins) -> Block:
        concentration = np.ones((len(coins), len(self.dice.pairs)))
        if self.raters:
            concentration = np.tile(coins.prior, len(self.items))
        return Block(
            name="chances",
            noun="chance",
            role=Role.RATE,
            transform=self.dice,
            prior=Beta(*self.dice.split(concentration)),
            fixed=np.full((len(coins), self.dice.n_steps), np.nan),
            dim="answer",
            labels=tuple(f"{item}={answer}" for item, answer in self.dice.pairs),
        )

    @property
    def shortcuts(self) -> Shortcut:
        return Shortcut.CONJUGATE

    def check(self, space: Space, patterns: Patterns, rounds: Rounds) -> None:
        for part in space.parts:
            if not isinstance(part, Answers | Weights | WeightSlopes):
                raise InputError(
                    f"Answers cannot go with {part.name}. If each item is a yes or a no, say which "
                    "answers are heads with --yes."
                )

    def check_possible(self, space: Space, patterns: Patterns, rounds: Rounds) -> None:
        """Nothing is fixed, so every unit is possible."""
