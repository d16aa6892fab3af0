"""Resampling, held-out assessment, intervals and significance tests."""
