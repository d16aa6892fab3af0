"""A document as plain text."""

from isocost.base.text import printable, table
from isocost.display.document import Block, Document, Facts, Folded, Headline, Section, Table


def as_text(content: Document | Block) -> str:
    """Pictures, tiles, folded parts and parts for the page are left out."""
    match content:
        case Document():
            return _joined("\n\n", *map(as_text, content.blocks))
        case str() | Headline():
            return printable(content)
        case Table() if content:
            return _table_text(content)
        case Facts():
            return _joined("\n", *(printable(f"{name}: {fact}") for name, fact in content.items.items()))
        case Section() if not isinstance(content, Folded):
            inside = _joined("\n\n", *map(as_text, content.blocks))
            return inside and f"{printable(content.heading)}:\n{inside}"
        case list() | tuple():
            return _joined("\n", *map(as_text, content))
    return ""


def _table_text(block: Table) -> str:
    rows = [block.heading, *block.cells(block.brief)] if block.heading else block.cells(block.brief)
    caption = block.caption and printable(block.caption) + ":"
    return _joined("\n", caption, table(rows, text_columns=block.text_columns), block.rest(block.brief))


def _joined(gap: str, *parts: str) -> str:
    return gap.join(filter(None, parts))
