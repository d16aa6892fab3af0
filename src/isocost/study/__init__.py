"""Testing and comparing classifiers."""
