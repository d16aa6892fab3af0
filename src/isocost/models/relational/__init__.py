"""Classifiers for related tables."""
