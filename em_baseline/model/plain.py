"""A problem of plain coins, in the form that `em_baseline.textbook` takes."""

from dataclasses import dataclass

import numpy as np

from em_baseline import textbook
from em_baseline.arrays import Bools, Floats, Ints, blocks
from em_baseline.data.names import UNKNOWN
from em_baseline.model.blocks import Beta, Parameters
from em_baseline.model.problem import Problem


@dataclass(frozen=True, eq=False)
class PlainRounds:
    """One round for each pattern. It adds to the textbook known labels, and what is fixed."""

    problem: Problem
    heads: Ints  # (round,), or with items (round, item)
    tosses: Ints
    counts: Ints
    known: Bools  # (round, coin): whether the round is labelled as this coin's

    @classmethod
    def of(cls, problem: Problem) -> PlainRounds:
        assert problem.conjugate
        patterns, cells = problem.patterns, problem.patterns.cells
        heads, tosses = np.zeros((2, len(patterns), problem.space.theta.width), dtype=np.int64)
        heads[patterns.owner, cells.item] = cells.heads
        tosses[patterns.owner, cells.item] = cells.tosses
        if not problem.space.items:
            heads, tosses = heads[:, 0], tosses[:, 0]
        known = patterns.label[:, None] == np.arange(len(problem.coins))
        return cls(problem, heads, tosses, patterns.counts, known)

    def prior(self, *, flat: bool = False) -> textbook.Prior:
        """Return the priors. Controls are taken off the rounds, which so never count them."""
        space = self.problem.space
        controls = self.counts @ self.known if self.problem.chosen_labels else 0
        if flat:
            return textbook.Prior(rounds=np.ones(len(space.coins)) - controls)
        on_theta = space.theta.prior
        assert isinstance(on_theta, Beta)
        shape = (len(space.coins), *self.heads.shape[1:])
        return textbook.Prior(
            heads=on_theta.heads.reshape(shape),
            tails=on_theta.tails.reshape(shape),
            rounds=space.coins.weight_prior - controls,
        )

    def e_step(self, parameters: Parameters) -> Floats:
        """Return the responsibilities (round, coin); NaN for a round that no coin can have made."""
        theta, weights = parameters["theta"], self._weights_by_round(parameters["weights"])
        responsibilities = np.empty(self.known.shape)
        for rows in blocks(len(self.heads), theta.size / 16):
            with np.errstate(divide="ignore", invalid="ignore"):
                responsibilities[rows] = textbook.e_step(
                    self.heads[rows], self.tosses[rows], theta, weights[rows]
                )
        return responsibilities

    def em_step(self, parameters: Parameters, prior: textbook.Prior) -> Parameters:
        expected_rounds = np.nan_to_num(self.e_step(parameters)) * self.counts[:, None]
        with np.errstate(invalid="ignore"):
            theta, weights = textbook.m_step(self.heads, self.tosses, expected_rounds, prior)
        return self._keeping(parameters, theta, weights)

    def gibbs_sweep(
        self, parameters: Parameters, prior: textbook.Prior, rng: np.random.Generator
    ) -> tuple[Ints, Parameters]:
        """Return how many of each round's copies went to each coin, and the new parameters."""
        theta, weights = parameters["theta"], self._weights_by_round(parameters["weights"])
        real = self.counts > 0  # a round that never happened may be impossible
        labels = np.zeros(self.known.shape, dtype=np.int64)
        with np.errstate(divide="ignore"):
            labels[real], theta, weights = textbook.gibbs_sweep(
                self.heads[real],
                self.tosses[real],
                theta,
                weights[real],
                rng,
                prior,
                self.counts[real],
            )
        return labels, self._keeping(parameters, theta, weights)

    def _weights_by_round(self, weights: Floats) -> Floats:
        """A label gives its coin all of the round's weight."""
        labelled = self.problem.patterns.label != UNKNOWN
        return np.where(labelled[:, None], self.known, weights)

    def _keeping(self, old: Parameters, theta: Floats, weights: Floats) -> Parameters:
        """What is fixed keeps its value, and so does what the data says nothing about."""
        space = self.problem.space
        free_theta = space.theta.estimated.reshape(theta.shape) & ~np.isnan(theta)
        free_weights = space.free_weights and not np.isnan(weights).any()
        return {
            "theta": np.where(free_theta, theta, old["theta"]),
            "weights": weights if free_weights else old["weights"],
        }
