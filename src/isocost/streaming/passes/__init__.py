"""Passes over a table, chunk by chunk."""
