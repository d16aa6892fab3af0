"""Tuning and applying chunk by chunk, on one machine or a cluster."""
