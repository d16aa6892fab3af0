"""Naive and joint Bayes."""
