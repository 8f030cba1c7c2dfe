"""Messages and progress, on standard error."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from bayes_coins import progress
from bayes_coins.reports.document import visible

_SECONDS_BETWEEN_LINES = (1.5, 5.0)  # before the first, and then


def tell(message: str) -> None:
    print(visible(message), file=sys.stderr)  # noqa: T201


@contextmanager
def show_progress() -> Iterator[None]:
    """Show what long work is doing: a spinner on a terminal, else a line now and then."""
    console = Console(stderr=True)
    status = "Starting"

    def listen(doing: str, share_done: float | None) -> None:
        nonlocal status
        status = doing if not share_done else f"{doing}: {share_done:.0%}"

    with progress.listening(listen):
        if console.is_terminal or console.is_jupyter:
            spinner = Spinner("dots")

            def current() -> Spinner:
                spinner.update(text=Text(status))
                return spinner

            with Live(
                console=console, get_renderable=current, transient=True, redirect_stdout=False
            ):
                yield
            return
        ended = threading.Event()

        def keep_telling() -> None:
            (wait, then), told = _SECONDS_BETWEEN_LINES, ""
            while not ended.wait(wait):
                if status != told:
                    tell(f"{(told := status)} ...")
                wait = then

        threading.Thread(target=keep_telling, daemon=True).start()
        try:
            yield
        finally:
            ended.set()
