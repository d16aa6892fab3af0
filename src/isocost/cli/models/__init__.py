"""The commands that work from a raw table, with isocost's own classifiers."""
