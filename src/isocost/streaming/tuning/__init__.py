"""The steps of `tune_large`."""
