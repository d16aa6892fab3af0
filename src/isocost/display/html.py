"""A document as HTML: one self-contained page, or the shorter view that a notebook shows."""

from collections.abc import Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from isocost.base.text import printable
from isocost.display.document import Block, Document, Folded, Section, flattened
from isocost.display.plots.base import Plot
from isocost.display.plots.svg import image_source


def as_page(document: Document, title: str | None = None) -> str:
    heading = document.title if title is None else f"{document.title} · {title}"
    blocks = list(flattened(document.blocks, page=True))
    return _templates().get_template("page.html").render(heading=heading, cards=_cards(blocks), page=True)


def as_fragment(document: Document) -> str:
    blocks = list(flattened(document.blocks, page=False))
    return _templates().get_template("fragment.html").render(blocks=blocks, page=False)


def _cards(blocks: Sequence[Block]) -> list[Section]:
    """The page's panels. The first has no heading, and loose blocks join the section before them."""
    cards: list[tuple[str, list[Block]]] = [("", [])]
    for block in blocks:
        if isinstance(block, Section) and not isinstance(block, Folded):
            cards.append((block.heading, list(block.blocks)))
        else:
            cards[-1][1].append(block)
    return [Section(*card) for card in cards]


def _runs(blocks: Sequence[Block]) -> list[tuple[str, list[Block]]]:
    """Neighbours of one kind, which are laid out side by side. A table may also stand beside a plot."""
    runs: list[tuple[str, list[Block]]] = []
    for block in blocks:
        kind = "Plot" if isinstance(block, Plot) else type(block).__name__
        if not runs or (runs[-1][0] != kind and (runs[-1][0], kind) != ("Plot", "Table")):
            runs.append((kind, []))
        runs[-1][1].append(block)
    return runs


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("isocost.display"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"image_source": image_source, "printable": printable, "runs": _runs}
    return environment
