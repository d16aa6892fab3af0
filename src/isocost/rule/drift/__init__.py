"""A rule after launch: what has changed in its scores, and the rule for new conditions."""
