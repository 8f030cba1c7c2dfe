"""A simulation study: each replicate's rows, and what they add up to.

    bias = mean(estimate - truth)        rmse = √mean((estimate - truth)²)

Each metric but the rmse is a mean over the n replicates, with the Monte Carlo error sd / √n. That
of the rmse follows by the delta method. See Morris, White and Crowther (2019).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from bayes_coins.results.base import SCHEMA, Result, plain
from bayes_coins.tables.writing import write_frame

# The columns of the replicates, after those of the scenario. Those that are measured hold floats.
MEASURED = ["truth", "estimate", "lower", "upper", "brier", "seconds"]
AFTER_THE_SCENARIO = ["replicate", "seed", "method", "parameter", *MEASURED, "error"]

ALL = "all"  # stands for the parameter in a metric of a whole fit
_SUMMARY_COLUMNS = ["method", "parameter", "metric", "value", "mc_error", "replicates", "failed"]


@dataclass(frozen=True, eq=False)
class Study(Result):
    """How well each method recovered the truth from simulated data sets, as `study` returns.

    Print it for the report, or `save` it. `summary` gives the metrics as a table.

    Attributes
    ----------
    replicates : DataFrame
        A row for each scenario, `replicate`, `method` and `parameter`. It has the `truth`, the
        `estimate`, and the interval from `lower` to `upper`; the `brier` score of the fit's label
        probabilities, and the `seconds` that it took; the `seed` of the data set; and an `error`,
        which is empty unless the fit failed.
    seed : int
        The seed that repeats the study.
    settings : dict
        The scenarios, the mixture and the other options.
    versions : dict of str
        Of bayes-coins, and of the libraries that made the result.
    checkpoint : Path or None
        The file in which finished replicates were kept, if there was one.

    Examples
    --------
    >>> import bayes_coins as bc
    >>> study = bc.study([0.8, 0.5], rounds=5, replicates=3, engine="exact", seed=1, jobs=1)
    >>> summary = study.summary()
    >>> summary.query("method == 'em' and parameter == 'theta[A]'")["metric"].tolist()
    ['bias', 'rmse', 'coverage', 'width', 'gap']
    >>> len(study.failures)
    0
    """

    replicates: pd.DataFrame
    seed: int
    settings: dict[str, Any]
    versions: dict[str, str]
    checkpoint: Path | None = None

    @classmethod
    def of_rows(
        cls,
        rows: list[list[Any]],
        columns: list[str],
        seed: int,
        settings: dict[str, Any],
        versions: dict[str, str],
    ) -> Study:
        """Build a study from its replicates as plain lists.

        Parameters
        ----------
        rows : list of lists
            The rows of `replicates`. A number that is missing may be None.
        columns : list of str
            The names of their columns.
        seed, settings, versions
            As the attributes of the same names.
        """
        return cls(
            replicates=pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(MEASURED, float)),
            seed=seed,
            settings=settings,
            versions=versions,
        )

    def __repr__(self) -> str:
        return f"Study({len(self.replicates):,} rows, seed={self.seed})"

    @property
    def scenario_columns(self) -> list[str]:
        """The names of the columns that describe a scenario, such as its thetas and rounds."""
        columns = list(self.replicates.columns)
        return columns[: columns.index("replicate")]

    @property
    def failures(self) -> pd.DataFrame:
        """A table with a row for each replicate on which a method failed, and its `error`."""
        failed = self.replicates[self.replicates["error"] != ""]
        columns = [*self.scenario_columns, "replicate", "seed", "method", "error"]
        return failed[columns].drop_duplicates()

    @property
    def trouble(self) -> str | None:
        """How many fits failed; None if there are none."""
        n_failed = len(self.failures)
        if n_failed == 0:
            return None
        return f"{n_failed:,} of the fits failed."

    def summary(self) -> pd.DataFrame:
        """Return a tidy table, with a row for each scenario, method, parameter and metric.

        Returns
        -------
        DataFrame
            Each `metric` has a `value` and its Monte Carlo error `mc_error`, from so many
            `replicates`, of which so many `failed` and are left out. A parameter's metrics are the
            "bias" and "rmse" of its estimate, the "coverage" and "width" of its interval, and its
            "gap" from the posterior's mean, in posterior standard deviations. The parameter "all"
            has the "brier" score of the label probabilities, and the "seconds" for one fit.
        """
        return self._summary.copy()

    @cached_property
    def _summary(self) -> pd.DataFrame:
        replicates = self._beside_the_posterior()
        rows = []
        for key, fits in replicates.groupby([*self.scenario_columns, "method"], sort=False):
            *scenario, method = key
            successes = fits[fits["error"] == ""]
            n_replicates = fits["replicate"].nunique()
            n_failed = n_replicates - successes["replicate"].nunique()
            for metric in _metrics(successes, with_gap=method != "posterior"):
                rows.append([*scenario, method, *metric, n_replicates, n_failed])
        return pd.DataFrame(rows, columns=[*self.scenario_columns, *_SUMMARY_COLUMNS])

    def _beside_the_posterior(self) -> pd.DataFrame:
        """Return the replicates, each with the posterior's mean and sd on the same data set."""
        same_data = [*self.scenario_columns, "replicate", "parameter"]
        posterior = self.replicates[self.replicates["method"] == "posterior"].set_index(same_data)
        # The sd is taken as the interval's width over that of a standard normal's.
        normal_width = 2 * ndtri((1 + self.settings["level"]) / 2)
        reference = {
            "posterior_mean": posterior["estimate"],
            "posterior_sd": (posterior["upper"] - posterior["lower"]) / normal_width,
        }
        return self.replicates.join(pd.DataFrame(reference), on=same_data)

    def remove_checkpoint(self) -> None:
        """Delete the file of finished replicates, once the result is safe elsewhere."""
        if self.checkpoint is not None:
            self.checkpoint.unlink(missing_ok=True)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return the "summary", and each fit's rows as "replicates"."""
        return {"summary": self.summary(), "replicates": self.replicates}

    def write_csv(self, file: BinaryIO) -> None:
        """Write the table of `summary` as CSV.

        Parameters
        ----------
        file : binary file
            Open for writing. To write to a path, use `save`.
        """
        write_frame(file, self._summary)

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints: the settings, and the summary and replicates as rows."""
        record = {
            "schema": SCHEMA,
            "seed": self.seed,
            "settings": self.settings,
            "summary": self._summary.to_dict("records"),
            "versions": self.versions,
            "replicates": self.replicates.to_dict("records"),
        }
        return dict(plain(record))


class _Metric(NamedTuple):
    """One figure of the summary."""

    parameter: str
    name: str
    value: float
    mc_error: float

    @classmethod
    def mean(cls, parameter: str, name: str, values: pd.Series[Any]) -> _Metric:
        """Return the mean of some values, with NaN for what they are too few to give."""
        numbers = values.to_numpy(dtype=float)
        mean = math.nan
        mc_error = math.nan
        if numbers.size > 0:
            mean = float(numbers.mean())
        if numbers.size > 1:
            mc_error = float(numbers.std(ddof=1) / np.sqrt(numbers.size))
        return cls(
            parameter=parameter,
            name=name,
            value=mean,
            mc_error=mc_error,
        )


def _metrics(fits: pd.DataFrame, *, with_gap: bool) -> Iterator[_Metric]:
    """Yield the metrics of one method's successful fits in one scenario."""
    for parameter, rows in fits.dropna(subset="estimate").groupby("parameter", sort=False):
        yield from _parameter_metrics(str(parameter), rows, with_gap=with_gap)
    one_row_a_fit = fits.drop_duplicates("replicate")
    brier_scores = one_row_a_fit["brier"].dropna()
    if not brier_scores.empty:
        yield _Metric.mean(ALL, "brier", brier_scores)
    yield _Metric.mean(ALL, "seconds", one_row_a_fit["seconds"])


def _parameter_metrics(parameter: str, rows: pd.DataFrame, *, with_gap: bool) -> Iterator[_Metric]:
    errors = rows["estimate"] - rows["truth"]
    yield _Metric.mean(parameter, "bias", errors)

    mean_square = _Metric.mean(parameter, "rmse", errors**2)
    rmse = math.sqrt(mean_square.value)
    rmse_error = 0.0 if rmse == 0 else mean_square.mc_error / (2 * rmse)
    yield mean_square._replace(value=rmse, mc_error=rmse_error)

    with_interval = rows.dropna(subset="lower")
    if not with_interval.empty:
        lower = with_interval["lower"]
        upper = with_interval["upper"]
        yield _Metric.mean(parameter, "coverage", with_interval["truth"].between(lower, upper))
        yield _Metric.mean(parameter, "width", upper - lower)

    gaps = ((rows["estimate"] - rows["posterior_mean"]).abs() / rows["posterior_sd"]).dropna()
    if with_gap and not gaps.empty:
        yield _Metric.mean(parameter, "gap", gaps)
