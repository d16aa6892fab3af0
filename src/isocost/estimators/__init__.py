"""The scikit-learn wrapper that learns a rule for any classifier."""
