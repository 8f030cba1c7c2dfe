"""A study's finished replicates, kept on disk until it ends."""

import contextlib
import hashlib
import json
from pathlib import Path
from typing import Any

from em_baseline.checks import InputError
from em_baseline.simulation import chosen_seed


class Checkpoint:
    """A file of JSON lines, named by a hash of the settings so that no other study finds it."""

    def __init__(self, folder: Path | None, settings: dict[str, Any], seed: int | None) -> None:
        self.done: dict[int, Any] = {}
        self.path = None
        self.seed = chosen_seed(seed)
        if folder is None:
            return
        key = hashlib.sha256(json.dumps([settings, seed], sort_keys=True).encode()).hexdigest()
        self.path = folder / f"bayes-coins-study-{key[:16]}.partial"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self.path.touch()
        except OSError as error:
            raise InputError(
                f"Cannot keep the study's progress in {folder}: {error.strerror}; name another "
                "folder with --checkpoint."
            ) from None
        for line in self.path.read_bytes().splitlines():
            with contextlib.suppress(ValueError):  # a line that an interruption cut short
                self.seed, task, self.done[task] = json.loads(line)

    def add(self, task: int, rows: Any) -> None:
        self.done[task] = rows
        if self.path:
            with self.path.open("a", encoding="ascii") as file:
                file.write("\n" + json.dumps([self.seed, task, rows]))
