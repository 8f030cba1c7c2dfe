"""Two states of a machine in which our libraries would fail as they are imported."""

import contextlib
import os
import stat
import sys
from pathlib import Path

_OPEN_TO_OTHERS = stat.S_IRWXG | stat.S_IRWXO  # any permission for the group or for everyone


def allow_for_no_home() -> None:
    """Keep compiled code and font lists in a temporary folder, if the home cannot be written to.

    Containers often have no home.
    """
    if _can_write_at_home():
        return
    with contextlib.suppress(OSError):  # with no folder at all, EM still works
        folder = _private_folder()
        os.environ.setdefault("NUMBA_CACHE_DIR", str(folder / "numba"))
        os.environ.setdefault("MPLCONFIGDIR", str(folder / "matplotlib"))
        flags = os.environ.get("PYTENSOR_FLAGS", "")
        if "compiledir" not in flags and "PYTENSORRC" not in os.environ:
            os.environ["PYTENSOR_FLAGS"] = f"base_compiledir={folder / 'pytensor'},{flags}"


def allow_for_a_foreign_backend() -> None:
    """Drop a Matplotlib backend that the environment names, if Matplotlib does not know it.

    A notebook hands its backend on to programs whose environment may lack it.
    """
    if "matplotlib" in sys.modules:
        return
    backend = os.environ.pop("MPLBACKEND", None)
    if not backend:
        return
    import matplotlib as mpl

    with contextlib.suppress(ValueError):
        mpl.rcParams["backend"] = backend
        os.environ["MPLBACKEND"] = backend


def _can_write_at_home() -> bool:
    # Path's own methods raise if there is no home, or if it cannot be looked into.
    folder = Path(os.path.expanduser("~"))  # noqa: PTH111
    if os.path.exists(folder / ".pytensor"):  # noqa: PTH110
        folder = folder / ".pytensor"
    return os.path.isdir(folder) and os.access(folder, os.W_OK)  # noqa: PTH112


def _private_folder() -> Path:
    """Return a temporary folder that nobody else can write to, since code is loaded from there.

    It is the same one each time, unless someone else has taken that name or can get in.
    """
    import tempfile

    user = os.getuid() if hasattr(os, "getuid") else None
    folder = Path(tempfile.gettempdir(), f"bayes-coins-{user}")
    folder.mkdir(0o700, exist_ok=True)
    status = folder.lstat()
    is_ours = stat.S_ISDIR(status.st_mode) and status.st_uid == user
    if is_ours and not status.st_mode & _OPEN_TO_OTHERS:
        return folder
    return Path(tempfile.mkdtemp(prefix="bayes-coins-"))
