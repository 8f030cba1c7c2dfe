"""A command's ending: its files, what it prints, and its exit status."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import BinaryIO

from rich.console import Console

from bayes_coins import progress
from bayes_coins.cli.options import OutputOptions
from bayes_coins.cli.streams import STANDARD_INPUT
from bayes_coins.cli.terminal import show_progress, tell
from bayes_coins.files import check_outputs, written_whole
from bayes_coins.reports.document import Document
from bayes_coins.reports.folder import check_folder
from bayes_coins.reports.formats import terminal
from bayes_coins.reports.output import ENDINGS, document_of, save
from bayes_coins.results.base import Result
from em_baseline.checks import InputError

NOT_CONVERGED = 3  # the exit status when a result was delivered, but cannot be relied on

type FileWriters = Mapping[Path, Callable[[BinaryIO], None]]


def check_out(
    output: OutputOptions, inputs: Iterable[str | Path] = (), endings: Sequence[str] = ENDINGS
) -> None:
    """Refuse, before any work is done, outputs that cannot be written or would replace an input."""
    # The descriptor catches an output that is also what standard input is redirected from.
    sources = [STANDARD_INPUT if path == "-" else Path(path) for path in inputs]
    check_outputs(output.paths, endings, sources)
    for folder in output.folders:
        check_folder(Path(folder))


def deliver(
    result: Result,
    output: OutputOptions,
    *,
    document: Document | None = None,
    show_steps: bool = False,
    further_files: FileWriters | None = None,
    once_safe: Callable[[], None] | None = None,
) -> None:
    """Write the files, print the result, and exit with the status that it deserves.

    `document` takes the place of the result's usual report. `further_files` are written along with
    those of `--out`, and `once_safe` is called only if all of them were.
    """

    @cache
    def report() -> Document:
        return document or document_of(result, show_steps=show_steps)

    further_files = further_files or {}
    paths: list[Path | str] = [
        *_whole_results_first([*output.paths, *further_files]),
        *output.folders,
    ]
    with show_progress():
        progress.say("Preparing the report")
        failures = _write_all(result, paths, report, further_files)
        shown = None if output.json else report()

    if shown is None:
        print(result.to_json())  # noqa: T201
    else:
        terminal.show(shown, Console())
    sys.stdout.flush()
    for path in paths:
        if path not in failures:
            tell(f"Wrote {path}")

    if failures:
        raise InputError(" ".join(failures.values()))
    if once_safe:
        once_safe()
    if result.trouble:
        tell(result.trouble)
        sys.exit(NOT_CONVERGED)


def _whole_results_first(paths: list[Path]) -> list[Path]:
    """A .nc file goes first, since all the others can be made again from it."""
    whole_results = [path for path in paths if path.suffix.lower() == ".nc"]
    return whole_results + [path for path in paths if path not in whole_results]


def _write_all(
    result: Result,
    paths: Sequence[Path | str],
    report: Callable[[], Document],
    further_files: FileWriters,
) -> dict[Path | str, str]:
    """Try every path, and return a sentence for each one that could not be written."""
    failures = {}
    for path in paths:
        try:
            if isinstance(path, Path) and path in further_files:
                with written_whole(path) as file:
                    further_files[path](file)
            else:
                save(result, path, report)
        except Exception as error:  # whatever stops one output must not cost the others
            cause = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
            failures[path] = f"Cannot write {path}: {cause.rstrip('.')}."
    return failures
