"""The ways in which a rule can decide."""
