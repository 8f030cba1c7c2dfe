"""Messages and progress, on standard error."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from bayes_coins import progress
from bayes_coins.reports.document import visible

_SECONDS_BEFORE_THE_FIRST_LINE = 1.5  # so that quick work prints none
_SECONDS_BETWEEN_LINES = 5.0  # so that long work does not flood a log


def tell(message: str) -> None:
    """Print a line on standard error."""
    print(visible(message), file=sys.stderr)  # noqa: T201


@contextmanager
def show_progress() -> Iterator[None]:
    """Show what long work inside a `with` block is doing. Without it, the library is silent.

    A terminal or a notebook gets a spinner, which is gone at the end. Anything else, such as a log
    file, gets a line now and then. Both go to standard error.

    Examples
    --------
    >>> import bayes_coins as bc
    >>> with bc.show_progress():
    ...     comparison = bc.compare(bc.Rounds(heads=[5, 9, 8, 4, 7], tosses=10), method="em")
    >>> comparison.coins
    ('A', 'B')
    """
    console = Console(stderr=True)
    status = _Status()
    if console.is_terminal or console.is_jupyter:
        display = _as_a_spinner(status, console)
    else:
        display = _as_lines(status)
    with progress.listening(status.update), display:
        yield


@dataclass
class _Status:
    """The last thing that the work has said."""

    text: str = "Starting"

    def update(self, doing: str, share_done: float | None) -> None:
        self.text = f"{doing}: {share_done:.0%}" if share_done else doing


@contextmanager
def _as_a_spinner(status: _Status, console: Console) -> Iterator[None]:
    spinner = Spinner("dots")

    def up_to_date() -> Spinner:
        spinner.update(text=Text(status.text))
        return spinner

    with Live(
        console=console,
        get_renderable=up_to_date,
        transient=True,
        redirect_stdout=False,
    ):
        yield


@contextmanager
def _as_lines(status: _Status) -> Iterator[None]:
    ended = threading.Event()

    def keep_telling() -> None:
        told = ""
        seconds = _SECONDS_BEFORE_THE_FIRST_LINE
        while not ended.wait(seconds):
            if status.text != told:
                told = status.text
                tell(f"{told} ...")
            seconds = _SECONDS_BETWEEN_LINES

    threading.Thread(target=keep_telling, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
