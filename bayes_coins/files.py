"""Writing files so that a failure leaves nothing behind and loses nothing."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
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
        folder = path.resolve().parent
        if not folder.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
        if path.exists() and not path.is_file():
            raise InputError(f"Cannot write {path}: it exists and is not a plain file.")
        if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise InputError(f"Cannot write {path}: permission denied.")
        if path.exists() and any(os.path.samestat(path.stat(), source) for source in sources):
            raise InputError(f"Will not write {path}: it is an input. Choose another name.")


@contextmanager
def written_whole(path: FilePath) -> Iterator[BinaryIO]:
    """Give a file to write to, which takes the place of `path` only once it is complete."""
    final = Path(path).resolve()
    partial = final.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            if final.exists():
                shutil.copymode(final, partial)  # a private file stays private
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(final)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        partial.unlink(missing_ok=True)
