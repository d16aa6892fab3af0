"""Watching a rule in use, period by period, with or without labels."""
