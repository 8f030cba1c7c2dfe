"""A result taken apart for a paper: each table as CSV, and each figure as PDF and PNG."""

import os
from collections.abc import Iterable
from pathlib import Path

from bayes_coins.files import FilePath, check_outputs, written_together
from bayes_coins.reports.document import Document, Picture, unfolded
from bayes_coins.results.base import Result
from em_baseline.checks import InputError

_FIGURE_FORMATS = ("pdf", "png")


def is_folder(path: FilePath) -> bool:
    """Say whether a path is written as a folder's, with a slash at its end."""
    return os.fspath(path).endswith(("/", os.sep))


def check_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"Cannot write into {folder}: it exists and is not a folder.")
    if not folder.parent.is_dir():
        raise InputError(f"Cannot make {folder}: there is no folder {folder.parent}.")
    if not os.access(folder if folder.exists() else folder.parent, os.W_OK):
        raise InputError(f"Cannot write into {folder}: permission denied.")


def save_folder(result: Result, document: Document, folder: Path, inputs: Iterable[Path]) -> None:
    """Write all the files or none. Whatever else is in the folder stays."""
    from bayes_coins.reports.formats.images import as_images
    from bayes_coins.tables.writing import write_frame

    check_folder(folder)
    tables = {folder / f"{name}.csv": table for name, table in result.tables().items()}
    figures = {}
    for picture in unfolded(document.elements):
        if isinstance(picture, Picture):
            name = picture.figure.removeprefix("plot_")
            for ending, content in as_images(picture, _FIGURE_FORMATS).items():
                figures[folder / f"{name}.{ending}"] = content

    folder.mkdir(exist_ok=True)
    check_outputs([*tables, *figures], (".csv", ".pdf", ".png"), inputs)
    with written_together([*tables, *figures]) as files:
        for file, table in zip(files, tables.values(), strict=False):
            write_frame(file, table)
        for file, content in zip(files[len(tables) :], figures.values(), strict=True):
            file.write(content)
