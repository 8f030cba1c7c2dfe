"""A simulation study: each replicate's rows, and what they add up to."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayes_coins.results.base import SCHEMA, Result, plain
from bayes_coins.tables.writing import write_frame

MEASURED = ["truth", "estimate", "lower", "upper", "brier", "seconds"]
AFTER_THE_SCENARIO = ["replicate", "seed", "method", "parameter", *MEASURED, "error"]
ALL = "all"


@dataclass(frozen=True, eq=False)
class Study(Result):
    """`replicates` has a row for each scenario, replicate, method and parameter."""

    replicates: pd.DataFrame
    seed: int
    settings: dict[str, Any]
    versions: dict[str, str]
    checkpoint: Path | None = None

    def remove_checkpoint(self) -> None:
        """Delete the file of finished replicates, once the result is safe elsewhere."""
        if self.checkpoint:
            self.checkpoint.unlink(missing_ok=True)

    @classmethod
    def of_rows(cls, rows: list[list[Any]], columns: list[str], *about: Any) -> "Study":
        return cls(
            pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(MEASURED, float)), *about
        )

    def __repr__(self) -> str:
        return f"Study({len(self.replicates):,} rows, seed={self.seed})"

    @property
    def scenario_columns(self) -> list[str]:
        return list(self.replicates.columns[: list(self.replicates.columns).index("replicate")])

    @property
    def failures(self) -> pd.DataFrame:
        """One row for each replicate on which a method failed."""
        failed = self.replicates[self.replicates["error"] != ""]
        return failed[
            [*self.scenario_columns, "replicate", "seed", "method", "error"]
        ].drop_duplicates()

    @property
    def trouble(self) -> str | None:
        return f"{len(self.failures):,} of the fits failed." if len(self.failures) else None

    def summary(self) -> pd.DataFrame:
        """Return a tidy table: a row for each scenario, method, parameter and metric."""
        return self._summary.copy()

    @cached_property
    def _summary(self) -> pd.DataFrame:
        rows = self.replicates
        same_data = [*self.scenario_columns, "replicate", "parameter"]
        posterior = rows[rows["method"] == "posterior"].set_index(same_data)
        sd = (posterior["upper"] - posterior["lower"]) / (
            2 * ndtri((1 + self.settings["level"]) / 2)
        )
        rows = rows.join(pd.DataFrame({"reference": posterior["estimate"], "sd": sd}), on=same_data)
        found = []
        for key, fits in rows.groupby([*self.scenario_columns, "method"], sort=False):
            n_fits, good = fits["replicate"].nunique(), fits[fits["error"] == ""]
            counts = n_fits, n_fits - good["replicate"].nunique()
            found += [
                (*key, *measure, *counts) for measure in _measures(good, key[-1] != "posterior")
            ]
        names = ["method", "parameter", "metric", "value", "mc_error", "replicates", "failed"]
        return pd.DataFrame(found, columns=[*self.scenario_columns, *names])

    def write_csv(self, file: BinaryIO) -> None:
        write_frame(file, self._summary)

    def to_dict(self) -> dict[str, Any]:
        record = {"schema": SCHEMA, "seed": self.seed, "settings": self.settings}
        record |= {"summary": self._summary.to_dict("records"), "versions": self.versions}
        return dict(plain(record | {"replicates": self.replicates.to_dict("records")}))


def _measures(fits: pd.DataFrame, with_gap: bool) -> Iterator[tuple[Any, str, float, float]]:
    for parameter, rows in fits.dropna(subset="estimate").groupby("parameter", sort=False):
        error = rows["estimate"] - rows["truth"]
        yield parameter, "bias", *_mean(error)
        square, square_error = _mean(error**2)
        rmse = math.sqrt(square)
        yield parameter, "rmse", rmse, square_error / (2 * rmse) if rmse else 0.0
        if len(bounded := rows.dropna(subset="lower")):
            covered = bounded["truth"].between(bounded["lower"], bounded["upper"])
            yield parameter, "coverage", *_mean(covered)
            yield parameter, "width", *_mean(bounded["upper"] - bounded["lower"])
        gap = ((rows["estimate"] - rows["reference"]).abs() / rows["sd"]).dropna()
        if with_gap and len(gap):
            yield parameter, "gap", *_mean(gap)
    once = fits.drop_duplicates("replicate")
    if once["brier"].notna().any():
        yield ALL, "brier", *_mean(once["brier"].dropna())
    yield ALL, "seconds", *_mean(once["seconds"])


def _mean(values: "pd.Series[Any]") -> tuple[float, float]:
    """Return the mean and its Monte Carlo error."""
    numbers = values.to_numpy(dtype=float)
    if numbers.size < 2:
        return (float(numbers[0]) if numbers.size else math.nan), math.nan
    return float(numbers.mean()), float(numbers.std(ddof=1) / np.sqrt(numbers.size))
