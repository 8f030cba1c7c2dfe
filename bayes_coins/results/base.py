"""What all results can do."""

import json
import math
from dataclasses import fields, is_dataclass
from functools import cache
from importlib.metadata import version
from typing import Any, BinaryIO

import numpy as np

from bayes_coins.files import FilePath

SCHEMA = 1
_version = cache(version)


class Result:
    def to_dict(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        raise NotImplementedError

    def write_csv(self, file: BinaryIO) -> None:
        """Write the result's own table: labels for a fit, the summary for a study."""
        raise NotImplementedError

    @property
    def trouble(self) -> str | None:
        """Why the result cannot be relied on, if it cannot."""
        return None

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def save(self, path: FilePath) -> None:
        """Write by the ending: .nc the whole result, .html .md .json a report, .csv labels."""
        from bayes_coins.reports.output import save

        save(self, path)

    def __str__(self) -> str:
        from bayes_coins.reports.output import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from bayes_coins.reports.output import as_notebook_html

        return as_notebook_html(self)


class NotConverged(RuntimeError):  # noqa: N818
    """The work ended without converging. `result` holds what there is, marked so."""

    def __init__(self, message: str, result: Any) -> None:
        super().__init__(message, result)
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
        return plain({field.name: getattr(value, field.name) for field in fields(value)})
    if hasattr(value, "items"):
        return {str(key): plain(item) for key, item in value.items()}
    return [plain(item) for item in value]


def versions(*libraries: str) -> dict[str, str]:
    return {name: _version(name) for name in ("bayes-coins", "numpy", "scipy", *libraries)}
