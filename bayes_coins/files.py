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
    sources = [os.stat(source) for source in inputs if os.path.exists(source)]  # noqa: PTH110, PTH116
    for path in paths:
        if path.suffix.lower() not in endings:
            raise InputError(f"Cannot write {path}: its name must end in {listing(endings)}.")
        final = Path(os.path.realpath(path))
        if final.is_symlink():
            raise InputError(f"Cannot write {path}: it is a link that leads back to itself.")
        folder = final.parent
        if not folder.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
        if path.exists() and not path.is_file():
            raise InputError(f"Cannot write {path}: it exists and is not a plain file.")
        if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise InputError(f"Cannot write {path}: permission denied.")
        if path.exists() and any(os.path.samestat(path.stat(), source) for source in sources):
            raise InputError(f"Will not write {path}: it is an input. Choose another name.")


def check_not_named_as_input(paths: Iterable[Path], input_name: str) -> None:
    """A saved result knows only its input's name, and holds only some of its columns."""
    for path in paths:
        names = path.name, Path(os.path.realpath(path)).name
        if input_name.casefold() in map(str.casefold, names) and path.exists():
            raise InputError(
                f"Will not write {path}: the fit was made from a file of that name. Choose "
                "another name."
            )


@contextmanager
def written_whole(path: FilePath) -> Iterator[BinaryIO]:
    """Give a file to write to, which takes the place of `path` only once it is complete."""
    with written_together([path]) as (file,):
        yield file


@contextmanager
def written_together(paths: Sequence[FilePath]) -> Iterator[list[BinaryIO]]:
    """Give a file for each path. None takes its place until all of them are complete."""
    finals = [Path(os.path.realpath(path)) for path in paths]
    partials = [final.with_name(f".{uuid.uuid4().hex}.partial") for final in finals]
    try:
        with ExitStack() as stack:
            files: list[BinaryIO] = [stack.enter_context(each.open("xb")) for each in partials]
            for final, partial in zip(finals, partials, strict=True):
                if final.exists():
                    shutil.copymode(final, partial)  # a private file stays private
            yield files
            for file in files:
                file.flush()
                os.fsync(file.fileno())
        for final, partial in zip(finals, partials, strict=True):
            partial.replace(final)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(paths[0])) from error
    finally:
        for partial in partials:
            partial.unlink(missing_ok=True)
