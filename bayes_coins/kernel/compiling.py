"""How every function of the kernel is compiled, and where the result is kept.

numba optimises a function again inside each of its callers, so one large program compiles slowly.
The larger pieces are therefore routines: each is compiled once, when a model first needs it, and is
called by its address.
"""

import contextlib
import hashlib
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc
from numba.extending import intrinsic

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
    """Compile a function into each of its callers: one that is small, or has many arguments."""
    return cast(Function, numba.njit(forceinline=True, **_INNER)(function))


def compiled[Function: Callable[..., object]](function: Function) -> Function:
    """Compile a function that other compiled functions call.

    The run that compiles it calls it as optimised once, and later runs as optimised again inside
    its caller. If the two round differently, a seed does not repeat the first run: inline it then.
    """
    return cast(Function, numba.njit(**_INNER)(function))


def written_out[Function: Callable[..., object]](function: Function) -> Function:
    """Paste a function into its one caller, so that what it calls is optimised once fewer."""
    return cast(Function, numba.njit(inline="always", **_INNER)(function))


def entry_point[Function: Callable[..., object]](function: Function) -> Function:
    """Compile a function that Python calls."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(_named_for_the_source(function))
    _keep_on_disk(dispatcher, function)
    return cast(Function, dispatcher)


class Routine:
    """Decorates a function of a reference to the model, what is wanted, and a generator."""

    _compiling = threading.Lock()

    def __init__(self, function: Callable[..., float]) -> None:
        self._function = _named_for_the_source(function)
        self._compiled: dict[types.Type, CFunc] = {}

    def address(self, model_type: types.Type) -> int:
        """Compile it for models of this type, if that has not been done, and say where it is."""
        with self._compiling:
            if model_type not in self._compiled:
                generator = numba.typeof(np.random.default_rng(0))
                arguments = (types.CPointer(model_type), types.int64, generator)
                routine = CFunc(self._function, (arguments, types.float64), {}, _OPTIONS)
                _keep_on_disk(routine, self._function)
                routine.compile()
                self._compiled[model_type] = routine
        return int(self._compiled[model_type].address)


@intrinsic  # type: ignore[untyped-decorator]
def reference_to(_typing: Any, value: types.Type) -> Any:
    """Return a pointer to a copy of a value. To pass a model itself would cost more than a move."""

    def generate(context: Any, builder: ir.IRBuilder, _signature: Any, arguments: Any) -> Any:
        stored = context.get_value_as_data(builder, value, arguments[0])
        return cgutils.alloca_once_value(builder, stored)

    return types.CPointer(value)(value), generate


@intrinsic  # type: ignore[untyped-decorator]
def call(_typing: Any, _address: Any, reference: Any, _wanted: Any, rng: Any) -> Any:
    """Run the routine that is at an address."""

    def generate(_context: Any, builder: ir.IRBuilder, _signature: Any, arguments: Any) -> Any:
        address, *passed = arguments
        kind = ir.FunctionType(ir.DoubleType(), [value.type for value in passed])
        return builder.call(builder.inttoptr(address, kind.as_pointer()), passed)

    return types.float64(types.int64, reference, types.int64, rng), generate


def _named_for_the_source[Function: Callable[..., object]](function: Function) -> Function:
    """numba notices changes only in a function's own file, so the others go into its name."""
    function.__qualname__ += f"_{digest()}"
    return function


def _keep_on_disk(compiler: Any, function: Callable[..., object]) -> None:
    with contextlib.suppress(RuntimeError):  # no folder can be written
        compiler._cache = _ForgivingCache(function)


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
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))]
    values = repr([getattr(constants, name) for name in constants.__all__])
    return hashlib.sha256(b"".join(sources) + values.encode()).hexdigest()[:8]
