"""The best cuts on one score."""
