"""How every function of the kernel is compiled, and where the result is kept."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import cast

import numba

_OPTIONS = {
    # Reordering sums lets the loops over patterns use vector instructions.
    "fastmath": {"reassoc", "contract", "nsz", "nnan", "arcp"},
    "error_model": "numpy",
    # Python owns every array, so the kernel need not count references; that is most of a small
    # move.
    "_nrt": False,
}
_INNER = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def inlined[Function: Callable[..., object]](function: Function) -> Function:
    """For a function that only compiled code calls, and that is small or has many arguments."""
    return cast(Function, numba.njit(forceinline=True, **_INNER)(function))


def compiled[Function: Callable[..., object]](function: Function) -> Function:
    """For any other.

    The run that compiles it calls it as optimised once, and later runs as optimised again inside
    its caller. If the two round differently, a seed does not repeat the first run: inline it then.
    """
    return cast(Function, numba.njit(**_INNER)(function))


def written_out[Function: Callable[..., object]](function: Function) -> Function:
    """For one with a single caller. On its own, all that it calls would be optimised once more."""
    return cast(Function, numba.njit(inline="always", **_INNER)(function))


def entry_point[Function: Callable[..., object]](function: Function) -> Function:
    """For a function that Python calls. It is kept on disk, if any folder can be written."""
    # numba notices changes only in a function's own file, so the others go into the name.
    function.__qualname__ += f"_{_digest()}"
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(Function, numba.njit(nogil=True, **_OPTIONS)(function))


@cache
def _digest() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:8]
