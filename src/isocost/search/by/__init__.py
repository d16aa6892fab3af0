"""Rules that differ by segment."""
