"""Standard streams that nobody reads, which must not stop the work or change its status."""

import io
import os
import sys
from typing import Any


class _Forgiving(io.FileIO):
    def __init__(self, descriptor: int, forgiven: type[OSError]) -> None:
        super().__init__(descriptor, "w", closefd=False)
        self.forgiven = forgiven

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except self.forgiven:
            return len(data)


def prepare_streams() -> None:
    """A full disk under standard output still loses the result, and so stays an error."""
    for descriptor in range(3):
        try:
            os.fstat(descriptor)
        except OSError:  # closed: the next file to be opened would take its place
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)
    for name, descriptor, forgiven in (("stdout", 1, BrokenPipeError), ("stderr", 2, OSError)):
        if not os.isatty(descriptor):
            raw = io.BufferedWriter(_Forgiving(descriptor, forgiven))
            encoding = getattr(getattr(sys, name), "encoding", "utf-8")
            setattr(sys, name, io.TextIOWrapper(raw, encoding, line_buffering=name == "stderr"))
        getattr(sys, name).reconfigure(errors="backslashreplace")  # names that it cannot encode
