"""A comparison's numbers as pandas tables. pandas is slow to load, so this is imported late."""

from dataclasses import asdict, fields

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayes_coins.posterior.marginals import PosteriorSummary
from bayes_coins.results.contrasts import Contrast
from bayes_coins.results.rows import Rows
from bayes_coins.tables.origin import origin_of
from em_baseline.fitting import Fit
from em_baseline.model.blocks import Entry
from em_baseline.model.space import Space

_NUMBERS_OF_A_CONTRAST = ("em", "mean", "median", "lower", "upper", "probability")


def parameter_frame(
    space: Space, em: Fit | None, posterior: PosteriorSummary | None, level: float
) -> pd.DataFrame:
    """Return a row for each parameter: EM's estimate and interval, and then the posterior."""
    table = pd.DataFrame(index=[_row_name(space, entry) for entry in space.entries])
    if em is not None:
        intervals = em.intervals(level).parameters
        ends = [intervals[entry.block.name][entry.index] for entry in space.entries]
        table["em"] = np.array([entry.of(em.parameters) for entry in space.entries])
        table[["em_lower", "em_upper"]] = np.array(ends)
    if posterior is not None:
        marginals = [asdict(posterior.marginal(entry)) for entry in space.entries]
        by_posterior = pd.DataFrame(marginals, index=table.index, dtype=float)
        if em is None:
            by_posterior = by_posterior.drop(columns="em_quantile")
        table = pd.concat([table, by_posterior], axis=1)
        if posterior.variables:
            by_name = {name: asdict(marginal) for name, marginal in posterior.variables.items()}
            own = pd.DataFrame.from_dict(by_name, orient="index", dtype=float)
            table = pd.concat([table, own[by_posterior.columns]])
    return table


def _row_name(space: Space, entry: Entry) -> str:
    """Name a parameter as in "theta[A]", "theta[A, relapse]", "slopes[dose]" or "spread"."""
    indexes = []
    if not entry.block.shared:
        indexes.append(space.coins.names[entry.coin])
    if entry.label is not None:
        indexes.append(entry.label)
    if not indexes:
        return entry.block.name
    return f"{entry.block.name}[{', '.join(indexes)}]"


def contrast_frame(space: Space, contrasts: list[Contrast]) -> pd.DataFrame:
    """Return a row for each contrast, with NaN for a number that it lacks."""
    columns = [field.name for field in fields(Contrast)]
    table = pd.DataFrame([asdict(contrast) for contrast in contrasts], columns=columns)
    table = table.astype(dict.fromkeys(_NUMBERS_OF_A_CONTRAST, float))
    if not space.items:
        table = table.drop(columns="item")
    return table


def prediction_frame(rows: Rows, tosses: ArrayLike) -> pd.DataFrame:
    """Return each row's heads in further tosses, indexed by the rows' ids if they have any."""
    table = pd.DataFrame(rows.predicted(tosses))
    origin = origin_of(rows.rounds)
    if origin and "id" in origin.columns:
        name, ids = origin.row_names(np.arange(len(table)))
        table.index = pd.Index(ids, name=name)
    return table
