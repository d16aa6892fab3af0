"""The searches that learn a rule from labelled scores."""
