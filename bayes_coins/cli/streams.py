"""Standard streams that nobody reads, which must not stop the work or change its status."""

import io
import os
import sys
from typing import Any

# The streams' file descriptors.
STANDARD_INPUT = 0
STANDARD_OUTPUT = 1
STANDARD_ERROR = 2


class _ForgivingFile(io.FileIO):
    """A descriptor on which a write that fails with one kind of error counts as done."""

    def __init__(self, descriptor: int, forgiven: type[OSError]) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self.forgiven = forgiven

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except self.forgiven:
            return len(data)


def prepare_streams() -> None:
    """Make the standard streams safe to write to, even if they are closed or their reader goes."""
    _fill_closed_descriptors()
    # A full disk under standard output still loses the result, and so stays an error.
    _forgive("stdout", STANDARD_OUTPUT, BrokenPipeError, line_buffering=False)
    _forgive("stderr", STANDARD_ERROR, OSError, line_buffering=True)


def discard_standard_output() -> None:
    """Send all that is still to be printed to the null device."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), STANDARD_OUTPUT)


def _fill_closed_descriptors() -> None:
    """The next file to be opened takes a closed stream's place, so let it be the null device."""
    for descriptor in (STANDARD_INPUT, STANDARD_OUTPUT, STANDARD_ERROR):
        try:
            os.fstat(descriptor)
        except OSError:
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)


def _forgive(name: str, descriptor: int, forgiven: type[OSError], *, line_buffering: bool) -> None:
    """Let the stream of this name in `sys` outlast one kind of error, and unencodable names."""
    stream = getattr(sys, name)
    if not os.isatty(descriptor):
        buffer = io.BufferedWriter(_ForgivingFile(descriptor, forgiven))
        encoding = getattr(stream, "encoding", "utf-8")  # a closed stream is None
        stream = io.TextIOWrapper(buffer, encoding, line_buffering=line_buffering)
        setattr(sys, name, stream)
    stream.reconfigure(errors="backslashreplace")
