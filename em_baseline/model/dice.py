"""A die as a run of coins: "the first answer?", "if not, the second?", and so on.

An item with C answers is C - 1 such steps. A multinomial is the product of their binomials, and a
Dirichlet the product of their Betas (Connor and Mosimann, 1969):

    chance[j] = step[j] · Π (1 - step[i]), over i < j
    step[j] ~ Beta(concentration[j], Σ concentration[i], over i > j)

So the search and the samplers see only coins, and no result depends on the order of the steps.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from em_baseline.arrays import Floats, Ints, distinct_rows, ranges, starts_of
from em_baseline.data.patterns import Cells, Patterns
from em_baseline.model.transforms import LOG_ZERO, log_chances


@dataclass(frozen=True, eq=False)
class Dice:
    """The transform between the answers' chances (…, answer) and the steps' log odds (…, step)."""

    items: tuple[str, ...]
    answers: tuple[tuple[str, ...], ...]  # of each item
    first: int = 0  # the answer that each item's steps begin with; they go round from there

    relative = False
    boundaries = (LOG_ZERO, -LOG_ZERO)

    @cached_property
    def pairs(self) -> tuple[tuple[str, str], ...]:
        """Each answer with its item. This is their order in every array."""
        return tuple(
            (item, answer)
            for item, answers in zip(self.items, self.answers, strict=True)
            for answer in answers
        )

    @cached_property
    def sizes(self) -> Ints:
        return np.array([len(answers) for answers in self.answers])

    @cached_property
    def starts(self) -> Ints:
        """Where each item's answers start, and then the end."""
        return starts_of(self.sizes)

    @cached_property
    def step_starts(self) -> Ints:
        return starts_of(self.sizes - 1)

    @property
    def n_steps(self) -> int:
        return int(self.step_starts[-1])

    @cached_property
    def item(self) -> Ints:
        """The item of each answer."""
        return np.arange(self.sizes.size).repeat(self.sizes)

    @cached_property
    def turn(self) -> Ints:
        """For each answer, how many of its item's are asked about before it."""
        place = np.arange(self.item.size) - self.starts[self.item]
        return np.asarray((place - self.first) % self.sizes[self.item])

    @cached_property
    def step(self) -> Ints:
        """The step that settles each answer. The last two answers share one."""
        return self.step_starts[self.item] + np.minimum(self.turn, self.sizes[self.item] - 2)

    @cached_property
    def is_last(self) -> np.ndarray:
        return np.asarray(self.turn == self.sizes[self.item] - 1)

    def _turns(self) -> Iterator[Ints]:
        """Yield the answers that are asked about first, then those asked second, and so on."""
        for turn in range(self.sizes.max() - 1):
            yield np.flatnonzero((self.turn == turn) & ~self.is_last)

    # Chances

    def split(self, by_answer: Floats) -> tuple[Floats, Floats]:
        """Return for each step its own answer's value, and the sum of all later answers'."""
        own, later = np.empty((2, *by_answer.shape[:-1], self.n_steps))
        total = by_answer[..., self.is_last].astype(float)  # (…, item)
        for answers in reversed(list(self._turns())):
            own[..., self.step[answers]] = by_answer[..., answers]
            later[..., self.step[answers]] = total[..., self.item[answers]]
            total[..., self.item[answers]] += by_answer[..., answers]
        return own, later

    def link(self, values: Floats) -> Floats:
        own, later = self.split(values)
        with np.errstate(divide="ignore", invalid="ignore"):
            log_odds = np.log(own) - np.log(later)
        # A step that is never reached gets 0.
        return np.asarray(np.nan_to_num(log_odds, posinf=-LOG_ZERO, neginf=LOG_ZERO))

    def inverse(self, links: Floats) -> Floats:
        log_yes, log_no = log_chances(links)
        logs = np.empty((*links.shape[:-1], self.item.size))
        log_reached = np.zeros((*links.shape[:-1], self.sizes.size))
        for answers in self._turns():
            item, step = self.item[answers], self.step[answers]
            logs[..., answers] = log_reached[..., item] + log_yes[..., step]
            log_reached[..., item] += log_no[..., step]
        logs[..., self.is_last] = log_reached
        return np.exp(logs)

    def by_item(self, by_answer: Floats) -> Floats:
        """Arrange values (…, answer) as (…, item, answer), with 0 where an item has fewer."""
        table = np.zeros((*by_answer.shape[:-1], self.sizes.size, self.sizes.max()))
        table[..., self.item, np.arange(self.item.size) - self.starts[self.item]] = by_answer
        return table

    # Data

    def as_steps(self, units: Patterns, owner: Ints, answer: Ints, count: Ints) -> Patterns:
        """Return the units with cells for the steps that these counts of answers went through."""
        owner, answer, count = owner[count > 0], answer[count > 0], count[count > 0]
        first_step = self.step_starts[self.item[answer]]
        n_steps = self.step[answer] - first_step + 1
        step = ranges(first_step, n_steps)
        owner, answer, count = (column.repeat(n_steps) for column in (owner, answer, count))
        is_yes = (step == self.step[answer]) & ~self.is_last[answer]

        example, cell = distinct_rows(owner, step)
        heads = np.bincount(cell, count * is_yes).astype(np.int64)
        tosses = np.bincount(cell, count).astype(np.int64)
        cells = Cells(heads, tosses, step[example], np.zeros_like(heads))
        of_kind, members = distinct_rows(cells.item, cells.tosses, cells.heads)
        return replace(
            units,
            kinds=cells.take(of_kind),
            members=members,
            starts=starts_of(np.bincount(owner[example], minlength=len(units))),
        )

    def as_answers(self, units: Patterns) -> tuple[Ints, Ints, Ints]:
        """Undo `as_steps`: return the owner, the answer and the count of each answer given."""
        cells = units.cells
        answer_if_yes = np.empty(self.n_steps, dtype=np.int64)
        answer_if_yes[self.step[~self.is_last]] = np.flatnonzero(~self.is_last)
        answer_if_no = np.full(self.n_steps, -1)
        answer_if_no[self.step[self.is_last]] = np.flatnonzero(self.is_last)
        owner = np.tile(units.owner, 2)
        answer = np.concatenate([answer_if_yes[cells.item], answer_if_no[cells.item]])
        count = np.concatenate([cells.heads, cells.tosses - cells.heads])
        is_given = (answer >= 0) & (count > 0)
        return owner[is_given], answer[is_given], count[is_given]

    def table(self, units: Patterns) -> Floats:
        """Return how often each unit gave each answer: (unit, answer)."""
        owner, answer, count = self.as_answers(units)
        table = np.zeros((len(units), self.item.size))
        table[owner, answer] = count
        return table

    def throws(self, units: Patterns) -> tuple[Ints, Ints, Ints]:
        """Return the owner, the item and the number of throws of each item that a unit has."""
        cells = units.cells
        is_first = np.isin(cells.item, self.step_starts)
        item = np.searchsorted(self.step_starts, cells.item[is_first])
        return units.owner[is_first], item, cells.tosses[is_first]
