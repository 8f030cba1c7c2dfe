"""A report's pictures as SVG with real text, so that the reader's fonts cover any script."""

import io
import warnings

import matplotlib as mpl

from bayes_coins import progress
from bayes_coins.reports.document import Picture
from bayes_coins.reports.figures import gallery


def as_svg(picture: Picture) -> bytes:
    progress.say("Drawing the figures")
    svg = io.BytesIO()
    with (
        mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "bayes-coins"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = getattr(gallery, picture.figure)(picture.result)
        figure.savefig(svg, format="svg", dpi=130, metadata={"Date": None, "Creator": None})
    return svg.getvalue()
