"""A study's finished replicates, kept on disk until it ends."""

import hashlib
import json
from pathlib import Path
from typing import Any

from em_baseline.checks import InputError
from em_baseline.simulation import chosen_seed


class Checkpoint:
    """A file of JSON lines, named by a hash of the settings so that no other study finds it.

    Each line holds the study's seed, a task's index and that task's rows. A study that was given no
    seed so resumes with the one that it drew. Without a folder, the rows are kept in memory alone.
    """

    def __init__(self, folder: Path | None, settings: dict[str, Any], seed: int | None) -> None:
        self.done: dict[int, Any] = {}  # the rows of each finished task
        self.seed = chosen_seed(seed)
        self.path: Path | None = None
        if folder is not None:
            self.path = folder / _file_name(settings, seed)
            _create_if_missing(self.path)
            self._resume(self.path)

    def add(self, task: int, rows: Any) -> None:
        """Keep a task's rows, in place of any that it had."""
        self.done[task] = rows
        if self.path:
            with self.path.open("a", encoding="ascii") as file:
                # The line break comes first, to end any line that was cut short.
                file.write("\n" + json.dumps([self.seed, task, rows]))

    def _resume(self, path: Path) -> None:
        for line in path.read_bytes().splitlines():
            try:
                seed, task, rows = json.loads(line)
            except ValueError:  # a line that an interruption cut short
                continue
            self.seed = seed
            self.done[task] = rows


def _file_name(settings: dict[str, Any], seed: int | None) -> str:
    key = hashlib.sha256(json.dumps([settings, seed], sort_keys=True).encode()).hexdigest()
    return f"bayes-coins-study-{key[:16]}.partial"


def _create_if_missing(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    except OSError as error:
        raise InputError(
            f"Cannot keep the study's progress in {path.parent}: {error.strerror}; name another "
            "folder with --checkpoint."
        ) from None
