"""Classifiers, and the scikit-learn wrapper that learns a rule for any of them."""
