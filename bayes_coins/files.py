"""Writing files so that a failure leaves nothing behind and loses nothing."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from em_baseline.checks import InputError, listing

type FilePath = str | os.PathLike[str]


def check_outputs(
    paths: Iterable[Path], endings: Sequence[str], inputs: Iterable[Path | int] = ()
) -> None:
    """Refuse paths that could not be written, or that are one of the inputs (or its descriptor)."""
    # Unlike Path's methods, these functions take a file descriptor too.
    input_files = [os.stat(file) for file in inputs if os.path.exists(file)]  # noqa: PTH110, PTH116
    for path in paths:
        if path.suffix.lower() not in endings:
            raise InputError(f"Cannot write {path}: its name must end in {listing(endings)}.")
        _check_writable(path)
        if path.exists() and any(os.path.samestat(path.stat(), file) for file in input_files):
            raise InputError(f"Will not write {path}: it is an input. Choose another name.")


def _check_writable(path: Path) -> None:
    target = link_target(path)
    if target.is_symlink():
        raise InputError(f"Cannot write {path}: it is a link that leads back to itself.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot write {path}: it exists and is not a plain file.")
    is_read_only = path.exists() and not os.access(path, os.W_OK)
    if is_read_only or not os.access(target.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: permission denied.")


def check_not_named_as_input(paths: Iterable[Path], input_name: str) -> None:
    """Refuse to replace a file that has the name of a saved result's input.

    The result knows only that name, and holds only some of the input's columns.
    """
    for path in paths:
        names = (path.name.casefold(), link_target(path).name.casefold())
        if input_name.casefold() in names and path.exists():
            raise InputError(
                f"Will not write {path}: the fit was made from a file of that name. "
                "Choose another name."
            )


def link_target(path: FilePath) -> Path:
    """Return the absolute path with links followed. Unlike `Path.resolve`, it bears with a loop."""
    return Path(os.path.realpath(path))


@contextmanager
def written_whole(path: FilePath) -> Iterator[BinaryIO]:
    """Give a file to write to, which takes the place of `path` only once it is complete."""
    with written_together([path]) as (file,):
        yield file


@contextmanager
def written_together(paths: Sequence[FilePath]) -> Iterator[list[BinaryIO]]:
    """Give a file for each path. None takes its place until all of them are complete."""
    targets = [link_target(path) for path in paths]
    # A draft stands in its target's folder, where a rename replaces the target in one step.
    drafts = [target.with_name(f".{uuid.uuid4().hex}.partial") for target in targets]
    try:
        with ExitStack() as stack:
            files: list[BinaryIO] = [stack.enter_context(draft.open("xb")) for draft in drafts]
            for target, draft in zip(targets, drafts, strict=True):
                if target.exists():
                    shutil.copymode(target, draft)  # a private file stays private
            yield files
            for file in files:
                file.flush()
                os.fsync(file.fileno())
        for target, draft in zip(targets, drafts, strict=True):
            draft.replace(target)
    except OSError as error:
        # The message should name the user's path, and not a draft.
        reason = error.strerror if error.strerror else str(error)
        raise OSError(error.errno, reason, str(paths[0])) from error
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)
