"""Pieces of HTML for notebooks and the report. Users' text is escaped here, and styles are inline."""

from collections.abc import Sequence
from html import escape

import numpy as np

from isocost.decision.confusion import Confusion
from isocost.decision.objectives import share
from isocost.decision.text import number, printable

WIDEST_TABLE = 12


def fragment(*parts: str) -> str:
    """The classes stop a notebook from reading ``$...$`` as a formula."""
    return f'<div class="isocost tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def text_block(text: str) -> str:
    """Plain text, with its columns kept aligned."""
    return f'<pre style="white-space:pre-wrap;overflow-wrap:anywhere">{escape(text)}</pre>'


def html_table(rows: Sequence[Sequence[object]], caption: str = "", shades: np.ndarray | None = None) -> str:
    """The first row and column are headings. `shades` runs from 0 to 1 for each of the other cells."""

    def cell(row: int, column: int) -> str:
        text = escape(printable(rows[row][column]))
        if not column:
            return f'<th style="text-align:left">{text}</th>'
        if shades is None or not row:
            return f"<td>{text}</td>" if row else f"<th>{text}</th>"
        return f'<td style="background:rgba(0,114,178,{0.5 * shades[row - 1, column - 1]:.2f})">{text}</td>'

    lines = [
        f"<tr>{''.join(cell(at, column) for column in range(len(row)))}</tr>" for at, row in enumerate(rows)
    ]
    heading = f'<caption style="caption-side:top;text-align:left">{escape(printable(caption))}</caption>'
    return f"<table>{heading * bool(caption)}<thead>{lines[0]}</thead><tbody>{''.join(lines[1:])}</tbody></table>"


def confusion_html(confusion: Confusion, caption: str = "") -> str:
    """Shaded by each cell's share of its class; for many classes, the commonest mistakes."""
    if max(confusion.counts.shape) > WIDEST_TABLE:
        return text_block(f"{printable(caption)}\n{confusion}".lstrip())
    counts = confusion.counts
    rows = [[label, *map(number, row)] for label, row in zip(confusion.classes, counts, strict=True)]
    shades = np.sqrt(share(counts, counts.sum(axis=1, keepdims=True)))
    return html_table([["actual \\ decided", *confusion.actions], *rows], caption, shades)
