"""Turning a raw table into arrays."""
