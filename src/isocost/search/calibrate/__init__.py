"""Learning better probabilities."""
