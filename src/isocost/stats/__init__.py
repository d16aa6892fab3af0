"""Splits, intervals and significance tests."""
