"""Learn the decision rule for a classifier's scores."""
