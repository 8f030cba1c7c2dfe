"""Long work says what it is doing here; whoever listens decides how to show it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

type Listener = Callable[[str, float | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def say(doing: str, share_done: float | None = None) -> None:
    """Tell the listener, if there is one, what is being done and what share of it is finished."""
    listener = _listener.get()
    if listener is not None:
        listener(doing, share_done)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send what is said inside the block to this listener; None silences it."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
