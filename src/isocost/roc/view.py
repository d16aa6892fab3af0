"""Moved."""

from isocost.roc.curve import RocCurve

curve_plots = RocCurve.plots
