"""Moved."""

from isocost.stats.performance import Compliance as Compliance
