"""How every function of the kernel is compiled, and where the result is kept."""

import contextlib
import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import cast

import numba
from numba.core.caching import FunctionCache

from bayes_coins.kernel import constants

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
    function.__qualname__ += f"_{digest()}"
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no folder can be written
        dispatcher._cache = _ForgivingCache(function)
    return cast(Function, dispatcher)


class _ForgivingCache(FunctionCache):  # type: ignore[misc]
    """A cache only saves time, so one that is damaged or cannot be written stops nothing."""

    def load_overload(self, signature: object, context: object) -> object:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: object, compiled: object) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, compiled)


@cache
def digest() -> str:
    """Return a name for all that is compiled in: the kernel's files, and the constants."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))]
    values = repr([getattr(constants, name) for name in constants.__all__])
    return hashlib.sha256(b"".join(sources) + values.encode()).hexdigest()[:8]
