"""A separate fit for each value of a column."""

from __future__ import annotations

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
from em_baseline.data.names import UNKNOWN, Coded

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Failure:
    """What `Groups` holds in place of a result, for a group that could not be fitted.

    Attributes
    ----------
    error : str
        Why the group failed.

    Examples
    --------
    >>> import bayes_coins as bc
    >>> import pandas as pd
    >>> table = pd.DataFrame({"site": ["north", "south"], "heads": [5, 0], "tosses": 10})
    >>> groups = bc.compare_by(table, "site", bc.Mixture(1, min_heads=1), method="em", jobs=1)
    >>> isinstance(groups["south"], bc.Failure)
    True
    >>> "below the floor" in groups["south"].error
    True
    """

    error: str


type GroupResult = Comparison | Choice | Failure


@dataclass(frozen=True, eq=False)
class Groups(Result, Mapping[str, GroupResult]):
    """A separate fit for each value of a column, as `compare_by` returns.

    It is a mapping from each value, as text and in order of first appearance, to that group's
    `Comparison`, `Choice` or `Failure`. Print it for the report, or `save` it.

    Attributes
    ----------
    results : dict
        The same mapping, as a dict.
    group_of_row : Coded
        Each row's group, as `codes` that index its `names`.
    origin : Origin
        The table that was read, and the roles of its columns.
    seed : int
        The seed that repeats the run. Each group's own seed follows from it.
    settings : dict
        The method, the mixture and the sampling, as they were asked for.

    Examples
    --------
    >>> import bayes_coins as bc
    >>> import pandas as pd
    >>> sites = ["north", "north", "south"]
    >>> table = pd.DataFrame({"site": sites, "heads": [5, 9, 2], "tosses": 10})
    >>> groups = bc.compare_by(table, "site", bc.Mixture(coins=1), method="em", jobs=1)
    >>> list(groups)
    ['north', 'south']
    >>> groups["north"].em.theta.round(2)
    array([0.7])
    """

    results: dict[str, GroupResult]
    group_of_row: Coded
    origin: Origin
    seed: int
    settings: dict[str, Any]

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
        """The name of the column whose values make the groups."""
        return str(self.origin.columns["by"])

    @property
    def fitted(self) -> dict[str, Comparison | Choice]:
        """The result of each group that has one, converged or not."""
        return {value: result for value, result in self.items() if not isinstance(result, Failure)}

    @property
    def comparisons(self) -> dict[str, Comparison]:
        """Each fitted group's comparison or, after a choice, that of its most probable model."""
        return {
            value: result.best_mixture if isinstance(result, Choice) else result
            for value, result in self.fitted.items()
        }

    @property
    def failures(self) -> dict[str, str]:
        """The reason for each group that failed or did not converge."""
        reasons = {}
        for value, result in self.items():
            reason = result.error if isinstance(result, Failure) else result.trouble
            if reason:
                reasons[value] = reason
        return reasons

    @property
    def trouble(self) -> str | None:
        """Which groups failed or did not converge; None if there are none."""
        failures = self.failures
        if not failures:
            return None
        names = listing(map(repr, failures), 5)
        return f"{len(failures):,} of {len(self):,} groups failed: {names}."

    def summary(self) -> pd.DataFrame:
        """Return the groups' summaries as one table, with an `error` for each that failed.

        Its index has two levels: the group, and the name of the parameter or model.
        """
        import pandas as pd

        failures = self.failures
        tables = {}
        for value, result in self.items():
            table = pd.DataFrame(index=[""]) if isinstance(result, Failure) else result.summary()
            tables[value] = table.assign(error=failures.get(value, ""))
        return pd.concat(tables, names=[self.by, "name"])

    def flagging(self, flag: str, fdr: float = USUAL_FDR) -> Groups:
        """Return the same fits, with one coin's units flagged in each group.

        Parameters
        ----------
        flag : str
            The name of the coin.
        fdr : float
            The false discovery rate: the highest expected share of mistakes among a group's flags.
        """
        flagged = {value: result.flagging(flag, fdr) for value, result in self.fitted.items()}
        return replace(
            self,
            results=self.results | flagged,
            settings=self.settings | {"flag": flag, "fdr": fdr},
        )

    def labels(self) -> pd.DataFrame:
        """Return each input row with its own group's answers, as `Comparison.labels` does.

        The rows of a group that failed have empty answers.
        """
        return self.labelling().frame()

    def classify(self, new: TableSource) -> pd.DataFrame:
        """Return the same table as `labels` for new rounds, each by the fit of its own group.

        Parameters
        ----------
        new : path or DataFrame
            A table with the columns of the fitted one. Each of its groups must have been fitted.
        """
        return self.labelling(read_table(new, ReadOptions(), self.origin)).frame()

    def labelling(self, new: RoundsTable | None = None) -> Labels:
        """Return the table of `labels` as a result that can be printed or saved.

        Parameters
        ----------
        new : RoundsTable, optional
            A table that has been read, to label in place of the fitted one.
        """
        comparisons = self.comparisons
        if new is None:
            rows_of = rows_by_group(self.group_of_row)
            parts = [(rows_of[value], fit.rows()) for value, fit in comparisons.items()]
            return Labels(parts, self.origin)
        parts = [
            (rows, comparisons[value].rows(new.rounds(rows)))
            for value, rows in self._rows_by_known_group(new).items()
            if value in comparisons
        ]
        return Labels(parts, new.origin)

    def _rows_by_known_group(self, new: RoundsTable) -> dict[str, Ints]:
        """Return the rows of each of a new table's groups, all of which must be among these."""
        if new.groups is None:
            raise InputError(
                f"The result has a fit for each {self.by!r}; name that column with --by."
            )
        rows_of = rows_by_group(new.groups)
        for value, rows in rows_of.items():
            if value not in self.results:
                place = new.origin.place(int(rows[0]))
                known = listing(map(repr, self))
                raise InputError(
                    f"In {place}, the group {value!r} has no fit; the groups are {known}."
                )
        return rows_of

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return each of the groups' tables as one, with the `fit` that each row is from."""
        import pandas as pd

        by_name: dict[str, dict[str, pd.DataFrame]] = {}
        for value, result in self.fitted.items():
            for name, table in result.tables().items():
                by_name.setdefault(name, {})[value] = table
        by_name.pop("labels", None)  # those are laid beside the whole input instead
        tables = {
            name: pd.concat(by_group, names=["fit"]).reset_index(level=0).reset_index(drop=True)
            for name, by_group in by_name.items()
        }
        return tables | {"labels": self.labels()}

    def write_csv(self, file: BinaryIO) -> None:
        """Write the table of `labels` as CSV.

        Parameters
        ----------
        file : binary file
            Open for writing. To write to a path, use `save`.
        """
        self.labelling().write_csv(file)

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints: each group's own record, or its error, under `groups`."""
        groups = {
            value: {"error": result.error} if isinstance(result, Failure) else result.to_dict()
            for value, result in self.items()
        }
        return {
            "schema": SCHEMA,
            "seed": self.seed,
            "by": self.by,
            "columns": self.origin.columns,
            "notes": list(self.origin.notes),
            "groups": groups,
        }


def rows_by_group(groups: Coded) -> dict[str, Ints]:
    """Return each group's rows, in order of first appearance. Blank cells make the group ""."""
    order = np.argsort(groups.codes, kind="stable")
    group_starts = np.flatnonzero(np.diff(groups.codes[order])) + 1
    rows_of = {}
    for rows in sorted(np.split(order, group_starts), key=lambda rows: rows[0]):
        code = groups.codes[rows[0]]
        value = "" if code == UNKNOWN else groups.names[code]
        rows_of[value] = rows
    return rows_of
