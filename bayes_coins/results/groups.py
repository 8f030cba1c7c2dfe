"""A separate fit for each value of a column."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from bayes_coins.results.base import SCHEMA, Result
from bayes_coins.results.choice import Choice
from bayes_coins.results.comparison import Comparison
from bayes_coins.results.labels import Labels
from bayes_coins.settings import USUAL_FDR
from bayes_coins.tables.options import ReadOptions
from bayes_coins.tables.origin import Origin
from bayes_coins.tables.reading import RoundsTable, TableSource, read_table
from em_baseline.arrays import Ints
from em_baseline.checks import InputError, listing
from em_baseline.data.names import Coded

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Failure:
    error: str


type GroupResult = Comparison | Choice | Failure


@dataclass(frozen=True, eq=False)
class Groups(Result, Mapping[str, GroupResult]):
    """Maps each value, as text and in order of first appearance, to its result or its failure."""

    results: dict[str, GroupResult]
    group_of_row: Coded
    origin: Origin
    seed: int
    settings: dict[str, Any]  # the method, the mixture and the sampling, as they were asked for

    def __getitem__(self, value: str) -> GroupResult:
        return self.results[str(value)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __repr__(self) -> str:
        return f"Groups(by={self.by!r}, {len(self):,} groups, {len(self.failures):,} failed)"

    @property
    def by(self) -> str:
        return str(self.origin.columns["by"])

    @property
    def fitted(self) -> dict[str, Comparison | Choice]:
        return {value: r for value, r in self.results.items() if not isinstance(r, Failure)}

    @property
    def comparisons(self) -> dict[str, Comparison]:
        """Each group's fit or, after a choice, its winner."""
        return {v: r.best_mixture if isinstance(r, Choice) else r for v, r in self.fitted.items()}

    @property
    def failures(self) -> dict[str, str]:
        """The reason for each group that failed or did not converge."""
        reasons = {v: r.error if isinstance(r, Failure) else r.trouble for v, r in self.items()}
        return {value: reason for value, reason in reasons.items() if reason}

    @property
    def trouble(self) -> str | None:
        if not (failures := self.failures):
            return None
        return (
            f"{len(failures):,} of {len(self):,} groups failed: {listing(map(repr, failures), 5)}."
        )

    def summary(self) -> "pd.DataFrame":
        """Return the groups' summaries as one table, with an `error` for each that failed."""
        import pandas as pd

        failures = self.failures
        tables = {
            value: (pd.DataFrame(index=[""]) if isinstance(r, Failure) else r.summary()).assign(
                error=failures.get(value, "")
            )
            for value, r in self.items()
        }
        return pd.concat(tables, names=[self.by, "name"])

    def flagging(self, flag: str, fdr: float = USUAL_FDR) -> "Groups":
        """Return the same fits, with this coin's units flagged in each group."""
        flagged = {value: result.flagging(flag, fdr) for value, result in self.fitted.items()}
        return replace(
            self,
            results=self.results | flagged,
            settings=self.settings | {"flag": flag, "fdr": fdr},
        )

    def labels(self) -> "pd.DataFrame":
        return self.labelling().frame()

    def classify(self, new: TableSource) -> "pd.DataFrame":
        """Label new rounds, each by the fit of its own group."""
        return self.labelling(read_table(new, ReadOptions(), self.origin)).frame()

    def labelling(self, new: RoundsTable | None = None) -> Labels:
        fitted = self.comparisons
        if new is None:
            rows = rows_by_group(self.group_of_row)
            return Labels([(rows[value], fit.rows()) for value, fit in fitted.items()], self.origin)
        if new.groups is None:
            raise InputError(
                f"The result has a fit for each {self.by!r}; name that column with --by."
            )
        rows = rows_by_group(new.groups)
        if unknown := [value for value in rows if value not in self.results]:
            raise InputError(
                f"In {new.origin.place(int(rows[unknown[0]][0]))}, the group {unknown[0]!r} has no "
                f"fit; the groups are {listing(map(repr, self))}."
            )
        parts = [(r, fitted[v].rows(new.rounds(r))) for v, r in rows.items() if v in fitted]
        return Labels(parts, new.origin)

    def write_csv(self, file: BinaryIO) -> None:
        self.labelling().write_csv(file)

    def to_dict(self) -> dict[str, Any]:
        groups = {
            value: {"error": result.error} if isinstance(result, Failure) else result.to_dict()
            for value, result in self.items()
        }
        about = {"by": self.by, "columns": self.origin.columns, "notes": list(self.origin.notes)}
        return {"schema": SCHEMA, "seed": self.seed, **about, "groups": groups}


def rows_by_group(groups: Coded) -> dict[str, Ints]:
    """Return each group's rows. Blank cells make a group of their own, called ""."""
    order = np.argsort(groups.codes, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(groups.codes[order])) + 1)
    names = (*groups.names, "")
    return {names[groups.codes[rows[0]]]: rows for rows in sorted(parts, key=lambda rows: rows[0])}
