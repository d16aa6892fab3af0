"""Moved."""

from isocost.models.loading import load_model as load_model
