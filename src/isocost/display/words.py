"""Phrases that every result uses alike."""

from isocost.base.text import number
from isocost.display.document import Tile
from isocost.display.plots.data import Span


def span(interval: Span) -> str:
    return f"{number(interval.low)} to {number(interval.high)}"


def interval_name(interval: Span) -> str:
    return f"{100 * interval.confidence:g}% interval"


def interval_tile(label: str, interval: Span) -> Tile:
    return Tile(label, number(interval.value), f"{interval_name(interval)} {span(interval)}")


def direction(maximize: bool) -> str:
    return "higher is better" if maximize else "lower is better"
