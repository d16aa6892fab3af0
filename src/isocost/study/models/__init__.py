"""The models that a study knows by name."""
