"""Several models, or their scores, on the same rows."""
