"""A plot as a picture inside a page."""

import base64
import io
import re
import warnings

from isocost.display.plots.base import INK, Plot

_HEADING_INCHES = 0.45  # the page writes the heading itself, where it can wrap
# Text stays text, which the browser draws in any script. A fixed salt makes the same result the same file.
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "isocost",
    "font.family": ["DejaVu Sans"],
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
}
# All are narrower than the font that the layout was measured in.
_FONTS = b"'Segoe UI', 'Helvetica Neue', Arial, sans-serif"
_PATH = re.compile(rb'<path d="[^"]*"')
_EXTRA_DIGITS = re.compile(rb"(?<=\.\d\d)\d+")


def image_source(plot: Plot) -> str:
    """The plot as an SVG in a data address, whatever the user's own matplotlib settings."""
    import matplotlib.style
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    stream = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(plot.size[0], plot.size[1] - _HEADING_INCHES))
        plot.draw(figure.add_subplot(), heading=False)
        # A figure that has its own layout engine is drawn twice when it is saved.
        ConstrainedLayoutEngine(w_pad=0.08, h_pad=0.08).execute(figure)
        figure.savefig(
            stream,
            format="svg",
            transparent=True,
            metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")),
        )
    svg = stream.getvalue().replace(b"font-family: 'DejaVu Sans'", b"font-family: " + _FONTS)
    return f"data:image/svg+xml;base64,{base64.b64encode(_compact(svg)).decode()}"


def _compact(svg: bytes) -> bytes:
    """Paths to a hundredth of a point, and no indentation."""
    svg = _PATH.sub(lambda path: _EXTRA_DIGITS.sub(b"", path[0]), svg)
    return re.sub(rb" *\n *", b" ", svg)
