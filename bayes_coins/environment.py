"""Two states of a machine in which our libraries would fail as they are imported."""

import contextlib
import os
import stat
import sys
from pathlib import Path


def allow_for_no_home() -> None:
    """Containers often have no home to write to, where compiled code and font lists are kept."""
    home = Path(os.path.expanduser("~"))  # noqa: PTH111  Path.home raises if there is none
    used = home / ".pytensor" if os.path.exists(home / ".pytensor") else home  # noqa: PTH110
    if os.path.isdir(used) and os.access(used, os.W_OK):  # noqa: PTH112
        return
    with contextlib.suppress(OSError):  # with no folder at all, EM still works
        folder = _private_folder()
        os.environ.setdefault("NUMBA_CACHE_DIR", str(folder / "numba"))
        os.environ.setdefault("MPLCONFIGDIR", str(folder / "matplotlib"))
        flags = os.environ.get("PYTENSOR_FLAGS", "")
        if "compiledir" not in flags and "PYTENSORRC" not in os.environ:
            os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={folder / 'pytensor'},{flags}"


def allow_for_a_foreign_backend() -> None:
    """A notebook hands its Matplotlib backend on to programs whose environment may lack it."""
    if "matplotlib" in sys.modules or not (backend := os.environ.pop("MPLBACKEND", None)):
        return
    import matplotlib as mpl

    with contextlib.suppress(ValueError):
        mpl.rcParams["backend"] = backend
        os.environ["MPLBACKEND"] = backend


def _private_folder() -> Path:
    """The same one each time if nobody else can write to it, since code is loaded from there."""
    import tempfile

    user = os.getuid() if hasattr(os, "getuid") else None
    folder = Path(tempfile.gettempdir(), f"bayes-coins-{user}")
    folder.mkdir(0o700, exist_ok=True)
    found = folder.lstat()
    if stat.S_ISDIR(found.st_mode) and found.st_uid == user and not found.st_mode & 0o077:
        return folder
    return Path(tempfile.mkdtemp(prefix="bayes-coins-"))
