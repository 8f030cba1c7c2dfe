"""Ctrl-C and a request to terminate, which end the program soon and without a traceback."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

INTERRUPTED = 130  # the exit status that shells give after Ctrl-C
_SECONDS_TO_UNWIND = 3  # in which half-written files are removed
_SECONDS_TO_WRITE = 60  # in which a command delivers what it had found

_interrupted = threading.Event()
_deadlines: list[threading.Timer] = []


@contextmanager
def ending_when_interrupted() -> Iterator[None]:
    """Handle both signals from now on, and exit as interrupted if one of them ends this block."""
    for request in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(request) != signal.SIG_IGN:  # as it is for a job in the background
            signal.signal(request, _interrupt)
    try:
        yield
    except BaseException:
        if _interrupted.is_set():  # a library that was stopped halfway may raise anything
            _end_within(_SECONDS_TO_UNWIND)
            sys.exit(INTERRUPTED)
        raise


def _interrupt(*_: object) -> None:
    """Unwind as Ctrl-C does, and end soon even if a library swallows that or a thread is busy."""
    _interrupted.set()
    sys.unraisablehook = lambda _: None  # a compiler's callback would print it, and carry on
    _end_within(_SECONDS_TO_UNWIND)
    raise KeyboardInterrupt


def allow_time_to_write() -> None:
    """Put off the end that an interruption has set, since there is a result to deliver."""
    if _interrupted.is_set():
        for deadline in _deadlines:
            deadline.cancel()
        _end_within(_SECONDS_TO_WRITE)


def _end_within(seconds: float) -> None:
    deadline = threading.Timer(seconds, os._exit, [INTERRUPTED])
    deadline.daemon = True
    deadline.start()
    _deadlines.append(deadline)
