"""The self-contained HTML page, and the shorter view that a notebook shows."""

import base64
import io
import warnings
from collections.abc import Sequence
from functools import cache

import matplotlib.style
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from isocost.base.atomic import FilePath, atomic_write
from isocost.base.text import printable
from isocost.display.catalogue import _new, view_of
from isocost.display.displayed import Displayed as NewDisplayed
from isocost.display.faces import Displayed
from isocost.display.markup import fragment
from isocost.display.plots.base import HALF_WIDTH, INK, Plot

_LONGEST_OPENING = 60
# Text stays text, which the browser draws in any script. A fixed salt makes the same result the same file.
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "isocost",
    "font.family": ["DejaVu Sans"],
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
}
# All are narrower than the font that the layout was measured in.
_FONTS = b"'Segoe UI', 'Helvetica Neue', Arial, sans-serif"


def write_report(result: Displayed, path: FilePath, title: str | None = None) -> None:
    if hasattr(result, "ledger"):
        return NewDisplayed.report(_new(result), path, title=title)
    view = view_of(result)
    page = _templates().get_template("page.html").render(view=view, title=title)
    with atomic_write(path) as stream:
        stream.write(page.encode())


def notebook_view(result: Displayed) -> str:
    if hasattr(result, "ledger"):
        return NewDisplayed._repr_html_(_new(result))
    return fragment(_templates().get_template("notebook.html").render(view=view_of(result)))


def picture_view(plot: Plot) -> str:
    return fragment(_templates().get_template("parts.html").module.image(plot))  # type: ignore[attr-defined]


def image_source(plot: Plot) -> str:
    """The plot as an SVG in a data address, whatever the user's own matplotlib settings."""
    stream = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=plot.size)
        plot.draw(figure.add_subplot())
        # A figure that has its own layout engine is drawn twice when it is saved.
        ConstrainedLayoutEngine(w_pad=0.08, h_pad=0.08).execute(figure)
        figure.savefig(stream, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = stream.getvalue().replace(b"font-family: 'DejaVu Sans'", b"font-family: " + _FONTS)
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"


def _opening(verdict: str) -> Sequence[str]:
    """The words before the colon, if they make a headline, and the rest."""
    first, colon, rest = verdict.partition(": ")
    return (first + ":", rest) if colon and len(first) <= _LONGEST_OPENING else ("", verdict)


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("isocost.display"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"image_source": image_source, "opening": _opening, "printable": printable}
    environment.tests["wide"] = lambda plot: plot.size[0] > HALF_WIDTH
    return environment
