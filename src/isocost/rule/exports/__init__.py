"""A rule for other runtimes."""
