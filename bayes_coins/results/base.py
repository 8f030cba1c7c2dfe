"""What all results can do."""

from __future__ import annotations

import json
import math
from dataclasses import fields, is_dataclass
from functools import cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from bayes_coins.files import FilePath

if TYPE_CHECKING:
    import pandas as pd

SCHEMA = 1  # of the JSON; adding a field does not raise it

_installed_version = cache(version)  # each look-up reads the disk


class Result:
    """Something that can be printed as a report, shown in a notebook, and saved."""

    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints, as dicts, lists, strings, numbers and None."""
        raise NotImplementedError

    def write_csv(self, file: BinaryIO) -> None:
        """Write the result's own table as CSV: labels for a fit, the summary for a study.

        Parameters
        ----------
        file : binary file
            Open for writing. To write to a path, use `save`.
        """
        raise NotImplementedError

    def tables(self) -> dict[str, pd.DataFrame]:
        """Return each table of the report by name, as numbers; `to_latex` then sets any of them."""
        raise NotImplementedError

    @property
    def trouble(self) -> str | None:
        """Why the result cannot be relied on; None if it can."""
        return None

    def to_json(self) -> str:
        """Return what `--json` prints, as text."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def save(self, path: FilePath) -> None:
        """Write the result to a file, in the format that its name ends in.

        Parameters
        ----------
        path : str or path
            A `.nc` file holds the whole result, and `load` reads it back. `.html` and `.md` hold
            the report, `.json` what `to_dict` gives, and `.csv` what `write_csv` writes. A name
            that ends in a slash is a folder, for each table as CSV and each figure as PDF and PNG.
        """
        from bayes_coins.reports.output import save

        save(self, path)

    def __str__(self) -> str:
        from bayes_coins.reports.output import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from bayes_coins.reports.output import as_notebook_html

        return as_notebook_html(self)


class NotConverged(RuntimeError):  # noqa: N818
    """Raised by `sample`, `compare` and `choose` when the work ends without converging.

    Parameters
    ----------
    message : str
        What did not converge, and by how much it missed.
    result : DataTree, Comparison or Choice
        What the function would have returned.

    Attributes
    ----------
    result : DataTree, Comparison or Choice
        As given. It is marked as not converged, and its numbers may be wrong.

    Examples
    --------
    >>> import bayes_coins as bc
    >>> try:
    ...     comparison = bc.compare(bc.Rounds(heads=[5, 9, 8, 4, 7], tosses=10), method="em")
    ... except bc.NotConverged as error:
    ...     comparison = error.result
    >>> print(comparison.trouble)
    None
    """

    def __init__(self, message: str, result: Any) -> None:
        super().__init__(message, result)  # with both as its args, it can be pickled
        self.result = result

    def __str__(self) -> str:
        return str(self.args[0])


def plain(value: Any) -> Any:
    """Return a value in JSON's own types, with None for NaN and infinity."""
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, str | int | None):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if hasattr(value, "items"):
        return {str(key): plain(item) for key, item in value.items()}
    return [plain(item) for item in value]


def versions(*libraries: str) -> dict[str, str]:
    """Return the versions of what every result depends on, and of these further libraries."""
    names = ("bayes-coins", "numpy", "scipy", *libraries)
    return {name: _installed_version(name) for name in names}
