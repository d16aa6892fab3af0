"""ROC curves, their convex hulls, and the area under them."""
