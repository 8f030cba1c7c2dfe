"""A report's pictures as SVG with real text, so that the reader's fonts cover any script."""

import io
import warnings
from typing import Any

import matplotlib as mpl

from bayes_coins import progress
from bayes_coins.reports.document import Picture
from bayes_coins.reports.figures import gallery

_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",  # keep text as text, and not as outlines
    "svg.hashsalt": "bayes-coins",  # by default the ids in a file are random
}
_NO_METADATA = {"Date": None, "Creator": None}  # so that the same figure is the same bytes
_DOTS_PER_INCH = 130  # for the layers of many points, which are stored as images

# These are about Matplotlib's fonts, but it is the reader's that will draw the text.
_FONT_WARNINGS = "Glyph .* missing|Matplotlib currently does not support"


def as_svg(picture: Picture) -> bytes:
    """Draw a picture, and return the contents of its SVG file."""
    progress.say("Drawing the figures")
    plot = getattr(gallery, picture.figure)
    svg = io.BytesIO()
    with mpl.rc_context(_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", _FONT_WARNINGS)
        figure = plot(picture.result)
        figure.savefig(svg, format="svg", dpi=_DOTS_PER_INCH, metadata=_NO_METADATA)
    return svg.getvalue()
