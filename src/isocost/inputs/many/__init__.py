"""Input where a row may have several labels."""
