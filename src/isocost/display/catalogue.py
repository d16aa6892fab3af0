"""Moved."""

from isocost.display.displayed import plot as plot
