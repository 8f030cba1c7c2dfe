"""A report's pictures as files. SVG has real text, so that the reader's fonts cover any script."""

import io
import warnings
from collections.abc import Iterable
from typing import Any

import matplotlib as mpl

from bayes_coins import progress
from bayes_coins.reports.document import Picture
from bayes_coins.reports.figures import gallery

_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",  # keep text as text, and not as outlines
    "svg.hashsalt": "bayes-coins",  # by default the ids in a file are random
    "pdf.fonttype": 42,  # TrueType, which journals ask for
}
_SAVING: dict[str, dict[str, Any]] = {  # with no dates, so that the same figure is the same bytes
    "svg": {"dpi": 130, "metadata": {"Date": None, "Creator": None}},
    "pdf": {"dpi": 300, "metadata": {"CreationDate": None}},
    "png": {"dpi": 300},
}

# These are about Matplotlib's fonts, but it is the reader's that will draw the text.
_FONT_WARNINGS = "Glyph .* missing|Matplotlib currently does not support"


def as_svg(picture: Picture) -> bytes:
    """Draw a picture, and return the contents of its SVG file."""
    return as_images(picture, ["svg"])["svg"]


def as_images(picture: Picture, formats: Iterable[str]) -> dict[str, bytes]:
    """Draw a picture once, and return the contents of its file in each format."""
    progress.say("Drawing the figures")
    plot = getattr(gallery, picture.figure)
    files = {ending: io.BytesIO() for ending in formats}
    with mpl.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", _FONT_WARNINGS)
        figure = plot(picture.result)
        for ending, file in files.items():
            figure.savefig(file, format=ending, **_SAVING[ending])
    return {ending: file.getvalue() for ending, file in files.items()}
