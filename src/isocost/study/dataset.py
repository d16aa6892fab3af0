"""Moved."""

from isocost.study.learning import RowErrorInTest as RowErrorInTest
