"""Pieces of HTML for notebooks and the report. Users' text is escaped here, and styles are inline."""

from collections.abc import Sequence
from html import escape

from isocost.base.arrays import Floats
from isocost.base.text import printable

WIDEST_TABLE = 12


def fragment(*parts: str) -> str:
    """The last two classes stop a notebook from reading ``$...$`` as a formula."""
    return f'<div class="isocost tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def paragraph(text: object, *, bold: bool = False) -> str:
    return f"<p><strong>{_safe(text)}</strong></p>" if bold else f"<p>{_safe(text)}</p>"


def text_block(text: str) -> str:
    """Plain text, with its columns kept aligned."""
    return f'<pre style="white-space:pre-wrap;overflow-wrap:anywhere">{escape(text)}</pre>' if text else ""


def html_table(rows: Sequence[Sequence[object]], caption: str = "", shades: Floats | None = None) -> str:
    """The first row and column are headings. `shades` runs from 0 to 1 for each of the other cells."""

    def cell(row: int, column: int) -> str:
        text = _safe(rows[row][column])
        if not column:
            return f'<th style="text-align:left">{text}</th>'
        if shades is None or not row:
            return f"<td>{text}</td>" if row else f"<th>{text}</th>"
        return f'<td style="background:rgba(0,114,178,{0.5 * shades[row - 1, column - 1]:.2f})">{text}</td>'

    cells = ("".join(cell(at, column) for column in range(len(row))) for at, row in enumerate(rows))
    head, *body = (f"<tr>{line}</tr>" for line in cells)
    title = f'<caption style="caption-side:top;text-align:left">{_safe(caption)}</caption>' if caption else ""
    return f"<table>{title}<thead>{head}</thead><tbody>{''.join(body)}</tbody></table>"


def _safe(text: object) -> str:
    return escape(printable(text))
