"""One class for each kind of plot."""
