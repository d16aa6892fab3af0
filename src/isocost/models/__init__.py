"""isocost's own classifiers, and their saved form."""
