"""The data sets that are timed."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import bayes_coins as bc


@dataclass(frozen=True)
class Workload:
    name: str
    rounds: bc.Rounds
    coins: int

    def fresh(self) -> bc.Rounds:
        """Return the rounds built anew, so that merging them is part of our time."""
        return bc.Rounds(self.rounds.heads, self.rounds.tosses, counts=self.rounds.counts)

    @property
    def mixture(self) -> bc.Mixture:
        return bc.Mixture(self.coins)


def from_file(data: Path, name: str, coins: int = 2) -> Iterator[Workload]:
    path = data / f"{name}.csv"
    if not path.exists():
        print(f"Skipping {name}: there is no {path}.")
        return
    yield Workload(name if coins == 2 else f"{name}, {coins} coins", bc.read_rounds(path), coins)


def for_samplers(data: Path) -> Iterator[Workload]:
    yield Workload("two coins", bc.read_rounds(bc.two_coins_path()), 2)
    for name in ("rat_tumours", "saxony12", "tumour_vaf"):
        yield from from_file(data, name)
    million = bc.simulate([0.55, 0.4], [0.4, 0.6], rounds=10**6, tosses=(20, 200), seed=1)
    yield Workload("million", million.rounds, 2)
    yield from from_file(data, "tumour_vaf", 3)
    # These two played no part in tuning gibbs.
    reads = bc.simulate([0.5, 0.25, 0.05], [0.5, 0.3, 0.2], rounds=2000, tosses=(30, 80), seed=4)
    yield Workload("reads, 3 coins", reads.rounds, 3)
    defects = bc.simulate([0.06, 0.01], [0.15, 0.85], rounds=400, tosses=(50, 150), seed=2)
    yield Workload("defects", defects.rounds, 2)


def for_em(data: Path) -> Iterator[Workload]:
    yield Workload("two coins", bc.read_rounds(bc.two_coins_path()), 2)
    for name, coins in (
        *(("rat_tumours", 2), ("rat_tumours", 3), ("saxony12", 2), ("surgical", 2)),
        *(("tumour_vaf", 3), ("lahman_career", 2), ("lahman_career", 4)),
    ):
        yield from from_file(data, name, coins)
